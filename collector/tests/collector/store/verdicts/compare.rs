//! A broken release is called worse, a sound one is not, and what was not judged is said.

use super::*;

const OLD: &str = "1.3.0";
const NEW: &str = "1.4.0";

async fn compared(kinds: impl IntoIterator<Item = (usize, Run)>) -> Value {
    let route = format!("compare?product=tensorrt-llm&baseline={OLD}&candidate={NEW}");
    api(&fleet(kinds).await, &route).await
}

#[track_caller]
fn assert_worse(answer: &Value, measure: &str, sentence: &str) {
    assert_eq!(answer["verdict"], "worse", "{answer:#}");
    assert_eq!(each(&answer["changes"], "measure summary"), json!([[measure, sentence]]));
}

#[tokio::test]
async fn equal_releases_are_the_same_and_a_faster_one_is_better() {
    let answer = compared([(60, sound(OLD)), (60, sound(NEW))]).await;
    assert_eq!(pick(&answer, "verdict changes unjudged"), json!(["same", [], []]));
    let answer = compared([(20, sound(OLD)), (20, Run { seconds: 0.5, ..sound(NEW) })]).await;
    assert_eq!(answer["verdict"], "better");
    assert_eq!(each(&answer["changes"], "phase percentile"), json!([["total", 50]]));
}

#[tokio::test]
async fn a_release_whose_workers_fail_is_worse() {
    let answer = compared([(60, sound(OLD)), (60, Run { end: End::WorkerFailure, ..sound(NEW) })]);
    let sentence = "Sessions that failed while serving rose from 0% to 100% for Qwen3ForCausalLM on \
                    NVIDIA H200 (60 and 60 deployments).";
    assert_worse(&answer.await, "failedExits", sentence);
}

#[tokio::test]
async fn a_release_that_goes_silent_is_worse_and_has_not_crashed() {
    let answer = compared([(60, sound(OLD)), (60, Run { end: End::Unsaid, ..sound(NEW) })]).await;
    let sentence = "Sessions that stopped reporting rose from 0% to 100% for Qwen3ForCausalLM on \
                    NVIDIA H200 (60 and 60 deployments).";
    assert_worse(&answer, "silent", sentence);
    assert!(!answer.to_string().contains("crash"));
}

#[tokio::test]
async fn releases_that_never_say_how_they_end_are_judged_on_the_rest_and_that_is_said() {
    let answer = compared([OLD, NEW].map(|v| (20, Run { end: End::Unsaid, ..sound(v) }))).await;
    assert_eq!(answer["verdict"], "same");
    assert!(answer["summary"].as_str().unwrap().ends_with("has data on failures in service."));
}

#[tokio::test]
async fn silence_that_both_releases_fall_into_together_is_not_the_newer_ones_fault() {
    for (hours_ago, verdict) in [(3, "same"), (9, "worse")] {
        let ended = Run { hours_ago: 50, ..sound(OLD) };
        let cut_off = |version, hours_ago| Run { end: End::Unsaid, hours_ago, ..sound(version) };
        let answer = compared([(50, ended), (10, cut_off(OLD, 3)), (60, cut_off(NEW, hours_ago))]);
        assert_eq!(answer.await["verdict"], verdict);
    }
}

#[tokio::test]
async fn a_release_that_is_still_running_has_not_proven_itself_better() {
    let running = Run { end: End::Unsaid, hours_ago: 0, ..sound(NEW) };
    let failing = Run { end: End::WorkerFailure, ..sound(OLD) };
    assert_eq!(compared([(30, sound(OLD)), (30, failing), (60, running)]).await["verdict"], "same");
}

#[tokio::test]
async fn starts_that_fail_before_any_model_is_known_count() {
    let failing = |version| Run { end: End::EarlyFailure, ..sound(version) };
    let answer =
        compared([(60, sound(OLD)), (1, failing(OLD)), (30, sound(NEW)), (90, failing(NEW))]);
    let sentence = "Failed starts rose from 1.6% to 75% (61 and 120 deployments).";
    assert_worse(&answer.await, "failedStarts", sentence);
}

#[tokio::test]
async fn failed_starts_on_one_gpu_are_found_across_its_models() {
    let mut kinds = Vec::new();
    let counts = [[7, 1, 15, 11], [8, 0, 15, 11], [7, 0, 15, 11], [7, 0, 14, 10]];
    for (model, counts) in MODELS.into_iter().zip(counts) {
        let on_l4 = |version, end| Run { model, gpu: L4, end, ..sound(version) };
        let runs = [OLD, NEW].map(|v| [on_l4(v, End::Clean), on_l4(v, End::FailedStart)]).concat();
        kinds.extend(counts.into_iter().zip(runs));
        for version in [OLD, NEW] {
            kinds.push((40, Run { model, ..sound(version) }));
            kinds.push((4, Run { model, end: End::FailedStart, ..sound(version) }));
        }
    }
    let answer = compared(kinds).await;
    assert_eq!(answer["verdict"], "worse");
    let changes = each(&answer["changes"], "measure scope gpuName");
    assert_eq!(changes, json!([["failedStarts", "gpu", L4]]));
}

#[tokio::test]
async fn a_slowdown_is_placed_on_its_gpu_and_a_change_of_mix_is_none() {
    let on_l4 = |version, seconds| Run { gpu: L4, seconds, ..sound(version) };
    let mix = |seconds| {
        [(40, sound(OLD)), (10, on_l4(OLD, 4.0)), (10, sound(NEW)), (40, on_l4(NEW, seconds))]
    };
    assert_eq!(compared(mix(4.0)).await["verdict"], "same");
    let answer = compared(mix(6.0)).await;
    assert_eq!(each(&answer["changes"], "verdict phase gpuName"), json!([["worse", "total", L4]]));
}

#[tokio::test]
async fn what_could_not_be_judged_is_named_and_is_unknown_if_it_is_most_of_the_traffic() {
    for (requests, verdict) in [(100, "same"), (9000, "unknown")] {
        let on_l4 = |version, seconds| Run { gpu: L4, seconds, requests, ..sound(version) };
        let kinds =
            [(30, sound(OLD)), (30, sound(NEW)), (2, on_l4(OLD, 1.0)), (2, on_l4(NEW, 9.0))];
        let answer = compared(kinds).await;
        assert_eq!(answer["verdict"], verdict);
        assert_eq!(each(&answer["unjudged"], "gpuName reason"), json!([[L4, "too_few"]]));
        let summary = answer["summary"].as_str().unwrap();
        assert!(summary.contains("1 of its 2 pairs") && summary.contains(L4), "{summary}");
    }
}

#[tokio::test]
async fn a_few_judged_pairs_among_many_are_no_all_clear() {
    let mut kinds = vec![(5, sound(OLD)), (5, sound(NEW))];
    for (model, gpu) in MODELS.into_iter().flat_map(|model| [(model, L4), (model, "NVIDIA B200")]) {
        kinds.extend([OLD, NEW].map(|version| (2, Run { model, gpu, ..sound(version) })));
    }
    let answer = compared(kinds).await;
    assert_eq!(answer["verdict"], "unknown");
    assert_eq!(pick(&answer["coverage"], "judgedPairs pairs"), json!([1, 9]));
}

#[tokio::test]
async fn a_large_change_without_proof_is_no_all_clear() {
    let answer =
        compared([(5, sound(OLD)), (5, Run { end: End::WorkerFailure, ..sound(NEW) })]).await;
    assert_eq!(answer["verdict"], "unknown");
    assert_eq!(
        each(&answer["unjudged"], "measures reason"),
        json!([[["failedExits"], "inconclusive"]])
    );
}

#[tokio::test]
async fn the_unit_of_evidence_is_the_deployment() {
    let erring = |errors| Run { metrics: json!({ "errors": { "client": errors } }), ..sound(NEW) };
    let restarting = Run { deployment: "restarts", end: End::FailedStart, ..sound(NEW) };
    for one in [(1, erring(1500)), (80, restarting)] {
        assert_eq!(compared([(30, sound(OLD)), (30, sound(NEW)), one]).await["verdict"], "same");
    }
    let sentence = "Requests with an error rose from 0% to 9.0% for Qwen3ForCausalLM on NVIDIA H200 \
                    (30 and 30 deployments).";
    assert_worse(&compared([(30, sound(OLD)), (30, erring(9))]).await, "errors", sentence);
}

#[tokio::test]
async fn errors_that_senders_cannot_see_are_no_all_clear() {
    let blind = Run { metrics: json!({ "unobserved": ["errors"] }), ..sound(NEW) };
    let answer = compared([(30, sound(OLD)), (30, blind)]).await;
    assert_eq!(answer["verdict"], "unknown");
    assert_eq!(each(&answer["unjudged"], "measures reason"), json!([[["errors"], "unobserved"]]));
}

#[tokio::test]
async fn a_change_in_an_engines_buckets_is_no_regression_but_a_move_past_them_is() {
    let between = |version, floor, ceiling| {
        let [floor, ceiling] = [floor, ceiling].map(|edge| json!({ "total": [[bin(edge), 100]] }));
        (
            20,
            Run {
                metrics: json!({ "latencySec": ceiling, "latencyFloorSec": floor }),
                ..sound(version)
            },
        )
    };
    let answer = compared([between(OLD, 0.5, 1.0), between(NEW, 0.5, 5.0)]).await;
    assert_eq!(answer["verdict"], "unknown");
    assert_eq!(
        each(&answer["unjudged"], "measures reason"),
        json!([[["latency"], "coarse_buckets"]])
    );
    let answer = compared([between(OLD, 0.5, 1.0), between(NEW, 2.5, 5.0)]).await;
    assert_eq!(answer["verdict"], "worse");
    assert!(answer["changes"][0]["summary"].as_str().unwrap().contains("from at most 1.0"));
}

#[tokio::test]
async fn the_older_version_is_the_baseline_and_a_stray_one_is_no_default() {
    let kinds = [(30, "1.2.0"), (30, "1.3.0"), (1, "1.4.0rc1"), (30, "1.10.0"), (1, "1.11.0rc1")];
    let collector = fleet(kinds.map(|(count, version)| (count, sound(version)))).await;
    for (query, pair) in [
        ("", json!(["1.3.0", "1.10.0"])),
        ("version=1.3.0&version=1.10.0", json!(["1.3.0", "1.10.0"])),
        ("version=1.10.0&version=1.2.0", json!(["1.2.0", "1.10.0"])),
        ("version=1.3.0", json!(["1.2.0", "1.3.0"])),
        ("candidate=1.11.0rc1", json!(["1.10.0", "1.11.0rc1"])),
        ("baseline=1.2.0", json!(["1.2.0", "1.10.0"])),
        ("candidate=1.2.0", json!([null, "1.2.0"])),
        ("product=vllm", json!([null, null])),
    ] {
        let answer = api(&collector, &format!("compare?{query}")).await;
        assert_eq!(pick(&answer, "baseline candidate"), pair, "{query}");
    }
    for query in ["candidate=9.9.9", "gpuName=NVIDIA+L4", "candidate=1.11.0rc1"] {
        assert_eq!(
            api(&collector, &format!("compare?{query}")).await["verdict"],
            "unknown",
            "{query}"
        );
    }
    let batch = json!({ "queries": ["/api/v1/compare", "/api/v1/findings"] });
    let answers = collector.post("/api/v1/batch", &batch).await.json();
    assert_eq!(answers["answers"][0]["body"], api(&collector, "compare").await);
}
