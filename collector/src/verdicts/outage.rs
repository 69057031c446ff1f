//! Tells the end of all reports from a release that stops reporting.
//!
//! When a network fails or an imported file ends, every running session goes silent. A new release
//! has more of those than an old one, and must not be blamed for it.

use crate::analytics::{Filter, Order, Scan, Sort};
use crate::session::{STATUSES, Session};
use crate::store::{Store, StoreError};

/// Three of the usual heartbeat intervals.
const MARGIN_MS: i64 = 30 * 60 * 1000;

/// How many of the newest sessions are looked at.
const NEWEST_SESSIONS: usize = 20;

/// How many of those within the margin must be silent: in number, and as a share.
const FEWEST_SILENT: usize = 3;
const SILENT_SHARE: f64 = 0.8;

/// The milliseconds around the baseline's last report, if its sessions fell silent together then.
pub(super) async fn find(
    store: &Store,
    baseline: &Filter,
) -> Result<Option<(i64, i64)>, StoreError> {
    let newest_first = Order { sort: Some(Sort::LAST_SEEN), ascending: false };
    let page = Scan::alone(store).page(baseline, newest_first, None, NEWEST_SESSIONS).await?;
    let (mut sessions, liveness) = (page.sessions, store.liveness());
    let Some(end_ms) = sessions.first().map(|session| session.state.last_seen_ms) else {
        return Ok(None);
    };
    sessions.retain(|session| session.state.last_seen_ms >= end_ms - MARGIN_MS);
    let is_silent = |Session { state, .. }: &&Session| {
        STATUSES[liveness.status(state.last_seen_ms, state.awaited_interval_ms())] == "silent"
    };
    let silent = sessions.iter().filter(is_silent).count();
    let is_outage =
        silent >= FEWEST_SILENT && silent as f64 >= SILENT_SHARE * sessions.len() as f64;
    Ok(is_outage.then_some((end_ms - MARGIN_MS, end_ms + MARGIN_MS)))
}
