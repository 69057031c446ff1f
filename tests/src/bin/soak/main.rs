//! Runs an engine and a collector under mixed load, restarting the collector early on, and
//! checks that the totals end exact and the memory flat. Linux only.

mod load;

use std::io::Write;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use hushbeat_tests::engine::{self, CHAT_MODEL, IMAGE_MODEL, SPEECH_MODEL};
use hushbeat_tests::measure::{Spread, anonymous_mib, print_head, print_row};
use hushbeat_tests::{Process, Server, sqlite_file, wait_for};
use serde_json::Value;

use load::Load;

const PERIODS: u32 = 12;
/// One after each of the first periods: killed and stopped in turn. The collector then runs
/// unbroken for the other two thirds, since a restart would hide a leak.
const RESTARTS: u32 = 4;
/// A pool's memory is touched as it is first used, so a small one reaches its size early.
const CONFIG: &str = "{max_batch_size: 4, kv_cache_config: {max_tokens: 1024}}";
/// What an allocator's moods explain.
const MOST_GROWTH: f64 = 1.05;

/// Checks that a long run ends with exact totals and flat memory.
#[derive(Parser)]
struct Args {
    /// How long to run
    #[arg(long, default_value_t = 60.0)]
    minutes: f64,
    /// The pause after each round of requests, in seconds
    #[arg(long, default_value_t = 10.0)]
    pause: f64,
}

fn start_collector(folder: &Path, address: &str) -> Result<Server> {
    sqlite_file::serve(&folder.join("soak.db"), &["--listen", address])
}

fn session(collector: &Server) -> Result<Value> {
    Ok(collector.get_json("/api/v1/sessions")?["sessions"][0].take())
}

fn main() -> Result<()> {
    let args = Args::parse();
    let period = Duration::try_from_secs_f64(args.minutes * 60.0)? / PERIODS;
    let pause = Duration::try_from_secs_f64(args.pause)?;
    let scratch = tempfile::tempdir()?;
    let mut collector = start_collector(scratch.path(), "127.0.0.1:0")?;
    let address = collector.url.trim_start_matches("http://").to_owned();
    let mut config = tempfile::NamedTempFile::new()?;
    config.write_all(CONFIG.as_bytes())?;
    let mut command =
        engine::command(&["serve", CHAT_MODEL, SPEECH_MODEL, IMAGE_MODEL], &collector.url)?;
    let mut engine = engine::start(command.arg("--config").arg(config.path()))?;
    let mut load = Load::calibrate(&engine, || session(&collector))?;

    print_head(&["minute", "requests", "engine MiB", "collector MiB", "then the collector is"]);
    let start = Instant::now();
    let (mut engine_mib, mut collector_mib) = (Vec::new(), Vec::new());
    for number in 1..=PERIODS {
        let mut samples = [Vec::new(), Vec::new()];
        while samples[0].is_empty() || start.elapsed() < period * number {
            load.round(&engine)?;
            thread::sleep(pause);
            collector.get_json("/api/v1/summary")?;
            for (samples, server) in samples.iter_mut().zip([&engine, &collector]) {
                samples.push(anonymous_mib(server.process.id())?);
            }
        }
        let [of_engine, of_collector] = samples.map(Spread::of);
        engine_mib.push(of_engine.median);
        collector_mib.push(of_collector.median);
        let minute = (start.elapsed().as_secs_f64() / 60.0).round();
        let is_killed = number % 2 == 1;
        let fate = match number {
            1..=RESTARTS if is_killed => "killed",
            1..=RESTARTS => "stopped",
            _ => "left running",
        };
        print_row(&[&minute, &load.requests(), &of_engine, &of_collector, &fate]);

        if number <= RESTARTS {
            let end = if is_killed { Process::kill } else { Process::stop };
            end(&mut collector.process)?;
            // These requests' reports are lost.
            load.round(&engine)?;
            collector = start_collector(scratch.path(), &address)?;
            collector_mib.clear();
        }
    }

    let caught_up = wait_for("exact totals", || Ok(load.check(&session(&collector)?).ok()));
    caught_up.or_else(|_| load.check(&session(&collector)?))?;
    engine.process.stop()?;
    let last = wait_for("the terminal report", || {
        Ok(Some(session(&collector)?).filter(|session| session["status"] == "exited"))
    })?;
    load.check(&last)?;
    let summary = collector.get_json("/api/v1/summary")?;
    ensure!(
        summary["sessions"] == 1 && summary["requests"] == load.requests(),
        "wrong summary: {summary}"
    );
    println!("\nThe totals are exact: {load}");

    let verdicts = [check_flat("engine", &engine_mib), check_flat("collector", &collector_mib)];
    verdicts.into_iter().collect()
}

/// Compares the second quarter of a process's life with the last. The first is for warming up.
fn check_flat(name: &str, mib_by_period: &[f64]) -> Result<()> {
    let periods = mib_by_period.len();
    let quarters = mib_by_period.chunks(periods / 4);
    let medians = Vec::from_iter(quarters.map(|quarter| Spread::of(quarter.to_vec()).median));
    let (early, late) = (medians[1], medians[3]);
    println!(
        "The {name} ran {periods} periods of {PERIODS} unbroken, with {early:.2} MiB in the second \
         quarter of them and {late:.2} MiB in the last."
    );
    ensure!(late <= early * MOST_GROWTH, "the {name}'s memory grew");
    Ok(())
}
