//! The plain envelope, for new senders: one `hushbeat_usage`, and none of TensorRT-LLM's ceremony.
//!
//! What it leaves out is filled in here. It then passes the same validation as any other envelope.

use serde_json::{Value, json};

use super::CONSTANTS;
use crate::declare::Json;
use crate::{LlmConfig, LlmCounters, Origin, QuantizationAlgo, System, Timestamp, Usage};

/// The same envelope in full, if `json` is a plain one.
///
/// Anything of schema 0.8's own makes it an envelope of that schema, which must then be whole.
pub(super) fn expand(json: &Json<'_>) -> Option<Value> {
    let object = json.as_object().filter(|object| !object.contains_key("eventSchemaVer"))?;
    let is_plain = !CONSTANTS.iter().any(|(name, _)| object.contains_key(name))
        && matches!(json.get("events").as_array()?, [event] if event.get("name").as_str() == Some("hushbeat_usage"));
    is_plain.then(|| {
        let mut envelope = Value::from(json);
        let undated = Timestamp::from_unix_millis(0);
        fill(
            &mut envelope,
            json!({"eventSchemaVer": "0.8", "cpuArchitecture": "", "sentTs": undated}),
        );
        fill(&mut envelope, CONSTANTS.into_iter().collect());
        let version = envelope["clientVer"].clone();
        let event = &mut envelope["events"][0];
        fill(event, json!({"ts": undated}));
        if let Some(usage) = event.get_mut("parameters").filter(|usage| usage.is_object()) {
            fill_usage(usage, version);
        }
        envelope
    })
}

fn fill_usage(usage: &mut Value, version: Value) {
    let runtime_kind = match ["llm", "visualGen"].map(|runtime| usage[runtime].is_object()) {
        [true, true] => "mixed",
        [true, false] => "llm",
        [false, true] => "visual_gen",
        [false, false] => "unknown",
    };
    let phase = usage["ending"].get("lifecyclePhase").cloned().unwrap_or("serving".into());
    fill(usage, json!(Origin::default()));
    fill(
        usage,
        json!({
            "version": Usage::VERSION,
            "heartbeatIntervalSec": Usage::default().heartbeat_interval_sec,
            "runtimeKind": runtime_kind,
            "lifecyclePhase": phase,
        }),
    );
    let phase = usage["lifecyclePhase"].clone();
    if let Some(system) = usage.get_mut("system") {
        let mut unknown = json!(System::default());
        unknown["trtllmVersion"] = version;
        // Zero is a count of GPUs too, so it cannot stand for unknown.
        unknown.as_object_mut().map(|fields| fields.remove("gpuCount"));
        fill(system, unknown);
    }
    if let Some(llm) = usage.get_mut("llm") {
        fill_llm(llm, phase == "serving");
    }
    if let Some(ending) = usage.get_mut("ending") {
        let is_known = ending.get("exitCode").is_some();
        fill(
            ending,
            json!({
                "exitCodeKnown": is_known, "exitCode": 0, "signalNumber": 0, "lifecyclePhase": phase,
                "component": "unknown", "reportingSource": "self",
            }),
        );
    }
}

fn fill_llm(llm: &mut Value, is_serving: bool) {
    let loaded = u32::from(is_serving);
    let one_model = LlmCounters {
        attempts: 1,
        created: loaded,
        active: loaded,
        max_concurrent: loaded,
        failures: 0,
    };
    fill(llm, json!({"counters": one_model, "metrics": {}}));
    if let Some(config) = llm.get_mut("config") {
        let unknown = LlmConfig {
            tensor_parallel_size: 0,
            pipeline_parallel_size: 0,
            context_parallel_size: 0,
            quantization_algo: QuantizationAlgo::Unknown,
            ..LlmConfig::default()
        };
        fill(config, json!(unknown));
    }
    if let Some(metrics) = llm.get_mut("metrics") {
        let measures = [
            ("errors", "errors"),
            ("requests", "requests"),
            ("reusedTokens", "reusedTokens"),
            ("promptTokens", "tokens"),
            ("generatedTokens", "tokens"),
        ];
        let unsaid = measures.into_iter().filter(|(field, _)| metrics.get(field).is_none());
        let unobserved: Vec<_> = unsaid.map(|(_, measure)| measure).collect();
        fill(metrics, json!({"requests": 0, "unobserved": unobserved}));
    }
}

/// Adds the members that `object` lacks. What is no object is left for validation to refuse.
fn fill(object: &mut Value, defaults: Value) {
    if let (Value::Object(members), Value::Object(defaults)) = (object, defaults) {
        for (name, default) in defaults {
            members.entry(name).or_insert(default);
        }
    }
}
