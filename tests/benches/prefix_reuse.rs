//! How much sooner does the first token come when a 1,000-token prefix has been seen before?

// Programs: hushbeat-engine

use std::time::Instant;

use anyhow::{Result, ensure};
use hushbeat_tests::Server;
use hushbeat_tests::engine::{self, CHAT_MODEL};
use hushbeat_tests::measure::{Spread, print_head, print_row};
use serde_json::json;

const PREFIX_TOKENS: usize = 1000;
/// Each request ends in tokens of its own, as a new question follows a system prompt.
const QUESTION_TOKENS: usize = 16;
/// The prefix's whole blocks.
const REUSED_TOKENS: usize = 992;
const ROUNDS: usize = 5;
const LEAST_TIMES: f64 = 5.0;

fn random_tokens(count: usize) -> Vec<u32> {
    (0..count).map(|_| rand::random_range(1000..40_000)).collect()
}

/// Seconds until the caller has its one token.
fn first_token(server: &Server, prefix: &[u32], reused: usize) -> Result<f64> {
    let prompt = [prefix, &random_tokens(QUESTION_TOKENS)].concat();
    let request = json!({"prompt_token_ids": prompt, "max_tokens": 1, "temperature": 0});
    let start = Instant::now();
    let reply = server.post("/v1/completions", &request)?.success()?.json()?;
    ensure!(reply["usage"]["prompt_tokens_details"]["cached_tokens"] == reused, "{reply}");
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<()> {
    let server =
        engine::start(&mut engine::command(&["serve", CHAT_MODEL, "--no-telemetry"], "")?)?;
    let (mut new, mut repeated) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let prefix = random_tokens(PREFIX_TOKENS);
        new.push(first_token(&server, &prefix, 0)?);
        repeated.push(first_token(&server, &prefix, REUSED_TOKENS)?);
    }
    let [new, repeated] = [new, repeated].map(Spread::of);
    let times = new.median / repeated.median;
    print_head(&["first token, new prefix, s", "repeated prefix, s", "times sooner"]);
    print_row(&[&format!("{new:.2}"), &format!("{repeated:.2}"), &format!("{times:.1}")]);
    ensure!(times >= LEAST_TIMES, "missed: it should be at least {LEAST_TIMES} times");
    Ok(())
}
