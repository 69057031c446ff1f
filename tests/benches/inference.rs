//! The engine beside transformers and diffusers: the same weights, in f32, on as many threads.
//!
//! It needs micromamba.

// Programs: hushbeat-engine

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Parser;
use hushbeat_tests::engine::{self, CHAT_MODEL, IMAGE_MODEL, SPEECH_MODEL};
use hushbeat_tests::measure::{Spread, cpu_time, interleave, print_head, print_row};
use hushbeat_tests::{Server, binaries};
use serde_json::json;

#[derive(Parser)]
struct Args {
    /// Run only the workloads whose names hold one of these
    words: Vec<String>,
    /// Measurements of each side
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Threads for each side. With 0, each picks its own number, as it does for a user
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// `cargo bench` passes it
    #[arg(long, hide = true)]
    bench: bool,
}

struct Workload {
    /// Also its key in `tests/python/peer.py`, which does the same work.
    name: &'static str,
    model: &'static str,
    run: fn(&Server) -> Result<()>,
}

const WORKLOADS: &[Workload] = &[
    Workload {
        name: "decode 32 tokens",
        model: CHAT_MODEL,
        run: |server| complete(server, 1, 4, 32),
    },
    Workload {
        name: "decode 32 tokens, batch of 8",
        model: CHAT_MODEL,
        run: |server| complete(server, 8, 4, 32),
    },
    Workload {
        name: "prompt of 512 tokens",
        model: CHAT_MODEL,
        run: |server| complete(server, 1, 512, 1),
    },
    Workload { name: "diffusion, 4 steps", model: IMAGE_MODEL, run: |server| draw(server, 1, 4) },
    Workload {
        name: "diffusion, 1 step, batch of 4",
        model: IMAGE_MODEL,
        run: |server| draw(server, 4, 1),
    },
    Workload { name: "speech, one window", model: SPEECH_MODEL, run: transcribe },
];

fn draw(server: &Server, batch: usize, steps: usize) -> Result<()> {
    let request = json!({"n": batch, "num_inference_steps": steps});
    let reply = server.post("/v1/images/generations", &request)?;
    reply.success().map(drop)
}

fn transcribe(server: &Server) -> Result<()> {
    let file = BASE64_STANDARD.encode(include_bytes!("../fixtures/speech/morning.flac"));
    let request = json!({"file": file, "language": "en"});
    let reply = server.post("/v1/audio/transcriptions", &request)?.json()?;
    ensure!(reply["text"] == "Good morning.", "{reply}");
    Ok(())
}

fn complete(server: &Server, batch: usize, prompt_len: usize, tokens: u32) -> Result<()> {
    let request = json!({"prompt": vec![1000; prompt_len], "max_tokens": tokens, "temperature": 0});
    let one = || {
        let reply = server.post("/v1/completions", &request)?.success()?.json()?;
        ensure!(reply["usage"]["completion_tokens"] == tokens, "{reply}");
        Ok(())
    };
    thread::scope(|scope| {
        let callers = Vec::from_iter((0..batch).map(|_| scope.spawn(one)));
        callers.into_iter().try_for_each(|caller| caller.join().expect("a caller does not panic"))
    })
}

/// `peer.py`, which ends when its input does.
struct Peer(Child);

impl Peer {
    fn start(threads: usize) -> Result<Self> {
        let folder = binaries::repository().join("tests/python");
        let made =
            Command::new(folder.join("make-environment")).stderr(Stdio::inherit()).output()?;
        ensure!(made.status.success(), "cannot make the Python environment");
        let mut python =
            Command::new(format!("{}/bin/python", str::from_utf8(&made.stdout)?.trim()));
        set_threads(python.arg(folder.join("peer.py")), "OMP_NUM_THREADS", threads);
        Ok(Self(python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?))
    }

    fn run(&mut self, workload: &str) -> Result<()> {
        writeln!(self.0.stdin.as_mut().context("no input")?, "{workload}")?;
        let mut answer = String::new();
        BufReader::new(self.0.stdout.as_mut().context("no output")?).read_line(&mut answer)?;
        ensure!(answer.trim() == "done", "the peer failed");
        Ok(())
    }
}

fn set_threads(command: &mut Command, variable: &str, threads: usize) {
    match threads {
        0 => command.env_remove(variable),
        _ => command.env(variable, threads.to_string()),
    };
}

/// Seconds of CPU and on the clock.
fn timed(pid: u32, work: impl FnOnce() -> Result<()>) -> Result<[f64; 2]> {
    let (cpu_before, start) = (cpu_time(pid)?, Instant::now());
    work()?;
    Ok([cpu_time(pid)? - cpu_before, start.elapsed()].map(|time| time.as_secs_f64()))
}

fn main() -> Result<()> {
    let Args { words, rounds, threads, .. } = Args::parse();
    let is_wanted = |workload: &&Workload| {
        words.is_empty() || words.iter().any(|word| workload.name.contains(word))
    };
    let mut config = tempfile::NamedTempFile::new()?;
    writeln!(config, "kv_cache_config: {{enable_block_reuse: false}}")?;
    let mut peer = Peer::start(threads)?;

    print_head(&["work", "engine, CPU s", "peer, CPU s", "engine / peer", "engine, s", "peer, s"]);
    for Workload { name, model, run } in WORKLOADS.iter().filter(is_wanted) {
        let mut command = engine::command(&["serve", model, "--no-telemetry", "--config"], "")?;
        set_threads(&mut command, "RAYON_NUM_THREADS", threads);
        let server = engine::start(command.arg(config.path()))?;
        let results = interleave(1 + rounds, &mut [true, false], |is_engine| match is_engine {
            true => timed(server.process.id(), || run(&server)),
            false => timed(peer.0.id(), || peer.run(name)),
        })?;
        // The first round warms up.
        let spread = |side: usize, figure: usize| {
            Spread::of(results[side][1..].iter().map(|round| round[figure]))
        };
        let cell = |side, figure| format!("{:.2}", spread(side, figure));
        let ratio = format!("{:.2}", spread(0, 0).median / spread(1, 0).median);
        print_row(&[name, &cell(0, 0), &cell(1, 0), &ratio, &cell(0, 1), &cell(1, 1)]);
    }
    Ok(())
}
