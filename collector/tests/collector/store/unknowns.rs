//! What a sender could not see or did not live to say is never taken for zero, or for a failure.

use super::*;

/// Those members of a summary, as an array.
async fn summary(collector: &Collector, query: &str, members: &str) -> Value {
    let summary = api(collector, &format!("summary?{query}")).await;
    members.split(' ').map(|path| summary.pointer(path).unwrap().clone()).collect()
}

#[tokio::test]
async fn a_start_that_goes_silent_or_is_stopped_is_unfinished_and_not_failed() {
    let loading = json!({ "lifecyclePhase": "model_initialization", "llm": {} });
    let ending = |kind| {
        llm_exit(json!({ "terminationKind": kind, "lifecyclePhase": "model_initialization" }))
    };
    let collector = imported(&[
        plain_envelope(1, 10, loading.clone()),
        plain_envelope(2, 10, loading.clone()),
        plain_envelope(2, 11, json!({ "llm": {} })),
        envelope(3, [ending("signal")]),
        envelope(4, [ending("worker_failure")]),
    ])
    .await;
    collector.report(&plain_envelope(5, 10, loading)).await;

    let members = "/starts /unfinishedStarts /startupFailures /failedExits";
    assert_eq!(summary(&collector, "", members).await, json!([5, 2, 1, 1]));
    let still_loading = "stage=model_initialization&status=live";
    assert_eq!(summary(&collector, still_loading, members).await, json!([1, 0, 0, 0]));
    assert_eq!(summary(&collector, "outcome=startup_stopped", members).await, json!([1, 1, 0, 0]));
}

#[tokio::test]
async fn what_is_unobserved_is_unknown_and_then_a_lower_bound() {
    let report =
        |session, metrics| plain_envelope(session, 10, json!({"llm": {"metrics": metrics}}));
    let collector = received(&[
        report(
            1,
            json!({"generatedTokens": 40, "promptTokens": 0, "unobserved": ["requests", "errors"]}),
        ),
        report(
            2,
            json!({"requests": 9, "errors": {"client": 2}, "unobserved": ["errors", "tokens"]}),
        ),
    ])
    .await;
    let members = "/requests /errors /promptTokens /peakQueuedRequests /unobserved/requests /unobserved/errors";
    assert_eq!(
        summary(&collector, "version=1.1.0", members).await,
        json!([null, null, 0, null, 1, 1])
    );
    assert_eq!(
        summary(&collector, "version=1.0.0", members).await,
        json!([9, 2, null, null, 0, 1])
    );
    assert_eq!(summary(&collector, "", members).await, json!([9, 2, 0, null, 1, 2]));
    assert_eq!(collector.session(1).await["llm"]["metrics"]["requests"], Value::Null);
}
