//! The queries. Each is an `Aggregate`, which a `Scan` runs alone or in a batch.

mod concurrency;
mod counts;
mod deployments;
mod evidence;
mod folding;
mod grouping;
mod ids;
mod increases;
mod largest;
mod list;
mod live;
mod runs;
mod tally;
mod totals;

pub(crate) use self::evidence::{Cell, Evidence, Measure, Moments, Sample};
pub(crate) use self::grouping::MAX_KEYS;
pub(crate) use self::ids::SelectedIds;
pub(crate) use self::largest::Largest;
pub(crate) use self::list::{Cursor, Order, Sort};
pub(crate) use self::live::Live;
pub(crate) use self::runs::Run;
pub(crate) use self::tally::{Summary, Totals};
use crate::store::StoreError;

/// Rows in an answer that cannot be cut short, so that none outgrows memory.
const MAX_ROWS: usize = 50_000;

/// An answer with rows missing would mislead, so there is none.
fn at_most(limit: usize, rows: usize) -> Result<(), StoreError> {
    if rows > limit { Err(StoreError::TooManyRows) } else { Ok(()) }
}
