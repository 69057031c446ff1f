//! Valid reports to start from, as TensorRT-LLM and vLLM would send them.

use serde_json::{Value, json};

pub(crate) const SENT_AT: &str = "2026-03-10T12:00:00.000Z";

/// The `number`th session's id.
pub(crate) fn session_id(number: u64) -> String {
    format!("{number:012x}40008000000000000001")
}

/// `base`, with the top-level keys of `changes` set.
pub(crate) fn with(mut base: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { panic!("not an object") };
    base.as_object_mut().unwrap().extend(changes);
    base
}

/// An envelope sent at `SENT_AT`.
pub(crate) fn envelope(session: u64, events: impl IntoIterator<Item = Value>) -> Value {
    envelope_at(SENT_AT, session, events)
}

pub(crate) fn envelope_at(
    sent_at: &str,
    session: u64,
    events: impl IntoIterator<Item = Value>,
) -> Value {
    let events = events.into_iter().map(|event| with(event, json!({ "ts": sent_at })));
    let mut envelope = json!({
        "clientId": "616561816355034", "clientType": "Native", "clientVariant": "Release",
        "clientVer": "1.5.0", "cpuArchitecture": "aarch64", "eventProtocol": "1.6",
        "eventSchemaVer": "0.8", "eventSysVer": "trtllm-telemetry/1.0", "sentTs": sent_at,
        "sessionId": session_id(session), "events": events.collect::<Vec<_>>(),
    });
    let undefined = "browserType deviceId deviceMake deviceModel deviceOS deviceOSVersion deviceType \
        userId externalUserId idpId integrationId productName productVersion";
    for key in undefined.split(' ') {
        envelope[key] = "undefined".into();
    }
    for kind in ["Beh", "Func", "Tech"] {
        envelope[format!("gdpr{kind}OptIn")] = "None".into();
        envelope[format!("deviceGdpr{kind}OptIn")] = "None".into();
    }
    envelope
}

fn event<const N: usize>(name: &str, groups: [Value; N]) -> Value {
    json!({ "name": name, "parameters": groups.into_iter().fold(json!({}), with) })
}

fn system() -> Value {
    json!({
        "trtllmVersion": "1.5.0", "platform": "Linux-6.11.0-aarch64-with-glibc2.39",
        "pythonVersion": "3.12.9", "cpuArchitecture": "aarch64", "cpuCount": 72, "gpuCount": 2,
        "gpuName": "NVIDIA L40S", "gpuMemoryMB": 46068, "cudaVersion": "13.0",
    })
}

fn origin() -> Value {
    json!({ "ingressPoint": "cli_serve", "disaggRole": "", "deploymentId": "" })
}

fn llm_counters(started: u32) -> Value {
    json!({
        "llmInitializationAttempts": started, "llmInstancesCreated": started,
        "activeLlmInstances": started, "maxConcurrentLlmInstances": started,
        "llmInitializationFailures": 0,
    })
}

fn visual_gen_summary(started: u32, duration_sec: u32, images: u32) -> Value {
    let mut metrics = json!({ "latencySec": {} });
    if images > 0 {
        metrics["requestsByModality"] = json!({ "image": images });
    }
    json!({
        "visualGenMetricsJson": metrics.to_string(), "peakNumQueuedRequests": 0,
        "peakNumActiveRequests": 0, "sessionDurationSec": duration_sec, "failedComponent": "none",
        "visualGenInitializationAttempts": started, "visualGenInstancesCreated": started,
        "activeVisualGenInstances": started, "visualGenInitializationFailures": 0,
    })
}

/// Each event takes `changes` to its parameters.
pub(crate) fn llm_initial(changes: Value) -> Value {
    let features = json!({
        "lora": false, "speculative_decoding": false, "prefix_caching": true, "cuda_graphs": true,
        "chunked_context": false, "data_parallel_size": 1, "checkpoint_format": "HF",
        "load_format": "AUTO",
    });
    let settings = json!({ "attn_backend": "TRTLLM", "max_batch_size": 64 });
    let config = json!({
        "architectureClassName": "Qwen3ForCausalLM", "architectureClassHash": "",
        "backend": "pytorch", "tensorParallelSize": 2, "pipelineParallelSize": 1,
        "contextParallelSize": 1, "moeExpertParallelSize": 0, "moeTensorParallelSize": 0,
        "dtype": "bfloat16", "kvCacheDtype": "auto", "quantizationAlgo": "FP8",
        "featuresJson": features.to_string(), "llmApiConfigJson": settings.to_string(),
        "llmApiConfigMetaJson": "{}",
    });
    event("trtllm_initial_report", [system(), origin(), llm_counters(1), config, changes])
}

pub(crate) fn llm_heartbeat(seq: u32, changes: Value) -> Value {
    event("trtllm_heartbeat", [json!({ "seq": seq }), origin(), llm_counters(1), changes])
}

pub(crate) fn visual_gen_initial(changes: Value) -> Value {
    let model = json!({
        "runtimeKind": "visual_gen", "ingressPoint": "cli_serve", "modelId": "Qwen/Qwen-Image",
        "pipelineClassName": "QwenImagePipeline", "resolvedPipelineClass": "QwenImagePipeline",
        "modality": "image", "checkpointFormat": "diffusers", "transformerCount": 1,
        "componentsPresentJson": "{}", "featuresJson": "{}", "quantizationAlgo": "",
        "quantizedComponentsJson": "[]", "dynamicWeightQuant": false,
        "pipelineLoadDurationSec": 12.5, "warmupDurationSec": 3.0,
    });
    let layout = json!({
        "launchMode": "local_spawn", "nodeCount": 1, "nWorkers": 2, "cfgSize": 2, "ulyssesSize": 1,
        "ringSize": 1, "attn2dRowSize": 1, "attn2dColSize": 1, "tensorParallelSize": 1,
        "parallelVaeSize": 1, "parallelVaeSplitDim": "width",
    });
    let tuning = json!({
        "cacheBackend": "none", "sparseAttentionAlgorithm": "none", "vsaSparsity": "unknown",
        "targetSparsity": "unknown", "quantAttentionEnabled": false, "qkDtype": "none",
        "vDtype": "none", "qBlockSize": 0, "kBlockSize": 0, "vBlockSize": 0,
        "attentionBackend": "VANILLA", "cudaGraphEnable": false, "torchCompileEnable": false,
        "enableFullgraph": false, "enableAutotune": false,
    });
    let groups = [system(), visual_gen_summary(1, 20, 0), model, layout, tuning, changes];
    event("trtllm_visual_gen_initial_report", groups)
}

/// A heartbeat whose totals have reached `images` requests.
pub(crate) fn visual_gen_heartbeat(seq: u32, images: u32, changes: Value) -> Value {
    let own = json!({
        "seq": seq, "runtimeKind": "visual_gen", "ingressPoint": "cli_serve", "nWorkers": 2,
        "gpuCount": 2,
    });
    let summary = visual_gen_summary(1, seq.saturating_add(1).saturating_mul(600), images);
    event("trtllm_visual_gen_heartbeat", [summary, own, changes])
}

fn clean_ending(runtime_kind: &str) -> Value {
    json!({
        "exitCodeKnown": true, "exitCode": 0, "signalNumber": 0, "terminationKind": "clean",
        "lifecyclePhase": "serving", "component": "server", "reportingSource": "self",
        "runtimeKind": runtime_kind,
    })
}

pub(crate) fn llm_exit(changes: Value) -> Value {
    let summary = visual_gen_summary(0, 86_400, 0);
    event("trtllm_exit_report", [origin(), llm_counters(1), summary, clean_ending("llm"), changes])
}

pub(crate) fn visual_gen_exit(images: u32, changes: Value) -> Value {
    let summary = visual_gen_summary(1, 86_400, images);
    event(
        "trtllm_exit_report",
        [origin(), llm_counters(0), summary, clean_ending("visual_gen"), changes],
    )
}

/// vLLM's later bodies, `seconds` after `SENT_AT`.
pub(crate) fn vllm_heartbeat(session: u64, seconds: u64) -> Value {
    let uuid = uuid::Uuid::parse_str(&session_id(session)).unwrap();
    json!({ "uuid": uuid.to_string(), "log_time": (1_773_144_000 + seconds) * 1_000_000_000 + 1 })
}

/// vLLM's first body, on the machine and model of `llm_initial`.
pub(crate) fn vllm_first(session: u64, changes: Value) -> Value {
    let machine = json!({
        "provider": "GCP", "num_cpu": 72, "cpu_type": "Neoverse-V2", "architecture": "aarch64",
        "cpu_family_model_stepping": ",,", "total_memory": 515_396_075_520_u64,
        "platform": "Linux-6.11.0-aarch64-with-glibc2.39", "cuda_runtime": "13.0", "gpu_count": 2,
        "gpu_type": "NVIDIA L40S", "gpu_memory_per_device": 48_305_799_168_u64,
        "env_var_json": "{\"VLLM_USE_MODELSCOPE\": true}", "source": "production",
    });
    let engine = json!({
        "model_architecture": "Qwen3ForCausalLM", "vllm_version": "0.34.1",
        "context": "OPENAI_API_SERVER", "dtype": "torch.bfloat16", "quantization": "fp8",
        "kv_cache_dtype": "auto", "block_size": 32, "gpu_memory_utilization": 0.85,
        "enable_lora": false, "enable_prefix_caching": true, "enforce_eager": false,
        "tensor_parallel_size": 2, "data_parallel_size": 1, "pipeline_parallel_size": 1,
        "kv_connector": null, "spec_decode_method": null, "compilation_mode": "VLLM_COMPILE",
    });
    [machine, engine, changes].into_iter().fold(vllm_heartbeat(session, 0), with)
}

/// The hushbeat client's own event, with every optional part.
pub(crate) fn usage() -> Value {
    let own_fields = |event: Value, groups: [Value; 3]| {
        let mut fields = event["parameters"].as_object().unwrap().clone();
        fields.retain(|key, _| groups.iter().all(|group| group.get(key).is_none()));
        fields
    };
    let summary = visual_gen_summary(1, 60, 1);
    let kind = json!({ "runtimeKind": "mixed", "ingressPoint": "cli_serve" });
    let own = json!({
        "version": 1, "ordinal": 1, "heartbeatIntervalSec": 60, "sessionDurationSec": 60,
        "failedModelComponent": "none", "system": system(),
        "llm": {
            "config": own_fields(llm_initial(json!({})), [system(), origin(), llm_counters(1)]),
            "counters": llm_counters(1),
            "metrics": { "requests": 1, "finishReason": { "stop": 1 }, "latencySec": { "total": [[200, 1]] } },
        },
        "visualGen": {
            "config": own_fields(visual_gen_initial(json!({})), [system(), summary.clone(), kind.clone()]),
            "summary": summary, "bins": { "denoise": [[70, 1]] },
            "extraParamsKeysUsed": { "stg_scale": 1 },
        },
    });
    event("hushbeat_usage", [origin(), kind, own])
}

/// A plain envelope of the product `kettle`, sent at noon on this day of March 2026.
pub(crate) fn plain_envelope(session: u64, day: u32, parameters: Value) -> Value {
    let parameters = with(json!({ "ordinal": day, "sessionDurationSec": day * 60 }), parameters);
    json!({
        "clientId": "kettle", "clientVer": format!("1.{}.0", session % 2),
        "sessionId": session_id(session), "sentTs": format!("2026-03-{day:02}T12:00:00.000Z"),
        "events": [{ "name": "hushbeat_usage", "parameters": parameters }],
    })
}
