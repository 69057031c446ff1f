//! Whether collectors on one database server share its compaction.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hushbeat_tests::compaction::{gauge, wait_until_compacted};
use hushbeat_tests::fleet::Fleet;
use hushbeat_tests::measure::{Spread, cpu_time, interleave, print_head, print_row};
use hushbeat_tests::{Server, binaries, wait_for};

const PARTITIONS: u64 = 6;

/// Session numbers in a partition. Skipping to the next spares the import of that many sessions.
const PARTITION_SLOTS: u64 = 32_768;

/// Its name, the collectors, and whether one is killed while it works.
const CASES: [(&str, usize, bool); 3] =
    [("one collector", 1, false), ("three", 3, false), ("three, and one is killed", 3, true)];

struct Round {
    cpu: Duration,
    least_share: f64,
    transactions: f64,
    took: Duration,
}

/// `url` names an empty database.
pub(crate) fn measure(url: &str, sessions: u64, rounds: usize) -> Result<()> {
    let mut requests = 0;
    for seed in 0..PARTITIONS {
        let mut import = binaries::collector(url, "import")?;
        let mut import = import.arg("-").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        let input = import.stdin.take().context("no standard input")?;
        requests += Fleet::new(sessions / PARTITIONS).seed(seed).write(input)?.requests;
        ensure!(import.wait()?.success(), "the import failed");
        psql(url, &format!("UPDATE counters SET value = {}", (seed + 1) * PARTITION_SLOTS))?;
    }
    let results = interleave(rounds, &mut CASES.clone(), |(_, count, kills)| {
        build_all_segments(url, *count, *kills, requests)
    })?;
    print_head(&["", "collectors' CPU s", "least share", "transactions", "seconds"]);
    for ((name, ..), rounds) in CASES.iter().zip(results) {
        let spread = |figure: fn(&Round) -> f64| Spread::of(rounds.iter().map(figure));
        print_row(&[
            name,
            &format!("{:.2}", spread(|round| round.cpu.as_secs_f64())),
            &format!("{:.2}", spread(|round| round.least_share)),
            &format!("{:.0}", spread(|round| round.transactions)),
            &format!("{:.0}", spread(|round| round.took.as_secs_f64())),
        ]);
    }
    Ok(())
}

/// Has running collectors build every partition again. They do nothing else meanwhile.
fn build_all_segments(url: &str, count: usize, kills_one: bool, requests: u64) -> Result<Round> {
    let start = |_| binaries::serve(url, &[]);
    let mut collectors = (0..count).map(start).collect::<Result<Vec<_>>>()?;
    let cpu_of = |collectors: &[Server]| -> Result<Vec<_>> {
        collectors.iter().map(|collector| cpu_time(collector.process.id())).collect()
    };
    let (before, started) = (cpu_of(&collectors)?, Instant::now());
    psql(url, "DELETE FROM partitions")?;
    let mut of_killed = None;
    if kills_one {
        // A collector holds one claim at a time, so each now has one.
        let claims = "SELECT count(*) FROM partitions WHERE claim <> 0";
        wait_for("a claim each", || Ok((psql(url, claims)? == count.to_string()).then_some(())))?;
        of_killed = cpu_of(&collectors)?.pop();
        collectors.pop().context("no collector")?.process.kill()?;
    }
    ensure!(gauge(&collectors[0].url, "pending_changes")? > 0.0, "too few sessions to measure");
    wait_until_compacted(&collectors[0].url)?;
    let (after, took) = (cpu_of(&collectors)?.into_iter().chain(of_killed), started.elapsed());
    let used = Vec::from_iter(after.zip(before).map(|(after, before)| after - before));

    let summary = collectors[0].get_json("/api/v1/summary")?;
    ensure!(summary["requests"] == requests, "{requests} were imported, but it has {summary}");
    collectors.iter_mut().try_for_each(|collector| collector.process.stop().map(drop))?;
    let cpu = used.iter().sum();
    Ok(Round {
        cpu,
        least_share: used.iter().min().context("no collector")?.div_duration_f64(cpu),
        transactions: psql(url, "SELECT sum(generation) FROM partitions")?.parse()?,
        took,
    })
}

fn psql(url: &str, statement: &str) -> Result<String> {
    let output = Command::new("psql").args([url, "--no-psqlrc", "-Atc", statement]).output();
    let output = output.context("this benchmark needs psql")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
