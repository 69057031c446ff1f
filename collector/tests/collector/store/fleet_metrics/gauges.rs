//! The gauges, the findings, and the choice among series.

use super::*;
use crate::support::{EVENTS, Reply};

#[tokio::test]
async fn after_a_rollout_the_old_sessions_are_live_but_not_reporting() {
    // These have the default interval of ten minutes, and no word of their end.
    let last_seen =
        |(session, minutes)| envelope_at(&minutes_ago(minutes), session, [llm_initial(json!({}))]);
    let database = Database::new().await;
    import(&database, &[(1, 0), (2, 8), (3, 13), (4, 25), (5, 31)].map(last_seen)).await;
    let collector = serve(&database).await;
    collector.report(&exit(6, "1.5.0", "clean", "serving")).await;
    assert_eq!(summary(&collector, "", "live reportingNow silent").await, json!([4, 2, 1]));
    assert_eq!(rows(&collector, "breakdown?by=product", "reportingNow").await, json!([[2]]));
    let gauges = [("live_sessions", 4), ("reporting_sessions", 2), ("live_gpus", 8)];
    Scrape::of(&collector).await.assert_sums(gauges);

    let impatient = Collector::on(&database).args(["--silent-after", "5min"]).start().await;
    assert_eq!(summary(&impatient, "", "live reportingNow").await, json!([1, 1]));
}

#[tokio::test]
async fn gpus_that_are_not_reported_are_not_zero() {
    let unseen = |session, version| {
        with(envelope(session, [llm_heartbeat(0, json!({}))]), json!({ "clientVer": version }))
    };
    let reports = [serving(1, "1.0.0", 1, json!({})), unseen(2, "1.0.0"), unseen(3, "2.0.0")];
    let scrape = Scrape::of(&received(&reports).await).await;
    assert_eq!(scrape.sum("live_gpus version=2.0.0"), None);
    scrape.assert_sums([
        ("live_gpus version=1.0.0", 2),
        ("unobserved_sessions measure=gpus", 2),
        ("unobserved_sessions measure=requests version=1.0.0", 1),
    ]);
}

#[tokio::test]
async fn filters_choose_among_the_series() {
    let launch = Collector::on(&Database::new().await).args(["--label", "team=search,team=ads"]);
    let collector = launch.env("HUSHBEAT_INGEST_TOKEN", "eu=one,us=two").start().await;
    for (session, token, team) in [(1, "one", "search"), (2, "one", "ads"), (4, "two", "ads")] {
        let report = serving(session, "1.0.0", session as u32, of_team(team));
        let request = collector.request(reqwest::Method::POST, EVENTS).bearer_auth(token);
        assert_eq!(Reply::to(request.json(&report)).await.status, 204);
    }
    let all = Scrape::of(&collector).await;
    let series =
        r#"live_sessions{product="tensorrt-llm",version="1.0.0",source="us",label_team="ads"}"#;
    assert_eq!(all.0[series], 1.0);
    for (query, requests, live) in
        [("source=eu", 3, 2), ("label.team=ads", 6, 2), ("source=eu&label.team=ads", 2, 1)]
    {
        let some = Scrape::filtered(&collector, query).await;
        some.assert_sums([("requests_total", requests), ("live_sessions", live)]);
        assert_eq!(some.sum("open_findings"), None, "they are of the whole fleet");
    }
    assert!(Scrape::filtered(&collector, "product=vllm").await.0.is_empty());
    for query in ["gpuName=L4", "from=2026-01-01", "label.tea=ads"] {
        assert_eq!(collector.get(&format!("/metrics/fleet?{query}")).await.status, 400, "{query}");
    }
}

#[tokio::test]
async fn a_limited_token_gets_only_its_own_series() {
    let launch = Collector::on(&Database::new().await).args(["--label", "team=search,team=ads"]);
    let collector = launch.env("HUSHBEAT_READ_TOKEN", "ads=secret label.team=ads").start().await;
    for (session, labels) in [(1, of_team("search")), (2, of_team("ads")), (3, json!({}))] {
        collector.report(&serving(session, "1.0.0", 10, labels)).await;
    }
    let request = collector.request(reqwest::Method::GET, "/metrics/fleet");
    let page = Reply::to(request.bearer_auth("secret")).await.text;
    let samples = Vec::from_iter(page.lines().filter(|line| !line.starts_with('#')));
    assert!(samples.len() > 10 && samples.iter().all(|line| line.contains(r#"label_team="ads""#)));
    assert_eq!(collector.get("/metrics/fleet").await.status, 401);
}

#[tokio::test]
async fn findings_are_counted_by_kind_and_product() {
    let long_ago = |session| dated(serving(session, "1.0.0", 1, json!({})), &hours_ago(100));
    let collector = imported(&Vec::from_iter((0..5).map(long_ago))).await;
    assert_eq!(api(&collector, "findings").await["findings"].as_array().unwrap().len(), 1);
    Scrape::of(&collector).await.assert_sums([
        ("open_findings kind=reports_stopped product=tensorrt-llm", 1),
        ("open_findings kind=worse_release", 0),
        ("open_findings", 1),
    ]);
}

#[tokio::test]
async fn labels_beyond_the_bound_are_folded_into_their_product() {
    let teams = Vec::from_iter((0..320).map(|team| format!("team=t{team}"))).join(",");
    let (database, now) = (Database::new().await, hours_ago(0));
    let report = |team| dated(serving(team, "1.0.0", 1, of_team(&format!("t{team}"))), &now);
    let lines = String::from_iter((0..320).map(|team| format!("{}\n", report(team))));
    let file = database.file("reports.jsonl", lines);
    let output = run(command(&database).args(["import", "--label", &teams]).arg(file)).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    let scrape = Scrape::of(&serve(&database).await).await;
    for name in ["live_sessions", "requests_total"] {
        assert_eq!(scrape.values(name).len(), 301);
        scrape.assert_sums([
            (name, 320),
            (&format!("{name} version=(rest) source="), 100),
            (&format!("{name} version=(rest) source=(rest) product=tensorrt-llm"), 20),
        ]);
    }
}
