//! A disaggregated deployment, as the collector counts it.

use anyhow::Result;
use hushbeat_tests::engine::{self, CHAT_MODEL};
use hushbeat_tests::{Collector, wait_for};
use serde_json::json;

const DEPLOYMENT: &str = "7c9e6679-7425-40de-944b-e07fc1f90ae7";

#[test]
fn a_coordinator_and_two_workers_are_one_deployment_that_counts_each_request_once() -> Result<()> {
    let collector = Collector::start()?;
    let start = |args: &[&str]| {
        engine::start(
            engine::command(args, &collector.url)?.env("HUSHBEAT_DEPLOYMENT_ID", DEPLOYMENT),
        )
    };
    let mut context = start(&["serve", CHAT_MODEL, "--role", "context"])?;
    let mut generation = start(&["serve", CHAT_MODEL, "--role", "generation"])?;
    let mut coordinator =
        start(&["disagg", "--context", &context.url, "--generation", &generation.url])?;

    let mut prompt_tokens = 0;
    for prompt in ["One, two,", "The sky is"] {
        let request = json!({"prompt": prompt, "max_tokens": 3, "temperature": 0});
        let reply = coordinator.post("/v1/completions", &request)?.success()?.json()?;
        prompt_tokens += reply["usage"]["prompt_tokens"].as_u64().expect("usage");
    }
    // No generation server sees this request, so its error is the coordinator's to count.
    context.process.stop()?;
    let lost = coordinator.post("/v1/completions", &json!({"prompt": "Three", "max_tokens": 1}))?;
    assert!(lost.status >= 500, "{}", lost.text());
    coordinator.process.stop()?;
    generation.process.stop()?;

    let summary = wait_for("three exits", || {
        Ok(Some(collector.get_json("/api/v1/summary")?).filter(|summary| summary["exited"] == 3))
    })?;
    let figures = ["sessions", "deployments", "requests", "errors", "startupFailures"];
    assert_eq!(figures.map(|name| &summary[name]), [3, 1, 2, 1, 0]);
    for role in ["context", "generation", "coordinator"] {
        let sessions = collector.sessions(&format!("disaggRole={role}&deployment={DEPLOYMENT}"))?;
        assert_eq!(sessions.len(), 1, "{role}");
        let component = if role == "coordinator" { "server" } else { "disagg_worker" };
        assert_eq!(sessions[0]["exit"]["component"], component);
        let metrics = &sessions[0]["llm"]["metrics"];
        if role == "generation" {
            assert_eq!([&metrics["promptTokens"], &metrics["generatedTokens"]], [prompt_tokens, 6]);
            assert_eq!(metrics["latencySec"]["kvTransfer"]["count"], 2);
        }
    }
    Ok(())
}
