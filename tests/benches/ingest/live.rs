//! A large fleet in real time. Only a long run meets all of the packer's work, and shows what a
//! query costs when every session keeps changing.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hushbeat_tests::measure::{Spread, print_head, print_row};

use crate::load::Fleet;
use crate::servers::{self, Server, Takes};

const INTERVAL: Duration = Duration::from_secs(600);

/// Enough for packs to grow old and be replaced.
const INTERVALS: u32 = 3;

/// Rare enough that the packer rests between them, which is the worst case for a query.
const QUERIES_AN_INTERVAL: u32 = 7;

pub(crate) fn carry(sessions: usize) -> Result<()> {
    let mut fleet = Fleet::start(Server::collector(Takes::OwnEnvelopes)?, sessions, false)?;
    let address = fleet.server.address.clone();
    print_head(&["interval", "cores busy", "slowest report, s", "a summary, s", "peak MiB"]);
    for number in 1..=INTERVALS {
        let cpu_before = fleet.server.cpu_time()?;
        let (sent, summaries) = thread::scope(|scope| {
            let reader = scope.spawn(|| time_summaries(&address));
            (fleet.send_evenly(INTERVAL), reader.join().expect("the reader does not panic"))
        });
        let sent = sent?;
        let cores = (fleet.server.cpu_time()? - cpu_before).div_duration_f64(sent.took);
        print_row(&[
            &number,
            &format!("{cores:.2}"),
            &format!("{:.2}", sent.latest.as_secs_f64()),
            &summaries?,
            &format!("{:.0}", fleet.server.peak_mib()?),
        ]);
    }
    fleet.verify()
}

fn time_summaries(address: &str) -> Result<Spread> {
    let started = Instant::now();
    let seconds = (0..QUERIES_AN_INTERVAL).map(|number| {
        let due = INTERVAL * (2 * number + 1) / (2 * QUERIES_AN_INTERVAL);
        thread::sleep(due.saturating_sub(started.elapsed()));
        let asked = Instant::now();
        servers::summary(address).map(|_| asked.elapsed().as_secs_f64())
    });
    Ok(Spread::of(seconds.collect::<Result<Vec<_>>>()?))
}
