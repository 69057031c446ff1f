//! The VisualGen runtime's initial report and heartbeat.

use std::collections::{BTreeMap, BTreeSet};

use crate::declare::{Inline, defaulted, json_text, json_totals, optional, required};
use crate::limits::{FLAGS_JSON_CHARS, METRICS_JSON_CHARS};
use crate::{
    AttentionBackend, AttentionDtype, BatchSize, Bins, CacheBackend, CheckpointFormat, Counts,
    ErrorKind, FailedComponent, FrameCount, IngressPoint, LaunchMode, Modality, ModelId, Pipeline,
    QuantizationAlgo, ReferenceKind, Resolution, RuntimeKind, Seconds, SparseAttention, Sparsity,
    SplitDim, StandardExtraKey, StepCount, System, Transformer, VisualEndpoint, VisualGenScale,
    VisualPhase,
};

fields! {
    /// Sent when the first runtime to start is an image or video pipeline.
    pub struct VisualGenInitial {
        /// The software and the machine.
        Inline => system: System,
        /// Totals so far.
        Inline => summary: VisualGenSummary,
        /// Always `visual_gen`.
        required("runtimeKind") => runtime_kind: RuntimeKind = RuntimeKind::VisualGen,
        /// How the engine was started.
        required("ingressPoint") => ingress_point: IngressPoint,
        /// The pipeline and its settings.
        Inline => config: VisualGenConfig,
    }

    /// Sent at each interval by a process whose first runtime is an image or video pipeline.
    pub struct VisualGenHeartbeat {
        /// The heartbeat's number, from 0.
        required("seq") => seq: u32,
        /// Always `visual_gen`.
        required("runtimeKind") => runtime_kind: RuntimeKind = RuntimeKind::VisualGen,
        /// How the engine was started.
        required("ingressPoint") => ingress_point: IngressPoint,
        /// Workers that run the pipeline.
        required("nWorkers") => n_workers: u32 = 1,
        /// GPUs that the process can see.
        required("gpuCount") => gpu_count: u32,
        /// Totals so far.
        Inline => summary: VisualGenSummary,
    }

    /// The first pipeline of the process, and how it is run.
    pub struct VisualGenConfig {
        /// The model, if the manifest lists it. A local path or a fine-tune is `other`.
        required("modelId") => model_id: ModelId,
        /// The pipeline's family, if the manifest lists it.
        required("pipelineClassName") => pipeline_class_name: Pipeline,
        /// The pipeline class that ran, if the manifest lists it.
        required("resolvedPipelineClass") => resolved_pipeline_class: Pipeline,
        /// What the pipeline makes.
        required("modality") => modality: Modality,
        /// How the workers were started.
        required("launchMode") => launch_mode: LaunchMode,
        /// Machines that the workers run on. 0 is unknown.
        required("nodeCount") => node_count: u32,
        /// Workers that run the pipeline.
        required("nWorkers") => n_workers: u32 = 1,
        /// Devices that share the two branches of classifier-free guidance.
        required("cfgSize") => cfg_size: u32 = 1,
        /// Devices that share a sequence by attention head.
        required("ulyssesSize") => ulysses_size: u32 = 1,
        /// Devices that share a sequence by ring attention.
        required("ringSize") => ring_size: u32 = 1,
        /// Rows of the two-dimensional attention grid.
        required("attn2dRowSize") => attn2d_row_size: u32 = 1,
        /// Columns of the two-dimensional attention grid.
        required("attn2dColSize") => attn2d_col_size: u32 = 1,
        /// Devices that share each layer of the pipeline.
        required("tensorParallelSize") => tensor_parallel_size: u32 = 1,
        /// Devices that share the VAE.
        required("parallelVaeSize") => parallel_vae_size: u32 = 1,
        /// The side along which the VAE's work is split.
        required("parallelVaeSplitDim") => parallel_vae_split_dim: SplitDim,
        /// How the transformers are quantized: empty if they are not, `mixed` if they differ.
        required("quantizationAlgo") => quantization_algo: QuantizationAlgo,
        /// Whether weights are quantized as they load.
        required("dynamicWeightQuant") => dynamic_weight_quant: bool,
        /// The transformers that are quantized.
        json_text("quantizedComponentsJson", None) => quantized_components: BTreeSet<Transformer>,
        /// The parts that the pipeline has.
        json_text("componentsPresentJson", Some(FLAGS_JSON_CHARS)) => components: ComponentsPresent,
        /// Denoisers in the pipeline.
        required("transformerCount") => transformer_count: u32,
        /// The layout of the pipeline's checkpoint.
        required("checkpointFormat") => checkpoint_format: CheckpointFormat,
        /// Seconds that loading took, without the warm-up.
        required("pipelineLoadDurationSec") => load_duration_sec: Seconds,
        /// Seconds that the warm-up took.
        required("warmupDurationSec") => warmup_duration_sec: Seconds,
        /// The cache that skips denoising work.
        required("cacheBackend") => cache_backend: CacheBackend,
        /// How attention is made sparse.
        required("sparseAttentionAlgorithm") => sparse_attention_algorithm: SparseAttention,
        /// The sparsity of VSA attention.
        required("vsaSparsity") => vsa_sparsity: Sparsity,
        /// The sparsity that skip-softmax attention aims for.
        required("targetSparsity") => target_sparsity: Sparsity,
        /// Whether attention is quantized.
        required("quantAttentionEnabled") => quant_attention_enabled: bool,
        /// The number format of quantized queries and keys.
        required("qkDtype") => qk_dtype: AttentionDtype,
        /// The number format of quantized values.
        required("vDtype") => v_dtype: AttentionDtype,
        /// The quantization block size of queries.
        required("qBlockSize") => q_block_size: u32,
        /// The quantization block size of keys.
        required("kBlockSize") => k_block_size: u32,
        /// The quantization block size of values.
        required("vBlockSize") => v_block_size: u32,
        /// The implementation of attention.
        required("attentionBackend") => attention_backend: AttentionBackend,
        /// Whether the pipeline runs in CUDA graphs.
        required("cudaGraphEnable") => cuda_graph_enable: bool,
        /// Whether the model is compiled.
        required("torchCompileEnable") => torch_compile_enable: bool,
        /// Whether it is compiled as one graph.
        required("enableFullgraph") => enable_fullgraph: bool,
        /// Whether kernels are tuned at start.
        required("enableAutotune") => enable_autotune: bool,
        /// The pipeline's main features.
        json_text("featuresJson", Some(FLAGS_JSON_CHARS)) => features: VisualGenFeatures,
    }

    /// The parts that a pipeline has. One that is missing is unknown.
    pub struct ComponentsPresent {
        /// Whether it has a VAE for audio.
        optional("audioVae") => audio_vae: Option<bool>,
        /// Whether it has a text encoder.
        optional("textEncoder") => text_encoder: Option<bool>,
        /// Whether it has a second text encoder.
        optional("textEncoder2") => text_encoder_2: Option<bool>,
        /// Whether it has a third text encoder.
        optional("textEncoder3") => text_encoder_3: Option<bool>,
        /// Whether it has a VAE.
        optional("vae") => vae: Option<bool>,
        /// Whether it has a vocoder.
        optional("vocoder") => vocoder: Option<bool>,
    }

    /// A pipeline's main features. One that is missing is unknown.
    pub struct VisualGenFeatures {
        /// Whether the VAE runs on more than one device.
        optional("parallelVae") => parallel_vae: Option<bool>,
        /// Whether attention is quantized.
        optional("quantAttention") => quant_attention: Option<bool>,
        /// Whether any weights are quantized.
        optional("quantizedWeights") => quantized_weights: Option<bool>,
        /// Whether attention is sparse.
        optional("sparseAttention") => sparse_attention: Option<bool>,
    }

    /// VisualGen's totals since the process began.
    pub struct VisualGenSummary {
        /// VisualGen requests since the process began.
        json_totals("visualGenMetricsJson", Some(METRICS_JSON_CHARS)) => metrics: VisualGenMetrics,
        /// The most VisualGen requests that waited at once, on any one executor.
        required("peakNumQueuedRequests") => peak_queued: u32,
        /// The most VisualGen requests that ran at once, on any one executor.
        required("peakNumActiveRequests") => peak_active: u32,
        /// Whole seconds since the session began, on a steady clock.
        required("sessionDurationSec") => session_duration_sec: u32,
        /// Whether building a pipeline has failed.
        required("failedComponent") => failed_component: FailedComponent,
        /// Pipeline starts that were begun.
        required("visualGenInitializationAttempts") => attempts: u32,
        /// Pipeline starts that succeeded.
        required("visualGenInstancesCreated") => created: u32,
        /// Pipelines that are running now.
        required("activeVisualGenInstances") => active: u32,
        /// Pipeline starts that failed.
        required("visualGenInitializationFailures") => failures: u32,
    }

    /// VisualGen requests since the process began. Keys are in bytewise order.
    pub struct VisualGenMetrics {
        /// Answered requests, by the results that each asked for.
        optional("batchSize") => batch_size: Counts<BatchSize>,
        /// POSTs to each image and video route, refused ones included.
        optional("endpointRequests") => endpoint_requests: Counts<VisualEndpoint>,
        /// VisualGen requests that were refused, failed or timed out, by kind of error.
        optional("errors") => errors: Counts<ErrorKind>,
        /// Requests that gave this extra parameter. Its value is never sent.
        optional("extraParamsKeysUsed") => extra_params_keys_used: Counts<StandardExtraKey>,
        /// Answered requests, by what they started from.
        optional("inputReferenceKind") => input_reference_kind: Counts<ReferenceKind>,
        /// The count, p50 and p95 of each phase of successful requests, in seconds.
        defaulted("latencySec") => latency_sec: BTreeMap<VisualPhase, Percentiles>,
        /// Answered requests, by frames.
        optional("numFrames") => num_frames: Counts<FrameCount>,
        /// Answered requests, by denoising steps.
        optional("numInferenceSteps") => num_inference_steps: Counts<StepCount>,
        /// Queued requests, by their pipeline's modality. Their sum is VisualGen's total.
        optional("requestsByModality") => requests_by_modality: Counts<Modality>,
        /// Answered requests, by the longer side in pixels.
        optional("resolution") => resolution: Counts<Resolution>,
    }

    /// One session's percentiles of one phase. They cannot be merged with another session's.
    pub struct Percentiles {
        /// Samples.
        required("count") => count: u32,
        /// The upper edge of the median's bin.
        required("p50") => p50: Seconds,
        /// Whether the median lies beyond the last edge.
        optional("p50Overflow") => p50_overflow: bool,
        /// The upper edge of the 95th percentile's bin.
        required("p95") => p95: Seconds,
        /// Whether the 95th percentile lies beyond the last edge.
        optional("p95Overflow") => p95_overflow: bool,
    }
}

impl Percentiles {
    /// The percentiles of `bins`, or `None` if they hold no sample.
    pub fn of(bins: &Bins<VisualGenScale>) -> Option<Self> {
        let (p50, p95) = (bins.percentile(50)?, bins.percentile(95)?);
        Some(Self {
            count: bins.count().try_into().unwrap_or(u32::MAX),
            p50: p50.seconds.into(),
            p50_overflow: p50.overflow,
            p95: p95.seconds.into(),
            p95_overflow: p95.overflow,
        })
    }
}
