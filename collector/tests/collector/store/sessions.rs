//! A session's JSON, and the list of them.

use super::*;

fn partial_initial(known_fields: Value, changes: Value) -> Value {
    let meta = json!({ "report_context": "pre_initialization_exit", "known_fields": known_fields });
    llm_initial(with(json!({ "llmApiConfigMetaJson": meta.to_string() }), changes))
}

#[tokio::test]
async fn what_was_never_reported_is_null() {
    let zeros = json!({ "tensorParallelSize": 0, "gpuCount": 0, "cpuCount": 0, "quantizationAlgo": "", "platform": "" });
    let failure = json!({ "exitCodeKnown": false, "terminationKind": "exception", "lifecyclePhase": "config_validation" });
    let collector = imported(&[
        envelope(1, [llm_heartbeat(4, json!({}))]),
        envelope(2, [partial_initial(json!(["gpuCount"]), zeros.clone()), llm_exit(failure)]),
        envelope(3, [llm_initial(zeros)]),
    ])
    .await;

    let mut bare = collector.session(1).await;
    assert_eq!(bare["llm"]["counters"].take()["llmInstancesCreated"], 1);
    let expected = json!({
        "sessionId": session_id(1), "product": "tensorrt-llm", "version": "1.5.0",
        "schemaVersion": "0.8", "runtimeKind": "llm", "status": "silent",
        "firstSeen": "2026-03-10T12:00:00Z", "lastSeen": "2026-03-10T12:00:00Z",
        "initialReport": "none", "seq": 4, "sessionDurationSec": null, "source": null,
        "ingressPoint": "cli_serve", "disaggRole": null, "deployment": null, "system": null, "hardware": {}, "labels": {}, "metrics": {},
        "llm": { "config": null, "counters": null, "metrics": null }, "visualGen": null, "exit": null,
        "level": "full",
    });
    assert_eq!(bare, expected);

    let partial = collector.session(2).await;
    assert_eq!(pick(&partial, "initialReport visualGen"), json!(["partial", null]));
    assert_eq!(pick(&partial["system"], "gpuCount cpuCount platform"), json!([0, null, null]));
    assert_eq!(
        pick(&partial["llm"]["config"], "tensorParallelSize quantizationAlgo"),
        json!([null, null])
    );
    assert_eq!(
        pick(&partial["exit"], "exitCode lifecyclePhase"),
        json!([null, "config_validation"])
    );

    let config = &collector.session(3).await["llm"]["config"];
    let settings = json!({ "attn_backend": "TRTLLM", "max_batch_size": 64 });
    assert_eq!(pick(config, "quantizationAlgo settings"), json!(["none", settings]));
}

#[tokio::test]
async fn each_part_keeps_its_best() {
    let metrics =
        json!({ "requests": 7, "promptTokens": 70, "latencySec": { "total": [[16, 7]] } });
    let collector = received(&[
        envelope(1, [llm_initial(json!({ "dtype": "float16" }))]),
        envelope_at(&march(11), 1, [partial_initial(json!([]), json!({})), llm_exit(json!({}))]),
        // The ordinal outranks `seq`, and an exit without the usage event takes nothing away.
        envelope(2, [llm_heartbeat(0, json!({})), llm_usage(5, metrics, json!({}))]),
        envelope(
            2,
            [llm_heartbeat(9, json!({})), llm_usage(4, json!({ "requests": 6 }), json!({}))],
        ),
        envelope(2, [llm_exit(json!({ "ingressPoint": "" }))]),
        envelope(3, [llm_heartbeat(0, json!({})), usage()]),
    ])
    .await;

    let described = collector.session(1).await;
    assert_eq!(described["initialReport"], "full");
    assert_eq!(described["llm"]["config"]["dtype"], "float16");

    let counted = collector.session(2).await;
    assert_eq!(pick(&counted, "status seq ingressPoint"), json!(["exited", 9, "cli_serve"]));
    assert_eq!(pick(&counted["llm"]["metrics"], "requests promptTokens"), json!([7, 70]));
    let history = api(&collector, &format!("sessions/{}/history", session_id(2))).await;
    assert_eq!(history["bins"], json!({ "total": [{ "le": 0.000016, "count": 7 }] }));

    let mixed = collector.session(3).await;
    assert_eq!(mixed["runtimeKind"], "mixed");
    assert_eq!(
        pick(&mixed["visualGen"]["config"], "modelId pipelineLoadDurationSec"),
        json!(["Qwen/Qwen-Image", 12.5])
    );
    assert_eq!(summary(&collector, "runtimeKind=mixed", "requests").await, json!([2]));
}

#[tokio::test]
async fn guessable_ids_are_hashed_under_each_stores_own_secret() {
    let sent = format!("sha256:{}", "ab".repeat(32));
    let private = json!({ "deploymentId": "team-a", "architectureClassName": "", "architectureClassHash": sent });
    let reports = [
        envelope(1, [llm_initial(private)]),
        envelope(2, [llm_heartbeat(0, json!({ "deploymentId": "team-a" }))]),
    ];
    let mut hashes = Vec::new();
    for collector in [received(&reports).await, received(&reports).await] {
        assert_eq!(summary(&collector, "", "sessions deployments").await, json!([2, 1]));
        let session = collector.session(1).await;
        assert!(!session.to_string().contains("abab"));
        hashes.push([
            session["deployment"].clone(),
            session["llm"]["config"]["architectureClassHash"].clone(),
        ]);
    }
    assert!(hashes[0][0] != hashes[1][0] && hashes[0][1] != hashes[1][1], "{hashes:?}");
}

#[tokio::test]
async fn a_session_is_silent_after_three_of_its_own_intervals() {
    let beat = |session, interval_sec: u32| {
        let usage =
            llm_usage(0, json!({ "requests": 0 }), json!({ "heartbeatIntervalSec": interval_sec }));
        envelope_at(&hours_ago(5), session, [usage])
    };
    let collector = imported(&[beat(1, 3600), beat(2, 7200)]).await;
    let statuses = async |collector: &Collector| {
        let shown =
            [collector.session(1).await, collector.session(2).await].map(|s| s["status"].clone());
        json!([shown, summary(collector, "", "live silent").await])
    };
    assert_eq!(statuses(&collector).await, json!([["silent", "live"], [1, 1]]));
    let patient = Collector::on(&collector.database).args(["--silent-after", "6h"]);
    assert_eq!(statuses(&patient.start().await).await, json!([["live", "live"], [2, 0]]));
}

/// The ids on every page, as the numbers that they were made from.
async fn walk(collector: &Collector, query: &str) -> Vec<u64> {
    let (mut numbers, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = api(collector, &format!("sessions?limit=4&{query}{cursor}")).await;
        for session in page["sessions"].as_array().unwrap() {
            numbers.push(
                u64::from_str_radix(&session["sessionId"].as_str().unwrap()[..12], 16).unwrap(),
            );
        }
        let Some(next) = page["next"].as_str() else {
            assert_eq!(page["total"], numbers.len());
            return numbers;
        };
        cursor = format!("&cursor={next}");
    }
}

#[tokio::test]
async fn pages_give_each_session_once_in_order() {
    // Threes share a time, and the pages' ends fall among them.
    let time =
        |session: u64| format!("2026-03-10T{:02}:{:02}:00.000Z", session / 6, session / 3 % 2);
    let mut reports = Vec::from_iter((0..19).map(|n| images_at(&time(n), n, 0, 100 - n as u32)));
    reports.push(envelope_at(&time(19), 19, [llm_heartbeat(0, json!({}))]));
    let collector = imported(&reports).await;

    let (rising, falling) = (Vec::from_iter(0..20), Vec::from_iter((0..20).rev()));
    assert_eq!(walk(&collector, "").await, falling);
    assert_eq!(walk(&collector, "order=asc").await, rising);
    assert_eq!(walk(&collector, "sort=requests").await, rising);
    assert_eq!(walk(&collector, "sort=firstSeen&runtimeKind=visual_gen").await, falling[1..]);
    assert_eq!(walk(&collector, "search=00000000-001").await, [19, 18, 17, 16]);
    assert_eq!(walk(&collector, "search=00000000000A").await, [10]);

    let found = api(&collector, "sessions/00000000-000A-4000-8000-000000000001").await;
    assert_eq!(found["sessionId"], session_id(10));
    for missing in [session_id(20).as_str(), "nonsense", "%ff"] {
        assert_eq!(collector.get(&format!("/api/v1/sessions/{missing}")).await.status, 404);
    }
}
