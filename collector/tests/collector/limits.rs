//! Past a limit, a clear refusal; and afterwards, service as before.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use sqlx::{Connection, SqliteConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::support::reports::*;
use crate::support::{Collector, Database, EVENTS, PATIENCE, Reply, eventually, read_head};

async fn report_as(collector: &Collector, caller: &str) -> Reply {
    let request = collector.request(Method::POST, EVENTS).header("x-forwarded-for", caller);
    Reply::to(request.json(&envelope(1, [llm_heartbeat(0, json!({}))]))).await
}

#[tokio::test]
async fn an_address_over_its_rate_is_told_when_to_return() {
    let flags = ["--rate-limit", "1", "--trusted-proxy", "127.0.0.1"];
    let collector = Collector::on(&Database::sqlite()).args(flags).start().await;
    eventually("the caller is throttled", async || {
        let reply = report_as(&collector, "192.0.2.1").await;
        reply.status == 429 && reply.headers["retry-after"] == "1"
    })
    .await;
    assert_eq!(report_as(&collector, "192.0.2.2").await.status, 204);
    eventually("it is served again", async || {
        report_as(&collector, "192.0.2.1").await.status == 204
    })
    .await;
}

#[tokio::test]
async fn reads_spend_neither_the_rate_of_reports_nor_that_of_probes() {
    let collector = Collector::on(&Database::sqlite()).args(["--rate-limit", "1"]).start().await;
    eventually("reads are throttled", async || {
        collector.get("/api/v1/sessions").await.status == 429
    })
    .await;
    assert_eq!(collector.get("/readyz").await.status, 200);
    assert_eq!(report_as(&collector, "192.0.2.1").await.status, 204);

    let mut claimed = (0..=u8::MAX).cycle().map(|host| format!("192.0.2.{host}"));
    eventually("a caller that names itself is throttled", async || {
        report_as(&collector, &claimed.next().unwrap()).await.status == 429
    })
    .await;
}

#[tokio::test]
async fn a_connection_over_the_limit_gets_a_503() {
    let collector =
        Collector::on(&Database::sqlite()).args(["--max-connections", "2"]).start().await;
    let connect = || TcpStream::connect(collector.address());
    let held = [connect().await.unwrap(), connect().await.unwrap()];
    let reply = report_as(&collector, "192.0.2.1").await;
    assert_eq!((reply.status, &reply.json()["error"]["code"]), (503, &json!("overloaded")));
    assert!(reply.headers.contains_key("retry-after"));
    drop(held);
    eventually("there is room", async || report_as(&collector, "192.0.2.1").await.status == 204)
        .await;
}

#[tokio::test]
async fn slow_and_oversized_requests_are_cut_off() {
    let collector = Collector::on(&Database::sqlite()).start().await;
    let mut slow_head = TcpStream::connect(collector.address()).await.unwrap();
    slow_head.write_all(b"POST /v1.1/ev").await.unwrap();
    let mut slow_body = collector.begin_report("Content-Length: 100").await;
    let mut long_head = collector.begin_report(&format!("Cookie: {}", "a".repeat(100_000))).await;
    let mut long_body = collector.begin_report("Content-Length: 9999999999").await;

    assert!(read_head(&mut long_head).await.starts_with("HTTP/1.1 431"));
    assert!(read_head(&mut long_body).await.starts_with("HTTP/1.1 413"));
    assert!(read_head(&mut slow_body).await.starts_with("HTTP/1.1 408"));
    timeout(PATIENCE, slow_head.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_trusted_proxys_idle_connection_outlasts_anyone_elses() {
    let database = Database::sqlite();
    let behind_proxy =
        Collector::on(&database).args(["--trusted-proxy", "127.0.0.1"]).start().await;
    let exposed = Collector::on(&database).start().await;
    let ask = async |stream: &mut TcpStream| {
        stream.write_all(b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
        assert!(read_head(stream).await.starts_with("HTTP/1.1 200"));
    };
    let mut proxy = TcpStream::connect(behind_proxy.address()).await.unwrap();
    ask(&mut proxy).await;
    let mut other = TcpStream::connect(exposed.address()).await.unwrap();
    ask(&mut other).await;
    timeout(PATIENCE, other.read_to_end(&mut Vec::new())).await.unwrap().unwrap();
    ask(&mut proxy).await;
}

#[tokio::test]
async fn large_bodies_cannot_crowd_out_real_reports() {
    let collector = Collector::on(&Database::sqlite()).start().await;
    let mut answers = JoinSet::new();
    for _ in 0..130 {
        let mut stream = collector.begin_report("Content-Length: 200000").await;
        stream.write_all(&[b' '; 40_000]).await.unwrap();
        answers.spawn(async move { read_head(&mut stream).await });
    }
    assert!(answers.join_next().await.unwrap().unwrap().starts_with("HTTP/1.1 503"));
    assert_eq!(report_as(&collector, "192.0.2.1").await.status, 204);
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_and_then_recovers() {
    let database = Database::sqlite();
    let collector = Collector::on(&database).args(["--max-connections", "8"]).start().await;
    let mut blocker = SqliteConnection::connect(&database.url).await.unwrap();
    sqlx::raw_sql("BEGIN IMMEDIATE").execute(&mut blocker).await.unwrap();

    // Each sender gives up, and leaves its report in the queue.
    eventually("the queue is full", async || {
        let request = collector.request(Method::POST, "/ingest/vllm").json(&vllm_heartbeat(1, 0));
        let Ok(response) = request.timeout(Duration::from_millis(200)).send().await else {
            return false;
        };
        assert_eq!(response.status(), 503, "nothing can be committed");
        response.text().await.is_ok_and(|text| text.contains("overloaded"))
            && collector.get("/metrics").await.text.contains("hushbeat_reports_queued 8")
    })
    .await;
    assert_eq!(collector.get("/api/v1/sessions").await.status, 200);

    blocker.close().await.unwrap();
    let report = vllm_heartbeat(0, 0);
    eventually("it recovers", async || collector.post("/ingest/vllm", &report).await.status == 204)
        .await;
    assert_eq!(collector.session(0).await["product"], "vllm");
}
