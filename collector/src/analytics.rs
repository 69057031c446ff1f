//! Dimensions, measures, segments and queries. All of it is derived from the store.

mod compaction;
mod dimension;
mod filter;
mod measure;
mod partitions;
mod query;
mod scan;
mod segment;
#[cfg(test)]
mod tests;
mod unused_parts;
mod worker;

pub(crate) use self::compaction::CompactionLag;
pub(crate) use self::dimension::Dimension;
pub(crate) use self::filter::Filter;
pub(crate) use self::measure::{Counted, Group, Phase, declared_lanes};
pub(crate) use self::query::{
    Cell, Cursor, Evidence, Largest, Live, MAX_KEYS, Measure, Moments, Order, Run, Sample,
    SelectedIds, Sort, Summary, Totals,
};
pub(crate) use self::scan::{Batch, Scan};
pub(crate) use self::segment::copy_column;
