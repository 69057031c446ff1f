//! The counters: what they count, and that nothing lowers them.

use super::*;
use crate::support::eventually;

#[tokio::test]
async fn they_equal_the_summary_whatever_is_repeated_or_late() {
    let role = |role| json!({ "disaggRole": role });
    let images = with_metrics(json!({
        "requestsByModality": { "image": 4 }, "errors": { "client": 2 }, "latencySec": {},
    }));
    let collector = received(&[
        serving(1, "1.0.0", 10, json!({})),
        serving(1, "1.0.0", 50, json!({})),
        serving(1, "1.0.0", 50, json!({})),
        serving(1, "1.0.0", 30, json!({})),
        exit(1, "1.0.0", "signal", "serving"),
        exit(1, "1.0.0", "signal", "serving"),
        serving(2, "2.0.0", 100, role("generation")),
        serving(3, "2.0.0", 100, role("context")),
        serving(4, "2.0.0", 100, role("coordinator")),
        exit(5, "2.0.0", "exception", "model_initialization"),
        envelope(6, [visual_gen_heartbeat(0, 0, images)]),
    ])
    .await;
    let scrape = Scrape::of(&collector).await;
    scrape.assert_sums([
        ("requests_total version=1.0.0", 50),
        ("requests_total version=2.0.0", 100),
        ("errors_total kind=timeout", 25),
        ("errors_total kind=client", 2),
        ("errors_total kind=capacity", 0),
        ("endings_total outcome=signal", 1),
        ("endings_total", 2),
        ("latency_seconds_count phase=firstToken", 150),
    ]);
    let summary = api(&collector, "summary").await;
    for (name, figure) in [
        ("starts_total", "starts"),
        ("failed_starts_total", "startupFailures"),
        ("endings_total", "exited"),
        ("requests_total", "requests"),
        ("errors_total", "errors"),
        ("prompt_tokens_total", "promptTokens"),
        ("generated_tokens_total", "generatedTokens"),
        ("reused_tokens_total", "reusedTokens"),
    ] {
        assert_eq!(scrape.sum(name), Some(summary[figure].as_f64().unwrap()), "{name}");
    }
}

#[tokio::test]
async fn a_sample_is_in_the_first_bucket_that_holds_it() {
    let bins = |samples: &[(f64, u32)]| {
        Value::from_iter(samples.iter().map(|(at, count)| json!([LlmScale::index_of(*at), count])))
    };
    let measured = |ordinal, samples: &[_]| {
        let metrics = json!({ "requests": 9, "latencySec": { "total": bins(samples) } });
        envelope(1, [llm_usage(ordinal, metrics, json!({}))])
    };
    // The sidecar sends each sample twice, at the two edges of the engine's bucket.
    let bounded = json!({
        "requests": 3, "latencySec": { "queue": bins(&[(2.5, 3)]) },
        "latencyFloorSec": { "queue": bins(&[(1.0, 3)]) },
    });
    let collector = received(&[
        measured(1, &[(0.5, 1)]),
        measured(2, &[(0.0001, 1), (0.5, 2), (0.55, 4), (2000.0, 1)]),
        envelope(2, [llm_usage(1, bounded, json!({}))]),
        envelope(3, [visual_gen_usage(1, json!([[70, 5]]))]),
    ])
    .await;
    let scrape = Scrape::of(&collector).await;
    scrape.assert_sums([
        ("latency_seconds_bucket phase=total le=0.001", 1),
        ("latency_seconds_bucket phase=total le=0.25", 1),
        ("latency_seconds_bucket phase=total le=0.5", 3),
        ("latency_seconds_bucket phase=total le=1", 7),
        ("latency_seconds_bucket phase=total le=1000", 7),
        ("latency_seconds_bucket phase=total le=+Inf", 8),
        ("latency_seconds_bucket phase=queue le=1", 0),
        ("latency_seconds_bucket phase=queue le=2.5", 3),
        ("latency_seconds_count phase=queue", 3),
        ("latency_seconds_bucket phase=generation le=0.5", 0),
        ("latency_seconds_bucket phase=generation le=1", 5),
    ]);
    let sum = scrape.sum("latency_seconds_sum phase=total").unwrap();
    assert!((2003.2..2003.2 * 1.07).contains(&sum), "{sum}");
}

#[tokio::test]
async fn what_is_unknown_or_implausible_is_not_counted() {
    let blind = json!({ "requests": 3, "unobserved": ["errors", "tokens"] });
    let collector = received(&[
        envelope(1, [llm_initial(json!({}))]),
        with(envelope(2, [llm_usage(1, blind, json!({}))]), json!({ "clientVer": "2.0.0" })),
        serving(3, "3.0.0", 10, json!({})),
        serving(3, "3.0.0", 100_000_000, json!({})),
    ])
    .await;
    let scrape = Scrape::of(&collector).await;
    for unknown in [
        "requests_total version=1.5.0",
        "errors_total version=2.0.0",
        "prompt_tokens_total version=2.0.0",
        "latency_seconds_count version=2.0.0",
    ] {
        assert_eq!(scrape.sum(unknown), None, "{unknown}");
    }
    scrape.assert_sums([
        ("requests_total version=2.0.0", 3),
        ("requests_total version=3.0.0", 10),
        ("open_findings kind=implausible_sessions", 1),
    ]);
}

#[tokio::test]
async fn they_outlast_deletion_expiry_a_crash_and_new_segments() {
    let database = Database::new().await;
    import(&database, &[dated(serving(1, "1.0.0", 40, json!({})), &hours_ago(72))]).await;
    let mut collector = serve(&database).await;
    collector.report(&serving(2, "2.0.0", 10, json!({}))).await;
    Scrape::of(&collector).await.assert_sums([("requests_total", 50)]);

    // No scrape sees these twenty requests before their session is gone.
    collector.report(&serving(2, "2.0.0", 30, json!({}))).await;
    let deletion = collector.delete(&format!("/api/v1/sessions/{}", session_id(2))).await;
    assert!(deletion.status < 300, "{deletion:?}");
    collector.report(&serving(2, "2.0.0", 90, json!({}))).await;
    collector.kill().await;
    database.execute("DELETE FROM partitions").await;
    let collector = Collector::on(&database).args(["--retention", "1d"]).start().await;
    eventually("all are gone", async || api(&collector, "summary").await["sessions"] == 0).await;
    Scrape::of(&collector).await.assert_sums([
        ("requests_total version=1.0.0", 40),
        ("requests_total version=2.0.0", 30),
        ("latency_seconds_count phase=total", 70),
        ("starts_total", 2),
        ("live_sessions", 0),
    ]);
}

#[tokio::test]
async fn labels_that_change_take_only_what_comes_after() {
    let collector = serve_teams(&Database::new().await).await;
    collector.report(&serving(1, "1.0.0", 10, json!({}))).await;
    collector.report(&serving(1, "1.0.0", 30, of_team("ads"))).await;
    collector.report(&serving(1, "2.0.0", 70, of_team("search"))).await;
    // This one has no usage event, and so no labels of its own.
    collector.report(&exit(1, "2.0.0", "clean", "serving")).await;
    Scrape::of(&collector).await.assert_sums([
        ("requests_total", 70),
        ("requests_total label_team=ads", 20),
        ("requests_total label_team=search version=2.0.0", 40),
        ("endings_total label_team=search", 1),
        ("starts_total", 1),
    ]);
}

#[tokio::test]
async fn invented_versions_are_folded_until_a_series_falls_idle() {
    let database = Database::new().await;
    let report = |number: u64, hours| {
        dated(serving(number, &format!("1.{number}.0"), 10, json!({})), &hours_ago(hours))
    };
    import(&database, &Vec::from_iter((0..200).map(|number| report(number, 72)))).await;
    let collector = serve(&database).await;
    let full = Scrape::of(&collector).await;
    assert_eq!(full.sum("requests_total version=(rest)"), None);

    // Even a version that is larger than the others takes no series that is in use.
    import(&database, &Vec::from_iter((200..260).map(|number| report(number, 72)))).await;
    import(&database, &[dated(serving(300, "2.0.0", 900, json!({})), &hours_ago(72))]).await;
    let folded = Scrape::of(&collector).await;
    assert_eq!(folded.values("requests_total").len(), 201);
    folded.assert_sums([("requests_total version=(rest)", 1500), ("requests_total", 3500)]);
    let counters = folded.counters();
    assert!(full.counters().iter().all(|(name, value)| counters[name] == *value));

    // Three days on it gets one, which starts from zero. The tail neither gains nor loses by that.
    collector.report(&serving(300, "2.0.0", 950, json!({}))).await;
    let later = Scrape::of(&collector).await;
    assert_eq!(later.values("requests_total").len(), 201);
    let since = |version| later.sum(&format!("counting_since_seconds version={version}")).unwrap();
    let until_now = since("(rest)")..=Timestamp::now().as_second() as f64;
    assert!(until_now.contains(&since("2.0.0")) && since("2.0.0") > until_now.end() - 600.0);
    later.assert_sums([
        ("requests_total version=(rest)", 1500),
        ("requests_total version=2.0.0", 50),
        ("live_sessions version=2.0.0", 1),
    ]);
}

#[tokio::test]
async fn a_restore_starts_them_from_zero() {
    let mut old = received(&[serving(1, "1.0.0", 1000, json!({}))]).await;
    old.stop().await;
    let (backup, database) = (old.database.folder().join("backup.jsonl"), Database::new().await);
    assert_eq!(
        run(command(&old.database).args(["export", "--output"]).arg(&backup)).await.code,
        Some(0)
    );
    assert_eq!(run(command(&database).arg("import").arg(&backup)).await.code, Some(0));
    let collector = serve(&database).await;
    let restored = Scrape::of(&collector).await;
    assert!(restored.counters().is_empty(), "{restored:?}");
    restored.assert_sums([("live_sessions version=1.0.0", 1)]);

    collector.report(&serving(1, "1.0.0", 1010, json!({}))).await;
    Scrape::of(&collector).await.assert_sums([("requests_total", 10), ("starts_total", 0)]);
}

#[tokio::test]
async fn damaged_rows_do_not_stop_the_counting() {
    let collector = received(&[serving(1, "1.0.0", 10, json!({}))]).await;
    Scrape::of(&collector).await;
    let damage = "INSERT INTO fleet_increases (id, entries) VALUES (1, 'zz'); \
                  UPDATE fleet_counters SET counts = 'zz'";
    collector.database.execute(damage).await;
    collector.report(&serving(1, "1.0.0", 14, json!({}))).await;
    Scrape::of(&collector).await.assert_sums([("requests_total", 4)]);
    assert_eq!(collector.database.number("SELECT count(*) FROM fleet_increases").await, 0);
}
