//! A large fleet in real time, with the Overview open. Only a long run meets all of compaction's
//! work, and shows what a page costs when every session keeps changing.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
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
        "compaction lag, s",
        "peak MiB",
    ]);
    for number in 1..=intervals {
        let cpu_before = fleet.server.cpu_time()?;
        let (sent, watched) = thread::scope(|scope| {
            let reader = scope.spawn(|| watch(&url));
            (fleet.send_evenly(INTERVAL), reader.join().expect("the reader does not panic"))
        });
        let (sent, [loads, lags]) = (sent?, watched?);
        let cores = (fleet.server.cpu_time()? - cpu_before).div_duration_f64(sent.took);
        print_row(&[
            &number,
            &format!("{cores:.2}"),
            &format!("{:.2}", sent.latest.as_secs_f64()),
            &loads,
            &lags,
            &format!("{:.0}", fleet.server.peak_mib()?),
        ]);
    }
    fleet.verify()
}

/// Seconds that the page took to load, and by which compaction lagged, over one interval.
fn watch(url: &str) -> Result<[Spread; 2]> {
    let (started, overview) = (Instant::now(), Page::all().remove(0));
    let (mut loads, mut lags) = (Vec::new(), Vec::new());
    while started.elapsed() + REFRESH < INTERVAL {
        thread::sleep(REFRESH);
        let asked = Instant::now();
        overview.ask(url)?;
        loads.push(asked.elapsed().as_secs_f64());
        lags.push(gauge(url, "lag_seconds")?);
    }
    Ok([loads, lags].map(Spread::of))
}
