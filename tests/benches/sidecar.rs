//! The sidecar's memory, and its CPU for each scrape, beside Prometheus on the same target.
//!
//! The target is a running vLLM, SGLang or llama-server, or else a server here that answers with a
//! page as large as vLLM's. All scrape it at the same interval, side by side. Needs `prometheus`.
// Programs: hushbeat-sidecar hushbeat-collector

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write as _};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use hushbeat_tests::measure::{Spread, peak_resident_mib, print_head, print_row};
use hushbeat_tests::{Collector, Process, binaries};

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

const WARM_UP: Duration = Duration::from_secs(15);

#[derive(Parser)]
struct Args {
    /// The HOST:PORT of a running engine, in place of the built-in page.
    #[arg(long)]
    target: Option<String>,
    /// The built-in page's data-parallel engines.
    #[arg(long, default_value_t = 1)]
    engines: u32,
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Scrapes in a round.
    #[arg(long, default_value_t = 12)]
    scrapes: u32,
    /// Scrape each second and not every five. The sidecar then also sends a report for each scrape.
    #[arg(long)]
    every_second: bool,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let target = args.target.clone().map_or_else(|| serve_page(args.engines), Ok)?;
    let collector = Collector::start()?;

    let (scrape_sec, report_sec) = if args.every_second { (1, "1") } else { (5, "600") };
    let url = format!("http://{target}");
    let sidecar = |args: &[&str]| {
        let mut command = binaries::command("hushbeat")?;
        command.env("HUSHBEAT_ENDPOINT", &collector.url).env("HUSHBEAT_INTERVAL", report_sec);
        Process::spawn(command.args(args))
    };
    let scratch = tempfile::tempdir()?;
    let job = format!("{{job_name: engine, static_configs: [{{targets: ['{target}']}}]}}");
    let config = format!("global: {{scrape_interval: {scrape_sec}s}}\nscrape_configs: [{job}]\n");
    fs::write(scratch.path().join("prometheus.yml"), config)?;
    let mut prometheus = Command::new("prometheus");
    prometheus.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    prometheus.arg("--web.listen-address=127.0.0.1:0").current_dir(scratch.path());
    let mut contenders = [
        ("Prometheus", Process::spawn(&mut prometheus)?),
        ("hushbeat watch", sidecar(&["watch", &url])?),
        ("hushbeat run", sidecar(&["run", "--url", &url, "sleep", "86400"])?),
    ];

    thread::sleep(WARM_UP);
    let mut rounds = vec![Vec::new(); contenders.len()];
    for _ in 0..args.rounds {
        let read = || contenders.iter().map(|(_, process)| cpu_ms(process.id())).collect();
        let before: Result<Vec<f64>> = read();
        thread::sleep(Duration::from_secs((args.scrapes * scrape_sec).into()));
        let after: Result<Vec<f64>> = read();
        for ((rounds, before), after) in rounds.iter_mut().zip(before?).zip(after?) {
            rounds.push((after - before) / f64::from(args.scrapes));
        }
    }
    let live = collector.sessions("status=live")?;
    let has_usage =
        |session: &serde_json::Value| session["llm"]["metrics"]["promptTokens"].is_u64();
    ensure!(live.len() == 2 && live.iter().all(has_usage), "a sidecar has not read the target");

    print_head(&["scraper", "CPU ms a scrape", "of Prometheus's", "peak resident MiB"]);
    for ((name, process), own) in contenders.iter_mut().zip(&rounds) {
        let shares = own.iter().zip(&rounds[0]).map(|(own, peer)| own / peer);
        let (cpu, share) = (Spread::of(own.iter().copied()), Spread::of(shares));
        let memory = peak_resident_mib(process.id())?;
        print_row(&[name, &format!("{cpu:.2}"), &format!("{share:.2}"), &format!("{memory:.1}")]);
        process.stop()?;
    }
    Ok(())
}

/// From the scheduler, since the ticks in `stat` are longer than a scrape. No thread here ends.
fn cpu_ms(pid: u32) -> Result<f64> {
    let mut nanoseconds = 0.0;
    for task in fs::read_dir(format!("/proc/{pid}/task"))? {
        let stats = fs::read_to_string(task?.path().join("schedstat"))?;
        nanoseconds += stats.split(' ').next().context("a thread's time")?.parse::<f64>()?;
    }
    Ok(nanoseconds / 1e6)
}

/// Returns its address. Every count rises each second, as in a busy engine.
fn serve_page(engines: u32) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(&stream, engines));
        }
    });
    Ok(address)
}

fn answer(mut stream: &TcpStream, engines: u32) -> io::Result<()> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    while let Some(request) = lines.next() {
        lines.by_ref().find(String::is_empty);
        let (status, body) = match request.starts_with("GET /metrics ") {
            true => (200, page(engines, STARTED.elapsed().as_secs() as u32)),
            false => (404, String::new()),
        };
        let reply = format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(reply.as_bytes())?;
    }
    Ok(())
}

/// The counters and histograms that the sidecar reads of vLLM 0.36, among as many others as that has.
fn page(engines: u32, count: u32) -> String {
    const COUNTERS: [&str; 4] =
        ["request_success", "prompt_tokens", "generation_tokens", "prompt_tokens_cached"];
    const HISTOGRAMS: [&str; 6] = [
        "request_prompt_tokens",
        "request_generation_tokens",
        "request_queue_time_seconds",
        "time_to_first_token_seconds",
        "request_time_per_output_token_seconds",
        "e2e_request_latency_seconds",
    ];
    let names = |read: &[&str], others: &str, all| -> Vec<String> {
        let others = (0..).map(|number| format!("{others}_of_no_interest_{number}"));
        read.iter().map(|name| (*name).to_owned()).chain(others).take(all).collect()
    };
    let labels =
        |engine| format!(r#"engine="{engine}",model_name="HuggingFaceTB/SmolLM2-135M-Instruct""#);
    let mut page = String::new();
    for name in names(&COUNTERS, "counter", 125) {
        let _ =
            writeln!(page, "# HELP vllm:{name}_total A count.\n# TYPE vllm:{name}_total counter");
        for labels in (0..engines).map(labels) {
            let _ = writeln!(page, "vllm:{name}_total{{{labels}}} {count}.0");
        }
    }
    for name in names(&HISTOGRAMS, "histogram", 16) {
        let _ = writeln!(page, "# HELP vllm:{name} A histogram.\n# TYPE vllm:{name} histogram");
        for labels in (0..engines).map(labels) {
            for bucket in 1..=20 {
                let edge =
                    if bucket < 20 { format!("{}.0", bucket * bucket) } else { "+Inf".into() };
                let _ = writeln!(
                    page,
                    r#"vllm:{name}_bucket{{{labels},le="{edge}"}} {}.0"#,
                    count * bucket
                );
            }
            let _ = writeln!(page, "vllm:{name}_count{{{labels}}} {}.0", count * 20);
            let _ = writeln!(page, "vllm:{name}_sum{{{labels}}} {}.0", count * 2870);
        }
    }
    page
}
