//! From an engine's options, which hold free text, to the wire's types, which cannot.

use hushbeat_client::sidecar::{Facts, Machine};
use hushbeat_schemas::{
    Architecture, Backend, CaptureMeta, CaptureSource, DisaggRole, Dtype, LlmConfig, LlmFeatures,
    ModelSize, QuantizationAlgo, Version,
};

use crate::model::Model;
use crate::options::Options;

pub(crate) fn describe(options: &Options, machine: Machine) -> Facts {
    let version = Version::new(&options.text("version").unwrap_or_default());
    let model = (machine != Machine::Other).then(|| Model::find(options)).flatten();
    let role = match options.text("role").map(|role| role.to_ascii_lowercase()).as_deref() {
        Some("prefill" | "context") => DisaggRole::Context,
        Some("decode" | "generation") => DisaggRole::Generation,
        _ => DisaggRole::None,
    };
    let stated = options.text("parameters").and_then(|count| count.parse().ok());
    let model_size = ModelSize::of(stated.or_else(|| parameters(model.as_ref()?)).unwrap_or(0));
    Facts { version, machine, role, model_size, config: config(options, model.as_ref()) }
}

/// From the size of the weights, which tells it only if they are not quantized.
fn parameters(model: &Model) -> Option<u64> {
    let bytes_each = match Dtype::from_text(model.dtype.as_ref()?) {
        Dtype::Float16 | Dtype::BFloat16 => 2,
        Dtype::Float32 => 4,
        _ => return None,
    };
    Some(model.bytes? / bytes_each).filter(|_| model.quantization.as_deref() == Some("none"))
}

fn config(options: &Options, model: Option<&Model>) -> LlmConfig {
    let of_model = |fact: fn(&Model) -> &Option<String>| fact(model?).clone();
    let architecture = options.text("architectures").or(of_model(|model| &model.architecture));
    let quantization = options.text("quantization").or(of_model(|model| &model.quantization));
    let dtype = |text: Option<String>| Dtype::from_text(&text.unwrap_or_default());
    let size = |name| options.count(name).unwrap_or(0);

    let (mut settings, refused) = options.settings();
    let was_too_large = settings.truncate_to_limit();
    let manifest = options.engine.manifest();
    let count = |count: usize| count.try_into().ok();
    LlmConfig {
        architecture: Architecture::new(manifest, &architecture.unwrap_or_default()),
        backend: Backend::from_text(&options.text("backend").unwrap_or(options.engine.name.into())),
        tensor_parallel_size: size("tensor_parallel_size"),
        pipeline_parallel_size: size("pipeline_parallel_size"),
        context_parallel_size: size("context_parallel_size"),
        moe_expert_parallel_size: size("moe_expert_parallel_size"),
        moe_tensor_parallel_size: size("moe_tensor_parallel_size"),
        dtype: match (dtype(options.text("dtype")), dtype(of_model(|model| &model.dtype))) {
            // Engines keep 16-bit weights as they are, and differ in what they make of others.
            (Dtype::Auto, stored @ (Dtype::Float16 | Dtype::BFloat16)) => stored,
            (asked, _) => asked,
        },
        kv_cache_dtype: dtype(options.text("kv_cache_dtype")),
        quantization_algo: quantization
            .map_or(QuantizationAlgo::Unknown, |name| QuantizationAlgo::from_text(&name)),
        features: LlmFeatures {
            lora: options.switch("lora"),
            speculative_decoding: options.switch("speculative_decoding"),
            prefix_caching: options.switch("prefix_caching"),
            cuda_graphs: options.switch("cuda_graphs"),
            chunked_context: options.switch("chunked_context"),
            data_parallel_size: options.count("data_parallel_size"),
            ..LlmFeatures::default()
        },
        capture: CaptureMeta {
            source: Some(CaptureSource::Effective),
            capture_succeeded: Some(true),
            capturable_field_count: count(manifest.settings.len()),
            captured_field_count: count(settings.len()),
            excluded_field_count: count(refused),
            payload_truncated: Some(was_too_large),
            ..CaptureMeta::default()
        },
        settings,
        ..LlmConfig::default()
    }
}
