//! What the collector tells of its callers' mistakes.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::reports::*;
use crate::support::{Collector, Database, EVENTS, Reply};

#[tokio::test]
async fn each_dropped_field_counts() {
    let collector = Collector::start().await;
    let five = json!({ "a": 1, "b": 1, "c": 1, "d": 1, "e": 1 });
    collector.report(&envelope(1, [llm_heartbeat(0, five.clone())])).await;
    collector.post("/ingest/vllm", &with(vllm_heartbeat(2, 0), five)).await;
    assert_eq!(collector.json("/api/v1/quality").await["dropped"], 10);
    let metrics = collector.get("/metrics").await.text;
    assert!(metrics.contains("report_notes_total{reason=\"unknown_field\"} 10"), "{metrics}");
}

#[tokio::test]
async fn a_report_that_is_not_admitted_counts_as_refused() {
    let collector = Collector::on(&Database::new().await)
        .args(["--rate-limit", "1"])
        .env("HUSHBEAT_INGEST_TOKEN", "new")
        .env("HUSHBEAT_READ_TOKEN", "read")
        .start()
        .await;
    let post = |path, token| Reply::to(collector.request(Method::POST, path).bearer_auth(token));
    assert_eq!(post(EVENTS, "old").await.status, 401);
    assert_eq!(post("/ingest/vllm/old", "new").await.status, 401);
    assert_eq!(post(EVENTS, "read").await.status, 403);
    let mut unauthorized = 2;
    while post(EVENTS, "old").await.status != 429 {
        unauthorized += 1;
    }
    assert_eq!(collector.get("/api/v1/summary").await.status, 401, "a read is not a report");

    let read = collector.request(Method::GET, "/api/v1/quality").bearer_auth("read");
    let quality = Reply::to(read).await.json();
    let rows = quality["rows"].as_array().unwrap().iter();
    let counts: Value =
        rows.map(|row| (row["reason"].as_str().unwrap(), row["count"].clone())).collect();
    assert_eq!(counts, json!({ "unauthorized": unauthorized, "forbidden": 1, "rate_limited": 1 }));
}

#[tokio::test]
async fn only_a_near_name_is_suggested() {
    let collector = Collector::on(&Database::sqlite()).start().await;
    for (query, want) in [
        ("summary?verison=1", Some("`version`?")),
        ("summary?gpu_name=a", Some("`gpuName`?")),
        ("summary?gpuMem=1", Some("`gpuMemoryMB`?")),
        ("summary?form=2026-01-01", Some("`from`?")),
        ("summary?minSessions=5", None),
        ("summary?x=5", None),
        ("breakdown?by=country", None),
        ("quality?gpuName=a", None),
    ] {
        let reply = collector.get(&format!("/api/v1/{query}")).await;
        assert_eq!(reply.status, 400, "{query}");
        let error = reply.json();
        let suggested = error["error"]["message"].as_str().unwrap().split_once("did you mean ");
        assert_eq!(suggested.map(|(_, name)| name), want, "{query}");
    }
}
