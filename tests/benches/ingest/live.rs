//! A large fleet in real time, with the Overview open. Only a long run meets all of compaction's
//! work, and shows what a page costs when every session keeps changing.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hushbeat_tests::compaction::gauge;
use hushbeat_tests::measure::{Spread, print_head, print_row};
use hushbeat_tests::pages::Page;

use crate::load::Fleet;
use crate::servers::{Server, Takes};

const INTERVAL: Duration = Duration::from_secs(600);

/// The pause after which a page asks again.
const REFRESH: Duration = Duration::from_secs(15);

pub(crate) fn carry(sessions: usize, intervals: u32) -> Result<()> {
    let mut fleet = Fleet::start(Server::collector(Takes::OwnEnvelopes)?, sessions, false)?;
    let url = fleet.server.url();
    print_head(&[
        "interval",
        "cores busy",
        "slowest report, s",
        "the Overview, s",
        "its findings, s",
        "compaction lag, s",
        "peak MiB",
    ]);
    for number in 1..=intervals {
        let cpu_before = fleet.server.cpu_time()?;
        let (sent, watched) = thread::scope(|scope| {
            let reader = scope.spawn(|| watch(&url));
            (fleet.send_evenly(INTERVAL), reader.join().expect("the reader does not panic"))
        });
        let (sent, [loads, findings, lags]) = (sent?, watched?);
        let cores = (fleet.server.cpu_time()? - cpu_before).div_duration_f64(sent.took);
        print_row(&[
            &number,
            &format!("{cores:.2}"),
            &format!("{:.2}", sent.latest.as_secs_f64()),
            &loads,
            &findings,
            &lags,
            &format!("{:.0}", fleet.server.peak_mib()?),
        ]);
    }
    fleet.verify()
}

/// Seconds that the page and its findings took to load, and by which compaction lagged, over one
/// interval.
fn watch(url: &str) -> Result<[Spread; 3]> {
    let (started, pages) = (Instant::now(), Page::all());
    let findings_page = pages.iter().find(|page| page.requests == ["findings"]);
    let (overview, findings_page) = (&pages[0], findings_page.context("no findings")?);
    let seconds_to_load = |page: &Page| {
        let asked = Instant::now();
        page.ask(url).map(|_| asked.elapsed().as_secs_f64())
    };
    let (mut loads, mut findings, mut lags) = (Vec::new(), Vec::new(), Vec::new());
    while started.elapsed() + REFRESH < INTERVAL {
        thread::sleep(REFRESH);
        let (load, found) = thread::scope(|scope| {
            let finder = scope.spawn(|| seconds_to_load(findings_page));
            (seconds_to_load(overview), finder.join().expect("the reader does not panic"))
        });
        loads.push(load?);
        findings.push(found?);
        lags.push(gauge(url, "lag_seconds")?);
    }
    Ok([loads, findings, lags].map(Spread::of))
}
