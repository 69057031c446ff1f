//! `from` and `to`: every aggregate over every range equals a count made here.

use super::*;

/// Each session's days in March, with its requests so far.
const SESSIONS: [&[(u32, u32)]; 5] = [
    &[(2, 5)],
    &[(1, 1), (2, 10), (3, 100), (4, 1000)],
    &[(1, 20), (4, 60)],
    &[(3, 0), (4, 7)],
    &[(2, 3), (3, 3)],
];

fn report(session: u64, day: u32, requests: u32) -> Value {
    let metrics = json!({
        "requests": requests, "generatedTokens": requests * 2, "errors": { "client": requests },
        "finishReason": { "stop": requests }, "latencySec": { "queue": [[20 + session, requests]] },
    });
    envelope_at(&march(day), session, [llm_usage(day, metrics, json!({}))])
}

/// The sessions that reported from one day to another, and their requests on those days.
fn expected(from: u32, to: u32) -> (usize, u32) {
    let by = |days: &[(u32, u32)], last| {
        days.iter().rfind(|(day, _)| *day <= last).map_or(0, |day| day.1)
    };
    let reported =
        SESSIONS.iter().filter(|days| days.iter().any(|(day, _)| (from..=to).contains(day)));
    (reported.clone().count(), reported.map(|days| by(days, to) - by(days, from - 1)).sum())
}

fn total(rows: &Value) -> u64 {
    rows.as_array().unwrap().iter().map(|row| row[0].as_u64().unwrap()).sum()
}

#[tokio::test]
async fn counts_and_bins_are_the_increase_on_the_days_asked_for() {
    let sessions = (0..).zip(SESSIONS);
    let reports = sessions
        .flat_map(|(session, days)| days.iter().map(move |(day, n)| report(session, *day, *n)));
    let collector = imported(&Vec::from_iter(reports)).await;

    let bounded = (1..=5).flat_map(|from| (from..=5).map(move |to| (Some(from), Some(to))));
    for (from, to) in bounded.chain([(None, None), (Some(3), None), (None, Some(2))]) {
        let bound = |name, day: Option<u32>| day.map(|day| format!("{name}=2026-03-{day:02}&"));
        let days = String::from_iter([bound("from", from), bound("to", to)].into_iter().flatten());
        let (sessions, requests) = expected(from.unwrap_or(1), to.unwrap_or(31));

        let amounts = (sessions > 0).then_some(requests);
        let totals = summary(&collector, &days, "sessions requests errors generatedTokens").await;
        assert_eq!(totals, json!([sessions, amounts, amounts, amounts.map(|n| n * 2)]), "{days}");
        assert_eq!(api(&collector, &format!("sessions?{days}")).await["total"], sessions, "{days}");
        for (route, key) in [
            ("breakdown?by=status", "requests"),
            ("series?by=gpuName", "requests"),
            ("latency?phase=queue&by=model", "count"),
            ("usage?of=llm.finishReason", "count"),
            ("usage?of=llm.errors&daily=true", "count"),
        ] {
            let rows = rows(&collector, &format!("{route}&{days}"), key).await;
            assert_eq!(total(&rows), u64::from(requests), "{route}&{days}");
        }
    }
    // Three sessions reported on the third, and two of them were idle.
    let idle = api(&collector, "latency?phase=queue&from=2026-03-03&to=2026-03-03").await;
    assert_eq!(pick(&idle, "sessionsWithBins sessionsWithoutBins"), json!([1, 0]));
    let daily = Value::from_iter((1..=4).map(|day| json!(expected(day, day))));
    assert_eq!(rows(&collector, "series", "sessions requests").await, daily);
    assert_eq!(rows(&collector, "series", "newSessions").await, json!([[2], [2], [1], [0]]));
}

#[tokio::test]
async fn an_exit_counts_on_its_own_day_and_no_day_is_negative() {
    let crash = visual_gen_exit(4, json!({ "terminationKind": "exception" }));
    let collector =
        imported(&[images_at(&march(1), 1, 0, 9), envelope_at(&march(2), 1, [crash])]).await;
    let keys = "requests starts failedExits";
    assert_eq!(rows(&collector, "series", keys).await, json!([[9, 1, 0], [0, 0, 1]]));
    assert_eq!(summary(&collector, "from=2026-03-02", keys).await, json!([0, 0, 1]));
}

#[tokio::test]
async fn a_later_crash_or_peak_leaves_a_closed_period_as_it_was() {
    let queued = |peak: u32| json!({ "peakNumQueuedRequests": peak });
    let heartbeat = envelope_at(&march(1), 1, [visual_gen_heartbeat(0, 5, queued(2))]);
    let collector = imported(&[heartbeat]).await;
    let figures = async |days| {
        summary(&collector, days, "sessions requests failedExits peakQueuedRequests").await
    };
    assert_eq!(figures("to=2026-03-02").await, json!([1, 5, 0, 2]));

    let crash = visual_gen_exit(9, with(queued(40), json!({ "terminationKind": "exception" })));
    import(&collector.database, &[envelope_at(&march(3), 1, [crash])]).await;
    assert_eq!(figures("to=2026-03-02").await, json!([1, 5, 0, 2]));
    assert_eq!(figures("from=2026-03-03").await, json!([1, 4, 1, 40]));
}
