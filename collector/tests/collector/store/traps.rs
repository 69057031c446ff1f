//! Ways in which usage figures mislead, each with its right answer.

use super::*;

/// Bins of VisualGen's scale, and their upper edges in seconds.
const ONE_SECOND: (u32, f64) = (73, 1.051);
const TEN_SECONDS: (u32, f64) = (97, 10.354);
const HUNDRED_SECONDS: u32 = 121;

fn beat(session: u64, seq: u32, images: u32) -> Value {
    images_at(SENT_AT, session, seq, images)
}

#[tokio::test]
async fn heartbeats_are_not_summed() {
    let collector = received(&[beat(1, 0, 10), beat(1, 1, 25), beat(1, 2, 40)]).await;
    assert_eq!(summary(&collector, "", "sessions requests").await, json!([1, 40]));
}

#[tokio::test]
async fn the_last_to_arrive_is_not_the_latest() {
    let exit = envelope(1, [visual_gen_exit(45, json!({}))]);
    let arrivals = [beat(1, 2, 40), beat(1, 2, 40), beat(1, 1, 25), exit, beat(1, 3, 42)];
    let collector = received(&arrivals).await;
    assert_eq!(summary(&collector, "", "requests live exited").await, json!([45, 0, 1]));
    assert_eq!(collector.session(1).await["seq"], 3);
}

#[tokio::test]
async fn percentiles_come_from_merged_bins_alone() {
    let own_percentiles =
        json!({ "latencySec": { "generation": { "count": 900, "p50": 50.0, "p95": 50.0 } } });
    let collector = imported(&[
        envelope(1, [visual_gen_usage(0, json!([[ONE_SECOND.0, 99]]))]),
        envelope(2, [visual_gen_usage(0, json!([[HUNDRED_SECONDS, 1]]))]),
        envelope(4, [visual_gen_usage(0, json!([]))]),
        envelope(3, [visual_gen_heartbeat(0, 0, with_metrics(own_percentiles))]),
    ])
    .await;
    let keys = "count p95 p99 sessionsWithBins sessionsWithoutBins";
    assert_eq!(
        rows(&collector, "latency?phase=generation", keys).await,
        json!([[100, ONE_SECOND.1, ONE_SECOND.1, 2, 1]])
    );
}

#[tokio::test]
async fn a_long_session_counts_once_among_sessions() {
    let start = |session, algo| {
        envelope(session, [visual_gen_initial(json!({ "quantizationAlgo": algo }))])
    };
    let mut reports = vec![start(0, "FP8")];
    reports.extend((0..91).map(|seq| beat(0, seq, (seq + 1) * 100)));
    reports.extend((1..10).flat_map(|session| [start(session, ""), beat(session, 0, 100)]));
    let collector = imported(&reports).await;
    assert_eq!(
        rows(&collector, "breakdown?by=visualGen.quantizationAlgo", "key sessions requests").await,
        json!([[["none"], 9, 900], [["FP8"], 1, 9100]])
    );
}

#[tokio::test]
async fn silence_is_not_a_crash() {
    let report = |session| match session {
        0..6 => envelope(session, [llm_exit(json!({}))]),
        6 => envelope(session, [llm_exit(json!({ "terminationKind": "exception" }))]),
        _ => envelope(session, [llm_heartbeat(0, json!({}))]),
    };
    let collector = imported(&Vec::from_iter((0..10).map(report))).await;
    assert_eq!(summary(&collector, "", "exited failedExits silent").await, json!([7, 1, 3]));
    assert_eq!(
        rows(&collector, "breakdown?by=outcome", "key sessions").await,
        json!([[["clean"], 6], [[null], 3], [["failed"], 1]])
    );
}

#[tokio::test]
async fn each_increase_counts_on_its_day_of_receipt() {
    let collector = imported(&[
        images_at("2026-03-09T23:55:00.000Z", 1, 0, 100),
        images_at("2026-03-10T00:05:00.000Z", 1, 1, 130),
        images_at("2026-03-10T12:00:00.000Z", 1, 2, 150),
    ])
    .await;
    assert_eq!(
        rows(&collector, "series", "day requests gapRequests").await,
        json!([["2026-03-09", 100, 0], ["2026-03-10", 50, 0]])
    );
}

#[tokio::test]
async fn an_increase_over_a_gap_is_marked() {
    let collector =
        imported(&[images_at(&march(9), 1, 0, 100), images_at(&march(12), 1, 1, 400)]).await;
    assert_eq!(summary(&collector, "", "requests").await, json!([400]));
    assert_eq!(
        rows(&collector, "series", "day requests gapRequests").await,
        json!([["2026-03-09", 100, 0], ["2026-03-12", 300, 300]])
    );
    let history = api(&collector, &format!("sessions/{}/history", session_id(1))).await;
    assert_eq!(pick(&history["days"][1], "requests spansGap"), json!([300, true]));
}

#[tokio::test]
async fn a_saturated_counter_neither_wraps_nor_looks_idle() {
    let collector = imported(&[
        images_at(&march(9), 1, 0, u32::MAX - 5),
        images_at(&march(10), 1, 1, u32::MAX),
        images_at(&march(11), 1, 2, u32::MAX),
        images_at(&march(9), 2, 0, 10),
    ])
    .await;
    let keys = "requests saturatedSessions";
    assert_eq!(summary(&collector, "", keys).await, json!([4_294_967_305_u64, 1]));
    assert_eq!(
        rows(&collector, "series", keys).await,
        json!([[4_294_967_300_u64, 0], [5, 1], [0, 1]])
    );
}

#[tokio::test]
async fn restarts_are_sessions_but_not_at_once() {
    let at = |second: u64| format!("2026-03-10T12:{:02}:{:02}.000Z", second / 60, second % 60);
    let run = |session, start, end| {
        [images_at(&at(start), session, 0, 1), images_at(&at(end), session, 1, 1)]
    };
    let restarts = (0..20).flat_map(|number| run(number, number * 31, number * 31 + 30));
    let collector = imported(&Vec::from_iter(restarts.chain(run(99, 0, 700)))).await;
    assert_eq!(summary(&collector, "", "sessions").await, json!([21]));
    assert_eq!(api(&collector, "concurrency").await, json!({ "peakSessions": 2 }));
}

#[tokio::test]
async fn a_disaggregated_request_counts_once() {
    let server = |session, role: &str, requests: u32| {
        let deployment = if role.is_empty() { "" } else { "7c9e6679-7425-40de-944b-e07fc1f90ae7" };
        let metrics = json!({
            "requests": requests, "promptTokens": requests * 10, "errors": { "timeout": 1 },
            "finishReason": { "stop": requests }, "latencySec": { "total": [[200, requests]] },
        });
        let origin = json!({ "disaggRole": role, "deploymentId": deployment });
        envelope(session, [llm_usage(0, metrics, origin)])
    };
    let mut reports = vec![server(0, "coordinator", 100), server(1, "", 50)];
    reports.extend([server(2, "ctx0", 50), server(3, "context", 50)]);
    reports.extend((4..8).map(|session| server(session, "generation", 25)));
    let collector = imported(&reports).await;
    let keys = "deployments sessions requests promptTokens errors";
    assert_eq!(summary(&collector, "", keys).await, json!([2, 8, 150, 1500, 6]));
    assert_eq!(rows(&collector, "series", keys).await, json!([[2, 8, 150, 1500, 6]]));
    for (route, count) in [
        ("latency?phase=total", 150),
        ("usage?of=llm.finishReason", 150),
        ("usage?of=llm.errors", 6),
    ] {
        assert_eq!(rows(&collector, route, "count").await, json!([[count]]), "{route}");
    }
}

#[tokio::test]
async fn unknown_is_not_zero() {
    let report = |session| {
        let features = match session {
            0..4 => json!({ "lora": session < 2 }),
            _ => json!({}),
        };
        envelope(session, [llm_initial(json!({ "featuresJson": features.to_string() }))])
    };
    let collector = imported(&Vec::from_iter((0..10).map(report))).await;
    assert_eq!(
        rows(&collector, "breakdown?by=features.lora", "key sessions").await,
        json!([[[null], 6], [[false], 2], [[true], 2]])
    );
    let usage = summary(&collector, "", "requests errors promptTokens sessionsWithUsage").await;
    assert_eq!(usage, json!([null, null, null, 0]));
}

#[tokio::test]
async fn a_senders_clock_dates_nothing() {
    let before = format!("{:.0}", Timestamp::now());
    let beat = |time, seq, uptime: u32| {
        envelope_at(
            time,
            1,
            [visual_gen_heartbeat(seq, 1, json!({ "sessionDurationSec": uptime }))],
        )
    };
    let reports =
        [beat("2031-01-01T00:00:00.000Z", 0, 0), beat("1970-01-01T00:00:00.000Z", 1, 600)];
    let session = received(&reports).await.session(1).await;
    let after = format!("{:.0}", Timestamp::now());
    let seen = ["firstSeen", "lastSeen"].map(|key| session[key].as_str().unwrap());
    assert!([&before, seen[0], seen[1], &after].is_sorted(), "{session}");
    assert_eq!(session["sessionDurationSec"], 600);
}

/// The rate's arithmetic has a test beside it, at a fixed time of day.
#[tokio::test]
async fn today_is_marked_partial() {
    let collector = imported(&[images_at(&march(9), 1, 0, 240)]).await;
    collector.report(&beat(1, 1, 300)).await;
    let series = api(&collector, "series").await;
    let [past, last] = [0, 1].map(|row| &series["rows"][row]);
    assert_eq!(pick(past, "requests partial"), json!([240, false]));
    assert_eq!(pick(last, "requests partial"), json!([60, last["day"] == series["today"]]));
    let keys = "requestsPerDay partial";
    assert_eq!(
        summary(&collector, "from=2026-03-08&to=2026-03-09", keys).await,
        json!([120.0, false])
    );
    assert_eq!(summary(&collector, "from=2026-03-08", "partial").await, json!([true]));
}

#[tokio::test]
async fn peaks_are_not_summed() {
    let peak = |session, peak: u32| {
        envelope(session, [visual_gen_heartbeat(0, 1, json!({ "peakNumQueuedRequests": peak }))])
    };
    let collector = imported(&[peak(1, 8), peak(2, 6)]).await;
    assert_eq!(
        summary(&collector, "peakQueued=le_16", "sessions peakQueuedRequests").await,
        json!([2, 8])
    );
}

#[tokio::test]
async fn rates_are_not_averaged() {
    let failing = json!({ "requestsByModality": { "image": 2 }, "errors": { "capacity": 1 } });
    let failing = envelope(1, [visual_gen_heartbeat(0, 0, with_metrics(failing))]);
    let collector = imported(&[failing, beat(2, 0, 998)]).await;
    let keys = "errors requests sessionsWithErrors sessionsWithUsage";
    assert_eq!(summary(&collector, "", keys).await, json!([1, 1000, 1, 2]));
}

#[tokio::test]
async fn failed_starts_count_beside_the_survivors() {
    let failure =
        json!({ "terminationKind": "exception", "lifecyclePhase": "model_initialization" });
    let report = |session| match session {
        0..8 => envelope(session, [visual_gen_initial(json!({}))]),
        _ => envelope(session, [visual_gen_exit(0, failure.clone())]),
    };
    let collector = imported(&Vec::from_iter((0..10).map(report))).await;
    assert_eq!(summary(&collector, "", "startupFailures starts").await, json!([2, 10]));
    assert_eq!(
        rows(&collector, "breakdown?by=stage", "key sessions").await,
        json!([[["serving"], 8], [["model_initialization"], 2]])
    );
}

#[tokio::test]
async fn a_changed_mix_is_not_a_regression() {
    let (fast, slow) = (("NVIDIA B200", ONE_SECOND.0), ("NVIDIA L4", TEN_SECONDS.0));
    let fleet =
        [("1.0.0", fast, 90), ("1.0.0", slow, 10), ("2.0.0", fast, 10), ("2.0.0", slow, 90)];
    let reports = (0..).zip(fleet).map(|(session, (version, (gpu, bin), requests))| {
        let events = [
            visual_gen_initial(json!({ "gpuName": gpu })),
            visual_gen_usage(0, json!([[bin, requests]])),
        ];
        with(envelope(session, events), json!({ "clientVer": version }))
    });
    let collector = imported(&Vec::from_iter(reports)).await;
    let (one, ten) = (ONE_SECOND.1, TEN_SECONDS.1);
    let medians =
        async |by| rows(&collector, &format!("latency?phase=generation&by={by}"), "p50").await;
    assert_eq!(medians("version").await, json!([[one], [ten]]));
    assert_eq!(medians("gpuName,version").await, json!([[one], [one], [ten], [ten]]));
}
