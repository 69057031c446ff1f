//! The collector's commands on a SQLite file, and what each costs. Linux only.

use std::io;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hushbeat_test_support::collector::sqlite_url;

use crate::fleet::Fleet;
use crate::measure::{cpu_time, peak_resident_mib, written_bytes};
use crate::{Server, binaries};

/// What a command used.
#[derive(Default)]
pub struct Cost {
    /// User and system time.
    pub cpu: Duration,
    /// The most memory that it had resident.
    pub peak_mib: f64,
    /// To files and to sockets.
    pub written_bytes: u64,
}

impl Cost {
    /// What a running collector has used so far.
    pub fn of(collector: &Server) -> Result<Self> {
        let pid = collector.process.id();
        let (cpu, peak_mib) = (cpu_time(pid)?, peak_resident_mib(pid)?);
        Ok(Self { cpu, peak_mib, written_bytes: written_bytes(pid)? })
    }

    /// The peak stays that of the process's whole life.
    pub fn since(self, earlier: &Self) -> Self {
        let written_bytes = self.written_bytes - earlier.written_bytes;
        Self { cpu: self.cpu - earlier.cpu, written_bytes, ..self }
    }
}

/// One of the collector's commands, with its standard output thrown away.
pub fn command(database: &Path, subcommand: &str) -> Result<Command> {
    let mut command = binaries::collector(&sqlite_url(database), subcommand)?;
    command.stdout(Stdio::null());
    Ok(command)
}

/// Starts a collector on a free port, with more arguments to `serve`.
pub fn serve(database: &Path, args: &[&str]) -> Result<Server> {
    binaries::serve(&sqlite_url(database), args)
}

/// Imports a file of reports, or a backup.
pub fn import(database: &Path, file: &Path) -> Result<Cost> {
    run(command(database, "import")?.arg(file), |_| Ok(()))
}

/// Imports what `write` writes.
pub fn import_written(
    database: &Path,
    write: impl FnOnce(ChildStdin) -> io::Result<()> + Send + 'static,
) -> Result<Cost> {
    run(command(database, "import")?.arg("-"), write)
}

/// Imports a generated fleet.
pub fn import_fleet(database: &Path, sessions: u64) -> Result<Cost> {
    import_written(database, move |input| Fleet::new(sessions).write(input).map(drop))
}

/// Writes a backup.
pub fn export(database: &Path, backup: &Path) -> Result<Cost> {
    run(command(database, "export")?.stdout(std::fs::File::create(backup)?), |_| Ok(()))
}

/// Builds every segment again. It needs `sqlite3`.
pub fn rebuild_segments(database: &Path) -> Result<Cost> {
    let discarded = Command::new("sqlite3").arg(database).arg("DELETE FROM partitions").status();
    ensure!(discarded.context("this benchmark needs sqlite3")?.success(), "sqlite3 failed");
    // An import ends by compacting, even if it is of nothing.
    run(command(database, "import")?.arg("/dev/null").stderr(Stdio::null()), |_| Ok(()))
}

/// A process's figures go with it, so they are read while it runs.
fn run(
    command: &mut Command,
    write: impl FnOnce(ChildStdin) -> io::Result<()> + Send + 'static,
) -> Result<Cost> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take().context("no standard input")?;
    let feeder = thread::spawn(move || write(stdin));
    let mut cost = Cost::default();
    let status = loop {
        thread::sleep(Duration::from_millis(20));
        cost.peak_mib = peak_resident_mib(child.id()).unwrap_or(cost.peak_mib);
        cost.written_bytes = written_bytes(child.id()).unwrap_or(cost.written_bytes);
        cost.cpu = cpu_time(child.id())?;
        if let Some(status) = child.try_wait()? {
            break status;
        }
    };
    ensure!(status.success(), "{command:?} failed");
    feeder.join().ok().context("the generator panicked")??;
    Ok(cost)
}
