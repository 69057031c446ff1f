//! Waiting for a condition, not for a length of time.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Only a hang should reach it, however slow or loaded the machine.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// Asks `check` until it gives a value. `what` names it if that never happens.
pub fn wait_for<T>(what: &str, check: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    wait_at_most(PATIENCE, what, check)
}

pub(crate) fn wait_at_most<T>(
    patience: Duration,
    what: &str,
    mut check: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = check()? {
            return Ok(value);
        }
        ensure!(start.elapsed() < patience, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
