//! Dimensions, as filters and as keys, and queries that are wrong.

use super::*;
use crate::support::EVENTS;

async fn fleet() -> Collector {
    let settings = json!({ "max_seq_len": null, "kv_cache_config.free_gpu_memory_fraction": 1.0, "cuda_graph_config.batch_sizes": [1, 2] });
    let tuned = json!({
        "llmApiConfigJson": settings.to_string(), "gpuName": "NVIDIA B200", "pipelineParallelSize": 4,
        "deploymentId": "7c9e6679-7425-40de-944b-e07fc1f90ae7",
    });
    imported(&[
        envelope(1, [llm_initial(json!({}))]),
        envelope(2, [llm_initial(tuned), llm_exit(json!({}))]),
        envelope(3, [visual_gen_initial(json!({})), visual_gen_heartbeat(0, 5, json!({}))]),
        envelope(4, [usage()]),
        envelope(5, [llm_heartbeat(0, json!({}))]),
        vllm_first(6, json!({})),
    ])
    .await
}

fn encoded(name: &str, key: &Value) -> String {
    let text = match key {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    url::form_urlencoded::Serializer::new(String::new()).append_pair(name, &text).finish()
}

#[tokio::test]
async fn every_breakdown_adds_up_and_each_key_selects_its_row() {
    let collector = fleet().await;
    let fields = api(&collector, "fields").await;
    let dimensions = fields["dimensions"].as_array().unwrap().iter();
    let fixed = dimensions.filter(|d| d["group"] != "setting").map(|d| d["name"].as_str().unwrap());
    let names = Vec::from_iter(
        fixed.chain(["setting.max_seq_len", "setting.cuda_graph_config.batch_sizes"]),
    );
    assert!(names.len() > 90);
    for name in names {
        let breakdown = api(&collector, &format!("breakdown?by={name}")).await;
        let (mut sessions, mut requests) = (0, 0);
        for row in breakdown["rows"].as_array().unwrap() {
            let filter = encoded(name, &row["key"][0]);
            let keys = "sessions requests";
            assert_eq!(summary(&collector, &filter, keys).await, pick(row, keys), "{filter}");
            sessions += row["sessions"].as_u64().unwrap();
            requests += row["requests"].as_u64().unwrap_or(0);
        }
        assert_eq!((sessions, requests), (6, 7), "{name}");
    }
}

#[tokio::test]
async fn filters_combine_and_keys_keep_their_types() {
    let collector = fleet().await;
    for (filter, sessions) in [
        ("gpuName=NVIDIA+L40S", 4),
        ("gpuName=NVIDIA+L40S&gpuName=NVIDIA+B200", 5),
        ("gpuName=NVIDIA+B200&gpuName=", 2),
        ("gpuName=NVIDIA+L40S&product=vllm", 1),
        ("model=Qwen3ForCausalLM", 3),
        ("architectureClassName=Qwen3ForCausalLM", 4),
        ("llm.tensorParallelSize=2&visualGen.tensorParallelSize=1", 1),
        ("setting.kv_cache_config.free_gpu_memory_fraction=1.00", 1),
        ("setting.max_seq_len=unset", 1),
        ("deployment=7C9E6679742540DE944BE07FC1F90AE7", 1),
        ("cudaVersion=13.0&warmupDurationSec=3.0", 2),
        ("version=%27+OR+1%3D1+--&gpuName=%22%3F%241", 0),
        ("version=%00&gpuName=%00", 0),
        ("from=2026-03-11&to=2026-03-09", 0),
    ] {
        assert_eq!(summary(&collector, filter, "sessions").await, json!([sessions]), "{filter}");
        assert_eq!(
            api(&collector, &format!("sessions?{filter}")).await["total"],
            sessions,
            "{filter}"
        );
    }
    assert_eq!(
        rows(
            &collector,
            "breakdown?by=llm.parallelLayout,gpuCount&runtimeKind=llm",
            "key sessions"
        )
        .await,
        json!([[["tp2", 2], 2], [["tp2 pp4", 2], 1], [[null, null], 1]])
    );
    let top = api(&collector, "breakdown?by=product&limit=1").await;
    assert_eq!(json!([top["rows"][0]["key"], top["truncated"]]), json!([["tensorrt-llm"], true]));
    assert_eq!(
        rows(&collector, "latency?phase=pipelineLoad", "count p50").await,
        json!([[2, 12.528]])
    );
}

#[tokio::test]
async fn a_bad_query_is_explained_and_not_repeated() {
    let collector = Collector::start().await;
    for (route, advice) in [
        ("summary?gpunameZZZ=1", "`gpuName`"),
        ("sessions?limitZZZ=1", "`limit`"),
        ("summary?setting.max_batch_sizeZZZ=1", "`setting.max_batch_size`"),
        ("summary?quantizationAlgo=ZZZ", "`llm.quantizationAlgo` or `visualGen.quantizationAlgo`"),
        ("summary?status=ZZZ", "live, silent, exited"),
        ("summary?from=ZZZ", "YYYY-MM-DD"),
        ("summary?to=2026-02-30", "YYYY-MM-DD"),
        ("summary?to=2026-02-03T10:00", "YYYY-MM-DD"),
        ("summary?from=2026-03-02&from=2026-03-01", "once"),
        ("sessions?limit=0", "1 to 1000"),
        ("sessions?limit=1001", "1 to 1000"),
        ("sessions?cursor=ZZZ", "`next`"),
        ("sessions?search=ZZZ", "hexadecimal"),
        ("breakdown", "required"),
        ("breakdown?by=versionZZZ", "`version`"),
        ("series?by=product,version,source", "two"),
        ("latency", "firstToken"),
        ("usage?of=ZZZ", "visualGen.resolution"),
        ("export?format=ZZZ", "jsonl, csv"),
        ("quality?versionZZZ=1", "`version`"),
        ("fields?ZZZ", "no parameters"),
    ] {
        let reply = collector.get(&format!("/api/v1/{route}")).await;
        assert_eq!(reply.status, 400, "{route}");
        assert!(
            reply.text.contains(advice) && !reply.text.contains("ZZZ"),
            "{route}: {}",
            reply.text
        );
    }
    let empty =
        summary(&collector, "from=0001-01-01&to=9999-12-31", "sessions deployments requests").await;
    assert_eq!(empty, json!([0, 0, null]));
}

#[tokio::test]
async fn what_is_refused_or_dropped_is_counted_and_outlives_a_restart() {
    let mut collector = Collector::start().await;
    for _ in 0..2 {
        let refused = envelope(1, [llm_heartbeat(0, json!({ "seq": -1 }))]);
        assert_eq!(collector.post(EVENTS, &refused).await.status, 422);
    }
    collector.report(&envelope(1, [llm_heartbeat(0, json!({ "ingressPoint": "new" }))])).await;
    collector.stop().await;

    let collector = Collector::on(&collector.database).start().await;
    let counted = rows(&collector, "quality?version=1.5.0", "outcome product count").await;
    assert_eq!(counted, json!([["refused", "tensorrt-llm", 2], ["dropped", "tensorrt-llm", 1]]));
    assert_eq!(pick(&api(&collector, "quality").await, "refused dropped"), json!([2, 1]));
    assert_eq!(rows(&collector, "quality?to=2020-01-01", "count").await, json!([]));
}
