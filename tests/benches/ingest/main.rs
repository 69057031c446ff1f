//! What a report costs the collector, beside its peers and as its database grows.
//!
//! It needs Debian's victoria-metrics, prometheus-pushgateway, nginx, postgresql and sqlite3.

// Programs: hushbeat-collector

mod bodies;
mod live;
mod load;
mod peers;
mod servers;
mod size;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Args {
    /// The parts to run; all by default
    parts: Vec<Part>,
    /// Sessions that report; `scale` also takes 10 and 100 times as many, and `live` 100 times
    #[arg(long, default_value_t = 10_000)]
    sessions: usize,
    /// Measurements of each server
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Reports in each measurement
    #[arg(long, default_value_t = 20_000)]
    reports: usize,
    /// Intervals of ten minutes for which `live` runs
    #[arg(long, default_value_t = 3)]
    intervals: u32,
    /// Of the peers, only the rows whose name has one of these
    #[arg(long)]
    only: Vec<String>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Peers,
    Scale,
    Storage,
    Live,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let is_wanted = |part| args.parts.is_empty() || args.parts.contains(&part);
    if is_wanted(Part::Peers) {
        peers::compare(&args)?;
    }
    if is_wanted(Part::Scale) {
        size::scale(&args)?;
    }
    if is_wanted(Part::Storage) {
        size::storage(args.sessions)?;
    }
    if is_wanted(Part::Live) {
        live::carry(100 * args.sessions, args.intervals)?;
    }
    Ok(())
}
