//! `hushbeat_usage`: what schema 0.8 lacks. Fields that are added to it must be optional.

use std::collections::{BTreeMap, BTreeSet};

use crate::declare::{Inline, defaulted, optional, required};
use crate::{
    AudioLength, Bins, Counts, DroppedCount, Ending, ErrorKind, ExtraKey, FinishReason, Hardware,
    Level, LifecyclePhase, LlmConfig, LlmCounters, LlmEndpoint, LlmMeasure, LlmPhase, LlmScale,
    MetricValues, ModelComponent, OperatorLabels, Origin, RuntimeKind, System, TokenLength,
    TokenTotal, VisualGenConfig, VisualGenScale, VisualGenSummary, VisualPhase,
};

fields! {
    /// The last event of each envelope from the hushbeat client: both runtimes' totals in full.
    pub struct Usage {
        /// The version of this event. It rises only if a field changes its meaning.
        required("version") => version: u32 = Usage::VERSION,
        /// The envelope's number within its session, from 0. The highest has the newest totals.
        required("ordinal") => ordinal: u32,
        /// Seconds between heartbeats.
        required("heartbeatIntervalSec") => heartbeat_interval_sec: u32 = 600,
        /// Whole seconds since the session began, on a steady clock.
        required("sessionDurationSec") => session_duration_sec: u32,
        /// The runtimes that the process used, or tried to.
        required("runtimeKind") => runtime_kind: RuntimeKind,
        /// How the process was started.
        Inline => origin: Origin,
        /// How much the process shares, if less than `full`. Its usage is then a lower bound, and a
        /// runtime's is unknown until it counts a request.
        optional("level") => level: Level,
        /// How far the process has got, in an early report or a plain envelope.
        optional("lifecyclePhase") => lifecycle_phase: Option<LifecyclePhase>,
        /// The first part of a model that failed to load.
        defaulted("failedModelComponent") => failed_model_component: ModelComponent,
        /// The software and the machine, when no initial report has said.
        optional("system") => system: Option<System>,
        /// The LLM runtime, if the process used or tried it.
        optional("llm") => llm: Option<LlmUsage>,
        /// The VisualGen runtime, if the process used or tried it.
        optional("visualGen") => visual_gen: Option<VisualGenUsage>,
        /// The accelerator's software, and the model's size.
        optional("hardware") => hardware: Hardware,
        /// The metrics that the product's manifest declares, by name.
        optional("metrics") => metrics: MetricValues,
        /// How often the host named a metric that its manifest does not declare. The names are not sent.
        optional("unlistedMetrics") => unlisted_metrics: DroppedCount,
        /// The pairs in `HUSHBEAT_LABELS`, sent only to the operator's own `HUSHBEAT_ENDPOINT`.
        optional("labels") => labels: OperatorLabels,
        /// How the process ended, in a plain envelope.
        optional("ending") => ending: Option<Ending>,
    }

    /// The LLM runtime's part of `hushbeat_usage`.
    pub struct LlmUsage {
        /// The LLM and its settings, when the initial report is the other runtime's, or what is
        /// known of them in an early report.
        optional("config") => config: Option<LlmConfig>,
        /// LLM starts.
        required("counters") => counters: LlmCounters,
        /// LLM and speech requests since the process began.
        required("metrics") => metrics: LlmMetrics,
    }

    /// LLM and speech requests since the process began.
    pub struct LlmMetrics {
        /// LLM and speech requests that were queued.
        required("requests") => requests: u32,
        /// POSTs to each LLM and speech route, refused ones included.
        defaulted("endpointRequests") => endpoint_requests: Counts<LlmEndpoint>,
        /// LLM and speech requests that were refused or failed, by kind of error.
        defaulted("errors") => errors: Counts<ErrorKind>,
        /// Tokens in all prompts.
        defaulted("promptTokens") => prompt_tokens: TokenTotal,
        /// Tokens that were generated.
        defaulted("generatedTokens") => generated_tokens: TokenTotal,
        /// Prompt tokens that came from the KV cache.
        defaulted("reusedTokens") => reused_tokens: TokenTotal,
        /// Requests, by tokens in the prompt.
        defaulted("promptLength") => prompt_length: Counts<TokenLength>,
        /// Requests, by tokens generated.
        defaulted("outputLength") => output_length: Counts<TokenLength>,
        /// Speech requests, by the length of the recording.
        defaulted("audioSeconds") => audio_seconds: Counts<AudioLength>,
        /// Requests that ended without an error, by why.
        defaulted("finishReason") => finish_reason: Counts<FinishReason>,
        /// The most LLM requests that waited at once.
        defaulted("peakNumQueuedRequests") => peak_queued: u32,
        /// The most LLM requests that ran at once.
        defaulted("peakNumActiveRequests") => peak_active: u32,
        /// The histogram of each LLM phase, as `[index, count]` pairs.
        defaulted("latencySec") => latency_sec: BTreeMap<LlmPhase, Bins<LlmScale>>,
        /// For each phase that the sender read from an engine's coarser buckets: the same samples
        /// at their buckets' lower edges. `latencySec` then has them at the upper edges.
        optional("latencyFloorSec") => latency_floor_sec: BTreeMap<LlmPhase, Bins<LlmScale>>,
        /// Measures that the sender cannot see, or not all of. Such a measure is unknown while it
        /// is zero, and after that a lower bound.
        optional("unobserved") => unobserved: BTreeSet<LlmMeasure>,
    }

    /// The VisualGen runtime's part of `hushbeat_usage`.
    pub struct VisualGenUsage {
        /// The pipeline and its settings, when the initial report is the other runtime's.
        optional("config") => config: Option<VisualGenConfig>,
        /// VisualGen's totals, as schema 0.8 has them.
        required("summary") => summary: VisualGenSummary,
        /// The histogram of each VisualGen phase, as `[index, count]` pairs.
        defaulted("bins") => bins: BTreeMap<VisualPhase, Bins<VisualGenScale>>,
        /// Requests that gave each extra parameter that the manifest lists, `stg_scale` aside.
        /// Values are never sent.
        defaulted("extraParamsKeysUsed") => extra_params_keys_used: BTreeMap<ExtraKey, u32>,
    }
}

impl Usage {
    /// The newest version that this release reads, and the one that it writes.
    pub const VERSION: u32 = 1;
}
