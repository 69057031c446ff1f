//! Each kind of finding, and none on a sound fleet.

use super::*;

const LAST_WEEKS: i64 = 10 * 24;

/// 60 sessions ten days ago, and these.
async fn lately(kinds: impl IntoIterator<Item = (usize, Run)>) -> Collector {
    fleet([(60, Run { hours_ago: LAST_WEEKS, ..sound("1.3.0") })].into_iter().chain(kinds)).await
}

/// The one finding, which must have this id and say this.
async fn only(collector: &Collector, id: &str, words: &str) -> Value {
    let findings = api(collector, "findings").await["findings"].take();
    assert_eq!(each(&findings, "id"), json!([[id]]), "{findings:#}");
    assert!(findings[0]["summary"].as_str().unwrap().contains(words), "{findings:#}");
    findings[0].clone()
}

#[tokio::test]
async fn an_empty_or_sound_fleet_has_none() {
    for collector in [Collector::start().await, lately([(60, sound("1.4.0"))]).await] {
        assert_eq!(api(&collector, "findings").await, json!({ "findings": [] }));
    }
}

#[tokio::test]
async fn a_worse_release_links_to_its_comparison() {
    let collector = lately([(30, Run { seconds: 2.0, ..sound("1.4.0") })]).await;
    let words = "1.4.0 is worse than 1.3.0. The p50 time of a whole request rose";
    let finding = only(&collector, "worse_release:tensorrt-llm:1.4.0", words).await;
    let link = finding["link"].as_str().unwrap();
    assert!(link.starts_with("#/compare?") && link.ends_with("view.before=1.3.0&view.after=1.4.0"));
    assert_eq!(api(&collector, "findings?gpuName=NVIDIA+L4").await["findings"], json!([]));
}

#[tokio::test]
async fn failed_starts_that_rise_without_a_release() {
    let collector =
        lately([(20, sound("1.3.0")), (20, Run { end: End::EarlyFailure, ..sound("1.3.0") })])
            .await;
    only(&collector, "failed_starts:tensorrt-llm", "rose from 0% to 50%").await;
}

#[tokio::test]
async fn one_kind_of_error_that_rises() {
    let timing_out = Run { metrics: json!({ "errors": { "timeout": 5 } }), ..sound("1.3.0") };
    let collector = lately([(30, timing_out)]).await;
    only(&collector, "errors:tensorrt-llm:timeout", "timeout rose from 0% to 5.0%").await;
}

#[tokio::test]
async fn reports_that_no_longer_arrive() {
    let id = "reports_stopped:tensorrt-llm";
    only(&lately([]).await, id, "none has come since").await;
    let collector = lately([(20, Run { end: End::Unsaid, ..sound("1.3.0") })]).await;
    only(&collector, id, "20 sessions stopped reporting").await;
    collector.report(&Run { end: End::Unsaid, ..sound("1.3.0") }.envelope(999)).await;
    assert_eq!(api(&collector, "findings").await["findings"], json!([]));
}

#[tokio::test]
async fn reports_that_are_refused() {
    let collector = Collector::start().await;
    for _ in 0..12 {
        let broken = collector.request(reqwest::Method::POST, crate::support::EVENTS).body("{");
        assert_eq!(broken.send().await.unwrap().status(), 400);
    }
    only(&collector, "reports_refused:not_json", "12 reports were refused").await;
}

#[tokio::test]
async fn unlisted_models_that_grow() {
    let unlisted = Run { model: "BrandNewForCausalLM", ..sound("1.3.0") };
    let collector = lately([(30, sound("1.3.0")), (15, unlisted)]).await;
    only(&collector, "unlisted_growing:model", "grew from 0% to 33%").await;
}

#[tokio::test]
async fn one_session_that_dominates_is_found_without_its_id() {
    let collector = lately([(1, Run { requests: 54_000, ..sound("1.3.0") })]).await;
    let finding = only(&collector, "dominant_session:request", "90% of all 60,000 requests").await;
    assert!(!finding.to_string().contains(&session_id(61)));
}
