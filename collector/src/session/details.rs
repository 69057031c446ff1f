//! What only `hushbeat_usage` says to describe a session: its accelerator's software, its model's
//! size, its operator's labels, and the peaks and choices that its manifest declares.

use hushbeat_schemas::{AcceleratorVendor, CudaVersion, GpuName, Hardware, MetricValue, Usage};
use serde_json::{Map, Value, json};

use super::document::{Document, Members};

/// Begins the name of a declared metric: as a dimension, or as a group of counts.
pub(crate) const METRIC_PREFIX: &str = "metric.";
/// Begins the name of the dimension of an operator's label.
pub(crate) const LABEL_PREFIX: &str = "label.";

pub(super) const METRICS: &str = "metrics";
pub(super) const LABELS: &str = "labels";

/// The document of the session's part, unless there is nothing to say.
pub(super) fn describe(usage: &Usage) -> Option<Value> {
    let mut details = usage.hardware.to_plain();
    let words = metrics(usage, false);
    if !words.is_empty() {
        details[METRICS] = words.into();
    }
    if !usage.labels.is_empty() {
        details[LABELS] = json!(usage.labels);
    }
    details.as_object().is_some_and(|members| !members.is_empty()).then_some(details)
}

/// The declared counters and histograms, which are kept with each day's usage.
pub(super) fn counts(usage: &Usage) -> Option<Document> {
    Some(metrics(usage, true))
        .filter(|counts| !counts.is_empty())
        .map(|counts| Document::new(counts.into()))
}

fn metrics(usage: &Usage, are_counts: bool) -> Map<String, Value> {
    let wanted = usage
        .metrics
        .iter()
        .filter(|(_, value)| matches!(value, MetricValue::Word(_)) != are_counts);
    wanted.map(|(name, value)| (name.to_owned(), json!(value))).collect()
}

/// What a system's GPU name and CUDA version imply, for the senders that say no more.
pub(super) fn implied_by(system: &Members) -> Document {
    let text = |name| system.get(name).and_then(|json| serde_json::from_str::<&str>(json).ok());
    let mut hardware = Hardware::default();
    if system.get("gpuCount").is_some_and(|count| !matches!(count, "0" | "null")) {
        let runtime = CudaVersion::new(text("cudaVersion").unwrap_or_default()).runtime();
        (hardware.runtime, hardware.runtime_version) = runtime.unwrap_or_default();
        let name = GpuName::new(text("gpuName").unwrap_or_default());
        hardware.vendor = AcceleratorVendor::of(&name, hardware.runtime);
    }
    Document::new(hardware.to_plain())
}
