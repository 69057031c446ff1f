//! What a session's age costs: in a report, in memory, in retention, and in a repeated import.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::thread;

use anyhow::{Result, ensure};
use hushbeat_tests::Server;
use hushbeat_tests::compaction::wait_until_compacted;
use hushbeat_tests::measure::{Spread, interleave, print_head, print_row};
use hushbeat_tests::pages::Page;
use hushbeat_tests::sqlite_file::{self, Cost, export, import, import_written};
use hushbeat_tests::wait_for;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::pages;

const YOUNG_DAYS: u32 = 3;
const OLD_DAYS: u32 = 365;

const REQUESTS_PER_REPORT: u32 = 40_000;

const SENDERS: usize = 16;

/// Stands for the id in a body, so that one body serves every session.
const ANY_ID: &str = "ffffffffffffffffffffffffffffffff";

/// The `ordinal`th report of an LLM server, with 40 bins in each of four phases.
fn body(ordinal: u32, sent_at: Timestamp) -> String {
    let template = include_str!("../../../fuzz/seeds/envelope/usage.json");
    let mut envelope: Value = serde_json::from_str(template).expect("the template is JSON");
    (envelope["sessionId"], envelope["sentTs"]) = (ANY_ID.into(), format!("{sent_at:.3}").into());
    envelope["events"][0]["ts"] = envelope["sentTs"].clone();
    let usage = &mut envelope["events"][0]["parameters"];
    (usage["ordinal"], usage["runtimeKind"], usage["visualGen"]) =
        (ordinal.into(), "llm".into(), Value::Null);
    let n = REQUESTS_PER_REPORT * (ordinal + 1);
    let bins = |first: u32| Vec::from_iter((first..first + 40).map(|index| [index, n / 40]));
    usage["llm"]["metrics"] = json!({
        "requests": n, "promptTokens": u64::from(n) * 700, "generatedTokens": u64::from(n) * 200,
        "finishReason": { "stop": n / 2, "length": n / 2 }, "errors": { "timeout": n / 1000 },
        "latencySec": {
            "queue": bins(40), "firstToken": bins(120), "interToken": bins(80), "total": bins(180),
        },
    });
    envelope.to_string()
}

fn session_id(session: usize) -> String {
    const ODD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    format!("{:032x}", (session as u128 + 1).wrapping_mul(ODD))
}

/// A report from each session on each day up to yesterday, a day at a time.
fn import_days(database: &Path, sessions: usize, days: u32, now: Timestamp) -> Result<Cost> {
    import_written(database, move |out| {
        let mut out = BufWriter::new(out);
        for day in 0..days {
            let body = body(day, now - SignedDuration::from_hours(24 * i64::from(days - day)));
            for session in 0..sessions {
                writeln!(out, "{}", body.replace(ANY_ID, &session_id(session)))?;
            }
        }
        out.flush()
    })
}

/// A collector, and the sessions of one age that report to it.
struct Aged {
    collector: Server,
    sessions: usize,
    reports_each: u32,
}

impl Aged {
    /// Has each session report once, and waits for the compaction of that.
    fn round(&mut self) -> Result<Cost> {
        let (before, body) =
            (Cost::of(&self.collector)?, body(self.reports_each, Timestamp::now()));
        self.reports_each += 1;
        let send = |sender: usize| {
            (sender..self.sessions).step_by(SENDERS).try_for_each(|session| {
                pages::send(&self.collector, &body.replace(ANY_ID, &session_id(session)))
            })
        };
        thread::scope(|scope| {
            let senders = Vec::from_iter((0..SENDERS).map(|at| scope.spawn(move || send(at))));
            senders.into_iter().try_for_each(|sender| sender.join().expect("no sender panics"))
        })?;
        wait_until_compacted(&self.collector.url)?;
        Ok(Cost::of(&self.collector)?.since(&before))
    }

    fn verify(&self) -> Result<()> {
        let requests = u64::from(self.reports_each * REQUESTS_PER_REPORT) * self.sessions as u64;
        let summary = self.collector.get_json("/api/v1/summary")?;
        ensure!(summary["requests"] == requests, "{requests} were reported, but it has {summary}");
        Ok(())
    }
}

pub(crate) fn measure(sessions: usize, rounds: usize) -> Result<()> {
    let mut steps = Vec::new();
    for sessions in [sessions, sessions * 10] {
        steps.push((sessions, measure_size(sessions, rounds)?));
    }
    print_head(&["year-old LLM sessions", "how many", "CPU s", "MB written", "peak MiB"]);
    for position in 0..steps[0].1.len() {
        for (sessions, steps) in &steps {
            let (name, Cost { cpu, written_bytes, peak_mib }) = &steps[position];
            let (cpu, written) = (cpu.as_secs_f64(), *written_bytes as f64 / 1e6);
            let cells = [format!("{cpu:.2}"), format!("{written:.1}"), format!("{peak_mib:.0}")];
            print_row(&[name, sessions, &cells[0], &cells[1], &cells[2]]);
        }
    }
    Ok(())
}

fn measure_size(sessions: usize, rounds: usize) -> Result<Vec<(&'static str, Cost)>> {
    let (scratch, now) = (TempDir::new()?, Timestamp::now());
    let [young, old, backup, restored] =
        ["young.db", "old.db", "backup", "restored.db"].map(|name| scratch.path().join(name));
    import_days(&young, sessions, YOUNG_DAYS, now)?;
    let mut steps = vec![
        ("importing the reports", import_days(&old, sessions, OLD_DAYS, now)?),
        ("importing them again", import_days(&old, sessions, OLD_DAYS, now)?),
        ("exporting", export(&old, &backup)?),
        ("restoring", import(&restored, &backup)?),
    ];
    std::fs::remove_file(backup)?;

    let aged = |database, reports_each| -> Result<_> {
        Ok(Aged { collector: sqlite_file::serve(database, &[])?, sessions, reports_each })
    };
    let mut fleets = [aged(&young, YOUNG_DAYS)?, aged(&old, OLD_DAYS)?];
    compare_reports(&mut fleets, rounds)?;
    let [_, year_old] = fleets;
    for page in Page::all() {
        page.ask(&year_old.collector.url)?;
    }
    year_old.collector.get_json("/api/v1/series?by=version")?;
    steps.push((
        "serving: those reports, each page, a year's series",
        Cost::of(&year_old.collector)?,
    ));

    let (deleted, before) = (session_id(0), Cost::of(&year_old.collector)?);
    year_old.collector.delete(&format!("/api/v1/sessions/{deleted}"))?.success()?;
    wait_until_compacted(&year_old.collector.url)?;
    steps.push(("deleting one", Cost::of(&year_old.collector)?.since(&before)));

    expire_one_day(&restored, OLD_DAYS - 1)?;
    steps.push(("expiring one day", expire_one_day(&restored, OLD_DAYS - 2)?));
    Ok(steps)
}

/// The first round also closes each session's day, so the means count it as one among `rounds`.
fn compare_reports(fleets: &mut [Aged; 2], rounds: usize) -> Result<()> {
    let (costs, sessions) = (interleave(rounds, fleets, Aged::round)?, fleets[0].sessions as f64);
    let head = format!("a report from each of {sessions} sessions");
    print_head(&[&head, "CPU µs a report", "mean", "kB written a report, mean"]);
    for ((name, fleet), costs) in ["3 days old", "a year old"].iter().zip(fleets).zip(costs) {
        fleet.verify()?;
        let micros = || costs.iter().map(|cost| cost.cpu.as_secs_f64() * 1e6 / sessions);
        let written: u64 = costs.iter().map(|cost| cost.written_bytes).sum();
        print_row(&[
            name,
            &format!("{:.0}", Spread::of(micros())),
            &format!("{:.0}", micros().sum::<f64>() / rounds as f64),
            &format!("{:.1}", written as f64 / 1e3 / sessions / rounds as f64),
        ]);
    }
    Ok(())
}

/// All that a collector uses from its start, which finds one day more than it may keep.
fn expire_one_day(database: &Path, kept_days: u32) -> Result<Cost> {
    let collector = sqlite_file::serve(database, &["--retention", &format!("{kept_days}d")])?;
    wait_for("retention", || Ok(collector.process.output().contains("removed old").then_some(())))?;
    wait_until_compacted(&collector.url)?;
    Cost::of(&collector)
}
