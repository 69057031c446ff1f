//! The collector as its database grows: its speed, its memory, and the bytes that it stores.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use hushbeat_tests::measure::{print_head, print_row};
use hushbeat_tests::{Process, binaries};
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

/// The growth of a SQLite file, indexes included, as a fleet's days are imported in order.
pub(crate) fn storage(sessions: usize) -> Result<()> {
    const FURTHER_DAYS: u32 = 5;
    print_head(&["", "bytes a session", "bytes for each further day"]);
    for (name, own) in [("schema 0.8", false), ("our client's envelopes", true)] {
        let (scratch, bodies) = (TempDir::new()?, Bodies::new());
        let size_after = |days: std::ops::Range<u32>| -> Result<u64> {
            let mut file = BufWriter::new(File::create(scratch.path().join("reports"))?);
            for body in days.map(|day| bodies.envelope(day, 86_400, own)) {
                (0..sessions).try_for_each(|session| {
                    writeln!(file, "{}", body.around(&session_id(session)))
                })?;
            }
            file.flush()?;
            let mut import = binaries::command("hushbeat-collector")?;
            import.args(["import", "--database", "sqlite://hushbeat.db", "reports"]);
            let mut import = Process::spawn(import.current_dir(&scratch))?;
            ensure!(import.wait()?.success(), "{}", import.output());
            Ok(fs::metadata(scratch.path().join("hushbeat.db"))?.len())
        };
        let (empty, first, last) =
            (size_after(0..0)?, size_after(0..1)?, size_after(1..1 + FURTHER_DAYS)?);
        let each = |bytes| bytes / sessions as u64;
        print_row(&[&name, &each(first - empty), &each((last - first) / u64::from(FURTHER_DAYS))]);
    }
    Ok(())
}
