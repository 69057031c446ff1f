//! Made-up usage, with which a preview shows what a report of a busy engine holds.

use std::time::Duration;

use hushbeat_schemas::{
    ErrorKind, FinishReason, LlmEndpoint, Metric, MetricKind, Modality, VisualEndpoint, VisualPhase,
};

use crate::state::State;
use crate::{LlmResult, Recorder, VisualShape};

/// More than a batch at the level `coarse`, and no round number.
const REQUESTS: u32 = 137;

/// The key that marks such a preview. It is no field of the wire, so no real report has it.
pub(crate) const MARK: &str = "sample";

/// Puts the mark first, where a reader of the envelope's JSON cannot miss it.
pub fn mark(envelope: &str) -> String {
    let note = "The usage in this report is made up, to show what a real one holds.";
    envelope.replacen('{', &format!(r#"{{"{MARK}":"{note}","#), 1)
}

/// Records requests for each runtime that was loaded, and something of each declared metric.
pub(crate) fn record(recorder: &Recorder, state: &State) {
    let lifecycle = state.lifecycle();
    for number in 0..REQUESTS {
        let size = 1 + number % 3;
        if let Some(pipeline) = &lifecycle.visual_config {
            visual_request(recorder, pipeline.modality, size);
        }
        if lifecycle.llm_config.is_some() || lifecycle.visual_config.is_none() {
            llm_request(recorder, size);
        }
    }
    for (name, metric) in &state.manifest.metrics {
        declared(recorder, name, metric);
    }
}

fn llm_request(recorder: &Recorder, size: u32) {
    let result = LlmResult {
        prompt_tokens: Some(211 * size),
        generated_tokens: Some(67 * size),
        reused_tokens: Some(32),
        finish_reason: Some(if size < 3 { FinishReason::Stop } else { FinishReason::Length }),
        first_token: Some(Duration::from_millis(80) * size),
        total: Some(Duration::from_millis(1500) * size),
        ..LlmResult::default()
    };
    recorder.record_llm(LlmEndpoint::ChatCompletions, &result);
    recorder.llm_queue(size as usize, 4);
    if size == 3 {
        recorder.llm_request(LlmEndpoint::ChatCompletions).fail(ErrorKind::Client);
    }
}

fn visual_request(recorder: &Recorder, modality: Modality, size: u32) {
    let shape = VisualShape::default().size(512 * size, 512).steps(20).batch(1);
    let (endpoint, shape) = match modality {
        Modality::Video => (VisualEndpoint::Videos, shape.frames(49)),
        _ => (VisualEndpoint::ImageGenerations, shape),
    };
    let mut request = recorder.visual_request(endpoint);
    request.queued(modality);
    request.resolved(shape);
    request.timing(VisualPhase::Generation, 4.0 * f64::from(size));
    request.succeed();
    recorder.visual_queue(size as usize, 1);
    if size == 3 {
        recorder.visual_request(endpoint).fail(ErrorKind::Client);
    }
}

fn declared(recorder: &Recorder, name: &str, metric: &Metric) {
    let label = metric.labels.first().map_or("", String::as_str);
    let edge = metric.edge_values().first().copied().unwrap_or_default();
    match metric.kind {
        MetricKind::Counter => recorder.counter(name).label(label).add(7),
        MetricKind::Histogram => recorder.histogram(name).observe(edge),
        MetricKind::Peak => recorder.peak(name).observe(edge),
        MetricKind::Choice => recorder.choice(name).choose(label),
    }
}
