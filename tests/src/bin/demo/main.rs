//! `cargo demo`: a real engine reports to a real collector.

mod report;
mod requests;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::TcpListener;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use hushbeat_tests::engine::{CHAT_MODEL, IMAGE_MODEL};
use hushbeat_tests::fleet::Fleet;
use hushbeat_tests::{Collector, Process, Server, binaries};
use signal_hook::consts::TERM_SIGNALS;

const COLLECTOR_PORT: u16 = 8787;
const ENGINE_PORT: u16 = 8000;
const FLEET_SESSIONS: u64 = 4000;

/// Starts a collector and an engine, sends real requests, and shows what was reported.
#[derive(Parser)]
#[command(name = "cargo demo", bin_name = "cargo demo")]
struct Options {
    /// Stop the engine after the requests, show its terminal snapshot, and exit
    #[arg(long)]
    once: bool,

    /// Also load a few thousand synthetic sessions, to fill the dashboards
    #[arg(long)]
    fleet: bool,
}

/// Set by Ctrl-C, so that the demo can remove its scratch database on the way out.
#[derive(Default)]
struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    fn listen(&self) -> Result<()> {
        for signal in TERM_SIGNALS {
            signal_hook::flag::register(*signal, Arc::clone(&self.0))?;
        }
        Ok(())
    }

    fn came(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

fn main() -> ExitCode {
    let interrupt = Interrupt::default();
    match run(&Options::parse(), &interrupt) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if interrupt.came() => ExitCode::from(130),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options, interrupt: &Interrupt) -> Result<()> {
    let output_folder = binaries::folder()?.with_file_name("demo");
    interrupt.listen()?;

    let collector = Collector::start_with(&["--listen", &free_address(COLLECTOR_PORT)])?;
    println!("The collector is at {}, on a scratch database.", collector.url);
    let opt_out = opt_out(&collector)?;
    let mut engine = start_engine(&collector)?;

    let stated = requests::send_all(&engine, &output_folder)?;
    let session_id = match opt_out {
        Some(status) => {
            report::explain_opt_out(&status);
            None
        }
        None => Some(report::show_totals(&collector, &stated)?),
    };
    if options.fleet {
        load_fleet(&collector)?;
    }

    if options.once {
        println!("\nStopping the engine.");
        engine.process.stop()?;
        if let Some(id) = session_id {
            report::show_ending(&collector, &id, &stated)?;
        }
        println!("\nWithout --once, the dashboard stays up at {}", collector.url);
        return Ok(());
    }

    println!("\nDashboard: {}\nEngine:    {}/v1\nCtrl-C stops both.", collector.url, engine.url);
    while !interrupt.came() {
        thread::sleep(Duration::from_millis(100));
    }
    engine.process.stop().map(drop)
}

/// The usual port if it is free, or else any.
fn free_address(usual_port: u16) -> String {
    let usual = format!("127.0.0.1:{usual_port}");
    if TcpListener::bind(&usual).is_ok() { usual } else { "127.0.0.1:0".to_owned() }
}

fn load_fleet(collector: &Collector) -> Result<()> {
    let path = collector.scratch().join("fleet.jsonl");
    let mut file = BufWriter::new(File::create(&path)?);
    let totals = Fleet::new(FLEET_SESSIONS).write(&mut file)?;
    file.flush()?;
    println!(
        "\nLoading {} synthetic sessions. They are generated: no engine ran them.",
        totals.sessions
    );
    collector.import(&path)
}

fn engine_command(collector: &Collector) -> Result<Command> {
    let mut command = binaries::command_obeying_opt_outs("hushbeat-engine")?;
    command.env("HUSHBEAT_ENDPOINT", &collector.url).env("HUSHBEAT_INTERVAL", "2");
    Ok(command)
}

/// What the engine says of an opt-out in force, if there is one.
fn opt_out(collector: &Collector) -> Result<Option<String>> {
    let output = engine_command(collector)?.args(["telemetry", "status"]).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let status = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    Ok(status.starts_with("off").then_some(status))
}

fn start_engine(collector: &Collector) -> Result<Server> {
    println!("Starting the engine. The first run downloads its models, about 410 MB.");
    let mut command = engine_command(collector)?;
    command.args(["serve", CHAT_MODEL, IMAGE_MODEL]);
    command.args(["--listen", &free_address(ENGINE_PORT)]);
    // Its progress bars and its telemetry notice are on standard error.
    Server::when_ready(Process::spawn_with_stderr(&mut command, Stdio::inherit())?, "/health")
}
