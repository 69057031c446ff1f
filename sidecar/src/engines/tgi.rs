//! Hugging Face's Text Generation Inference.

use hushbeat_schemas::ErrorKind::{Capacity, Client, Unclassified};
use hushbeat_schemas::FinishReason::Cancelled;
use hushbeat_schemas::LlmPhase::{InterToken, Queue, Total};

use super::Count::{Error, Finish, GeneratedTokens, PromptTokens, Request};
use super::Distribution::{OutputLength, PromptLength};
use super::Kind::{Active, Counter, CounterBy, Histogram, Queued};
use super::{Cases, Engine, absent_at_zero, latency, metric};

/// `tgi_request_count` includes refusals, which are errors but not requests. So the requests are
/// those that succeeded, and those here that had been accepted.
const FAILURES: Cases = &[
    ("validation", &[Error(Client)]),
    ("template", &[Error(Client)]),
    ("overloaded", &[Error(Capacity)]),
    ("dropped", &[Request, Finish(Cancelled)]),
    ("generation", &[Request, Error(Unclassified)]),
    ("incomplete", &[Request, Error(Unclassified)]),
    ("*", &[Error(Unclassified)]),
];

pub(super) static TGI: Engine = Engine {
    name: "tgi",
    commands: &[&["text-generation-launcher"], &["text-generation-router"], &["tgi-entrypoint.sh"]],
    package: None,
    owner: None,
    aliases: &[
        ("model_id", "model"),
        ("hostname", "host"),
        ("p", "port"),
        ("num_shard", "tensor_parallel_size"),
        ("quantize", "quantization"),
        ("max_input_length", "max_input_tokens"),
        ("speculate", "speculative_decoding"),
        ("lora_adapters", "lora"),
        ("huggingface_hub_cache", "hub_cache"),
    ],
    // HOSTNAME is left out: it is the machine's name in most shells, and TGI then listens on all.
    variables: &[
        ("MODEL_ID", "model_id"),
        ("REVISION", "revision"),
        ("PORT", "port"),
        ("API_KEY", "api_key"),
        ("NUM_SHARD", "num_shard"),
        ("QUANTIZE", "quantize"),
        ("DTYPE", "dtype"),
        ("KV_CACHE_DTYPE", "kv_cache_dtype"),
        ("SPECULATE", "speculate"),
        ("MAX_BATCH_PREFILL_TOKENS", "max_batch_prefill_tokens"),
        ("MAX_BATCH_TOTAL_TOKENS", "max_batch_total_tokens"),
        ("MAX_BATCH_SIZE", "max_batch_size"),
    ],
    defaults: &[("port", "3000")],
    info_routes: &["/info"],
    ready_route: None,
    listens_while_loading: false,
    exits_zero_on_failure: false,
    metrics_route: "/metrics",
    metrics_switch: None,
    sleep_option: None,
    prefix: "tgi_",
    metrics: &[
        absent_at_zero("tgi_request_success", Counter(Request)),
        absent_at_zero("tgi_request_failure", CounterBy("err", FAILURES)),
        absent_at_zero("tgi_request_input_length_sum", Counter(PromptTokens)),
        absent_at_zero("tgi_request_generated_tokens_sum", Counter(GeneratedTokens)),
        metric("tgi_queue_size", Queued),
        metric("tgi_batch_current_size", Active),
        metric("tgi_request_input_length", Histogram(PromptLength)),
        metric("tgi_request_generated_tokens", Histogram(OutputLength)),
        metric("tgi_request_queue_duration", latency(Queue)),
        metric("tgi_request_mean_time_per_token_duration", latency(InterToken)),
        metric("tgi_request_duration", latency(Total)),
    ],
    undercounts: &[],
};
