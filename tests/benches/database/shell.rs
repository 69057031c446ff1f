//! Times statements in the shell of SQLite or of DuckDB.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The statements' CPU seconds, without the shell's start, and all else that it printed.
pub(crate) fn timed(shell: &mut Command, statements: &str) -> Result<(f64, String)> {
    let spawned = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut running = spawned.with_context(|| format!("this needs {:?}", shell.get_program()))?;
    writeln!(running.stdin.take().context("no standard input")?, ".timer on\n{statements}")?;
    let output = running.wait_with_output()?;
    ensure!(output.status.success(), "a statement failed");
    let (mut seconds, mut printed) = (0.0, String::new());
    for line in String::from_utf8(output.stdout)?.lines() {
        // As in `Run Time: real 0.3 user 0.1 sys 0.2`.
        match line.split_once(" user ").filter(|_| line.starts_with("Run Time")) {
            Some((_, times)) => {
                seconds += times.split(' ').flat_map(str::parse::<f64>).sum::<f64>()
            }
            None => printed += line,
        }
    }
    Ok((seconds, printed))
}
