//! Each page's queries on a collector that has just started, beside one plain scan.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hushbeat_tests::fleet::Fleet;
use hushbeat_tests::measure::{Spread, cpu_time, interleave, print_head, print_row};
use hushbeat_tests::sqlite_file::{command, import_fleet};
use hushbeat_tests::{Process, Server};
use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

const EVENTS: &str = "/v1.1/events/json";

const PLAIN_SCAN: &str = "SELECT version, count(*), sum(requests) FROM sessions GROUP BY version;";

/// Between two reports while a page loads: 30,000 live sessions at the usual interval.
const REPORT_PAUSE: Duration = Duration::from_millis(20);

/// With no requests, it is the plain scan.
struct Page {
    name: &'static str,
    requests: Vec<String>,
}

pub(crate) fn measure(sessions: u64, keep: Option<PathBuf>, rounds: usize) -> Result<()> {
    let scratch = TempDir::new()?;
    let database = keep.unwrap_or_else(|| scratch.path().join("fleet.db"));
    if !database.exists() {
        import_fleet(&database, sessions)?;
    }
    let mut reports = Vec::new();
    Fleet::new(100).seed(2).write(&mut reports)?;
    let reports = String::from_utf8(reports)?;
    // As many loose sessions as a collector usually has: they cost a query the most.
    let collector = start(&database)?;
    reports.lines().try_for_each(|report| send(&collector, report))?;
    drop(collector);

    let mut pages = pages();
    let seconds = interleave(rounds, &mut pages, |page| match page.requests.is_empty() {
        true => plain_scan(&database),
        false => load(page, &database, &reports),
    })?;
    let scan = Spread::of(seconds[0].iter().copied()).median;
    print_head(&[&format!("{sessions} sessions"), "requests", "CPU ms", "scans"]);
    for (page, seconds) in pages.iter().zip(seconds) {
        let millis = Spread::of(seconds.iter().map(|seconds| seconds * 1e3));
        let scans = format!("{:.2}", millis.median / 1e3 / scan);
        print_row(&[&page.name, &page.requests.len(), &format!("{millis:.0}"), &scans]);
    }
    Ok(())
}

fn pages() -> Vec<Page> {
    let page = |name| Page { name, requests: Vec::new() };
    let mut pages = vec![page("one plain scan")];
    for line in include_str!("pages.txt").lines() {
        match (line.strip_prefix("  "), pages.last_mut()) {
            (Some(request), Some(page)) => page.requests.push(dated(request)),
            _ if line.starts_with('#') => {}
            _ => pages.push(page(line)),
        }
    }
    pages
}

fn dated(request: &str) -> String {
    (0..90).fold(request.to_owned(), |request, days| {
        let moment = Timestamp::now() - SignedDuration::from_hours(24 * days);
        let request = request.replace(&format!("{{{days}}}"), &moment.to_string()[..10]);
        request.replace(&format!("{{{days}ms}}"), &moment.as_millisecond().to_string())
    })
}

fn start(database: &Path) -> Result<Server> {
    let process = Process::spawn(command(database, "serve")?.args(["--listen", "127.0.0.1:0"]))?;
    Server::when_ready(process, "/readyz")
}

fn send(collector: &Server, report: &str) -> Result<()> {
    let reply = collector.post_bytes(EVENTS, "application/json", report.as_bytes())?;
    ensure!(reply.status == 204, "a report was refused");
    Ok(())
}

/// The collector's CPU seconds, those of the reports that arrive meanwhile included.
fn load(page: &Page, database: &Path, reports: &str) -> Result<f64> {
    let collector = start(database)?;
    let (pid, is_loaded) = (collector.process.id(), AtomicBool::new(false));
    let before = cpu_time(pid)?;
    thread::scope(|scope| {
        let sender = scope.spawn(|| {
            let reports = reports.lines().cycle();
            for report in reports.take_while(|_| !is_loaded.load(Ordering::Relaxed)) {
                send(&collector, report)?;
                thread::sleep(REPORT_PAUSE);
            }
            Ok(())
        });
        let get = |request| collector.get_json(&format!("/api/v1/{request}"));
        let loaded = page.requests.iter().try_for_each(|request| get(request).map(drop));
        is_loaded.store(true, Ordering::Relaxed);
        loaded.and(sender.join().ok().context("the sender panicked")?)
    })?;
    Ok((cpu_time(pid)? - before).as_secs_f64())
}

/// CPU seconds, from the shell's `Run Time: real 0.3 user 0.1 sys 0.2`.
fn plain_scan(database: &Path) -> Result<f64> {
    let mut shell = Command::new("sqlite3");
    shell.arg(database).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut shell = shell.spawn().context("this benchmark needs sqlite3")?;
    let mut input = shell.stdin.take().context("no standard input")?;
    writeln!(input, ".timer on\n{PLAIN_SCAN}")?;
    drop(input);
    let output = String::from_utf8(shell.wait_with_output()?.stdout)?;
    let (_, times) = output.split_once(" user ").context("the scan failed")?;
    let seconds = times.split_whitespace().filter_map(|word| word.parse::<f64>().ok());
    Ok(seconds.sum())
}
