//! Queries. Each is one pass over the packs, which reads only the columns that it needs.

mod counts;
mod groups;
mod ids;
mod list;
mod scan;
mod totals;

pub(crate) use self::ids::SelectedIds;
pub(crate) use self::list::{Cursor, Order, Sort};
pub(crate) use self::scan::MAX_KEYS;
pub(crate) use self::totals::{Summary, Totals};
use crate::store::StoreError;

/// Rows in an answer that cannot be cut short, so that none outgrows memory.
const MAX_ROWS: usize = 50_000;

/// An answer with rows missing would mislead, so there is none.
fn at_most(limit: usize, rows: usize) -> Result<(), StoreError> {
    if rows > limit { Err(StoreError::TooManyRows) } else { Ok(()) }
}
