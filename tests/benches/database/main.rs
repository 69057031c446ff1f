//! The collector's database at size: the dashboards' queries, old sessions, import and export.
// Programs: hushbeat-collector

mod age;
mod duckdb;
mod pages;
mod scrape;
mod sharing;
mod shell;
mod transfer;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Each page beside a plain scan and DuckDB. Needs `sqlite3`, `duckdb`, and 7 GB for a million
    Pages,
    /// Import, export, restore and compaction, at one size and at ten times that. Needs `sqlite3`
    Transfer,
    /// Year-old sessions beside young ones, at one size and at ten times that. Needs 12 GB
    Age,
    /// Prometheus scraping `--sessions` sessions every 15 s, for a quarter of an hour
    Scrape,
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
    /// Year-old sessions in the smaller database
    #[arg(long, default_value_t = 300)]
    old_sessions: usize,
    /// Instead of the parts: compaction by one collector and by three, on this empty PostgreSQL or
    /// CockroachDB database, with `--sessions` sessions. Needs `psql`
    #[arg(long, value_name = "URL")]
    sharing: Option<String>,
    #[arg(long, default_value_t = 3)]
    rounds: usize,
    /// Given by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(url) = &args.sharing {
        return sharing::measure(url, args.sessions, args.rounds);
    }
    let is_wanted = |part| args.parts.is_empty() || args.parts.contains(&part);
    if is_wanted(Part::Transfer) {
        transfer::measure(args.transfer_sessions, args.rounds)?;
    }
    if is_wanted(Part::Age) {
        age::measure(args.old_sessions, args.rounds)?;
    }
    if is_wanted(Part::Scrape) {
        scrape::measure(args.sessions, args.keep.clone())?;
    }
    if is_wanted(Part::Pages) {
        pages::measure(args.sessions, args.keep, args.rounds)?;
    }
    Ok(())
}
