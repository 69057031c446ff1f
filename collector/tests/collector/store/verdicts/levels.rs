//! A change of level is no change in errors or latency, and hides none that it lets through.

use super::*;

const OLD: &str = "1.3.0";
const NEW: &str = "1.4.0";

async fn compared(kinds: impl IntoIterator<Item = (usize, Run)>) -> Value {
    let route = format!("compare?product=tensorrt-llm&baseline={OLD}&candidate={NEW}");
    api(&fleet(kinds).await, &route).await
}

fn failing(errors: u32, run: Run) -> Run {
    Run { metrics: json!({ "errors": { "client": errors } }), ..run }
}

/// Forty servers, and twenty short trials that are slow and often fail, as a level shows them.
fn same_fleet(version: &'static str, level: &'static str) -> [(usize, Run); 2] {
    let server = Run { level, ..sound(version) };
    let trial = match level {
        "full" => failing(3, Run { requests: 6, seconds: 9.0, ..server.clone() }),
        _ => Run { requests: 0, ..server.clone() },
    };
    [(40, failing(2, server)), (20, trial)]
}

#[tokio::test]
async fn the_same_fleet_at_another_level_is_neither_better_nor_worse() {
    for [before, after] in [["full", "coarse"], ["coarse", "full"]] {
        let answer = compared([same_fleet(OLD, before), same_fleet(NEW, after)].concat()).await;
        assert_eq!(pick(&answer, "verdict changes"), json!(["same", []]), "{answer:#}");
    }
}

#[tokio::test]
async fn more_errors_in_a_coarse_release_are_found() {
    let broken = failing(30, Run { level: "coarse", ..sound(NEW) });
    let answer = compared([&same_fleet(OLD, "full")[..], &[(40, broken)]].concat()).await;
    assert_eq!(each(&answer["changes"], "measure verdict"), json!([["errors", "worse"]]));
}

#[tokio::test]
async fn a_release_that_mostly_holds_its_usage_back_gets_no_all_clear() {
    let inventory = Run { level: "inventory", gpu: L4, requests: 0, ..sound(NEW) };
    let known = [(20, sound(OLD)), (20, Run { gpu: L4, ..sound(OLD) }), (20, sound(NEW))];
    let answer = compared([&known[..], &[(60, inventory)]].concat()).await;
    assert_eq!(pick(&answer, "verdict changes"), json!(["unknown", []]), "{answer:#}");
    assert_eq!(answer["coverage"]["judgedShare"], 0.25);
    let unjudged = each(&answer["unjudged"], "gpuName reason requests");
    assert_eq!(unjudged[0], json!([L4, "unobserved", null]));
    let summary = answer["summary"].as_str().unwrap();
    assert!(summary.ends_with("holds back the errors and latency of 60 deployments of 1.4.0."));
}
