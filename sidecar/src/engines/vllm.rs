//! vLLM, behind its Python or its Rust front end.

use hushbeat_schemas::LlmMeasure::Cancellations;
use hushbeat_schemas::LlmPhase::{FirstToken, InterToken, Queue, Total};

use super::Distribution::{OutputLength, PromptLength};
use super::Kind::{
    Active, Counter, CounterBy, Histogram, Options, Peak, PeakOfList, Queued, Replies,
};
use super::{Count, Engine, FINISH_REASONS, absent_at_zero, latency, metric};

pub(crate) static VLLM: Engine = Engine {
    name: "vllm",
    commands: &[
        &["vllm", "serve"],
        &["vllm.entrypoints.cli.main", "serve"],
        &["vllm.entrypoints.openai.api_server"],
    ],
    package: Some("vllm"),
    owner: Some("vllm"),
    aliases: &[
        ("tp", "tensor_parallel_size"),
        ("pp", "pipeline_parallel_size"),
        ("dp", "data_parallel_size"),
        ("ep", "enable_expert_parallel"),
        ("q", "quantization"),
        ("r", "node_rank"),
        ("cache_dtype", "kv_cache_dtype"),
        ("attention_config.backend", "attention_backend"),
        ("kv_transfer_config.kv_connector", "kv_connector"),
        ("eplb_config.num_redundant_experts", "num_redundant_experts"),
        ("speculative_config.method", "spec_decode_method"),
        ("speculative_config.num_speculative_tokens", "num_speculative_tokens"),
        ("sc.method", "spec_decode_method"),
        ("sc.num_speculative_tokens", "num_speculative_tokens"),
        ("spec_decode_method", "speculative_decoding"),
        ("num_speculative_tokens", "speculative_decoding"),
        ("enable_lora", "lora"),
        ("enable_prefix_caching", "prefix_caching"),
        ("enable_chunked_prefill", "chunked_context"),
        ("enforce_eager", "!cuda_graphs"),
        ("ssl_certfile", "tls"),
        ("download_dir", "hub_cache"),
        ("data.0.root", "model"),
        ("data.0.max_model_len", "max_model_len"),
    ],
    variables: &[("VLLM_API_KEY", "api_key")],
    defaults: &[
        ("port", "8000"),
        ("tensor_parallel_size", "1"),
        ("pipeline_parallel_size", "1"),
        ("data_parallel_size", "1"),
        ("dtype", "auto"),
        ("kv_cache_dtype", "auto"),
        ("lora", "false"),
        ("speculative_decoding", "false"),
    ],
    info_routes: &["/version", "/v1/models"],
    ready_route: None,
    listens_while_loading: false,
    exits_zero_on_failure: true,
    metrics_route: "/metrics",
    metrics_switch: None,
    sleep_option: None,
    prefix: "vllm:",
    metrics: &[
        metric("vllm:request_success_total", CounterBy("finished_reason", FINISH_REASONS)),
        absent_at_zero("http_requests_total", Replies { route: "handler", status: "status" }),
        metric("vllm:prompt_tokens_total", Counter(Count::PromptTokens)),
        metric("vllm:generation_tokens_total", Counter(Count::GeneratedTokens)),
        metric("vllm:prompt_tokens_cached_total", Counter(Count::ReusedTokens)),
        metric("vllm:num_requests_waiting", Queued),
        metric("vllm:num_requests_running", Active),
        metric("vllm:request_prompt_tokens", Histogram(PromptLength)),
        metric("vllm:request_generation_tokens", Histogram(OutputLength)),
        metric("vllm:request_queue_time_seconds", latency(Queue)),
        metric("vllm:time_to_first_token_seconds", latency(FirstToken)),
        metric("vllm:request_time_per_output_token_seconds", latency(InterToken)),
        metric("vllm:e2e_request_latency_seconds", latency(Total)),
        metric("vllm:num_preemptions_total", Counter(Count::Preemption)),
        metric("vllm:spec_decode_num_draft_tokens_total", Counter(Count::DraftedTokens)),
        metric("vllm:spec_decode_num_accepted_tokens_total", Counter(Count::AcceptedTokens)),
        metric("vllm:kv_cache_usage_perc", Peak("kv_cache_usage")),
        metric(
            "vllm:lora_requests_info",
            PeakOfList { peak: "lora_adapters", label: "running_lora_adapters" },
        ),
        metric("vllm:cache_config_info", Options),
    ],
    // A request whose caller leaves is in no count of finished requests, not even under `abort`.
    undercounts: &[Cancellations],
};
