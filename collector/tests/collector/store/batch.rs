//! Several queries in one request.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

const BATCH: &str = "/api/v1/batch";

async fn answers(collector: &Collector, queries: &[String]) -> Vec<Value> {
    let reply = collector.post(BATCH, &json!({ "queries": queries })).await;
    assert_eq!(reply.status, 200, "{}", reply.text);
    reply.json()["answers"].as_array().unwrap().clone()
}

#[tokio::test]
async fn each_query_gets_what_it_would_get_alone() {
    let reports = (1..9).map(|day| images_at(&march(day), (day % 3).into(), day, day * 10));
    let collector = imported(&Vec::from_iter(reports)).await;
    let routes = [
        "breakdown?by=gpuName,version&from=2026-03-04",
        "breakdown?by=nothing",
        "usage?of=visualGen.requestsByModality&daily=true",
        "latency?phase=generation",
        "sessions?limit=2&sort=requests",
        &format!("sessions/{}/history", session_id(1)),
        &format!("sessions/{}", session_id(9)),
        "concurrency?to=2026-03-02",
        "quality",
        "fields",
    ];
    let paths = routes.map(|route| format!("/api/v1/{route}"));
    let together = answers(&collector, &paths).await;
    assert_eq!(together.len(), paths.len());
    for (path, answer) in paths.iter().zip(together) {
        let alone = collector.get(path).await;
        assert_eq!(answer, json!({ "status": alone.status, "body": alone.json() }), "{path}");
    }
}

#[tokio::test]
async fn what_is_not_a_query_is_refused() {
    let collector = Collector::start().await;
    let paths = ["/api/v1/export", BATCH, "/metrics", "summary", "", "/api/v1/summary?a b"];
    for answer in answers(&collector, &paths.map(String::from)).await {
        assert_eq!(pick(&answer["body"]["error"], "code"), json!(["not_found"]));
    }
    assert!(answers(&collector, &[]).await.is_empty());
    let too_many = json!({ "queries": vec!["/api/v1/summary"; 65] });
    for body in [too_many, json!(["/api/v1/summary"]), json!({ "queries": [1] }), json!({})] {
        assert_eq!(collector.post(BATCH, &body).await.status, 400, "{body}");
    }
}

#[tokio::test]
async fn the_answers_agree_while_reports_arrive() {
    let (collector, is_done) = (Collector::start().await, AtomicBool::new(false));
    collector.report(&images_at(SENT_AT, 0, 0, 1)).await;
    let report = async {
        for images in (2..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
            collector.report(&images_at(SENT_AT, 0, images, images)).await;
        }
    };
    let ask = async {
        let paths = ["summary", "series", &format!("sessions/{}/history", session_id(0))];
        for _ in 0..30 {
            let all = answers(&collector, &paths.map(|path| format!("/api/v1/{path}"))).await;
            let sum = |rows: &Value| -> u64 {
                rows.as_array().unwrap().iter().map(|row| row["requests"].as_u64().unwrap()).sum()
            };
            assert_eq!(all[0]["body"]["requests"], sum(&all[1]["body"]["rows"]));
            assert_eq!(all[0]["body"]["requests"], sum(&all[2]["body"]["days"]));
        }
        is_done.store(true, Ordering::Relaxed);
    };
    tokio::join!(report, ask);
}
