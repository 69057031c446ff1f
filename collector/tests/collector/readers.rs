//! Read and admin tokens: their names, their limits, rotation, and a sign-in proxy.

use reqwest::Method;
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};

use crate::support::reports::*;
use crate::support::{Collector, Database, EVENTS, Reply, command, eventually, run};

const READERS: &str = "everything=all
of-product=by-product product=vllm product=sglang
of-source = by-source\tsource=eu
of-label=by-label label.team=search
of-all-three=by-all product=vllm source=eu label.team=search
board=sums aggregates
";

/// Each marks the session that no limited token may see.
const HIDDEN: [&str; 4] = ["kettle", "secret-site", "secret-team", "7.7.7"];

async fn ask(collector: &Collector, token: &str, method: Method, path: &str) -> Reply {
    Reply::to(collector.request(method, path).bearer_auth(token)).await
}

async fn in_batch(collector: &Collector, token: &str, path: &str) -> Value {
    let request = collector.request(Method::POST, "/api/v1/batch").bearer_auth(token);
    Reply::to(request.json(&json!({ "queries": [path] }))).await.json()["answers"][0].take()
}

/// Session 1 is within every limit, and session 2 within none.
async fn serve_two_sessions() -> Collector {
    let database = Database::new().await;
    database.file("kettle.json", json!({"name": "kettle", "clientId": "kettle"}).to_string());
    database.file("vllm.json", json!({"name": "vllm", "clientId": "mine"}).to_string());
    database.file("read.tokens", READERS);
    let collector = Collector::on(&database)
        .args(["--manifest", "kettle.json,vllm.json", "--label", "team=search,team=secret-team"])
        .env("HUSHBEAT_INGEST_TOKEN", "eu=one,secret-site=two")
        .env("HUSHBEAT_READ_TOKEN_FILE", "read.tokens")
        .env("HUSHBEAT_ADMIN_TOKEN", "on-call=root")
        .start()
        .await;
    let report = |session, product, version, team| {
        let llm = json!({ "metrics": { "requests": session * 10 } });
        let parameters = json!({ "labels": { "team": team }, "llm": llm, "unlisted": 1 });
        let sender = json!({ "clientId": product, "clientVer": version });
        with(plain_envelope(session, 1, parameters), sender)
    };
    let reports = [
        ("one", report(1, "mine", "1.0.0", "search")),
        ("two", report(2, "kettle", "7.7.7", "secret-team")),
    ];
    for (token, report) in reports {
        let request = collector.request(Method::POST, EVENTS).bearer_auth(token).json(&report);
        let reply = Reply::to(request).await;
        assert_eq!(reply.status, 204, "{}", reply.text);
    }
    collector
}

/// Every GET route that takes a token, with the parameters that make it name what it counts.
async fn every_query(collector: &Collector) -> Vec<String> {
    let document = collector.json("/openapi.json").await;
    let mut queries = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        if operations["get"]["security"].is_null() {
            continue;
        }
        let parameters: &[&str] = match path.rsplit('/').next().unwrap() {
            "breakdown" | "series" => &["by=product,version", "by=source,label.team"],
            "latency" => &["phase=total&by=version"],
            "usage" => &["of=llm.errors&by=version"],
            "export" => &["format=jsonl", "format=csv"],
            _ => &[""],
        };
        let path = path.replace("{id}", &session_id(2));
        queries.extend(parameters.iter().map(|parameters| format!("{path}?{parameters}")));
    }
    queries
}

#[tokio::test]
async fn a_limit_holds_on_every_route_and_in_a_batch() {
    let collector = serve_two_sessions().await;
    let mut seen_without_limits = String::new();
    for query in every_query(&collector).await {
        let whole = ask(&collector, "all", Method::GET, &query).await;
        assert_eq!(whole.status, 200, "{query}: {}", whole.text);
        seen_without_limits += &whole.text;
        for token in ["by-product", "by-source", "by-label", "by-all"] {
            let alone = ask(&collector, token, Method::GET, &query).await;
            let text = format!("{} {}", alone.text, in_batch(&collector, token, &query).await);
            // The dictionary has every manifest, unless the token is limited to products.
            let is_listed = query.contains("fields") && ["by-source", "by-label"].contains(&token);
            let hidden = HIDDEN[usize::from(is_listed)..].iter().copied();
            for word in hidden.chain([&*session_id(2)]) {
                assert!(!text.contains(word), "{token} saw {word} in {query}");
            }
            let want = match query.split('?').next().unwrap() {
                path if path.contains(&session_id(2)) => 404,
                "/metrics" => 403,
                "/api/v1/quality" if token != "by-product" => 403,
                _ => 200,
            };
            assert_eq!(alone.status, want, "{token}: {query}");
        }
    }
    assert!(HIDDEN.iter().all(|word| seen_without_limits.contains(word)));
}

#[tokio::test]
async fn a_limited_token_gets_its_own_figures_and_is_refused_the_rest() {
    let collector = serve_two_sessions().await;
    for (token, query, want) in [
        ("all", "", json!(30)),
        ("sums", "", json!(30)),
        ("by-product", "", json!(10)),
        ("by-source", "", json!(10)),
        ("by-label", "", json!(10)),
        ("by-product", "product=kettle&product=vllm", json!(10)),
        ("by-product", "product=kettle", json!("limited")),
        ("by-source", "source=", json!("limited")),
        ("by-label", "label.team=secret-team", json!("limited")),
        ("by-label", "product=kettle", json!(null)),
    ] {
        let body =
            in_batch(&collector, token, &format!("/api/v1/summary?{query}")).await["body"].take();
        assert_eq!(
            *body.get("requests").unwrap_or(&body["error"]["code"]),
            want,
            "{token} {query}"
        );
    }
    let own = format!("/api/v1/sessions/{}", session_id(1));
    assert_eq!(ask(&collector, "by-all", Method::GET, &own).await.status, 200);
    let access = ask(&collector, "by-product", Method::GET, "/api/v1/access").await.json();
    assert_eq!(access["limits"], json!({ "product": ["sglang", "vllm"] }));

    for _ in 0..10 {
        ask(&collector, "wrong", Method::POST, EVENTS).await;
    }
    for (token, is_told) in [("all", true), ("by-source", false), ("by-product", false)] {
        let findings = ask(&collector, token, Method::GET, "/api/v1/findings").await;
        assert_eq!(findings.text.contains("reports_refused"), is_told, "{token}");
    }
}

#[tokio::test]
async fn a_token_for_aggregates_sees_no_single_session_or_deployment() {
    let collector = serve_two_sessions().await;
    let by_deployment =
        ["breakdown?by=deployment", "series?by=product,deployment", "summary?deployment="];
    let by_deployment = by_deployment.map(|query| format!("/api/v1/{query}"));
    for query in every_query(&collector).await.into_iter().chain(by_deployment) {
        let is_single = ["/sessions", "/export", "deployment"].iter().any(|of| query.contains(of));
        let reply = ask(&collector, "sums", Method::GET, &query).await;
        assert_eq!(reply.status, if is_single { 403 } else { 200 }, "{query}");
        let text = format!("{} {}", reply.text, in_batch(&collector, "sums", &query).await);
        assert!(!text.contains(&session_id(1)) && !text.contains(&session_id(2)), "{query}");
    }
}

#[tokio::test]
async fn a_named_token_works_alone_and_whole_and_a_password_is_not_cut_short() {
    let tokens = "grafana=read, Ops-EU=0123456789abcdef, q7XkR2mVw9Lp=4, a+b=c, dG9rZW4=";
    let collector = Collector::on(&Database::sqlite()).env("HUSHBEAT_READ_TOKEN", tokens);
    let collector = collector.start().await;
    let good = tokens.split(", ").chain(["read", "0123456789abcdef"]).map(|token| (token, 200));
    for (token, want) in good.chain(["grafana", "4", "c"].map(|token| (token, 401))) {
        assert_eq!(ask(&collector, token, Method::GET, "/metrics").await.status, want, "{token}");
    }
}

#[tokio::test]
async fn a_slip_that_would_widen_a_token_stops_the_start() {
    for (role, tokens, cause) in [
        ("READ", "team=canary product=vllm,sglang", "a line of its own"),
        ("READ", "team=canary\nproduct=vllm", "no token before it"),
        ("READ", "team=canary\naggregates", "no token before it"),
        ("READ", "team=canary product=", "has no value"),
        ("READ", "team=canary products=vllm", "product=NAME"),
        ("READ", "team=canary product=vllm sglang", "product=NAME"),
        ("READ", "team=canary label.Team=search", "a label's key"),
        ("READ", "team= product=vllm", "has no token"),
        ("READ", "team=canary product=vllm\nother=canary", "other limits"),
        ("ADMIN", "team=canary product=vllm", "only a read token"),
        ("ADMIN", "team=", "has no token"),
    ] {
        let database = Database::sqlite();
        let mut serve = command(&database);
        serve
            .args(["serve", "--listen", "127.0.0.1:0"])
            .env(format!("HUSHBEAT_{role}_TOKEN"), tokens);
        let output = run(&mut serve).await;
        assert!(output.stderr.contains(cause), "{tokens}: {output:?}");
        assert!(output.code == Some(1) && !output.stderr.contains("canary"), "{output:?}");
    }
}

#[tokio::test]
async fn a_hangup_takes_up_a_token_file_unless_it_is_bad() {
    let collector = serve_two_sessions().await;
    let reload = async |tokens: &str, logged| {
        collector.database.file("read.tokens", tokens);
        kill_process(collector.pid(), Signal::HUP).unwrap();
        eventually(logged, async || collector.log().contains(logged)).await;
    };
    let status = async |token| ask(&collector, token, Method::GET, "/metrics").await.status;
    reload("", "remain in force").await;
    assert_eq!([status("all").await, status("fresh").await], [200, 401]);
    reload("everything=fresh", "taken up").await;
    assert_eq!([status("all").await, status("fresh").await], [401, 200]);
}

#[tokio::test]
async fn the_log_names_who_deleted_how_many() {
    let collector = serve_two_sessions().await;
    let one = format!("/api/v1/sessions/{}", session_id(1));
    assert_eq!(ask(&collector, "root", Method::DELETE, &one).await.status, 204);
    ask(&collector, "on-call=root", Method::DELETE, "/api/v1/sessions?source=secret-site").await;
    let log = collector.log();
    assert_eq!(log.matches("deleted by=on-call sessions=1").count(), 2, "{log}");
    assert!(!log.contains("root") && !log.contains(&session_id(1)), "{log}");
}

#[tokio::test]
async fn a_trusted_proxys_header_stands_for_a_read_token() {
    for (proxy, header, user, want) in [
        ("127.0.0.1", "X-User", "canary", [200, 200, 403]),
        ("127.0.0.1", "X-User=board", "canary", [200, 403, 403]),
        ("127.0.0.1", "X-User", "", [401; 3]),
        ("127.0.0.1", "X-Other", "canary", [401; 3]),
        ("192.0.2.1", "X-User", "canary", [401; 3]),
    ] {
        let mut launch = Collector::on(&Database::sqlite());
        if header.contains('=') {
            launch = launch.env("HUSHBEAT_READ_TOKEN", "board=sums aggregates");
        }
        let collector = launch.args(["--trusted-proxy", proxy, "--sign-in-header", header]);
        let collector = collector.start().await;
        let requests = [
            (Method::GET, "summary"),
            (Method::GET, "sessions"),
            (Method::DELETE, "sessions?product=a"),
        ];
        for ((method, path), want) in requests.into_iter().zip(want) {
            let request = collector.request(method, &format!("/api/v1/{path}"));
            // A sign-in proxy may pass on a token of its own.
            let request = request.bearer_auth("the-proxys").header("x-forwarded-for", "192.0.2.1");
            let status = Reply::to(request.header("x-user", user)).await.status;
            assert_eq!(status, want, "{proxy} {header} {user:?} {path}");
        }
        assert!(!collector.log().contains("canary"));
    }
    for (flags, cause) in [
        (&["--sign-in-header=X-User"][..], "--trusted-proxy"),
        (&["--sign-in-header=X-User=board", "--trusted-proxy=127.0.0.1"], "no read token has"),
    ] {
        let output = run(command(&Database::sqlite()).arg("serve").args(flags)).await;
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output:?}");
    }
}
