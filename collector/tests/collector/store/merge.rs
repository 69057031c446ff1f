//! Any order and repetition of a session's reports gives one result.

use futures_util::future::join_all;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const STORIES: usize = 40;

/// Each story is told this many times, under as many ids.
const TELLINGS: usize = 3;

/// A telling is cut into this many transactions, so that reports meet stored sessions.
const ROUNDS: usize = 5;

/// Few values for everything, so that ranks often tie and contents then differ.
fn report() -> impl Strategy<Value = Value> {
    let numbers = [0..3_u32, 0..3, 0..3, 0..3];
    (0..8, 1..5_u32, numbers).prop_map(|(kind, day, [seq, count, size, choice])| {
        let role = ["", "context", "generation"][choice as usize];
        let partial = json!({ "report_context": "pre_initialization_exit" }).to_string();
        let ending = ["clean", "signal", "exception"][choice as usize];
        let metrics = json!({ "requests": count, "latencySec": { "total": [[size, count]] } });
        let events = match kind {
            0 => vec![llm_initial(json!({ "gpuCount": size, "disaggRole": role }))],
            1 => vec![
                llm_initial(json!({ "llmApiConfigMetaJson": partial, "tensorParallelSize": size })),
                llm_exit(json!({ "terminationKind": ending })),
            ],
            2 => vec![llm_heartbeat(seq, json!({ "activeLlmInstances": count }))],
            3 => vec![visual_gen_initial(json!({ "nWorkers": size, "warmupDurationSec": count }))],
            4 => vec![visual_gen_heartbeat(seq, count, json!({ "sessionDurationSec": size }))],
            5 => vec![visual_gen_exit(count, json!({ "terminationKind": ending }))],
            6 => vec![llm_heartbeat(seq, json!({})), llm_usage(size, metrics, json!({}))],
            _ => vec![visual_gen_usage(seq, json!([[size, count]]))],
        };
        with(envelope_at(&march(day), 0, events), json!({ "clientVer": format!("1.{choice}.0") }))
    })
}

/// The reports of each round. Sessions `n * TELLINGS` and those after it tell story `n`.
fn rounds() -> Vec<Vec<Value>> {
    let tellings = vec(report(), 1..7).prop_flat_map(|story| {
        let repeats = proptest::sample::subsequence(story.clone(), 0..=story.len());
        let telling =
            repeats.prop_flat_map(move |more| Just([story.clone(), more].concat()).prop_shuffle());
        vec(telling, TELLINGS)
    });
    let stories = vec(tellings, STORIES).new_tree(&mut TestRunner::deterministic());
    let mut rounds = vec![Vec::new(); ROUNDS];
    for (session, telling) in (0..).zip(stories.unwrap().current().concat()) {
        for (position, report) in telling.into_iter().enumerate() {
            rounds[position % ROUNDS]
                .push(with(report, json!({ "sessionId": session_id(session) })));
        }
    }
    rounds
}

/// Each session's line of the export, with its whole stored record, but without `ignored`.
async fn results(collector: &Collector, ignored: &[&str]) -> Vec<Value> {
    let export = collector.get("/api/v1/export").await.text;
    let results = Vec::from_iter(export.lines().map(|line| {
        let mut session: Value = serde_json::from_str(line).unwrap();
        let of_id = ["/sessionId", "/hushbeatExport/id", "/hushbeatExport/checksum"];
        for pointer in of_id.iter().chain(ignored) {
            session.pointer_mut(pointer).unwrap().take();
        }
        session
    }));
    assert_eq!(results.len(), STORIES * TELLINGS);
    for (story, tellings) in results.chunks(TELLINGS).enumerate() {
        for telling in tellings {
            assert_eq!(telling, &tellings[0], "story {story}");
        }
    }
    results
}

#[tokio::test]
async fn any_order_and_repetition_gives_one_session_and_one_history() {
    let (rounds, database) = (rounds(), Database::new().await);
    for round in &rounds {
        import(&database, round).await;
    }
    let in_rounds = serve(&database).await;

    // The reference is SQLite, given all in the opposite order.
    let (reference, mut all) = (Database::sqlite(), rounds.concat());
    all.reverse();
    import(&reference, &all).await;
    let reference = serve(&reference).await;
    assert!(results(&in_rounds, &[]).await == results(&reference, &[]).await);
    for route in [
        "series?by=version",
        "breakdown?by=gpuCount,outcome&from=2026-03-03",
        "latency?phase=total&to=2026-03-02",
    ] {
        assert_eq!(
            api(&in_rounds, route).await["rows"],
            api(&reference, route).await["rows"],
            "{route}"
        );
    }
}

#[tokio::test]
async fn two_collectors_that_are_fed_at_once_agree_with_one() {
    let database = Database::new().await;
    let (first, second) = tokio::join!(serve(&database), serve(&database));
    let reports = rounds().concat();
    // Neighbours are of one session, so both collectors create it, and change it, at once.
    let mut by_session = reports.clone();
    by_session.sort_by_key(|report| report["sessionId"].to_string());
    for burst in by_session.chunks(48) {
        let collectors = [&first, &second].into_iter().cycle();
        join_all(collectors.zip(burst).map(|(collector, report)| collector.report(report))).await;
    }

    let reference = Database::sqlite();
    import(&reference, &reports).await;
    let dated = ["/firstSeen", "/lastSeen", "/status", "/hushbeatExport"];
    assert!(results(&second, &dated).await == results(&serve(&reference).await, &dated).await);
}
