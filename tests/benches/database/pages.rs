//! Each page's batch on a collector that has just started, beside one plain scan and DuckDB.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hushbeat_tests::Server;
use hushbeat_tests::fleet::Fleet;
use hushbeat_tests::measure::{Spread, interleave, print_head, print_row};
use hushbeat_tests::pages::Page;
use hushbeat_tests::sqlite_file::{Cost, import_fleet, serve};
use serde_json::Value;
use tempfile::TempDir;

use crate::duckdb::{self, Parquet};
use crate::shell;

const PLAIN_SCAN: &str = "SELECT version, count(*), sum(requests) FROM sessions GROUP BY version;";

/// Between two reports while a page loads: 30,000 live sessions at the usual interval.
const REPORT_PAUSE: Duration = Duration::from_millis(20);

enum Contender {
    PlainScan,
    Collector(Page),
    DuckDb(Page),
}

pub(crate) fn measure(sessions: u64, keep: Option<PathBuf>, rounds: usize) -> Result<()> {
    let scratch = TempDir::new()?;
    let database = keep.unwrap_or_else(|| scratch.path().join("fleet.db"));
    let mut reports = Vec::new();
    Fleet::new(100).seed(2).write(&mut reports)?;
    let reports = String::from_utf8(reports)?;
    if !database.exists() {
        import_fleet(&database, sessions)?;
    }
    let parquet = Parquet::beside(&database)?;

    let (pages, mut contenders) = (Page::all(), vec![Contender::PlainScan]);
    for page in &pages {
        let mut totals = page.clone();
        totals.requests.retain(|request| duckdb::can_answer(request));
        let same = [Contender::Collector(totals.clone()), Contender::DuckDb(totals)];
        contenders.extend([Contender::Collector(page.clone())].into_iter().chain(same));
    }
    let costs = interleave(rounds, &mut contenders, |contender| match contender {
        Contender::PlainScan => {
            Ok((shell::timed(Command::new("sqlite3").arg(&database), PLAIN_SCAN)?.0, 0.0))
        }
        Contender::Collector(page) | Contender::DuckDb(page) if page.requests.is_empty() => {
            Ok((0.0, 0.0))
        }
        Contender::Collector(page) => load(page, &database, &reports),
        Contender::DuckDb(page) => Ok((parquet.answer(&page.requests)?.0, 0.0)),
    })?;
    let collector = serve(&database, &[])?;
    for contender in &contenders {
        if let Contender::DuckDb(page) = contender {
            assert_agree(
                page,
                &page.ask(&collector.url)?,
                &parquet.answer(&page.requests)?.1,
                sessions,
            )?;
        }
    }

    let millis = |costs: &[(f64, f64)]| Spread::of(costs.iter().map(|(seconds, _)| seconds * 1e3));
    let scan = millis(&costs[0]);
    println!("\nOne plain scan of {sessions} sessions: {scan:.0} ms of CPU.");
    print_head(&["", "queries", "CPU ms", "scans", "peak MiB", "its totals", "DuckDB", "ratio"]);
    for (page, [whole, totals, peer]) in pages.iter().zip(costs[1..].as_chunks().0) {
        let peak_mib = Spread::of(whole.iter().map(|(_, peak_mib)| *peak_mib)).most;
        let [whole, totals, peer] = [whole, totals, peer].map(|costs| millis(costs));
        let compared = |cell: String| if peer.median > 0.0 { cell } else { String::new() };
        print_row(&[
            &page.name,
            &page.requests.len(),
            &format!("{whole:.0}"),
            &format!("{:.2}", whole.median / scan.median),
            &format!("{peak_mib:.0}"),
            &compared(format!("{totals:.0}")),
            &compared(format!("{peer:.0}")),
            &compared(format!("{:.2}", totals.median / peer.median)),
        ]);
    }
    Ok(())
}

/// The collector has had up to 100 sessions more since the export, and statuses move with time.
fn assert_agree(page: &Page, ours: &[Value], peers: &[Value], sessions: u64) -> Result<()> {
    ensure!(ours.len() == peers.len(), "DuckDB left out an answer");
    let answers = page.requests.iter().zip(ours.iter().zip(peers));
    for (request, (ours, peers)) in answers.filter(|(request, _)| !request.contains("=live")) {
        for figure in ["sessions", "requests"] {
            let number =
                |row: &Value| row[figure].to_string().trim_matches('"').parse().unwrap_or(0.0);
            let sum = |rows: &Value| -> f64 {
                rows.as_array().map_or(number(rows), |rows| rows.iter().map(number).sum())
            };
            let (ours, peers) = (sum(ours.get("rows").unwrap_or(ours)), sum(peers));
            let slack = peers * 2000.0 / sessions as f64;
            ensure!((ours - peers).abs() <= slack, "{request}: {ours} {figure}, DuckDB {peers}");
        }
    }
    Ok(())
}

pub(crate) fn send(collector: &Server, report: &str) -> Result<()> {
    let reply = collector.post_bytes("/v1.1/events/json", "application/json", report.as_bytes())?;
    ensure!(reply.status == 204, "a report was refused: {}", reply.text());
    Ok(())
}

/// The collector's CPU seconds, those of the reports that arrive meanwhile included, and its peak.
fn load(page: &Page, database: &Path, reports: &str) -> Result<(f64, f64)> {
    let (mut collector, is_loaded) = (serve(database, &[])?, AtomicBool::new(false));
    let before = Cost::of(&collector)?;
    thread::scope(|scope| {
        let sender = scope.spawn(|| {
            let reports = reports.lines().cycle();
            for report in reports.take_while(|_| !is_loaded.load(Ordering::Relaxed)) {
                send(&collector, report)?;
                thread::sleep(REPORT_PAUSE);
            }
            Ok(())
        });
        let loaded = page.ask(&collector.url).map(drop);
        is_loaded.store(true, Ordering::Relaxed);
        loaded.and(sender.join().ok().context("the sender panicked")?)
    })?;
    let cost = Cost::of(&collector)?.since(&before);
    collector.process.stop()?;
    Ok((cost.cpu.as_secs_f64(), cost.peak_mib))
}
