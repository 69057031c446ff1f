//! Writes a synthetic fleet to standard output.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use anyhow::Context;
use clap::Parser;
use hushbeat_tests::fleet::Fleet;
use jiff::Timestamp;

/// Writes 90 days of a synthetic fleet's reports, one a line, for `hushbeat-collector import`.
#[derive(Parser)]
struct Args {
    /// How many sessions, such as 1000000
    #[arg(long, default_value_t = 3000)]
    sessions: u64,
    /// The same size, seed and end give the same fleet
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// When the 90 days end, such as 2026-03-10T12:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    end: Option<Timestamp>,
    /// Also write the fleet's true totals to this file, as JSON
    #[arg(long, value_name = "FILE")]
    totals: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let create = |path| File::create(path).with_context(|| format!("cannot write {path:?}"));
    // Opened first, so that a wrong path does not waste a long run.
    let totals_file = args.totals.as_ref().map(create).transpose()?;

    let end = args.end.unwrap_or_else(Timestamp::now);
    let fleet = Fleet::new(args.sessions).seed(args.seed).ending_at(end);
    let totals = match fleet.write(io::stdout().lock()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
        written => written.context("cannot write the fleet")?,
    };
    if let Some(file) = totals_file {
        serde_json::to_writer_pretty(file, &totals).context("cannot write the totals")?;
    }
    Ok(())
}
