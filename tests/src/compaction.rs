//! A collector's compaction, as its metrics show it.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hushbeat_test_support::{PATIENCE, http};

/// Rare enough that asking costs the collector next to nothing.
const POLL_PERIOD: Duration = Duration::from_millis(500);

/// The value of `hushbeat_compaction_{name}` of the collector at `url`.
pub fn gauge(url: &str, name: &str) -> Result<f64> {
    let metrics =
        http::agent().get(format!("{url}/metrics")).call()?.body_mut().read_to_string()?;
    let prefix = format!("hushbeat_compaction_{name} ");
    let value = metrics.lines().find_map(|line| line.strip_prefix(&prefix));
    Ok(value.context("the collector does not know its lag")?.parse()?)
}

/// Waits until no change is pending, for as long as their number keeps changing.
pub fn wait_until_compacted(url: &str) -> Result<()> {
    let (mut pending, mut changed_at) = (f64::NAN, Instant::now());
    while pending != 0.0 {
        thread::sleep(POLL_PERIOD);
        let before = std::mem::replace(&mut pending, gauge(url, "pending_changes")?);
        if pending != before {
            changed_at = Instant::now();
        }
        ensure!(changed_at.elapsed() < PATIENCE, "compaction is stuck at {pending} changes");
    }
    Ok(())
}
