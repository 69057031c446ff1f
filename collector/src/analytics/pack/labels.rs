//! Columns of words: each slot's value in a dimension.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::table::Table;
use super::{Column, Pack, Piece};
use crate::session::{Damaged, PartId, PartKind, Session};

/// Where two parts have a value in one dimension, the earlier gives it.
const PRECEDENCE: [PartKind; 4] =
    [PartKind::System, PartKind::VisualGen, PartKind::Llm, PartKind::Exit];

/// A pack's values in one dimension.
pub(crate) struct Labels<'a> {
    /// The first is `None`, for unknown.
    pub(crate) words: Vec<Option<&'a str>>,
    /// For each slot, a position in `words`.
    pub(crate) codes: Vec<u16>,
}

impl Pack {
    pub(crate) fn labels(&self, column: &Column) -> Result<Labels<'_>, Damaged> {
        let table = self.table(column)?;
        let words = [None].into_iter().chain(table.words.iter().copied().map(Some)).collect();
        let mut codes = Vec::from_iter(table.column(0).iter().map(|code| code as u16));
        codes.resize(self.slots, 0);
        Ok(Labels { words, codes })
    }
}

/// Words, numbered in the order in which they first came.
#[derive(Default)]
pub(crate) struct Words(pub(crate) IndexSet<Box<str>, RandomState>);

impl Words {
    pub(crate) fn position(&mut self, word: &str) -> usize {
        self.0.get_index_of(word).unwrap_or_else(|| self.0.insert_full(word.into()).0)
    }
}

/// One column as it is gathered.
#[derive(Default)]
pub(super) struct LabelColumn {
    words: Words,
    codes: Vec<u16>,
}

impl LabelColumn {
    pub(super) fn code(&mut self, word: &str) -> u16 {
        1 + self.words.position(word) as u16
    }

    /// Slots come in their order, and each keeps the first code that it is given.
    pub(super) fn set(&mut self, slot: usize, code: u16) {
        if self.codes.len() <= slot {
            self.codes.resize(slot, 0);
            self.codes.push(code);
        }
    }

    pub(super) fn into_pieces(self) -> Result<Vec<Piece>, Damaged> {
        if self.codes.is_empty() {
            return Ok(Vec::new());
        }
        let codes = self.codes.into_iter().map(i64::from).collect();
        Ok(vec![Piece::timeless(Table::encode(&self.words, &[codes], &[])?)])
    }
}

/// The columns that come from parts, as they are gathered. Many sessions share a part, so each
/// is read once.
#[derive(Default)]
pub(super) struct Facts {
    /// By dimension.
    pub(super) columns: IndexMap<String, LabelColumn, RandomState>,
    /// Whether a dimension that has no column yet gets one.
    pub(super) takes_all: bool,
    /// Each part's codes, with the positions of their columns.
    parts: HashMap<PartId, Vec<(u32, u16)>>,
}

impl Facts {
    /// Whether `add` needs this part to be at hand.
    pub(super) fn lacks(&self, part: PartId) -> bool {
        (self.takes_all || !self.columns.is_empty()) && !self.parts.contains_key(&part)
    }

    pub(super) fn add(&mut self, slot: usize, session: &Session) {
        let ids = session.state.part_ids();
        for id in PRECEDENCE.into_iter().filter_map(|kind| ids[kind as usize]) {
            if let Some(part) = session.parts.get(&id).filter(|_| self.lacks(id)) {
                let mut codes = Vec::new();
                part.for_each_fact(|dimension, value| {
                    let position = self.columns.get_index_of(dimension).or_else(|| {
                        let add = || self.columns.insert_full(dimension.into(), Default::default());
                        self.takes_all.then(add).map(|(position, _)| position)
                    });
                    codes.extend(position.map(|at| (at as u32, self.columns[at].code(value))));
                });
                self.parts.insert(id, codes);
            }
            for (position, code) in self.parts.get(&id).into_iter().flatten() {
                self.columns[*position as usize].set(slot, *code);
            }
        }
    }
}
