//! Segments: copies of up to 4,096 rows of one partition, stored column by column.
//!
//! A session is split by how often each piece of it changes, so that a report copies only what it
//! changed. `Kind` has the three pieces. A segment never changes: compaction replaces it.

mod build;
mod catalog;
mod codec;
mod columns;

pub(super) use self::build::{FactsBuilder, NewSegment, SegmentBuilder, merge};
pub(super) use self::catalog::{
    delete, headers, insert, read_column, read_keys, read_whole, with_keys,
};
pub(crate) use self::codec::copy_column;
pub(super) use self::codec::{Cells, Packed, UNKNOWN, Words, read_bins, verify};
pub(super) use self::columns::{
    AMOUNTS, Column, Flag, ID_LANES, Number, PART_LANES, PEAKS, SATURATED, layout,
};
use crate::session::Damaged;
use crate::store::{PARTITION_SLOTS, Slot};

/// Bounds a compaction's memory, and the time for which it keeps reports waiting.
pub(super) const MAX_ROWS: usize = if cfg!(test) { 16 } else { 4096 };

/// Deleting a session rewrites a history segment for each of its days, so these are smaller.
pub(super) const MAX_HISTORY_ROWS: usize = MAX_ROWS / 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A session's state and its newest usage. Each report adds a copy, and the newest holds.
    Heads = 0,
    /// Its id and what its parts say. A copy is added only when it names other parts.
    Facts = 1,
    /// Its cumulative usage at the end of one earlier day, written once.
    History = 2,
}

/// A stored segment, without its rows.
#[derive(Clone)]
pub(super) struct Header {
    pub(super) id: i64,
    pub(super) kind: Kind,
    generation: i64,
    pub(super) day: i64,
    pub(super) until_day: i64,
    pub(super) rows: usize,
}

/// Which session each row of a segment belongs to.
#[derive(Default)]
pub(super) struct Keys {
    pub(super) slots: Vec<Slot>,
    /// Of heads: the day of each session's last report.
    pub(super) last_days: Vec<i64>,
}

impl Keys {
    const SLOT: &str = "slot";
    const LAST_DAY: &str = "lastDay";

    fn encode(&self) -> Result<Vec<u8>, Damaged> {
        let mut column = codec::ColumnWriter::default();
        for (row, slot) in self.slots.iter().enumerate() {
            column.set_number(row, Self::SLOT, (*slot).into());
        }
        for (row, day) in self.last_days.iter().enumerate() {
            column.set_number(row, Self::LAST_DAY, *day);
        }
        column.encode()
    }

    fn decode(bytes: &[u8]) -> Result<Self, Damaged> {
        let cells = Cells::decode(verify(bytes)?)?;
        let slot = |slot: i64| (slot as usize % PARTITION_SLOTS) as Slot;
        Ok(Self {
            slots: cells.lane(Self::SLOT).iter().map(slot).collect(),
            last_days: cells.lane(Self::LAST_DAY).iter().collect(),
        })
    }
}

/// A set of slots.
pub(super) struct SlotSet(Vec<bool>);

impl SlotSet {
    pub(super) fn of(slots: impl IntoIterator<Item = Slot>) -> Self {
        let mut set = Self(vec![false; PARTITION_SLOTS]);
        for slot in slots {
            set.insert(slot);
        }
        set
    }

    #[inline]
    pub(super) fn contains(&self, slot: Slot) -> bool {
        self.0[usize::from(slot)]
    }

    /// Returns whether the slot is new.
    #[inline]
    pub(super) fn insert(&mut self, slot: Slot) -> bool {
        !std::mem::replace(&mut self.0[usize::from(slot)], true)
    }
}
