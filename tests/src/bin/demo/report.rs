//! What the collector holds, read back from its API and held against the engine's replies.

use anyhow::{Result, ensure};
use hushbeat_tests::{Collector, wait_for};
use serde_json::Value;

/// Totals that both the engine's replies and the collector state.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Totals {
    pub(crate) chat_requests: u64,
    pub(crate) prompt_tokens: u64,
    pub(crate) generated_tokens: u64,
    pub(crate) visual_requests: u64,
}

impl Totals {
    fn of(session: &Value) -> Self {
        let llm = |name: &str| session["llm"]["metrics"][name].as_u64().unwrap_or(0);
        let by_modality = session["visualGen"]["metrics"]["requestsByModality"].as_object();
        Self {
            chat_requests: llm("requests"),
            prompt_tokens: llm("promptTokens"),
            generated_tokens: llm("generatedTokens"),
            visual_requests: by_modality
                .into_iter()
                .flatten()
                .filter_map(|(_, count)| count.as_u64())
                .sum(),
        }
    }

    fn rows(&self) -> [(&'static str, u64); 4] {
        [
            ("chat requests", self.chat_requests),
            ("prompt tokens", self.prompt_tokens),
            ("generated tokens", self.generated_tokens),
            ("image and video requests", self.visual_requests),
        ]
    }
}

/// Waits for the heartbeat that has the last request, and prints its totals.
/// Gives the id of its session, the only one that the collector has so far.
pub(crate) fn show_totals(collector: &Collector, stated: &Totals) -> Result<String> {
    let session = collector.wait_for_session(|session| {
        Totals::of(session).visual_requests >= stated.visual_requests
    })?;
    let id = text(&session["sessionId"]);
    println!(
        "\nSession {id} is {}. From {}/api/v1/sessions/{id}:\n",
        text(&session["status"]),
        collector.url
    );
    println!("{:28}{:>10}{:>10}", "", "collector", "replies");
    for ((name, reported), (_, stated)) in
        Totals::of(&session).rows().into_iter().zip(stated.rows())
    {
        println!("  {name:26}{reported:>10}{stated:>10}");
    }
    ensure!(Totals::of(&session) == *stated, "the collector's totals differ from the replies'");
    Ok(id.to_owned())
}

/// Prints how the engine's session ended.
pub(crate) fn show_ending(collector: &Collector, id: &str, stated: &Totals) -> Result<()> {
    let session = wait_for("the terminal snapshot", || {
        let session = collector.get_json(&format!("/api/v1/sessions/{id}"))?;
        Ok((session["status"] == "exited").then_some(session))
    })?;
    ensure!(
        Totals::of(&session) == *stated,
        "the terminal snapshot's totals differ from the replies'"
    );
    let exit = &session["exit"];
    println!(
        "Its terminal snapshot arrived with the same totals: it ended by {} {} while {}, after {} s.",
        text(&exit["terminationKind"]),
        exit["signalNumber"],
        text(&exit["lifecyclePhase"]),
        session["sessionDurationSec"],
    );
    Ok(())
}

pub(crate) fn explain_opt_out(status: &str) {
    println!("\nYou have opted out of telemetry, so the engine sent nothing, and the dashboard is");
    println!("empty of it. `hushbeat-engine telemetry status` says:\n\n{status}");
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("unknown")
}
