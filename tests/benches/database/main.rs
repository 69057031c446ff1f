//! The collector's database at size: the dashboards' queries, and import and export.
// Programs: hushbeat-collector

mod pages;
mod transfer;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Each dashboard page beside one plain scan. Needs `sqlite3`, and 6 GB for a million sessions
    Pages,
    /// Import, export, restore and packing, at one size and at ten times that. Needs `sqlite3`
    Transfer,
}

#[derive(Parser)]
struct Args {
    /// What to measure [default: all]
    parts: Vec<Part>,
    /// Generated sessions behind the pages
    #[arg(long, default_value_t = 1_000_000)]
    sessions: u64,
    /// Keeps those sessions in this SQLite file, and uses it as it is if it is there
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Generated sessions in the smaller transfer
    #[arg(long, default_value_t = 10_000)]
    transfer_sessions: u64,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Given by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let is_wanted = |part| args.parts.is_empty() || args.parts.contains(&part);
    if is_wanted(Part::Transfer) {
        transfer::measure(args.transfer_sessions, args.rounds)?;
    }
    if is_wanted(Part::Pages) {
        pages::measure(args.sessions, args.keep, args.rounds)?;
    }
    Ok(())
}
