//! Packs: copies of some thousands of sessions, column by column, which is what queries read.
//!
//! A session is in one pack, or else it is loose. A report makes it loose, and a query packs the
//! few loose sessions for itself, so answers are always current. `packer` keeps them few. A pack
//! never changes, but for the bits that mark its stale slots.

mod build;
mod cache;
mod column;
mod draft;
mod labels;
mod packer;
mod reader;
mod series;
mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use self::cache::Cache;
pub(crate) use self::column::{Column, Number, UNKNOWN, flags};
pub(crate) use self::draft::mark_stale;
pub(crate) use self::labels::{Labels, Words};
pub(crate) use self::reader::Packs;
pub(crate) use self::series::{Span, Step};
use self::table::{Numbers, Table};
use crate::session::{Damaged, Day, PartId};

/// In `sessions.pack`: none.
pub(crate) const LOOSE: i64 = 0;

/// Sessions in a pack at most. `sessions.place` depends on it.
const SLOTS: usize = 4096;

/// Those of a pack's columns that a query asked for.
pub(crate) struct Pack {
    id: i64,
    pub(crate) slots: usize,
    stale: Stale,
    /// By column. One that has nothing but unknowns has no piece.
    pieces: BTreeMap<String, Arc<[Piece]>>,
}

/// A column, or a week of one that has history.
struct Piece {
    /// Its rows hold for the days from this one up to, but not on, `until_day`.
    first_day: i64,
    until_day: i64,
    data: Vec<u8>,
}

impl Piece {
    /// A column without history, which every query needs whole.
    fn timeless(data: Vec<u8>) -> Self {
        Self { first_day: Day::BASELINE.0, until_day: series::NEVER, data }
    }
}

impl Pack {
    /// Those whose sessions have since changed, or gone.
    pub(crate) fn stale_slots(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.min(self.stale.0.len() * 8)).filter(|slot| self.stale.has(*slot))
    }

    /// A column without history.
    fn table(&self, column: &Column) -> Result<Table<'_>, Damaged> {
        let piece = self.pieces(column).first();
        piece.map_or(Ok(Table::default()), |piece| Table::decode(&piece.data))
    }

    /// The number of each slot.
    pub(crate) fn numbers(&self, number: Number) -> Result<Numbers, Damaged> {
        Ok(self.table(&Column::Number(number))?.column(0))
    }

    /// The id of each slot, if `Column::Ids` was read.
    pub(crate) fn ids(&self) -> Result<&[[u8; 16]], Damaged> {
        Ok(self.table(&Column::Ids)?.payload.as_chunks().0)
    }

    /// The parts that its sessions name, if `Column::Parts` was read.
    pub(crate) fn parts(&self) -> Result<Vec<PartId>, Damaged> {
        Ok(self.table(&Column::Parts)?.column(0).iter().map(PartId).collect())
    }

    fn pieces(&self, column: &Column) -> &[Piece] {
        self.pieces.get(&column.name()).map_or(&[], |pieces| pieces)
    }
}

/// A bit for each slot.
#[derive(Default)]
struct Stale(Vec<u8>);

impl Stale {
    fn has(&self, slot: usize) -> bool {
        self.0.get(slot / 8).is_some_and(|bits| bits >> (slot % 8) & 1 == 1)
    }

    fn add(&mut self, slot: usize) {
        self.0.resize(self.0.len().max(slot / 8 + 1), 0);
        self.0[slot / 8] |= 1 << (slot % 8);
    }

    fn count(&self) -> usize {
        self.0.iter().map(|bits| bits.count_ones() as usize).sum()
    }
}

/// A pack and a slot in it, as `sessions.place` has them.
#[derive(Clone, Copy)]
pub(crate) struct Place(pub(crate) i64);

impl Place {
    fn new(pack: i64, slot: usize) -> Self {
        Self(pack * SLOTS as i64 + slot as i64)
    }

    fn pack(self) -> i64 {
        self.0 / SLOTS as i64
    }

    fn slot(self) -> usize {
        (self.0 % SLOTS as i64) as usize
    }
}
