//! One sender cannot set the figures unseen, or make them unanswerable.

use super::*;

#[tokio::test]
async fn usage_that_cannot_be_true_is_marked_and_left_out_only_where_asked() {
    let mut reports = envelopes([(10, sound("1.3.0")), (10, sound("1.4.0"))]);
    let near_limit = u32::MAX - 9;
    let impossible = [
        json!({ "requests": near_limit }),
        json!({ "requests": 1, "errors": { "client": near_limit } }),
        json!({ "requests": 1, "generatedTokens": 1_u64 << 40 }),
        json!({ "requests": 1, "promptLength": { "le_32": near_limit } }),
        json!({ "requests": 1, "latencySec": { "firstToken": [[bin(1.0), near_limit]] } }),
        json!({ "requests": 1, "latencySec": { "firstToken": [[bin(22_549.0), 1]] } }),
    ];
    let report = |number, metrics, seconds: u32| {
        let usage = llm_usage(1, metrics, json!({ "sessionDurationSec": seconds }));
        with(envelope_at(&hours_ago(3), number, [usage]), json!({ "clientVer": "1.4.0" }))
    };
    reports.extend(impossible.into_iter().zip(100..).map(|(metrics, n)| report(n, metrics, 1)));
    let collector = imported(&reports).await;

    let keys = "sessions requests";
    let all = u64::from(near_limit) + 2005;
    assert_eq!(summary(&collector, "", keys).await, json!([26, all]));
    assert_eq!(summary(&collector, "plausible=true", keys).await, json!([20, 2000]));
    let marked = rows(&collector, "breakdown?by=plausible", "key sessions").await;
    assert_eq!(marked, json!([[[true], 20], [[false], 6]]));
    let comparison = api(&collector, "compare").await;
    assert_eq!(pick(&comparison, "verdict implausibleSessions"), json!(["same", 6]));
    assert!(comparison["summary"].as_str().unwrap().contains("leaves out 6 sessions"));
    let findings = api(&collector, "findings").await;
    assert_eq!(each(&findings["findings"], "kind"), json!([["implausible_sessions"]]));

    collector.report(&report(200, json!({ "requests": near_limit }), 30 * 86_400)).await;
    assert_eq!(summary(&collector, "plausible=false", "sessions").await, json!([6]));
}

#[tokio::test]
async fn invented_versions_are_folded_where_they_would_make_too_many_rows() {
    // 100 bins for each of 600 versions are more than an answer may have.
    let bins = Vec::from_iter((100..200).map(|index| [index, 1]));
    let metrics =
        json!({ "llm": { "metrics": { "requests": 100, "latencySec": { "total": bins } } } });
    let invented = (0..600).map(|number| {
        let version = json!({ "clientVer": format!("9.{number}.0") });
        with(plain_envelope(1000 + number, 10, metrics.clone()), version)
    });
    let mut reports = envelopes([(10, sound("1.3.0")), (10, sound("1.4.0"))]);
    reports.extend(invented);
    let collector = imported(&reports).await;

    let answer = rows(&collector, "latency?phase=total&by=version", "key count").await;
    let count_of =
        |key| answer.as_array().unwrap().iter().find(|row| row[0][0] == key).unwrap()[1].clone();
    assert_eq!(answer.as_array().unwrap().len(), 51);
    assert_eq!([count_of("1.4.0"), count_of("(rest)")], [1000, 552 * 100]);
}

#[tokio::test]
async fn sessions_are_selected_and_deleted_by_when_they_were_first_seen() {
    let at = |time, session| images_at(&format!("2026-03-10T{time}.500Z"), session, 0, 1);
    let (first, later) = (
        [at("09:00:00", 1), at("10:00:00", 2), at("10:30:00", 3)],
        [at("11:00:00", 4), images_at(&march(12), 1, 1, 2)],
    );
    let collector = imported(&[&first[..], &later[..]].concat()).await;
    let flood = "firstSeenFrom=2026-03-10T10:00:00Z&firstSeenTo=2026-03-10T11:30:00+01:00";
    for (query, sessions) in [
        (flood, 2),
        ("firstSeenFrom=2026-03-10&firstSeenTo=2026-03-10", 4),
        ("firstSeenFrom=2026-03-11", 0),
    ] {
        assert_eq!(summary(&collector, query, "sessions").await, json!([sessions]), "{query}");
    }
    for unclear in ["", "2026-03-10T10:00:00", "yesterday"] {
        let reply = collector.delete(&format!("/api/v1/sessions?firstSeenFrom={unclear}")).await;
        assert_eq!((reply.status, &reply.json()["error"]["field"]), (400, &json!("firstSeenFrom")));
    }
    let deleted = collector.delete(&format!("/api/v1/sessions?{flood}")).await;
    assert_eq!(deleted.json(), json!({ "deleted": 2 }));
    assert_eq!(summary(&collector, "", "sessions").await, json!([2]));
}
