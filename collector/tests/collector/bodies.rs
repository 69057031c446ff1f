//! The forms that a report's body may take, and the refusal of each that it may not.

use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::support::reports::*;
use crate::support::{Collector, EVENTS, Reply, gzip, read_head, utf16};

const BODY_BYTES: usize = 256 * 1024;

fn report(session: u64) -> String {
    envelope(session, [llm_initial(json!({}))]).to_string()
}

fn padded(session: u64, length: usize) -> String {
    let report = report(session);
    let padding = " ".repeat(length - report.len());
    report + &padding
}

async fn post(collector: &Collector, header: (&str, &str), body: Vec<u8>) -> Reply {
    Reply::to(collector.request(Method::POST, EVENTS).header(header.0, header.1).body(body)).await
}

const JSON: (&str, &str) = ("content-type", "application/json");
const GZIP: (&str, &str) = ("content-encoding", "gzip");

#[tokio::test]
async fn a_body_is_read_however_it_is_wrapped() {
    let collector = Collector::start().await;
    let cases = [
        (("content-type", "application/x-www-form-urlencoded"), report(1).into_bytes()),
        (GZIP, gzip(report(2))),
        (JSON, gzip(report(3))),
        (JSON, format!("\u{feff}{}", report(4)).into_bytes()),
        (GZIP, gzip(format!("\u{feff}\r\n{}", report(5)))),
        (JSON, utf16(&report(6))),
        (JSON, padded(7, BODY_BYTES).into_bytes()),
        (GZIP, gzip(padded(8, BODY_BYTES))),
    ];
    for (session, (header, body)) in (1..).zip(cases) {
        let reply = post(&collector, header, body).await;
        assert_eq!(reply.status, 204, "case {session}: {reply:?}");
        assert_eq!(collector.session(session).await["system"]["gpuName"], "NVIDIA L40S");
    }
}

#[tokio::test]
async fn a_chunked_body_is_read_up_to_the_limit() {
    let collector = Collector::start().await;
    for (length, want) in [(BODY_BYTES, "HTTP/1.1 204"), (BODY_BYTES + 1, "HTTP/1.1 413")] {
        let mut stream = collector.begin_report("Transfer-Encoding: chunked").await;
        for chunk in padded(1, length).as_bytes().chunks(1000).chain([&[][..]]) {
            let frame = [format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat();
            stream.write_all(&frame).await.unwrap();
        }
        assert!(read_head(&mut stream).await.starts_with(want));
    }
}

#[tokio::test]
async fn a_bad_body_is_refused_by_name_and_nothing_is_stored() {
    let collector = Collector::start().await;
    let bytes = |body: Value| body.to_string().into_bytes();
    let valid = || envelope(1, [llm_initial(json!({}))]);
    let nested =
        format!("{{\"a\":{}{},{}", "[".repeat(50_000), "]".repeat(50_000), &report(1)[1..]);
    let crowded = envelope(1, vec![llm_heartbeat(0, json!({})); 17]);
    let mistyped = envelope(1, [llm_initial(json!({ "gpuCount": "two" }))]);
    for (header, body, status, code, field) in [
        (JSON, Vec::new(), 400, "not_json", None),
        (JSON, report(1).as_bytes()[..100].to_vec(), 400, "not_json", None),
        (JSON, b"{\"a\":\"\xff\"}".to_vec(), 400, "not_json", None),
        (GZIP, report(1).into_bytes(), 400, "bad_body", None),
        (GZIP, gzip(report(1))[..100].to_vec(), 400, "bad_body", None),
        (("content-encoding", "br"), report(1).into_bytes(), 415, "unsupported_encoding", None),
        (JSON, padded(1, BODY_BYTES + 1).into_bytes(), 413, "too_large", None),
        (JSON, vec![b' '; 8 << 20], 413, "too_large", None),
        (GZIP, gzip(padded(1, BODY_BYTES + 1)), 413, "too_large", None),
        (JSON, nested.into_bytes(), 422, "invalid_report", None),
        (JSON, bytes(json!([valid()])), 422, "invalid_report", None),
        (JSON, bytes(crowded), 422, "invalid_report", Some("events")),
        (JSON, bytes(mistyped), 422, "invalid_report", Some("gpuCount")),
        (
            JSON,
            bytes(with(valid(), json!({ "eventSchemaVer": "0.2" }))),
            422,
            "invalid_report",
            Some("eventSchemaVer"),
        ),
    ] {
        let reply = post(&collector, header, body).await;
        let error = &reply.json()["error"];
        let got = (reply.status, error["code"].as_str(), error["field"].as_str());
        assert_eq!(got, (status, Some(code), field), "{reply:?}");
        if matches!(status, 413 | 415) {
            assert_eq!(reply.headers["connection"], "close", "the body was left unread");
        }
    }
    assert_eq!(collector.json("/api/v1/sessions").await["total"], 0);
    let metrics = collector.get("/metrics").await.text;
    assert!(
        metrics.contains("hushbeat_reports_refused_total{reason=\"too_large\"} 3"),
        "{metrics}"
    );
}

#[tokio::test]
async fn a_manifest_adds_a_product() {
    let database = crate::support::Database::new().await;
    let manifest = json!({
        "name": "tiny", "clientId": "42", "architectures": ["TinyForCausalLM"],
        "settings": { "pages": { "kinds": ["integer"] } },
    });
    database.file("tiny.json", utf16(&format!("{manifest:#}")));
    let collector = Collector::on(&database).args(["--manifest", "tiny.json"]).start().await;
    let event = llm_initial(json!({
        "architectureClassName": "TinyForCausalLM",
        "llmApiConfigJson": r#"{"pages": 4, "max_batch_size": 8}"#,
    }));
    collector.report(&with(envelope(1, [event]), json!({ "clientId": "42" }))).await;
    let session = collector.session(1).await;
    assert_eq!(session["product"], "tiny");
    assert_eq!(session["llm"]["config"]["architectureClassName"], "TinyForCausalLM");
    assert_eq!(session["llm"]["config"]["settings"], json!({ "pages": 4 }));
}
