//! What a maintainer should know now, each thing in a sentence with its evidence and a link.

mod finding;
mod regressions;
mod reports;
mod skew;
mod window;

pub(crate) use self::finding::{Finding, Kind as FindingKind};
use self::window::Window;
use crate::analytics::{Filter, Order, Scan, Sort};
use crate::session::Day;
use crate::store::{Store, StoreError};

/// The days that findings look at.
const WINDOW_DAYS: i64 = 30;

/// The most serious first. Without days in the filter, they end on that of the newest report.
pub(crate) async fn findings(
    store: &Store,
    scan: Scan,
    filter: Filter,
) -> Result<Vec<Finding>, StoreError> {
    let newest_first = Order { sort: Some(Sort::LAST_SEEN), ascending: false };
    let newest = scan.page(&filter, newest_first, None, 1).await?.sessions.pop();
    let today = store.database.today();
    let end = filter.days.to.map_or(today, |to| to.min(today));
    let last = newest.map_or(end, |session| end.min(Day::of(session.state.last_seen_ms)));
    let first = filter.days.from.unwrap_or(Day(last.0 + 1 - WINDOW_DAYS));
    let window = Window { store, filter, first, last };

    let mut findings = regressions::find(&window).await?;
    findings.extend(skew::find(&window).await?);
    findings.extend(reports::refused(&window, end).await?);
    // Whether sessions still report is known only of the present.
    if end == today {
        findings.extend(reports::stopped(&window, today).await?);
    }
    findings.sort_by_key(|finding| finding.kind);
    Ok(findings)
}
