//! Does telemetry slow the engine? The same replies with it on, every second, and off.

// Programs: hushbeat-engine

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Parser;
use hushbeat_tests::engine::{self, CHAT_MODEL};
use hushbeat_tests::measure::{Spread, cpu_time, interleave, print_head, print_row};
use hushbeat_tests::{Capture, Server};
use serde_json::json;

const TOKENS: u32 = 48;

#[derive(Parser)]
struct Args {
    /// Replies from each engine
    #[arg(long, default_value_t = 15)]
    rounds: usize,
    /// `cargo bench` passes it
    #[arg(long, hide = true)]
    bench: bool,
}

/// Tokens a second, and milliseconds of CPU for each token.
fn generate(server: &Server) -> Result<[f64; 2]> {
    let request = json!({"prompt": "1, 2, 3,", "max_tokens": TOKENS, "temperature": 0});
    let (start, cpu_before) = (Instant::now(), cpu_time(server.process.id())?);
    let reply = server.post("/v1/completions", &request)?.success()?.json()?;
    let (wall, cpu) = (start.elapsed(), cpu_time(server.process.id())? - cpu_before);
    ensure!(reply["usage"]["completion_tokens"] == TOKENS, "{reply}");
    Ok([1.0 / (wall / TOKENS).as_secs_f64(), (cpu / TOKENS).as_secs_f64() * 1e3])
}

fn main() -> Result<()> {
    let Args { rounds, .. } = Args::parse();
    let capture = Capture::start()?;
    // Two processes with it off show how much processes differ for no reason.
    let cases = [("on", "--telemetry"), ("off", "--no-telemetry"), ("off again", "--no-telemetry")];
    let mut servers = Vec::new();
    for (_, flag) in cases {
        let mut command = engine::command(&["serve", CHAT_MODEL, flag], &capture.url)?;
        let server = engine::start(command.env("RAYON_NUM_THREADS", "1"))?;
        generate(&server)?;
        servers.push(server);
    }
    let results = interleave(rounds, &mut servers, |server| generate(server))?;

    print_head(&["telemetry", "tokens a second", "CPU ms a token"]);
    for ((name, _), rounds) in cases.iter().zip(results) {
        let [rate, cpu] = [0, 1].map(|figure| Spread::of(rounds.iter().map(|round| round[figure])));
        print_row(&[name, &rate, &cpu]);
    }
    let reports = capture.envelopes()?.len();
    ensure!(reports > rounds, "only {reports} reports were sent");
    Ok(())
}
