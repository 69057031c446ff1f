//! What each engine's metrics and info routes become, and what of them never leaves.

use anyhow::Result;
use hushbeat_tests::{Capture, Collector, Process};
use serde_json::{Value, json};

use crate::stand_in::{Answer, StandIn};
use crate::support::{assert_has, fixture, hushbeat, spawn, wait_for_output};

/// Runs an engine that is told from its `routes` alone, and returns its session.
fn session_of(routes: &[(&str, &str)]) -> Result<Value> {
    let mut server = StandIn::closed();
    routes.iter().for_each(|(route, body)| server.set(route, body));
    server.open()?;
    let capture = Capture::start()?;
    let mut command = hushbeat(&capture.url, &["run", "--url", &server.url(), "sleep", "1000"])?;
    let mut sidecar = Process::spawn(command.env("HUSHBEAT_ENGINE_API_KEY", "CANARY-key"))?;
    hushbeat_tests::wait_for("a report", || Ok(capture.envelopes()?.pop()))?;
    sidecar.stop()?;

    let sent = capture.connections()?.concat();
    assert!(!(sent + &sidecar.output()).contains("CANARY"));
    assert!(server.requests().iter().all(|head| head.contains("authorization: Bearer CANARY-key")));
    assert_eq!(server.reads_of("/health"), 0);
    let is_tensorrt = routes.iter().any(|(route, _)| *route == "/prometheus/metrics");
    assert_eq!(server.reads_of("/metrics") == 0, is_tensorrt);

    let collector = Collector::start()?;
    for envelope in capture.envelopes()? {
        collector.ingest(&envelope.to_string())?.success()?;
    }
    crate::support::only_session(&collector)
}

#[test]
fn vllm() -> Result<()> {
    let models =
        r#"{"data": [{"root": "/srv/CANARY", "owned_by": "vllm", "max_model_len": 4096}]}"#;
    let session = session_of(&[
        ("/metrics", &fixture("vllm")?),
        ("/version", r#"{"version": "0.36.0+CANARY"}"#),
        ("/v1/models", models),
    ])?;
    assert_has(&session, &json!({"product": "vllm", "version": "0.36.0"}));
    let config = json!({
        "backend": "vllm", "kvCacheDtype": "fp8", "tensorParallelSize": null, "quantizationAlgo": null,
        "features": {"prefix_caching": true, "lora": null},
        "settings": {"block_size": 16, "max_model_len": 4096},
    });
    assert_has(&session["llm"]["config"], &config);
    let metrics = &session["llm"]["metrics"];
    let totals = json!({
        "requests": 10, "promptTokens": 1000, "generatedTokens": 250, "reusedTokens": 64,
        "peakNumQueuedRequests": 7, "peakNumActiveRequests": 5, "unobserved": ["cancellations"],
    });
    assert_has(metrics, &totals);
    assert_eq!(metrics["finishReason"], json!({"stop": 6, "length": 2}));
    assert_eq!(metrics["errors"], json!({"client": 3, "unclassified": 2}));
    assert_eq!(
        metrics["endpointRequests"],
        json!({"/v1/completions": 12, "/v1/chat/completions": 1})
    );
    let declared = json!({
        "preemptions": 2, "draft_tokens": {"accepted": 60, "rejected": 30},
        "kv_cache_usage": "le_0.5", "lora_adapters": "le_4",
    });
    assert_eq!(session["metrics"], declared);
    // The sum leaves at most 940 tokens for the one prompt past the last edge.
    assert_eq!(metrics["promptLength"], json!({"le_32": 6, "le_128": 3, "le_2048": 1}));
    // The median is between 1 and 2 s, and the slowest between 2 and 8 s: each to the next bin.
    let total = |field: &str| metrics[field]["total"].clone();
    assert_has(&total("latencySec"), &json!({"count": 10, "p50": 2.031615, "p99": 8.126463}));
    assert_has(&total("latencyFloorSec"), &json!({"count": 10, "p50": 0.983039, "p99": 1.966079}));
    Ok(())
}

#[test]
fn vllm_in_openmetrics() -> Result<()> {
    let session = session_of(&[("/metrics", &fixture("vllm-openmetrics")?)])?;
    let metrics = json!({
        "requests": 3, "promptTokens": 15, "generatedTokens": 24, "reusedTokens": null,
        "latencySec": {"total": {"count": 3}},
    });
    assert_has(&session, &json!({"product": "vllm", "version": null, "llm": {"metrics": metrics}}));
    Ok(())
}

#[test]
fn sglang() -> Result<()> {
    let server_info = json!({
        "version": "1.0.1", "tp_size": 8, "disaggregation_mode": "decode", "api_key": "CANARY",
        "launch_command": "--model CANARY", "attention_backend": "CANARY", "page_size": 16,
        "speculative_algorithm": null, "disable_radix_cache": true, "quantization": "fp8",
    });
    let session = session_of(&[
        ("/metrics", &fixture("sglang")?),
        ("/server_info", &server_info.to_string()),
        ("/model_info", r#"{"model_path": "CANARY", "architectures": ["Qwen3ForCausalLM"]}"#),
    ])?;
    let config = json!({
        "architectureClassName": "Qwen3ForCausalLM", "tensorParallelSize": 8, "quantizationAlgo": "FP8",
        "features": {"speculative_decoding": false, "prefix_caching": false},
        "settings": {"page_size": 16, "tensor_parallel_size": 8, "attention_backend": null},
    });
    let metrics = json!({
        "requests": 5, "promptTokens": 42, "generatedTokens": 77, "reusedTokens": 0,
        "peakNumActiveRequests": 4, "finishReason": {"cancelled": 1},
    });
    assert_has(
        &session,
        &json!({"product": "sglang", "version": "1.0.1", "disaggRole": "generation"}),
    );
    assert_has(&session["llm"], &json!({"config": config, "metrics": metrics}));
    assert_eq!(session["llm"]["metrics"]["errors"], json!({"capacity": 2}));
    assert_eq!(session["llm"]["metrics"]["endpointRequests"], json!({"/generate": 7}));
    assert_eq!(session["metrics"], json!({"preemptions": 0, "kv_cache_usage": "gt_0.99"}));
    Ok(())
}

#[test]
fn tensorrt_llm() -> Result<()> {
    let version = ("/version", r#"{"version": "1.4.0rc1"}"#);
    let session = session_of(&[("/prometheus/metrics", &fixture("tensorrt-llm")?), version])?;
    let config = json!({
        "backend": "pytorch", "dtype": "bfloat16", "quantizationAlgo": "FP8", "tensorParallelSize": 4,
        "features": {"speculative_decoding": true, "prefix_caching": true},
        "settings": {
            "max_seq_len": 8192, "kv_cache_config.free_gpu_memory_fraction": 0.9,
            "speculative_config.decoding_type": "Eagle3",
        },
    });
    let metrics = json!({
        "requests": 12, "promptTokens": 900, "generatedTokens": 300, "reusedTokens": 128,
        "finishReason": {"stop": 11, "cancelled": 1}, "errors": {"client": 2, "unclassified": 1},
        "latencySec": {"firstToken": {"count": 12}},
    });
    assert_has(&session, &json!({"product": "tensorrt-llm", "version": "1.4.0rc1"}));
    assert_has(&session["llm"], &json!({"config": config, "metrics": metrics}));
    assert_eq!(session["metrics"], json!({"draft_tokens": {"rejected": 30}}));

    let older = session_of(&[("/prometheus/metrics", &fixture("tensorrt-llm-older")?)])?;
    let unobserved = ["errors", "reusedTokens", "tokens"];
    let metrics = json!({"requests": 6, "promptTokens": null, "unobserved": unobserved});
    assert_has(&older["llm"]["metrics"], &metrics);
    Ok(())
}

#[test]
fn tgi() -> Result<()> {
    let info = r#"{"model_id": "CANARY", "max_total_tokens": 4096, "router": "text-generation-router", "version": "3.3.6"}"#;
    let session = session_of(&[("/metrics", &fixture("tgi")?), ("/info", info)])?;
    let metrics = json!({
        "requests": 10, "promptTokens": 555, "generatedTokens": 160, "reusedTokens": null,
        "errors": {"client": 2, "capacity": 1, "unclassified": 1}, "finishReason": {"cancelled": 1},
        "promptLength": {"le_128": 10}, "peakNumQueuedRequests": 2, "peakNumActiveRequests": 6,
    });
    let llm = json!({"metrics": metrics, "config": {"settings": {"max_total_tokens": 4096}}});
    assert_has(&session, &json!({"product": "tgi", "version": "3.3.6", "llm": llm}));

    let before_any_request = session_of(&[("/metrics", ""), ("/info", info)])?;
    assert_eq!(before_any_request["product"], "tgi");
    Ok(())
}

#[test]
fn llama_cpp() -> Result<()> {
    let props = r#"{"model_path": "CANARY.gguf", "total_slots": 4, "build_info": "b9222-3c585b3"}"#;
    let session = session_of(&[("/metrics", &fixture("llama.cpp")?), ("/props", props)])?;
    let metrics = json!({
        "requests": null, "promptTokens": 120, "generatedTokens": 45, "peakNumActiveRequests": 2,
        "unobserved": ["cancellations", "errors", "requests", "reusedTokens"],
    });
    let llm = json!({"metrics": metrics, "config": {"settings": {"parallel": 4}}});
    assert_has(&session, &json!({"product": "llama.cpp", "version": "b9222", "llm": llm}));
    Ok(())
}

#[test]
fn metrics_that_are_off_are_unknown_and_their_switch_is_named_once() -> Result<()> {
    for (owner, route, status, switch) in [
        ("llamacpp", "/metrics", 501, "--metrics"),
        ("sglang", "/metrics", 404, "--enable-metrics"),
        ("tensorrt_llm", "/prometheus/metrics", 404, "return_perf_metrics: true"),
    ] {
        let collector = Collector::start()?;
        let server =
            StandIn::serving("/v1/models", &json!({"data": [{"owned_by": owner}]}).to_string())?;
        server.set_answer(route, Answer::Status(status));
        let mut sidecar = spawn(&collector.url, &["watch", &server.url()])?;
        let session = collector.wait_for_session(|_| true)?;
        server.wait_for_reads(route, 2)?;
        sidecar.stop()?;
        assert_has(&session["llm"]["metrics"], &json!({"requests": null, "generatedTokens": null}));
        assert_eq!(sidecar.output().matches(switch).count(), 1, "{}", sidecar.output());
        assert_eq!(server.reads_of("/metrics") == 0, owner == "tensorrt_llm");
    }
    Ok(())
}

#[test]
fn the_key_follows_no_redirect_and_takes_no_proxy() -> Result<()> {
    let (capture, elsewhere) = (Capture::start()?, Capture::start()?);
    let server = StandIn::serving("/props", "{}")?;
    let redirect = format!(
        "HTTP/1.1 307 -\r\nlocation: {}/metrics\r\ncontent-length: 0\r\n\r\n",
        elsewhere.url
    );
    server.set_answer("/metrics", Answer::Raw(redirect.into()));
    let mut command = hushbeat(&capture.url, &["watch", "--engine", "llama.cpp", &server.url()])?;
    command.env("HUSHBEAT_ENGINE_API_KEY", "CANARY").env("http_proxy", &elsewhere.url);
    let sidecar = Process::spawn(command.env_remove("NO_PROXY").env_remove("no_proxy"))?;
    wait_for_output(&sidecar, "it answers 307")?;
    assert_eq!(elsewhere.connections()?, [""; 0]);
    Ok(())
}
