//! The partial initial report, which says what is known of an LLM start that has not succeeded.

use std::collections::BTreeSet;

use hushbeat_schemas::{
    AttemptAttribution, Backend, CaptureSource, Dtype, GpuSource, KnownField, LifecyclePhase,
    LlmConfig, LlmFeatures, LlmInitial, Platform, ReportContext, System,
};

use crate::lifecycle::Lifecycle;
use crate::setup::{LlmDraft, LlmSetup};

/// The report, with its origin and its counters left for the caller to fill in.
pub(super) fn report(
    lifecycle: &Lifecycle,
    phase: LifecyclePhase,
    system: System,
    gpus_are_known: bool,
    host_backend: Backend,
) -> LlmInitial {
    // After several attempts, no one model is to blame.
    let is_sole_attempt = lifecycle.llm.attempts == 1;
    let draft =
        if is_sole_attempt { lifecycle.latest_llm_draft.clone() } else { LlmDraft::default() };
    let source = if draft.captured.is_some() {
        CaptureSource::Validated
    } else if draft.architecture.is_some() || draft.setup.is_some() {
        CaptureSource::Requested
    } else {
        CaptureSource::Unavailable
    };

    let states_quantization = draft.setup.as_ref().is_some_and(LlmSetup::states_quantization);
    let (settings, capture) = draft.captured.unwrap_or_default();
    let mut config = LlmConfig {
        architecture: draft.architecture.unwrap_or_default(),
        features: LlmFeatures::default(),
        settings,
        capture,
        // Without a setup, the sizes are zero, which here means unknown.
        ..draft.setup.unwrap_or_default().to_wire(host_backend)
    };
    let mut known_fields = known_fields(&system, &config, gpus_are_known);
    known_fields.extend(states_quantization.then_some(KnownField::QuantizationAlgo));
    let meta = &mut config.capture;
    meta.report_context = Some(ReportContext::PreInitializationExit);
    meta.capture_phase = Some(phase);
    meta.source = Some(source);
    meta.known_fields = Some(known_fields);
    meta.gpu_source = Some(match gpus_are_known {
        true => GpuSource::NvmlVisibleHardware,
        false => GpuSource::Unavailable,
    });
    meta.attempt_attribution = Some(match is_sole_attempt {
        true => AttemptAttribution::SoleAttempt,
        false => AttemptAttribution::Unavailable,
    });
    let system = System { platform: Platform::default(), ..system };
    LlmInitial { system, config, ..LlmInitial::default() }
}

fn known_fields(system: &System, config: &LlmConfig, gpus_are_known: bool) -> BTreeSet<KnownField> {
    use KnownField as Field;

    let is_real = |text: &str| !matches!(text, "" | "unknown");
    [
        (Field::TrtllmVersion, is_real(system.version.as_str())),
        (Field::PythonVersion, is_real(system.python_version.as_str())),
        (Field::CpuArchitecture, true),
        (Field::CpuCount, system.cpu_count > 0),
        (Field::GpuCount, gpus_are_known),
        (Field::GpuName, is_real(system.gpu_name.as_str())),
        (Field::GpuMemoryMb, system.gpu_memory_mb > 0),
        (Field::CudaVersion, is_real(system.cuda_version.as_str())),
        (Field::ArchitectureClassName, is_real(config.architecture.as_str())),
        (Field::Backend, config.backend != Backend::Unset),
        (Field::TensorParallelSize, config.tensor_parallel_size > 0),
        (Field::PipelineParallelSize, config.pipeline_parallel_size > 0),
        (Field::ContextParallelSize, config.context_parallel_size > 0),
        (Field::MoeExpertParallelSize, config.moe_expert_parallel_size > 0),
        (Field::MoeTensorParallelSize, config.moe_tensor_parallel_size > 0),
        (Field::Dtype, config.dtype != Dtype::Unset),
        (Field::KvCacheDtype, config.kv_cache_dtype != Dtype::Unset),
        (Field::LlmApiConfigJson, config.capture.capture_succeeded == Some(true)),
    ]
    .into_iter()
    .filter_map(|(field, is_known)| is_known.then_some(field))
    .collect()
}
