//! The LLM runtime's initial report and heartbeat.

use std::collections::BTreeSet;

use crate::declare::{Inline, json_text, optional, required};
use crate::{
    Architecture, ArchitectureHash, ArgsClass, AttemptAttribution, Backend, CaptureGeneration,
    CaptureSource, Digest, Dtype, GpuSource, KnownField, LifecyclePhase, LlmCheckpointFormat,
    LoadFormat, Origin, QuantizationAlgo, ReportContext, Settings, StartupState, System, Version,
};

fields! {
    /// Sent when the first runtime to start is an LLM, or in partial form when that start fails.
    pub struct LlmInitial {
        /// The software and the machine.
        Inline => system: System,
        /// How the process was started.
        Inline => origin: Origin,
        /// Starts so far.
        Inline => counters: LlmCounters,
        /// The model and its settings.
        Inline => config: LlmConfig,
        /// Only in the start-up state shape of schema 0.8.
        Inline => startup: Option<StartupState>,
    }

    /// Sent at each interval by a process whose first runtime is an LLM.
    pub struct LlmHeartbeat {
        /// The heartbeat's number, from 0.
        required("seq") => seq: u32,
        /// How the process was started.
        Inline => origin: Origin,
        /// Starts so far.
        Inline => counters: LlmCounters,
    }

    /// How often the process has started an LLM.
    pub struct LlmCounters {
        /// LLM starts that were begun.
        required("llmInitializationAttempts") => attempts: u32,
        /// LLM starts that succeeded.
        required("llmInstancesCreated") => created: u32,
        /// LLMs that are running now.
        required("activeLlmInstances") => active: u32,
        /// The most LLMs that ran at once.
        required("maxConcurrentLlmInstances") => max_concurrent: u32,
        /// LLM starts that failed.
        required("llmInitializationFailures") => failures: u32,
    }

    /// The first LLM of the process, and how it is run.
    pub struct LlmConfig {
        /// The model's architecture, if the manifest lists it. Never the model's name.
        required("architectureClassName") => architecture: Architecture,
        /// A pseudonym for an unlisted architecture, stored as a keyed hash. The hushbeat client
        /// leaves it empty.
        required("architectureClassHash") => architecture_hash: ArchitectureHash,
        /// The framework that runs the model.
        required("backend") => backend: Backend,
        /// Devices that share each layer of the LLM. 0 is unknown.
        required("tensorParallelSize") => tensor_parallel_size: u32 = 1,
        /// Stages that the layers are divided into. 0 is unknown.
        required("pipelineParallelSize") => pipeline_parallel_size: u32 = 1,
        /// Devices that share each sequence. 0 is unknown.
        required("contextParallelSize") => context_parallel_size: u32 = 1,
        /// Devices that the experts are divided among. 0 is automatic.
        required("moeExpertParallelSize") => moe_expert_parallel_size: u32,
        /// Devices that share each expert. 0 is automatic.
        required("moeTensorParallelSize") => moe_tensor_parallel_size: u32,
        /// The number format of the weights.
        required("dtype") => dtype: Dtype,
        /// How the LLM's weights are quantized. Empty if they are not.
        required("quantizationAlgo") => quantization_algo: QuantizationAlgo,
        /// The number format of the KV cache.
        required("kvCacheDtype") => kv_cache_dtype: Dtype,
        /// The LLM's main features.
        json_text("featuresJson", None) => features: LlmFeatures,
        /// The settings that the manifest lists, by dotted path: booleans, numbers, listed words,
        /// and lists of these.
        json_text("llmApiConfigJson", None) => settings: Settings,
        /// How the settings were captured.
        json_text("llmApiConfigMetaJson", None) => capture: CaptureMeta,
    }

    /// The LLM's main features. One that is missing is unknown.
    pub struct LlmFeatures {
        /// Whether LoRA adapters are enabled.
        optional("lora") => lora: Option<bool>,
        /// Whether speculative decoding is enabled.
        optional("speculative_decoding") => speculative_decoding: Option<bool>,
        /// Whether KV blocks of common prefixes are reused.
        optional("prefix_caching") => prefix_caching: Option<bool>,
        /// Whether CUDA graphs are enabled.
        optional("cuda_graphs") => cuda_graphs: Option<bool>,
        /// Whether long prompts are run in chunks.
        optional("chunked_context") => chunked_context: Option<bool>,
        /// The tensor-parallel size under attention data parallelism, and otherwise 1.
        optional("data_parallel_size") => data_parallel_size: Option<u32>,
        /// The layout of the LLM's checkpoint.
        optional("checkpoint_format") => checkpoint_format: Option<LlmCheckpointFormat>,
        /// How the weights are loaded.
        optional("load_format") => load_format: Option<LoadFormat>,
    }

    /// How the settings were captured.
    pub struct CaptureMeta {
        /// The version of the capture format.
        optional("api_contract_version") => api_contract_version: Option<Version>,
        /// The type that the settings were read from.
        optional("args_class") => args_class: Option<ArgsClass>,
        /// In a partial report: whether it describes the process's only attempt.
        optional("attempt_attribution") => attempt_attribution: Option<AttemptAttribution>,
        /// Settings that the manifest lists.
        optional("capturable_field_count") => capturable_field_count: Option<u32>,
        /// A digest of the manifest's settings. It is the same for all copies of a release.
        optional("capture_manifest_digest") => capture_manifest_digest: Option<Digest>,
        /// In a partial report: how far the process had got.
        optional("capture_phase") => capture_phase: Option<LifecyclePhase>,
        /// Whether the settings could be read.
        optional("capture_succeeded") => capture_succeeded: Option<bool>,
        /// The generation of the capture code.
        optional("capture_version") => capture_version: Option<CaptureGeneration>,
        /// Settings that were sent.
        optional("captured_field_count") => captured_field_count: Option<u32>,
        /// Listed settings that were left out for their value.
        optional("excluded_field_count") => excluded_field_count: Option<u32>,
        /// The generation of the rules for what may be captured.
        optional("field_policy_version") => field_policy_version: Option<CaptureGeneration>,
        /// In a partial report: where its GPU facts come from.
        optional("gpu_source") => gpu_source: Option<GpuSource>,
        /// In a partial report, or one from a sidecar that cannot see the engine's machine: the
        /// parameters whose zero is a real value.
        optional("known_fields") => known_fields: Option<BTreeSet<KnownField>>,
        /// Whether settings were dropped to fit the size limit.
        optional("payload_truncated") => payload_truncated: Option<bool>,
        /// Marks a partial report: the start failed, or has not finished.
        optional("report_context") => report_context: Option<ReportContext>,
        /// A digest of the config type's schema. The hushbeat client hashes only the settings
        /// that the manifest lists, so it is the same for all copies of a release.
        optional("schema_digest") => schema_digest: Option<Digest>,
        /// Whether a list was cut short.
        optional("sequence_truncated") => sequence_truncated: Option<bool>,
        /// Which state of the settings was captured.
        optional("source") => source: Option<CaptureSource>,
        /// Whether a value was left out as unsafe.
        optional("unsafe_excluded") => unsafe_excluded: Option<bool>,
    }
}

impl LlmConfig {
    /// Whether this describes a start that failed, so that its zeros may mean unknown.
    pub fn is_partial(&self) -> bool {
        self.capture.report_context == Some(ReportContext::PreInitializationExit)
    }
}
