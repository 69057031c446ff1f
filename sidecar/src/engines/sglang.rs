//! SGLang. Its `/health` generates a token, so it is never read.

use hushbeat_schemas::FinishReason::Cancelled;
use hushbeat_schemas::LlmPhase::{FirstToken, InterToken, Queue, Total};

use super::Distribution::{OutputLength, PromptLength};
use super::Kind::{Active, Counter, Histogram, Peak, Queued, Replies};
use super::{Count, Engine, absent_at_zero, latency, metric};

pub(super) static SGLANG: Engine = Engine {
    name: "sglang",
    commands: &[&["sglang.launch_server"], &["sglang", "serve"]],
    package: Some("sglang"),
    owner: Some("sglang"),
    aliases: &[
        ("model_path", "model"),
        ("tp", "tp_size"),
        ("pp", "pp_size"),
        ("dp", "dp_size"),
        ("ep", "ep_size"),
        ("tp_size", "tensor_parallel_size"),
        ("pp_size", "pipeline_parallel_size"),
        ("dp_size", "data_parallel_size"),
        ("ep_size", "expert_parallel_size"),
        ("expert_parallel_size", "moe_expert_parallel_size"),
        ("attn_cp_size", "context_parallel_size"),
        ("speculative_algorithm", "speculative_decoding"),
        ("enable_lora", "lora"),
        ("disable_radix_cache", "!prefix_caching"),
        ("disaggregation_mode", "role"),
        ("ssl_certfile", "tls"),
        ("download_dir", "hub_cache"),
    ],
    variables: &[],
    defaults: &[
        ("port", "30000"),
        ("tensor_parallel_size", "1"),
        ("pipeline_parallel_size", "1"),
        ("data_parallel_size", "1"),
        ("dtype", "auto"),
        ("kv_cache_dtype", "auto"),
    ],
    info_routes: &["/server_info", "/model_info"],
    ready_route: Some("/ready"),
    listens_while_loading: false,
    exits_zero_on_failure: false,
    metrics_route: "/metrics",
    metrics_switch: Some("--enable-metrics"),
    sleep_option: None,
    prefix: "sglang:",
    metrics: &[
        absent_at_zero("sglang:num_requests_total", Counter(Count::Request)),
        absent_at_zero("sglang:num_aborted_requests_total", Counter(Count::Finish(Cancelled))),
        absent_at_zero(
            "sglang:http_responses_total",
            Replies { route: "endpoint", status: "status_code" },
        ),
        absent_at_zero("sglang:prompt_tokens_total", Counter(Count::PromptTokens)),
        absent_at_zero("sglang:generation_tokens_total", Counter(Count::GeneratedTokens)),
        absent_at_zero("sglang:cached_tokens_total", Counter(Count::ReusedTokens)),
        metric("sglang:num_queue_reqs", Queued),
        metric("sglang:num_running_reqs", Active),
        metric("sglang:prompt_tokens_histogram", Histogram(PromptLength)),
        metric("sglang:generation_tokens_histogram", Histogram(OutputLength)),
        metric("sglang:queue_time_seconds", latency(Queue)),
        metric("sglang:time_to_first_token_seconds", latency(FirstToken)),
        metric("sglang:request_time_per_output_token_seconds", latency(InterToken)),
        metric("sglang:e2e_request_latency_seconds", latency(Total)),
        absent_at_zero("sglang:num_retracted_requests_total", Counter(Count::Preemption)),
        metric("sglang:token_usage", Peak("kv_cache_usage")),
    ],
    undercounts: &[],
};
