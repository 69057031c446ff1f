//! What the benchmarks share: interleaved rounds, medians, a process's costs, and tables.

use std::fmt::{self, Display};
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// Measures each of `contenders` once a round, and returns each one's results.
///
/// Each round starts with the next contender, so that a machine's moods fall on all alike.
pub fn interleave<C, T>(
    rounds: usize,
    contenders: &mut [C],
    mut measure: impl FnMut(&mut C) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    let mut results: Vec<Vec<T>> = contenders.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for turn in 0..contenders.len() {
            let index = (round + turn) % contenders.len();
            results[index].push(measure(&mut contenders[index])?);
        }
    }
    Ok(results)
}

/// The median of some measurements, and their range.
///
/// It displays as `12.3 (11.9–14.0)`, with one decimal unless a precision is given.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// The middle measurement, or the mean of the middle two.
    pub median: f64,
    /// The smallest.
    pub least: f64,
    /// The largest.
    pub most: f64,
}

impl Spread {
    /// # Panics
    /// If there is no measurement.
    pub fn of(measurements: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = measurements.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1).expect("a measurement");
        Self {
            median: sorted[last / 2].midpoint(sorted[last.div_ceil(2)]),
            least: sorted[0],
            most: sorted[last],
        }
    }
}

impl Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (median, least, most) = (self.median, self.least, self.most);
        let places = f.precision().unwrap_or(1);
        write!(f, "{median:.places$} ({least:.places$}–{most:.places$})")
    }
}

/// The user and system time that all of a process's threads have used, to 10 ms. Linux only.
pub fn cpu_time(pid: u32) -> Result<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    // The name, in brackets, may hold anything. `utime` and `stime` are 12th and 13th after it.
    let (_, fields) = stat.rsplit_once(')').context("a process's stat")?;
    let ticks = fields.split_whitespace().skip(11).take(2).map(str::parse::<u32>);
    Ok(TICK * ticks.sum::<Result<u32, _>>()?)
}

/// The bytes that a process has written, to files and to sockets. Linux only.
pub fn written_bytes(pid: u32) -> Result<u64> {
    let io = fs::read_to_string(format!("/proc/{pid}/io"))?;
    Ok(io
        .lines()
        .find_map(|line| line.strip_prefix("wchar: "))
        .context("a process's I/O")?
        .parse()?)
}

/// The memory that a process has allocated and touched, in MiB. Linux only.
///
/// Pages of files, such as its code, are left out. The kernel drops them and reads them again as it
/// pleases, which can mimic a leak or hide one.
pub fn anonymous_mib(pid: u32) -> Result<f64> {
    Ok(status_mib(pid, "RssAnon:")? + status_mib(pid, "VmSwap:")?)
}

/// The most memory that a process has had resident, in MiB. Linux only.
pub fn peak_resident_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmHWM:")
}

fn status_mib(pid: u32, name: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(name));
    let kib = line.and_then(|line| line.split_whitespace().next());
    Ok(kib.context("a process's memory")?.parse::<f64>()? / 1024.0)
}

/// Prints the head of a Markdown table, after a blank line.
pub fn print_head(columns: &[&str]) {
    println!("\n| {} |", columns.join(" | "));
    println!("|{}", " --- |".repeat(columns.len()));
}

/// Prints a row of a Markdown table.
pub fn print_row(cells: &[&dyn Display]) {
    let cells: Vec<String> = cells.iter().map(ToString::to_string).collect();
    println!("| {} |", cells.join(" | "));
}
