//! From the wire's groups to the API's objects, in which what is unknown is null.

use hushbeat_schemas::{
    ExitReport, LlmConfig, OTHER, QuantizationAlgo, StartupState, System, VisualGenConfig,
    Vocabulary,
};
use serde_json::Value;

use super::Pipeline;
use super::keyed_hash::Secret;

const HASH_FIELD: &str = "architectureClassHash";
const QUANTIZATION_FIELD: &str = "quantizationAlgo";

pub(super) fn system(system: &System, beside: Option<&LlmConfig>) -> Value {
    let mut plain = system.to_plain();
    // A sidecar lists the known fields in a full report too, if it cannot see the engine's machine.
    let has_gaps =
        |config: &&LlmConfig| config.is_partial() || config.capture.known_fields.is_some();
    if let Some(config) = beside.filter(has_gaps) {
        forget_unknown_zeros(&mut plain, config);
    }
    plain
}

pub(super) fn llm_config(
    config: &LlmConfig,
    startup: Option<&StartupState>,
    secret: &Secret,
) -> Value {
    let mut plain = with_settings(config.to_plain());
    if has_private_hash(config) {
        plain[HASH_FIELD] = secret.hash(HASH_FIELD, config.architecture_hash.as_str()).into();
    }
    if config.is_partial() {
        forget_unknown_zeros(&mut plain, config);
    }
    if !config.is_partial() || is_known(config, QUANTIZATION_FIELD) {
        spell_no_quantization(&mut plain);
    }
    if config.quantization_algo == QuantizationAlgo::Unknown {
        plain[QUANTIZATION_FIELD] = Value::Null;
    }
    forget_zero_sizes(&mut plain);
    extend(&mut plain, startup.map(StartupState::to_plain));
    plain
}

pub(super) fn has_private_hash(config: &LlmConfig) -> bool {
    !matches!(config.architecture_hash.as_str(), "" | "unknown" | OTHER)
}

/// Gives the settings their name in the API.
pub(super) fn with_settings(mut config: Value) -> Value {
    if let Some(settings) = take(&mut config, "llmApiConfig") {
        config["settings"] = settings;
    }
    config
}

pub(super) fn visual_gen_config(config: &VisualGenConfig) -> Value {
    let mut plain = config.to_plain();
    spell_no_quantization(&mut plain);
    // No load takes no time: the host did not measure it, nor then a warm-up of zero.
    if config.load_duration_sec.get() == 0.0 {
        plain[Pipeline::LOAD_FIELD] = Value::Null;
        if config.warmup_duration_sec.get() == 0.0 {
            plain[Pipeline::WARMUP_FIELD] = Value::Null;
        }
    }
    plain
}

pub(super) fn exit(report: &ExitReport) -> Value {
    let mut plain = report.ending.to_plain();
    if !report.ending.exit_code_known {
        plain["exitCode"] = Value::Null;
    }
    extend(&mut plain, report.startup.as_ref().map(|s| s.to_plain()));
    plain
}

pub(super) fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

pub(super) fn extend(object: &mut Value, more: Option<Value>) {
    if let (Value::Object(members), Some(Value::Object(more))) = (object, more) {
        members.extend(more);
    }
}

fn spell_no_quantization(config: &mut Value) {
    if config[QUANTIZATION_FIELD].is_null() {
        config[QUANTIZATION_FIELD] = "none".into();
    }
}

/// A model runs on at least one device, so a size of zero is unknown. For experts it is automatic.
fn forget_zero_sizes(config: &mut Value) {
    let sizes = ["tensorParallelSize", "pipelineParallelSize", "contextParallelSize"];
    // Whoever does not know the layout does not know the experts' either.
    let experts = ["moeExpertParallelSize", "moeTensorParallelSize"];
    let lacks_layout = config[sizes[0]] == 0;
    for size in sizes.into_iter().chain(experts.into_iter().filter(|_| lacks_layout)) {
        if config[size] == 0 {
            config[size] = Value::Null;
        }
    }
}

fn is_known(partial: &LlmConfig, name: &str) -> bool {
    let mut known = partial.capture.known_fields.iter().flatten();
    known.any(|field| field.label() == name)
}

fn forget_unknown_zeros(object: &mut Value, partial: &LlmConfig) {
    for (name, value) in object.as_object_mut().into_iter().flatten() {
        if value.as_u64() == Some(0) && !is_known(partial, name) {
            *value = Value::Null;
        }
    }
}
