//! Real host processes, and loopback servers for them to report to.

mod host;
mod product;
mod server;
#[cfg(target_os = "linux")]
mod shim;
mod tls;

use std::thread;
use std::time::{Duration, Instant};

pub(crate) use self::host::*;
pub(crate) use self::product::*;
pub(crate) use self::server::*;
pub(crate) use self::tls::*;

/// Far beyond what a loaded machine needs. Only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}
