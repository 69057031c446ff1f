//! Stock vLLM's reports.

use serde_json::{Value, json};

use crate::support::Collector;
use crate::support::reports::*;

async fn session_after(collector: &Collector, session: u64, bodies: &[Value]) -> Value {
    for body in bodies {
        let reply = collector.post("/ingest/vllm", body).await;
        assert_eq!(reply.status, 204, "{reply:?}");
    }
    collector.session(session).await
}

#[tokio::test]
async fn vllm_lands_in_the_same_dimensions_as_other_engines() {
    let collector = Collector::start().await;
    collector.report(&envelope(1, [llm_initial(json!({}))])).await;
    let other = collector.session(1).await;
    let heartbeat = with(vllm_heartbeat(2, 600), json!({ "gpu_type": null, "new_key": 1 }));
    let vllm = session_after(&collector, 2, &[vllm_first(2, json!({})), heartbeat]).await;

    let same = "/runtimeKind /ingressPoint /status /initialReport /system/platform /system/gpuName \
        /system/gpuCount /system/gpuMemoryMB /system/cudaVersion /system/cpuCount \
        /system/cpuArchitecture /llm/config/architectureClassName /llm/config/dtype \
        /llm/config/kvCacheDtype /llm/config/quantizationAlgo /llm/config/tensorParallelSize \
        /llm/config/pipelineParallelSize /llm/config/features/prefix_caching \
        /llm/config/features/cuda_graphs /llm/config/features/speculative_decoding";
    for field in same.split(' ') {
        assert_eq!(vllm.pointer(field).expect(field), other.pointer(field).unwrap(), "{field}");
    }
    assert_eq!((&vllm["product"], &vllm["version"]), (&json!("vllm"), &json!("0.34.1")));
    assert_eq!(vllm["llm"]["config"]["settings"]["gpu_memory_utilization"], 0.85);
    assert_eq!(vllm["llm"]["metrics"], Value::Null);
    assert_eq!(collector.json("/api/v1/sessions?gpuName=NVIDIA%20L40S").await["total"], 2);
}

#[tokio::test]
async fn each_value_is_mapped_or_is_unknown() {
    let collector = Collector::start().await;
    let architecture = "/llm/config/architectureClassName";
    let quantization = "/llm/config/quantizationAlgo";
    let cases = [
        (json!({ "gpu_count": 4.0 }), "/system/gpuCount", json!(4)),
        (json!({ "gpu_count": null }), "/system/gpuCount", json!(null)),
        (json!({ "gpu_count": "two" }), "/system/gpuCount", json!(null)),
        (json!({ "gpu_memory_per_device": -1 }), "/system/gpuMemoryMB", json!(null)),
        (json!({ "vllm_version": "0.9.2rc1+acme" }), "/version", json!("0.9.2rc1")),
        (json!({ "context": "LLM_CLASS" }), "/ingressPoint", json!("llm_class")),
        (json!({ "context": "ENGINE_CONTEXT" }), "/ingressPoint", json!(null)),
        (json!({ "gpu_memory_per_device": 0 }), "/system/gpuMemoryMB", json!(null)),
        (json!({ "model_architecture": "AcmeForCausalLM" }), architecture, json!("other")),
        (
            json!({ "model_architecture": "TransformersForCausalLM(Acme)" }),
            architecture,
            json!("other"),
        ),
        (
            json!({ "model_architecture": "TransformersForCausalLM(GPT2LMHeadModel)" }),
            architecture,
            json!("GPT2LMHeadModel"),
        ),
        (json!({ "quantization": null }), quantization, json!("none")),
        (json!({ "quantization": "awq_marlin" }), quantization, json!("W4A16_AWQ")),
        (json!({ "quantization": "gptq" }), quantization, json!("GPTQ")),
        (json!({ "quantization": "acme" }), quantization, json!("other")),
        (
            json!({ "kv_connector": "NixlConnector" }),
            "/llm/config/settings/kv_connector",
            json!("NixlConnector"),
        ),
        (
            json!({ "spec_decode_method": "acme" }),
            "/llm/config/features/speculative_decoding",
            json!(true),
        ),
        (json!({}), "/llm/config/contextParallelSize", json!(null)),
    ];
    for (session, (changes, field, want)) in (1..).zip(cases) {
        let stored =
            session_after(&collector, session, &[vllm_first(session, changes.clone())]).await;
        assert_eq!(stored.pointer(field), Some(&want), "{changes}");
    }

    let sparse = with(vllm_heartbeat(99, 0), json!({ "vllm_version": "0.4.0" }));
    let config = &session_after(&collector, 99, &[sparse]).await["llm"]["config"];
    for field in ["architectureClassName", "quantizationAlgo", "tensorParallelSize", "dtype"] {
        assert_eq!(config[field], Value::Null, "{field}");
    }
}

#[tokio::test]
async fn a_body_needs_its_id_and_its_time() {
    let collector = Collector::start().await;
    for (body, field) in [
        (json!([]), json!(null)),
        (json!({ "log_time": 1 }), json!("uuid")),
        (vllm_first(1, json!({ "uuid": "my-host" })), json!("uuid")),
        (vllm_first(1, json!({ "log_time": "now" })), json!("log_time")),
    ] {
        let reply = collector.post("/ingest/vllm", &body).await;
        assert_eq!((reply.status, &reply.json()["error"]["field"]), (422, &field));
    }
}

#[tokio::test]
async fn the_duration_runs_from_the_first_report_to_the_newest_heartbeat() {
    let collector = Collector::start().await;
    let first = |session| vllm_first(session, json!({}));
    for (session, bodies, want) in [
        (1, vec![first(1)], json!(null)),
        (2, vec![first(2), vllm_heartbeat(2, 1200), vllm_heartbeat(2, 600)], json!(1200)),
        (3, vec![vllm_heartbeat(3, 1200), first(3)], json!(1200)),
    ] {
        assert_eq!(session_after(&collector, session, &bodies).await["sessionDurationSec"], want);
    }
    assert_eq!(collector.json("/api/v1/sessions?sessionDuration=le_1h").await["total"], 2);
}

#[tokio::test]
async fn data_parallelism_is_part_of_the_layout() {
    let collector = Collector::start().await;
    for (session, tensor, data, layout) in
        [(1, 1, 8, "dp8"), (2, 2, 4, "tp2+dp4"), (3, 1, 1, "single")]
    {
        let sizes = json!({ "tensor_parallel_size": tensor, "data_parallel_size": data });
        session_after(&collector, session, &[vllm_first(session, sizes)]).await;
        let found = collector.json(&format!("/api/v1/sessions?llm.parallelLayout={layout}")).await;
        assert_eq!(found["sessions"][0]["sessionId"], session_id(session));
    }
}
