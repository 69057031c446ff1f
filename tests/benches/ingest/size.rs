//! The collector as its database grows: its speed, its memory, and the bytes that it stores.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::Result;
use hushbeat_tests::measure::{print_head, print_row};
use hushbeat_tests::sqlite_file::{import, rebuild_segments};
use tempfile::TempDir;

use crate::bodies::{Bodies, session_id};
use crate::load::Fleet;
use crate::servers::{Server, Takes};
use crate::{Args, peers};

pub(crate) fn scale(args: &Args) -> Result<()> {
    let sizes = [1, 10, 100].map(|times| times * args.sessions);
    let mut fleets = Vec::new();
    for sessions in sizes {
        fleets.push(Fleet::start(Server::collector(Takes::Envelopes)?, sessions, true)?);
    }
    let names = sizes.map(|sessions| format!("{sessions} sessions"));
    peers::measure(args, &names, &mut fleets)
}

/// The growth of a SQLite file, indexes and segments included, as a fleet's days are imported in
/// order, and of the time that building its segments takes.
pub(crate) fn storage(sessions: usize) -> Result<()> {
    const FURTHER_DAYS: u32 = 10;
    print_head(&["", "bytes a session", "a further day", "CPU µs to compact it", "a further day"]);
    for (name, own) in [("schema 0.8", false), ("our client's envelopes", true)] {
        let (bytes_1, micros_1) = size_and_compaction(sessions, 1, own)?;
        let (bytes, micros) = size_and_compaction(sessions, 1 + FURTHER_DAYS, own)?;
        let daily = |growth: f64| (growth / f64::from(FURTHER_DAYS)).round();
        let (daily_bytes, daily_micros) = (daily(bytes - bytes_1), daily(micros - micros_1));
        print_row(&[&name, &bytes_1.round(), &daily_bytes, &micros_1.round(), &daily_micros]);
    }
    Ok(())
}

/// Bytes, and CPU microseconds of compaction, for each session that has reported on so many days.
fn size_and_compaction(sessions: usize, days: u32, own: bool) -> Result<(f64, f64)> {
    let (scratch, bodies) = (TempDir::new()?, Bodies::new());
    let [reports, database] = ["reports", "hushbeat.db"].map(|name| scratch.path().join(name));
    let mut file = BufWriter::new(File::create(&reports)?);
    for body in (0..days).map(|day| bodies.envelope(day, 86_400, own)) {
        (0..sessions)
            .try_for_each(|session| writeln!(file, "{}", body.around(&session_id(session))))?;
    }
    file.flush()?;
    import(&database, &reports)?;
    let bytes = fs::metadata(&database)?.len() as f64;
    let micros = rebuild_segments(&database)?.cpu.as_secs_f64() * 1e6;
    Ok((bytes / sessions as f64, micros / sessions as f64))
}
