//! Import, export and restore: time should grow with the size, and memory should not.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hushbeat_tests::binaries;
use hushbeat_tests::fleet::Fleet;
use hushbeat_tests::measure::{
    Spread, cpu_time, interleave, peak_resident_mib, print_head, print_row,
};
use tempfile::TempDir;

const STEPS: [&str; 4] =
    ["import of envelopes", "export", "import of that export", "packing alone"];

const UNPACK: &str = "DELETE FROM packs; DELETE FROM pack_columns; UPDATE sessions SET pack = 0";

/// What a command used.
#[derive(Default)]
pub(crate) struct Cost {
    cpu: Duration,
    peak_mib: f64,
}

pub(crate) fn measure(sessions: u64, rounds: usize) -> Result<()> {
    let mut sizes = [sessions, sessions * 10];
    let costs = interleave(rounds, &mut sizes, |sessions| round_trip(*sessions))?;
    print_head(&["", "sessions", "CPU µs a session", "peak MiB"]);
    for (step, name) in STEPS.iter().enumerate() {
        for (sessions, rounds) in sizes.iter().zip(&costs) {
            let costs = || rounds.iter().map(|round| &round[step]);
            let each = costs().map(|cost| cost.cpu.as_secs_f64() * 1e6 / *sessions as f64);
            let peak = costs().map(|cost| cost.peak_mib);
            print_row(&[name, sessions, &Spread::of(each), &Spread::of(peak)]);
        }
    }
    Ok(())
}

fn round_trip(sessions: u64) -> Result<[Cost; 4]> {
    let scratch = TempDir::new()?;
    let [first, second, backup] = ["1.db", "2.db", "backup"].map(|name| scratch.path().join(name));
    Ok([
        import_fleet(&first, sessions)?,
        run(on(&first, "export")?.stdout(File::create(&backup)?), None)?,
        run(on(&second, "import")?.arg(&backup), None)?,
        repack(&second)?,
    ])
}

/// An import ends by packing, even of nothing.
fn repack(database: &Path) -> Result<Cost> {
    let unpacked = Command::new("sqlite3").arg(database).arg(UNPACK).status();
    ensure!(unpacked.context("this benchmark needs sqlite3")?.success(), "sqlite3 failed");
    run(on(database, "import")?.arg("/dev/null"), None)
}

pub(crate) fn import_fleet(database: &Path, sessions: u64) -> Result<Cost> {
    let fleet = Fleet::new(sessions);
    run(on(database, "import")?.arg("-"), Some(fleet))
}

/// One of the collector's commands, on a SQLite file.
pub(crate) fn on(database: &Path, subcommand: &str) -> Result<Command> {
    let mut command = binaries::command("hushbeat-collector")?;
    let url = format!("sqlite://{}", database.display());
    command.args([subcommand, "--database", &url]);
    command.stdout(Stdio::null());
    Ok(command)
}

/// A process's figures go with it, so they are read while it runs.
fn run(command: &mut Command, input: Option<Fleet>) -> Result<Cost> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take().context("no standard input")?;
    let feeder = input.map(|fleet| thread::spawn(move || fleet.write(stdin).map(drop)));
    let mut cost = Cost::default();
    let status = loop {
        thread::sleep(Duration::from_millis(20));
        cost.peak_mib = peak_resident_mib(child.id()).unwrap_or(cost.peak_mib);
        cost.cpu = cpu_time(child.id())?;
        if let Some(status) = child.try_wait()? {
            break status;
        }
    };
    ensure!(status.success(), "{command:?} failed");
    if let Some(feeder) = feeder {
        feeder.join().ok().context("the generator panicked")??;
    }
    Ok(cost)
}
