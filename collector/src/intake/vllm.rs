//! Stock vLLM's usage reports, in the dimensions that every other engine has.
//!
//! The body is one flat object with no schema, whose keys come and go between releases, and vLLM
//! never sends it again. So only `uuid` and `log_time` are required. Any other value that cannot be
//! used is unknown, and is counted.

mod keys;

use hushbeat_schemas::{
    Architecture, CpuArchitecture, CudaVersion, Dtype, GpuName, IngressPoint, LlmConfig,
    LlmFeatures, Manifest, Manifests, Note, NoteReason, Platform, QuantizationAlgo, Rule,
    SessionId, System, Timestamp, Version, Violation, Vocabulary,
};
use serde_json::{Value, json};

use self::keys::Keys;
use crate::session::Description;

pub(super) const PRODUCT: &str = "vllm";

/// Only a session's first body has these. Later ones are heartbeats, whatever else they carry.
const FIRST_BODY_KEYS: [&str; 4] = ["vllm_version", "model_architecture", "context", "platform"];

/// Expected, and never kept: they can hold private text, or have no dimension to go to.
const IGNORED_KEYS: [&str; 6] = [
    "cpu_type",
    "cpu_family_model_stepping",
    "env_var_json",
    "source",
    "total_memory",
    "xpu_runtime",
];

/// All that may be kept of one body.
pub(super) struct Body {
    pub(super) id: SessionId,
    pub(super) sent_at: Timestamp,
    pub(super) version: Version,
    pub(super) description: Option<Description>,
    pub(super) notes: Vec<Note>,
}

pub(super) fn parse(body: &[u8], manifests: &Manifests) -> Result<Body, Violation> {
    let violation = |field: &str, rule, version: &Version| Violation {
        field: field.to_owned(),
        rule,
        event: None,
        product: Some(PRODUCT.to_owned()),
        version: version.clone(),
    };
    let mut keys = Keys::parse(body).map_err(|rule| violation("", rule, &Version::default()))?;
    let is_first = FIRST_BODY_KEYS.iter().any(|key| keys.get(key).is_some());
    let version = keys.text("vllm_version", Version::new);
    let id = keys
        .required("uuid", |id| id.as_str()?.parse().ok(), "a UUID")
        .map_err(|rule: Rule| violation("uuid", rule, &version))?;
    let sent_at = keys
        .required("log_time", nanoseconds, "nanoseconds since 1970")
        .map_err(|rule| violation("log_time", rule, &version))?;

    let unlisted = Manifest::default();
    let manifest = manifests.by_name(PRODUCT).unwrap_or(&unlisted);
    let description = is_first.then(|| Description {
        version: Some(version.clone()).filter(|version| !version.as_str().is_empty()),
        ingress_point: keys.take("context", |context| context.as_str().map(ingress_point)),
        system: system(&mut keys, version.clone()),
        llm_config: llm_config(&mut keys, manifest),
    });
    let notes = keys.finish(&IGNORED_KEYS);
    Ok(Body { id, sent_at, version, description, notes })
}

fn nanoseconds(time: &Value) -> Option<Timestamp> {
    let nanoseconds = time.as_i64().filter(|time| *time >= 0)?;
    Some(Timestamp::from_unix_millis(nanoseconds / 1_000_000))
}

fn ingress_point(context: &str) -> IngressPoint {
    match context {
        "OPENAI_API_SERVER" | "API_SERVER" => IngressPoint::CliServe,
        "LLM_CLASS" => IngressPoint::LlmClass,
        // Today's vLLM reports from a worker, which is not told how the engine was started.
        "ENGINE_CONTEXT" => IngressPoint::Unset,
        _ => IngressPoint::Unknown,
    }
}

fn system(keys: &mut Keys, version: Version) -> Value {
    let system = System {
        version,
        platform: keys.text("platform", Platform::new),
        cpu_architecture: keys.text("architecture", CpuArchitecture::from_text),
        gpu_name: keys.text("gpu_type", GpuName::new),
        cuda_version: keys.text("cuda_runtime", CudaVersion::new),
        ..System::default()
    };
    let mebibytes = |bytes: &Value| u32::try_from(bytes.as_u64()? >> 20).ok();
    // The wire's numbers cannot be unknown, and these can.
    let mut plain = system.to_plain();
    plain["cpuCount"] = json!(keys.count("num_cpu"));
    plain["gpuCount"] = json!(keys.count("gpu_count"));
    plain["gpuMemoryMB"] = json!(keys.take("gpu_memory_per_device", mebibytes));
    plain
}

fn llm_config(keys: &mut Keys, manifest: &Manifest) -> Value {
    let config = LlmConfig {
        settings: keys.settings(manifest),
        architecture: architecture(keys, manifest),
        dtype: keys.text("dtype", Dtype::from_text),
        kv_cache_dtype: keys.text("kv_cache_dtype", Dtype::from_text),
        features: LlmFeatures {
            lora: keys.flag("enable_lora"),
            prefix_caching: keys.flag("enable_prefix_caching"),
            cuda_graphs: keys.flag("enforce_eager").map(|eager| !eager),
            speculative_decoding: keys.get("spec_decode_method").map(|method| !method.is_null()),
            data_parallel_size: keys.count("data_parallel_size"),
            ..LlmFeatures::default()
        },
        ..LlmConfig::default()
    };
    let mut plain = config.to_plain();
    plain["quantizationAlgo"] = json!(quantization(keys));
    plain["tensorParallelSize"] = json!(keys.count("tensor_parallel_size"));
    plain["pipelineParallelSize"] = json!(keys.count("pipeline_parallel_size"));
    for unreported in ["contextParallelSize", "moeExpertParallelSize", "moeTensorParallelSize"] {
        plain[unreported] = Value::Null;
    }
    plain
}

fn architecture(keys: &mut Keys, manifest: &Manifest) -> Architecture {
    let listed = keys.take("model_architecture", |name| {
        let name = name.as_str().filter(|name| !name.is_empty())?;
        // A model that runs through the transformers library is `Wrapper(Architecture)`.
        let wrapped = name.strip_suffix(')').and_then(|name| name.split_once('('));
        Some(Architecture::new(manifest, wrapped.map_or(name, |(_, inner)| inner)))
    });
    if listed == Some(Architecture::default()) {
        keys.note(NoteReason::NotInManifest, "model_architecture");
        return Architecture::other();
    }
    listed.unwrap_or_default()
}

/// Null says that the model is not quantized; no key says nothing.
fn quantization(keys: &mut Keys) -> Option<&'static str> {
    keys.get("quantization")?.is_null().then_some("none").or_else(|| {
        // vLLM names the kernel or the checkpoint's format. `setting.quantization` keeps that.
        let algorithm = keys.text("quantization", QuantizationAlgo::from_text);
        (algorithm != QuantizationAlgo::None).then(|| algorithm.label())
    })
}
