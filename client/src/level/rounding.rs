//! The exact numbers by which a session could be recognized, rounded towards zero.

use hushbeat_schemas::{
    Envelope, Event, LlmConfig, Manifest, Timestamp, VisualGenConfig, VisualGenSummary,
};
use serde_json::Value;

/// Cuts times to the minute, and buckets numeric settings and durations.
pub(crate) fn round_details(envelope: &mut Envelope, manifest: &Manifest) {
    let millis = envelope.sent_at.unix_millis();
    envelope.sent_at = Timestamp::from_unix_millis(millis - millis % 60_000);
    for event in &mut envelope.events {
        match event {
            Event::LlmInitial(initial) => round_settings(&mut initial.config, manifest),
            Event::LlmHeartbeat(_) => {}
            Event::VisualGenInitial(initial) => {
                round_pipeline(&mut initial.config);
                round_summary(&mut initial.summary);
            }
            Event::VisualGenHeartbeat(heartbeat) => round_summary(&mut heartbeat.summary),
            Event::Exit(exit) => {
                exit.runtimes.iter_mut().for_each(|both| round_summary(&mut both.visual_gen));
            }
            Event::Usage(usage) => {
                cut_to_minutes(&mut usage.session_duration_sec);
                if let Some(config) = usage.llm.as_mut().and_then(|llm| llm.config.as_mut()) {
                    round_settings(config, manifest);
                }
                if let Some(visual) = &mut usage.visual_gen {
                    visual.config.iter_mut().for_each(round_pipeline);
                    round_summary(&mut visual.summary);
                }
            }
        }
    }
}

/// The first two digits of `total`, and then zeros.
pub(super) fn two_digits(total: u64) -> u64 {
    let unit = 10_u64.pow(total.checked_ilog10().unwrap_or(0).saturating_sub(1));
    total - total % unit
}

fn cut_to_minutes(seconds: &mut u32) {
    *seconds -= *seconds % 60;
}

fn round_summary(summary: &mut VisualGenSummary) {
    cut_to_minutes(&mut summary.session_duration_sec);
}

fn round_pipeline(config: &mut VisualGenConfig) {
    for seconds in [&mut config.load_duration_sec, &mut config.warmup_duration_sec] {
        *seconds = bucket(seconds.get()).into();
    }
    for size in [&mut config.q_block_size, &mut config.k_block_size, &mut config.v_block_size] {
        *size = power_of_two((*size).into()) as u32;
    }
}

fn round_settings(config: &mut LlmConfig, manifest: &Manifest) {
    for (path, value) in std::mem::take(&mut config.settings).iter() {
        let words = manifest.settings.get(path).map_or(&[][..], |setting| &setting.values);
        config.settings.insert(manifest, path, &round_setting(value, words));
    }
}

/// A number among `words`, the manifest's closed set, is a name and not an amount.
fn round_setting(value: &Value, words: &[Value]) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| round_setting(item, words)).collect(),
        Value::Number(number) if !words.contains(value) => match (number.as_u64(), number.as_i64())
        {
            (Some(whole), _) => power_of_two(whole).into(),
            (None, Some(negative)) => {
                power_of_two(negative.unsigned_abs()).cast_signed().wrapping_neg().into()
            }
            (None, None) => number.as_f64().map(bucket).into(),
        },
        other => other.clone(),
    }
}

/// Most sizes are powers of two already, and so stay as they are.
fn power_of_two(whole: u64) -> u64 {
    whole.checked_ilog2().map_or(0, |exponent| 1 << exponent)
}

/// A power of two, or below 1 the first digit that is not zero: 0.95 is 0.9.
fn bucket(number: f64) -> f64 {
    if number.abs() >= 1.0 {
        return (power_of_two(number.abs() as u64) as f64).copysign(number);
    }
    // Through its decimal digits, since arithmetic would make 0.2 of 0.3.
    let text = format!("{number:e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let first = digits.split('.').next().unwrap_or_default();
    format!("{first}e{exponent}").parse().unwrap_or(0.0)
}
