//! How every test and benchmark runs the collector.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::{Process, Server, remove_variables};

/// A command for the collector at `program`, set to the URL `database` and blind to the
/// developer's own `HUSHBEAT_` variables.
pub fn command(program: impl AsRef<Path>, database: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    remove_variables(&mut command, |name| name.starts_with("HUSHBEAT_"));
    command.env("HUSHBEAT_DATABASE", database);
    command
}

/// Starts a [`command`] that serves, on a free port unless it says otherwise, and waits until it is
/// ready. It makes no request, so the collector's counters start at zero.
pub fn start(command: &mut Command) -> Result<Server> {
    const LISTEN: &str = "HUSHBEAT_LISTEN";
    if !command.get_envs().any(|(name, value)| name == LISTEN && value.is_some()) {
        command.env(LISTEN, "127.0.0.1:0");
    }
    Server::when_listening(Process::spawn_with_log(command)?)
}

/// The URL of the SQLite database in `file`.
pub fn sqlite_url(file: &Path) -> String {
    format!("sqlite://{}", file.display())
}
