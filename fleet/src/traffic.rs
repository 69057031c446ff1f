//! The requests that a session serves, added to its cumulative metrics.

use std::sync::LazyLock;

use hushbeat_schemas::*;

use super::DAY_SEC;
use super::dice::Dice;
use super::plan::Session;

/// What one report adds to those before it.
#[derive(Clone, Copy, Default)]
pub(super) struct Increase {
    /// Unix seconds.
    pub(super) at_sec: i64,
    pub(super) is_first_of_day: bool,
    pub(super) requests: u32,
    pub(super) errors: u32,
    pub(super) generated_tokens: u64,
}

/// Factors around a median, weighted as a log-normal distribution with a long right tail.
static SPREAD: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| {
    let point = |step| {
        let z = f64::from(step) / 3.0;
        ((z * if z > 0.0 { 0.36 } else { 0.22 }).exp(), (-z * z / 2.0).exp())
    };
    (-7..=9).map(point).collect()
});

/// Draws the requests and errors of the seconds up to `at_sec`.
pub(super) fn draw(session: &Session, seconds: i64, at_sec: i64, dice: &mut Dice) -> Increase {
    // The epoch was a Thursday.
    let is_weekend = matches!(at_sec.div_euclid(DAY_SEC) % 7, 2 | 3);
    let demand = dice.between(0.8, 1.2) * if is_weekend { 0.72 } else { 1.0 };
    let requests = dice.round(session.requests_per_sec * seconds as f64 * demand);
    let error_rate = match session.origin.disagg_role {
        DisaggRole::Context => 0.0,
        DisaggRole::Coordinator => 0.0002,
        _ if session.is_visual() => 0.012,
        _ => 0.004,
    };
    let errors = f64::from(requests) * error_rate * dice.between(0.8, 1.2);
    Increase {
        at_sec,
        requests: if session.is_coordinator() { 0 } else { requests },
        errors: dice.round(errors).min(requests),
        ..Increase::default()
    }
}

fn tally<V: Vocabulary>(counts: &mut Counts<V>, total: u32, mix: &[(V, f64)], dice: &mut Dice) {
    for (label, count) in dice.split(total, mix) {
        counts.add(label, count);
    }
}

fn time<S: Scale>(bins: &mut Bins<S>, total: u32, median_sec: f64, dice: &mut Dice) {
    let median_sec = median_sec * dice.between(0.95, 1.05);
    for (factor, count) in dice.split(total, &SPREAD) {
        if let Some(index) = S::index_of(median_sec * factor) {
            bins.add(index, count.into());
        }
    }
}

fn fail(errors: &mut Counts<ErrorKind>, total: u32, dice: &mut Dice) {
    use ErrorKind::{Capacity, Client, Timeout, Unclassified};
    tally(
        errors,
        total,
        &[(Client, 55.0), (Capacity, 22.0), (Timeout, 16.0), (Unclassified, 7.0)],
        dice,
    );
}

/// The most requests that were waiting, and that were running, at once.
fn peaks(increase: &Increase, most_active: f64, dice: &mut Dice) -> (u32, u32) {
    let mut peak = |most| (dice.scaled(1.0, most) as u32).min(increase.requests);
    (peak(90.0).saturating_sub(1), peak(most_active))
}

pub(super) fn serve_llm(
    metrics: &mut LlmMetrics,
    session: &Session,
    increase: &mut Increase,
    dice: &mut Dice,
) {
    use TokenLength::{Le32, Le128, Le512, Le2048, Le8192, Le32768};

    fail(&mut metrics.errors, increase.errors, dice);
    let answered = increase.requests.saturating_sub(increase.errors);
    metrics.requests += increase.requests;
    let endpoints = [(LlmEndpoint::ChatCompletions, 82.0), (LlmEndpoint::Completions, 18.0)];
    tally(&mut metrics.endpoint_requests, increase.requests, &endpoints, dice);
    if answered == 0 {
        return;
    }

    let prompts =
        [(Le32, 4.0), (Le128, 13.0), (Le512, 30.0), (Le2048, 33.0), (Le8192, 15.0), (Le32768, 5.0)];
    let outputs = [(Le32, 14.0), (Le128, 29.0), (Le512, 41.0), (Le2048, 14.0), (Le8192, 2.0)];
    let finishes =
        [(FinishReason::Stop, 86.0), (FinishReason::Length, 11.0), (FinishReason::Cancelled, 3.0)];
    tally(&mut metrics.prompt_length, answered, &prompts, dice);
    tally(&mut metrics.output_length, answered, &outputs, dice);
    tally(&mut metrics.finish_reason, answered, &finishes, dice);

    let prompt_tokens = f64::from(answered) * dice.between(1700.0, 2300.0);
    let reused_tokens = prompt_tokens * dice.between(0.1, 0.6);
    increase.generated_tokens = (f64::from(answered) * dice.between(320.0, 440.0)) as u64;
    for (total, more) in [
        (&mut metrics.prompt_tokens, prompt_tokens as u64),
        (&mut metrics.reused_tokens, reused_tokens as u64),
        (&mut metrics.generated_tokens, increase.generated_tokens),
    ] {
        *total = (total.get() + more).into();
    }

    let (first_token, token) =
        (session.work_sec() * 14.0, session.work_sec() * session.regression());
    let transfer = (session.origin.disagg_role == DisaggRole::Generation)
        .then_some((LlmPhase::KvTransfer, 0.018));
    let phases = [
        (LlmPhase::Queue, session.work_sec() * 1.5),
        (LlmPhase::FirstToken, first_token),
        (LlmPhase::InterToken, token),
        (LlmPhase::Total, first_token + 200.0 * token),
    ];
    for (phase, median_sec) in phases.into_iter().chain(transfer) {
        time(metrics.latency_sec.entry(phase).or_default(), answered, median_sec, dice);
    }
    let (queued, active) = peaks(increase, 128.0, dice);
    metrics.peak_queued = metrics.peak_queued.max(queued);
    metrics.peak_active = metrics.peak_active.max(active);
}

pub(super) fn serve_visual_gen(
    usage: &mut VisualGenUsage,
    session: &Session,
    increase: &Increase,
    dice: &mut Dice,
) {
    let (pipeline, modality) = session.model.pipeline.unwrap_or_default();
    let takes_image = pipeline.contains("Edit") || pipeline.contains("ImageToVideo");
    let metrics = &mut usage.summary.metrics;
    fail(&mut metrics.errors, increase.errors, dice);
    metrics.requests_by_modality.add(modality, increase.requests);
    let endpoints: &[_] = match (modality, takes_image) {
        (Modality::Image, false) => &[(VisualEndpoint::ImageGenerations, 1.0)],
        (Modality::Image, true) => &[(VisualEndpoint::ImageEdits, 1.0)],
        _ => &[(VisualEndpoint::Videos, 7.0), (VisualEndpoint::VideoGenerations, 3.0)],
    };
    tally(&mut metrics.endpoint_requests, increase.requests, endpoints, dice);
    let answered = increase.requests - increase.errors;
    if answered == 0 {
        return;
    }

    let frames: &[_] = match modality {
        Modality::Image => &[(FrameCount::Le16, 1.0)],
        _ => &[(FrameCount::Le64, 3.0), (FrameCount::Le128, 6.0), (FrameCount::Le256, 1.0)],
    };
    let sides = [
        (Resolution::Le512, 9.0),
        (Resolution::Le1024, 58.0),
        (Resolution::Le2048, 30.0),
        (Resolution::Le4096, 3.0),
    ];
    let steps = [
        (StepCount::Le10, 14.0),
        (StepCount::Le30, 47.0),
        (StepCount::Le50, 35.0),
        (StepCount::Le100, 4.0),
    ];
    let batches = [
        (BatchSize::Le1, 78.0),
        (BatchSize::Le2, 9.0),
        (BatchSize::Le4, 11.0),
        (BatchSize::Le8, 2.0),
    ];
    tally(&mut metrics.num_frames, answered, frames, dice);
    tally(&mut metrics.resolution, answered, &sides, dice);
    tally(&mut metrics.num_inference_steps, answered, &steps, dice);
    tally(&mut metrics.batch_size, answered, &batches, dice);
    let reference = if takes_image { ReferenceKind::Image } else { ReferenceKind::None };
    metrics.input_reference_kind.add(reference, answered);
    if modality == Modality::VideoAudio {
        metrics.extra_params_keys_used.add(StandardExtraKey::StgScale, answered / 3);
    }

    let (before, after) = (session.work_sec() * 0.04, session.work_sec() * 0.08);
    let denoise = session.work_sec() * session.regression();
    for (phase, median_sec) in [
        (VisualPhase::PreDenoise, before),
        (VisualPhase::Denoise, denoise),
        (VisualPhase::PostDenoise, after),
        (VisualPhase::Generation, before + denoise + after),
    ] {
        let bins = usage.bins.entry(phase).or_default();
        time(bins, answered, median_sec, dice);
        metrics.latency_sec.extend(Percentiles::of(bins).map(|summary| (phase, summary)));
    }
    let (queued, active) = peaks(increase, 4.0, dice);
    usage.summary.peak_queued = usage.summary.peak_queued.max(queued);
    usage.summary.peak_active = usage.summary.peak_active.max(active);
}
