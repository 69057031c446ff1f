//! The collector beside VictoriaMetrics, Pushgateway and a bare nginx.

use anyhow::Result;
use hushbeat_tests::measure::{Spread, interleave, print_head, print_row};

use crate::Args;
use crate::load::Fleet;
use crate::servers::{Server, Takes};

/// Its name, how to start it, and whether senders keep their connections.
type Row = (&'static str, fn() -> Result<Server>, bool);

const ROWS: [Row; 10] = [
    ("hushbeat on SQLite", || Server::collector(Takes::Envelopes), true),
    ("VictoriaMetrics", Server::victoria_metrics, true),
    ("Pushgateway", Server::pushgateway, true),
    ("nginx, a bare 204", Server::nginx, true),
    ("hushbeat, our client's envelopes", || Server::collector(Takes::OwnEnvelopes), true),
    ("hushbeat and PostgreSQL", Server::collector_on_postgres, true),
    ("hushbeat, new connections", || Server::collector(Takes::Envelopes), false),
    ("hushbeat, ours on new connections", || Server::collector(Takes::OwnEnvelopes), false),
    ("VictoriaMetrics, new connections", Server::victoria_metrics, false),
    ("nginx, new connections", Server::nginx, false),
];

pub(crate) fn compare(args: &Args) -> Result<()> {
    let is_wanted =
        |name: &str| args.only.is_empty() || args.only.iter().any(|part| name.contains(part));
    let (mut names, mut fleets) = (Vec::new(), Vec::new());
    for (name, start, keep_alive) in ROWS.into_iter().filter(|(name, ..)| is_wanted(name)) {
        names.push(name.to_owned());
        fleets.push(Fleet::start(start()?, args.sessions, keep_alive)?);
    }
    measure(args, &names, &mut fleets)
}

/// Prints a row for each fleet, from interleaved rounds after one that warms up.
pub(crate) fn measure(args: &Args, names: &[String], fleets: &mut [Fleet]) -> Result<()> {
    let results = interleave(args.rounds + 1, fleets, |fleet| fleet.round(args.reports))?;
    print_head(&["", "CPU µs a report", "reports a second", "peak memory, MiB"]);
    for ((name, fleet), rounds) in names.iter().zip(fleets).zip(results) {
        let peak_mib = fleet.server.peak_mib()?;
        fleet.verify()?;
        let cpu = Spread::of(rounds[1..].iter().map(|round| round.cpu_micros));
        let rate = Spread::of(rounds[1..].iter().map(|round| round.per_second));
        print_row(&[name, &format!("{cpu:.0}"), &format!("{rate:.0}"), &format!("{peak_mib:.0}")]);
    }
    Ok(())
}
