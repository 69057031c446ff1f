//! The collector's commands on a SQLite file, and what each costs. Linux only.

use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::binaries;
use crate::fleet::Fleet;
use crate::measure::{cpu_time, peak_resident_mib};

const UNPACK: &str = "DELETE FROM packs; DELETE FROM pack_columns; UPDATE sessions SET pack = 0";

/// What a command used.
#[derive(Default)]
pub struct Cost {
    /// User and system time.
    pub cpu: Duration,
    /// The most memory that it had resident.
    pub peak_mib: f64,
}

/// One of the collector's commands, with its standard output thrown away.
pub fn command(database: &Path, subcommand: &str) -> Result<Command> {
    let mut command = binaries::command("hushbeat-collector")?;
    let url = format!("sqlite://{}", database.display());
    command.args([subcommand, "--database", &url]);
    command.stdout(Stdio::null());
    Ok(command)
}

/// Imports a file of reports, or a backup.
pub fn import(database: &Path, file: &Path) -> Result<Cost> {
    run(command(database, "import")?.arg(file), None)
}

/// Imports a generated fleet.
pub fn import_fleet(database: &Path, sessions: u64) -> Result<Cost> {
    run(command(database, "import")?.arg("-"), Some(Fleet::new(sessions)))
}

/// Writes a backup.
pub fn export(database: &Path, backup: &Path) -> Result<Cost> {
    run(command(database, "export")?.stdout(std::fs::File::create(backup)?), None)
}

/// Builds every pack anew. It needs `sqlite3`.
pub fn repack(database: &Path) -> Result<Cost> {
    let unpacked = Command::new("sqlite3").arg(database).arg(UNPACK).status();
    ensure!(unpacked.context("this benchmark needs sqlite3")?.success(), "sqlite3 failed");
    // An import ends by packing, even of nothing.
    import(database, Path::new("/dev/null"))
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
