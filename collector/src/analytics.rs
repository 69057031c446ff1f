//! Dimensions, measures and queries. All of it is derived from the store.

mod dimension;
mod filter;
mod measure;
pub(crate) mod pack;
mod query;

pub(crate) use self::dimension::Dimension;
pub(crate) use self::filter::{Days, Filter};
pub(crate) use self::measure::{Group, Phase};
pub(crate) use self::query::{Cursor, MAX_KEYS, Order, SelectedIds, Sort, Summary, Totals};
