//! Real collectors, each on a free loopback port and a database of its own.

mod bytes;
mod database;
mod process;
mod reply;
pub(crate) mod reports;
pub(crate) mod tables;

pub(crate) use bytes::{gzip, read_head, utf16};
pub(crate) use database::Database;
pub(crate) use process::{Collector, Output, command, command_of, run};
pub(crate) use reply::Reply;

use std::time::{Duration, Instant};

pub(crate) const EVENTS: &str = "/v1.1/events/json";

/// Long enough for a slow, loaded machine; only a failing test waits it out.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds, and fails the test if it never does.
pub(crate) async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition().await {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
