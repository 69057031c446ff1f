//! Verdicts as sentences.

use hushbeat_schemas::Vocabulary;

use super::judgement::{Level, Test};
use crate::analytics::Measure;

/// `1,234 requests`, or `1 request`.
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Never rounds a few down to none, or most up to all.
pub(super) fn percent(share: f64) -> String {
    match share * 100.0 {
        points if points > 0.0 && points < 0.01 => "under 0.01%".to_owned(),
        points if points > 0.0 && points < 1.0 => format!("{points:.2}%"),
        points if points > 0.0 && points < 10.0 => format!("{points:.1}%"),
        points if points > 99.0 && points < 100.0 => "over 99%".to_owned(),
        points => format!("{points:.0}%"),
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..0.1 => format!("{:.1} ms", seconds * 1000.0),
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..100.0 => format!("{seconds:.2} s"),
        _ => format!("{seconds:.0} s"),
    }
}

fn phase_name(phase: &str) -> &str {
    match phase {
        "queue" => "time in the queue",
        "firstToken" => "time to the first token",
        "interToken" => "time between tokens",
        "kvTransfer" => "time of a KV transfer",
        "total" => "time of a whole request",
        "generation" => "time of a whole generation",
        "pre_denoise" => "time before denoising",
        "denoise" => "time of denoising",
        "post_denoise" => "time after denoising",
        other => other,
    }
}

/// As in "Failed starts rose from 3.3% to 42% on NVIDIA L4 (30 and 102 deployments)."
pub(super) fn change(test: &Test) -> String {
    let subject = match test.measure {
        Measure::FailedStarts => "Failed starts".to_owned(),
        Measure::FailedExits => "Sessions that failed while serving".to_owned(),
        Measure::Silence { .. } => "Sessions that stopped reporting".to_owned(),
        Measure::Errors(None) => "Requests with an error".to_owned(),
        Measure::Errors(Some(kind)) => format!("Errors of the kind {}", kind.label()),
        Measure::Latency(phase, at) => format!("The p{at} {}", phase_name(phase.name)),
    };
    let (low, high) = (test.contrast.low, test.contrast.high);
    let has_risen = low[1] > low[0];
    let value = |side: usize| match test.measure {
        Measure::Latency(..) if low[side] == high[side] => duration(high[side]),
        Measure::Latency(..) if has_risen == (side == 0) => {
            format!("at most {}", duration(high[side]))
        }
        Measure::Latency(..) => format!("at least {}", duration(low[side])),
        _ => percent(low[side]),
    };
    let model = test.part.model.as_ref().map(|model| format!(" for {model}"));
    let gpu = test.part.gpu.as_ref().map(|gpu| format!(" on {gpu}"));
    let place = match (model, gpu) {
        (None, None) if test.level == Level::Pair => " where no model is known".to_owned(),
        (model, gpu) => model.into_iter().chain(gpu).collect(),
    };
    let [before, after] = test.contrast.sides.map(|side| side.deployments());
    format!(
        "{subject} {} from {} to {}{place} ({} and {}).",
        if has_risen { "rose" } else { "fell" },
        value(0),
        value(1),
        indicatif::HumanCount(before),
        counted(after, "deployment"),
    )
}
