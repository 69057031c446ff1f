//! What a level holds back is unknown or a lower bound, and never zero.

use super::*;

/// A VisualGen heartbeat with its `hushbeat_usage`, both with the same totals.
fn visual_report(session: u64, level: &str, images: u32) -> Value {
    let heartbeat = visual_gen_heartbeat(0, images, json!({}));
    let mut usage = usage();
    let own = &mut usage["parameters"];
    *own = with(own.take(), json!({"level": level, "runtimeKind": "visual_gen", "llm": null}));
    own["visualGen"]["summary"]["visualGenMetricsJson"] =
        heartbeat["parameters"]["visualGenMetricsJson"].clone();
    envelope(session, [heartbeat, usage])
}

#[tokio::test]
async fn blanks_are_unknown_and_a_batch_is_counted() {
    let llm = |session, level, requests| {
        let parameters = json!({"level": level, "llm": {"metrics": {"requests": requests}}});
        plain_envelope(session, 10, parameters)
    };
    let collector = received(&[
        llm(1, "full", 0),
        llm(2, "coarse", 0),
        llm(3, "coarse", 60),
        llm(4, "inventory", 0),
        visual_report(5, "inventory", 0),
        visual_report(6, "coarse", 0),
        visual_report(7, "coarse", 50),
    ])
    .await;
    for (level, expected) in [
        ("full", json!([1, 1, 0, {"coarse": 0, "inventory": 0}])),
        ("coarse", json!([4, 2, 110, {"coarse": 4, "inventory": 0}])),
        ("inventory", json!([2, 0, null, {"coarse": 0, "inventory": 2}])),
    ] {
        let summary = api(&collector, &format!("summary?level={level}")).await;
        assert_eq!(pick(&summary, "sessions sessionsWithUsage requests heldBack"), expected);
    }
    assert_eq!(collector.session(1).await["level"], "full");
    assert_eq!(collector.session(2).await["llm"]["metrics"], Value::Null);
    let session = collector.session(5).await;
    assert_eq!(session["level"], "inventory");
    assert_eq!(session["visualGen"]["metrics"], Value::Null);
    assert_eq!(session["visualGen"]["counters"]["peakNumQueuedRequests"], Value::Null);
}

#[tokio::test]
async fn a_session_that_is_lowered_keeps_what_it_had_sent_in_either_order() {
    let exact = plain_envelope(1, 10, json!({"ordinal": 0, "llm": {"metrics": {"requests": 7}}}));
    let lowered = plain_envelope(1, 11, json!({"ordinal": 1, "level": "inventory", "llm": {}}));
    for reports in [[exact.clone(), lowered.clone()], [lowered, exact]] {
        let session = received(&reports).await.session(1).await;
        assert_eq!(session["level"], "inventory");
        assert_eq!(session["llm"]["metrics"]["requests"], 7);
    }
}
