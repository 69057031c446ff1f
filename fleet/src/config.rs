//! What a session says of its machine and its settings.

use hushbeat_schemas::*;
use serde_json::json;

use super::dice::Dice;
use super::plan::{Fate, Session};

pub(super) fn system(session: &Session) -> System {
    let machine = System {
        version: Version::new(session.release.version),
        platform: Platform::new("Linux-6.8.0-x86_64-with-glibc2.39"),
        cpu_architecture: CpuArchitecture::X86_64,
        cpu_count: 16 * session.gpu_count.max(1),
        ..System::default()
    };
    match session.gpu {
        Some(gpu) if !session.is_coordinator() => System {
            python_version: Version::new("3.12.3"),
            gpu_count: session.gpu_count,
            gpu_name: GpuName::new(gpu.name),
            gpu_memory_mb: gpu.memory_mb,
            cuda_version: CudaVersion::new(session.release.cuda),
            ..machine
        },
        _ => machine,
    }
}

fn quantization(session: &Session, dice: &mut Dice) -> QuantizationAlgo {
    use QuantizationAlgo as Algo;
    let fp8 = if session.gpu.is_some_and(|gpu| gpu.has_fp8()) { 1.0 } else { 0.0 };
    dice.pick(&[
        (Algo::None, 42.0),
        (Algo::Fp8, 38.0 * fp8),
        (Algo::Fp8BlockScales, 10.0 * fp8),
        (Algo::Nvfp4, 7.0 * fp8),
        (Algo::W4A16Awq, 5.0),
    ])
}

pub(super) fn llm(session: &Session, manifest: &Manifest, dice: &mut Dice) -> LlmConfig {
    let architecture = Architecture::new(manifest, session.model.name);
    if session.gpu.is_none() {
        return LlmConfig {
            architecture,
            backend: Backend::Candle,
            dtype: Dtype::Float32,
            ..LlmConfig::default()
        };
    }
    let stages =
        if session.gpu_count > 8 || (session.gpu_count > 2 && dice.chance(0.12)) { 2 } else { 1 };
    let quantization_algo = quantization(session, dice);
    let is_quantized = quantization_algo != QuantizationAlgo::None;
    let config = LlmConfig {
        architecture,
        backend: dice.pick(&[(Backend::PyTorch, 93.0), (Backend::AutoDeploy, 7.0)]),
        tensor_parallel_size: session.gpu_count / stages,
        pipeline_parallel_size: stages,
        dtype: dice.pick(&[(Dtype::BFloat16, 70.0), (Dtype::Auto, 18.0), (Dtype::Float16, 12.0)]),
        quantization_algo,
        kv_cache_dtype: if is_quantized && dice.chance(0.7) { Dtype::Fp8 } else { Dtype::Auto },
        ..LlmConfig::default()
    };
    if let Fate::FailedToStart(phase) = session.fate {
        return LlmConfig { capture: partial(phase), ..config };
    }

    // The options that a maintainer hopes to remove fade from one release to the next.
    let legacy = (0.22 - session.release.day / 400.0).min(0.4);
    let (reuse, chunked) = (dice.chance(0.8), dice.chance(0.45));
    let mut settings = Settings::default();
    for (path, value) in [
        (
            "attn_backend",
            json!(dice.pick(&[("TRTLLM", 0.8), ("FLASHINFER", 0.15), ("VANILLA", legacy / 3.0)])),
        ),
        ("disable_overlap_scheduler", json!(dice.chance(legacy))),
        ("enable_chunked_prefill", json!(chunked)),
        ("guided_decoding_backend", json!(dice.pick(&[(None, 8.0), (Some("xgrammar"), 2.0)]))),
        ("kv_cache_config.enable_block_reuse", json!(reuse)),
        ("kv_cache_config.free_gpu_memory_fraction", json!(dice.pick(&[(0.9, 8.0), (0.8, 2.0)]))),
        ("max_batch_size", json!(dice.pick(&[(2048, 6.0), (256, 3.0), (64, 1.0)]))),
    ] {
        settings.insert(manifest, path, &value);
    }
    let features = LlmFeatures {
        lora: Some(dice.chance(0.07)),
        speculative_decoding: Some(dice.chance(0.16)),
        prefix_caching: Some(reuse),
        cuda_graphs: Some(!dice.chance(legacy)),
        chunked_context: Some(chunked),
        data_parallel_size: Some(1),
        ..LlmFeatures::default()
    };
    LlmConfig { features, settings, ..config }
}

/// Marks the initial report of a start that failed.
fn partial(phase: LifecyclePhase) -> CaptureMeta {
    let unknown = [KnownField::FeaturesJson, KnownField::LlmApiConfigJson];
    let known = KnownField::ALL.iter().copied().filter(|field| !unknown.contains(field));
    CaptureMeta {
        report_context: Some(ReportContext::PreInitializationExit),
        capture_phase: Some(phase),
        source: Some(CaptureSource::Requested),
        known_fields: Some(known.collect()),
        ..CaptureMeta::default()
    }
}

pub(super) fn visual_gen(
    session: &Session,
    manifest: &Manifest,
    dice: &mut Dice,
) -> VisualGenConfig {
    use AttentionBackend::{Fa4, TrtLlm, Vanilla};

    let (pipeline, modality) = session.model.pipeline.unwrap_or_default();
    let workers = session.gpu_count;
    let cfg_size = if workers > 1 && dice.chance(0.6) { 2 } else { 1 };
    let quantization_algo = quantization(session, dice);
    let (is_video, compiled) = (modality != Modality::Image, dice.chance(0.7));
    let (sparse, parallel_vae) = (is_video && dice.chance(0.25), is_video && dice.chance(0.5));
    let weight = if is_video { 2.5 } else { 1.0 };
    let mut seconds = |low, high| match session.fate {
        Fate::FailedToStart(_) => Seconds::default(),
        _ => Seconds::from((weight * dice.scaled(low, high) * 10.0).round() / 10.0),
    };
    let load_duration_sec = seconds(14.0, 70.0);
    let warmup_duration_sec = if compiled { seconds(25.0, 90.0) } else { seconds(3.0, 12.0) };
    VisualGenConfig {
        model_id: ModelId::new(manifest, session.model.name),
        pipeline_class_name: Pipeline::new(manifest, pipeline),
        resolved_pipeline_class: Pipeline::new(manifest, pipeline),
        modality,
        launch_mode: dice.pick(&[
            (LaunchMode::LocalSpawn, 8.0),
            (LaunchMode::Torchrun, 1.3),
            (LaunchMode::Slurm, 0.7),
        ]),
        node_count: 1,
        n_workers: workers,
        cfg_size,
        ulysses_size: workers / cfg_size,
        parallel_vae_size: if parallel_vae { workers } else { 1 },
        quantization_algo,
        transformer_count: 1,
        checkpoint_format: dice.pick(&[
            (CheckpointFormat::Diffusers, 9.0),
            (CheckpointFormat::SingleSafetensors, 1.0),
        ]),
        load_duration_sec,
        warmup_duration_sec,
        cache_backend: dice.pick(&[
            (CacheBackend::None, 6.0),
            (CacheBackend::TeaCache, 3.0),
            (CacheBackend::CacheDit, 1.0),
        ]),
        sparse_attention_algorithm: if sparse {
            SparseAttention::SkipSoftmax
        } else {
            SparseAttention::None
        },
        attention_backend: dice.pick(&[(Vanilla, 5.0), (TrtLlm, 3.5), (Fa4, 1.5)]),
        cuda_graph_enable: dice.chance(0.3),
        torch_compile_enable: compiled,
        enable_fullgraph: compiled && dice.chance(0.2),
        enable_autotune: dice.chance(0.55),
        components: ComponentsPresent {
            vae: Some(true),
            text_encoder: Some(true),
            ..ComponentsPresent::default()
        },
        features: VisualGenFeatures {
            parallel_vae: Some(parallel_vae),
            quant_attention: Some(false),
            quantized_weights: Some(quantization_algo != QuantizationAlgo::None),
            sparse_attention: Some(sparse),
        },
        ..VisualGenConfig::default()
    }
}
