//! Tokens, and the rule for a collector that has none.

use reqwest::Method;
use serde_json::json;

use crate::support::reports::*;
use crate::support::{Collector, Database, EVENTS, Reply};

async fn status(collector: &Collector, method: Method, path: &str, token: Option<&str>) -> u16 {
    let mut request = collector.request(method.clone(), path);
    if method == Method::POST {
        let vllm = path.starts_with("/ingest");
        request = request.json(&if vllm {
            vllm_heartbeat(1, 0)
        } else {
            envelope(2, [llm_heartbeat(0, json!({}))])
        });
    }
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let reply = Reply::to(request).await;
    if reply.status == 401 {
        assert_eq!(reply.headers["www-authenticate"], "Bearer");
    }
    reply.status
}

#[tokio::test]
async fn each_token_does_its_own_job_and_admin_also_reads() {
    let database = Database::new().await;
    database.file("read.token", "\u{feff}old-read\r\n# since May, for Grafana\r\nnew-read\r\n");
    let collector = Collector::on(&database)
        .env("HUSHBEAT_INGEST_TOKEN", "ingest")
        .env("HUSHBEAT_READ_TOKEN_FILE", "read.token")
        .env("HUSHBEAT_ADMIN_TOKEN", "admin")
        .start()
        .await;
    let tokens =
        [None, Some("wrong"), Some("ingest"), Some("old-read"), Some("new-read"), Some("admin")];
    let session = format!("/api/v1/sessions/{}", session_id(2));
    for (method, path, want) in [
        (Method::POST, EVENTS, [401, 401, 204, 403, 403, 403]),
        (Method::POST, "/ingest/vllm", [401, 401, 204, 403, 403, 403]),
        (Method::POST, "/ingest/vllm/ingest", [204; 6]),
        (Method::POST, "/ingest/vllm/inges", [401; 6]),
        (Method::POST, "/ingest/vllm/%ff", [401; 6]),
        (Method::POST, "/ingest/vllm/admin", [403; 6]),
        (Method::GET, &session, [401, 401, 403, 200, 200, 200]),
        (Method::HEAD, "/api/v1/sessions", [401, 401, 403, 200, 200, 200]),
        (Method::GET, "/metrics", [401, 401, 403, 200, 200, 200]),
        (Method::DELETE, &session, [401, 401, 403, 403, 403, 204]),
        (Method::GET, "/", [200; 6]),
        (Method::GET, "/openapi.json", [200; 6]),
        (Method::GET, "/healthz", [200; 6]),
        (Method::GET, "/readyz", [200; 6]),
    ] {
        for (token, want) in tokens.into_iter().zip(want) {
            let got = status(&collector, method.clone(), path, token).await;
            assert_eq!(got, want, "{method} {path} with {token:?}");
        }
    }
}

#[tokio::test]
async fn one_token_closes_the_whole_api_but_not_ingest() {
    for variable in ["HUSHBEAT_READ_TOKEN", "HUSHBEAT_ADMIN_TOKEN"] {
        let collector = Collector::on(&Database::sqlite()).env(variable, "secret").start().await;
        assert_eq!(status(&collector, Method::POST, EVENTS, None).await, 204);
        let document = collector.json("/openapi.json").await;
        let paths = document["paths"].as_object().unwrap();
        let api: Vec<_> = paths.iter().filter(|(path, _)| path.starts_with("/api/")).collect();
        assert!(!api.is_empty());
        for (path, operations) in api {
            for method in operations.as_object().unwrap().keys() {
                let method = method.to_uppercase().parse().unwrap();
                assert_eq!(status(&collector, method, path, None).await, 401, "{path}");
            }
        }
    }
}

#[tokio::test]
async fn an_ingest_tokens_name_becomes_the_source() {
    let tokens = "prod-eu=old, prod-eu=new,staging=a/B+c=,dG9rZW4=";
    let collector =
        Collector::on(&Database::new().await).env("HUSHBEAT_INGEST_TOKEN", tokens).start().await;
    let cases = [
        ("old", json!("prod-eu")),
        ("new", json!("prod-eu")),
        ("a/B+c=", json!("staging")),
        ("dG9rZW4=", json!(null)),
    ];
    for (session, (token, source)) in (1..).zip(cases) {
        let report = envelope(session, [llm_initial(json!({}))]);
        Reply::to(collector.request(Method::POST, EVENTS).bearer_auth(token).json(&report)).await;
        assert_eq!(collector.session(session).await["source"], source);
        collector
            .post(&format!("/ingest/vllm/{token}"), &vllm_first(session + 10, json!({})))
            .await;
        assert_eq!(collector.session(session + 10).await["source"], source);
    }
    assert_eq!(status(&collector, Method::POST, EVENTS, Some("prod-eu")).await, 401);
}

#[tokio::test]
async fn without_tokens_a_foreign_page_is_refused() {
    let open = Collector::start().await;
    let guarded =
        Collector::on(&Database::sqlite()).env("HUSHBEAT_READ_TOKEN", "secret").start().await;
    let report = envelope(1, [llm_heartbeat(0, json!({}))]);
    for (header, value, local) in [
        ("host", "localhost:8787", true),
        ("host", "LOCALHOST", true),
        ("host", "[::1]:8787", true),
        ("origin", "http://127.0.0.1:8787", true),
        ("host", "rebound.example", false),
        ("host", "127.0.0.1.example", false),
        ("host", "localhost.example:8787", false),
        ("origin", "https://page.example", false),
        ("origin", "null", false),
    ] {
        let read =
            Reply::to(open.request(Method::GET, "/api/v1/sessions").header(header, value)).await;
        let post = |collector: &Collector| {
            Reply::to(collector.request(Method::POST, EVENTS).header(header, value).json(&report))
        };
        let want = if local { (200, 204) } else { (403, 403) };
        assert_eq!((read.status, post(&open).await.status), want, "{header}: {value}");
        assert_eq!(post(&guarded).await.status, 204, "{header}: {value}");
    }
}

#[tokio::test]
async fn a_token_has_a_header_of_its_own_beside_a_proxys_basic_auth() {
    let collector =
        Collector::on(&Database::sqlite()).env("HUSHBEAT_READ_TOKEN", "secret").start().await;
    for (token, want) in [("secret", 200), ("wrong", 403), ("", 403)] {
        let request = collector.request(Method::GET, "/api/v1/summary");
        let request = request.basic_auth("me", Some("secret")).header("hushbeat-token", token);
        assert_eq!(Reply::to(request).await.status, want);
    }
    let added_by_proxy = collector.request(Method::GET, "/api/v1/summary").bearer_auth("secret");
    assert_eq!(Reply::to(added_by_proxy.header("hushbeat-token", "")).await.status, 200);
}

#[tokio::test]
async fn a_check_is_admitted_as_a_report_is_and_leaves_nothing() {
    let collector =
        Collector::on(&Database::new().await).env("HUSHBEAT_INGEST_TOKEN", "secret").start().await;
    let known = envelope(1, [llm_initial(json!({ "unlisted": 1 }))]);
    let unknown = with(known.clone(), json!({ "clientId": "42" }));
    for (token, body, want) in [
        ("secret", String::new(), (204, Some("ok"))),
        ("secret", known.to_string(), (204, Some("ok"))),
        ("secret", unknown.to_string(), (204, Some("unknown-product"))),
        ("secret", "{}".to_owned(), (422, None)),
        ("wrong", String::new(), (401, None)),
    ] {
        let request = collector.request(Method::POST, &format!("{EVENTS}?check=1"));
        let reply = Reply::to(request.bearer_auth(token).body(body)).await;
        let verdict = reply.headers.get("hushbeat-check").map(|value| value.to_str().unwrap());
        assert_eq!((reply.status, verdict), want);
    }
    assert_eq!(collector.json("/api/v1/sessions").await["total"], 0);
    assert_eq!(collector.json("/api/v1/quality").await["rows"], json!([]));
    assert!(!collector.get("/metrics").await.text.contains("route=\"events\""));
}
