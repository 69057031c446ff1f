//! Columns with history: a row for each day on which a session reported, with its totals so far.
//!
//! The increase over any days is one row less another, however many days there are. Sessions'
//! last rows make one piece and the others a piece a week, so that a query reads few that it
//! does not need.

use std::collections::BTreeMap;

use super::table::{Numbers, Table};
use super::{Column, Pack, Piece, Words};
use crate::analytics::Days;
use crate::session::{Damaged, Day};
use crate::store::rows::EarlierDays;

/// The day that follows a session's last.
pub(super) const NEVER: i64 = i64::MAX;

const DAYS_IN_A_PIECE: i64 = 7;

/// Slot, day, next day, and where the row's pairs end. The row's values follow.
const LEADING_COLUMNS: usize = 4;

/// Those of `Column::Amounts`.
const MOST_COLUMNS: usize = LEADING_COLUMNS + 6;

/// Rows as they are gathered, by piece.
#[derive(Default)]
pub(super) struct Rows(BTreeMap<i64, (Vec<Vec<i64>>, Vec<u8>)>);

impl Rows {
    /// `pairs` rise by their first members. Returns the bytes that this took.
    pub(super) fn push(
        &mut self,
        (slot, day, next_day): (usize, i64, i64),
        values: &[i64],
        pairs: &[(u16, u64)],
    ) -> Result<usize, Damaged> {
        let piece = if next_day == NEVER { NEVER } else { day.div_euclid(DAYS_IN_A_PIECE) };
        let (columns, payload) = self.0.entry(piece).or_default();
        let start = payload.len();
        for pair in pairs {
            payload.extend_from_slice(postcard::to_slice(pair, &mut [0; 16])?);
        }
        let leading = [slot as i64, day, next_day, payload.len() as i64];
        columns.resize_with(LEADING_COLUMNS + values.len(), Vec::new);
        for (column, number) in columns.iter_mut().zip(leading.iter().chain(values)) {
            column.push(*number);
        }
        Ok(size_of::<i64>() * columns.len() + payload.len() - start)
    }

    pub(super) fn into_pieces(self, words: &Words) -> Result<Vec<Piece>, Damaged> {
        let piece = |(columns, payload): (Vec<Vec<i64>>, Vec<u8>)| {
            Ok(Piece {
                first_day: columns[1].iter().copied().min().unwrap_or(0),
                until_day: columns[2].iter().copied().max().unwrap_or(0),
                data: Table::encode(words, &columns, &payload)?,
            })
        };
        self.0.into_values().map(piece).collect()
    }
}

/// The days over which a query counts increases.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) first: i64,
    pub(super) last: i64,
    /// Each day is counted apart.
    pub(crate) is_daily: bool,
}

impl Span {
    /// With neither end given, totals are those since each session began, baseline included.
    pub(crate) fn whole(days: Days) -> Self {
        let first = if days == Days::default() { Day::BASELINE.0 } else { days.first() };
        Self { first, last: days.last(), is_daily: false }
    }

    pub(crate) fn daily(days: Days) -> Self {
        Self { first: days.first(), last: days.last(), is_daily: true }
    }

    /// Pieces with rows that it needs have `first_day <= a AND until_day > b` for one of these.
    pub(super) fn needs(self) -> [(i64, i64); 2] {
        let before = self.first - 1;
        [(before, before), (self.last, if self.is_daily { before } else { self.last })]
    }

    /// What it needs of a loose session, so that one that has run for a year costs no more.
    pub(super) fn earlier_days(self) -> [EarlierDays; 2] {
        let ends = match self.is_daily {
            true => EarlierDays::Within(self.first, self.last),
            false => EarlierDays::LastUpTo(self.last),
        };
        [EarlierDays::LastUpTo(self.first - 1), ends]
    }
}

/// A pack's column with history, oldest piece first.
pub(crate) struct Series<'p> {
    pub(crate) words: Vec<&'p str>,
    pieces: Vec<PieceView<'p>>,
    slots: usize,
}

struct PieceView<'p> {
    columns: [Numbers; MOST_COLUMNS],
    payload: &'p [u8],
}

/// One session's totals at the end of one day.
#[derive(Clone, Copy)]
pub(crate) struct Row<'s> {
    piece: &'s PieceView<'s>,
    row: usize,
}

/// One session over a span, or over one day of a daily span.
pub(crate) struct Step<'s> {
    pub(crate) slot: usize,
    /// The last day in it on which the session reported.
    pub(crate) day: i64,
    /// The session has not reported on any later day.
    pub(crate) is_last: bool,
    pub(crate) end: Row<'s>,
    /// The last row before it.
    pub(crate) base: Option<Row<'s>>,
}

impl Pack {
    pub(crate) fn series(&self, column: &Column) -> Result<Series<'_>, Damaged> {
        let mut pieces = Vec::from_iter(self.pieces(column));
        pieces.sort_by_key(|piece| (piece.until_day == NEVER, piece.first_day));
        let mut series = Series { words: Vec::new(), pieces: Vec::new(), slots: self.slots };
        for piece in pieces {
            let table = Table::decode(&piece.data)?;
            let columns = std::array::from_fn(|position| table.column(position));
            series.pieces.push(PieceView { columns, payload: table.payload });
            series.words = table.words;
        }
        Ok(series)
    }
}

impl Series<'_> {
    /// Visits the slots that have `Some` in `selected` and reported in `span`.
    #[inline(always)]
    pub(crate) fn for_each_step<T: Copy>(
        &self,
        span: Span,
        selected: &[Option<T>],
        mut visit: impl FnMut(T, Step<'_>),
    ) {
        let mut bases: Vec<Option<Row>> = vec![None; self.slots];
        for piece in &self.pieces {
            let [slots, days, next_days, ..] = &piece.columns;
            for (row, slot) in slots.iter().enumerate() {
                let slot = slot as usize;
                let Some(&Some(selection)) = selected.get(slot) else {
                    continue;
                };
                let (end, day, next_day) = (Row { piece, row }, days.get(row), next_days.get(row));
                if day < span.first {
                    bases[slot] = (next_day >= span.first).then_some(end);
                } else if day <= span.last && (span.is_daily || next_day > span.last) {
                    // A day with nothing to count has no row, and is then no base either.
                    let base = bases[slot].filter(|base| !span.is_daily || base.next_day() == day);
                    visit(selection, Step { slot, day, is_last: next_day == NEVER, end, base });
                    bases[slot] = Some(end);
                }
            }
        }
    }
}

impl<'s> Row<'s> {
    pub(crate) fn day(self) -> i64 {
        self.piece.columns[1].get(self.row)
    }

    fn next_day(self) -> i64 {
        self.piece.columns[2].get(self.row)
    }

    #[inline(always)]
    pub(crate) fn value(self, position: usize) -> i64 {
        self.piece.columns[LEADING_COLUMNS + position].get(self.row)
    }

    #[inline(always)]
    fn pairs(self) -> impl Iterator<Item = (u16, u64)> + 's {
        let ends = &self.piece.columns[3];
        let start = self.row.checked_sub(1).map_or(0, |before| ends.get(before));
        let bytes = self.piece.payload.get(start as usize..ends.get(self.row) as usize);
        let mut bytes = bytes.unwrap_or_default().iter();
        std::iter::from_fn(move || Some((varint(&mut bytes)? as u16, varint(&mut bytes)?)))
    }
}

/// As postcard writes one. Its own reader takes several times as long, and a query reads millions.
#[inline(always)]
fn varint(bytes: &mut std::slice::Iter<u8>) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.next()?;
        number |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

impl Step<'_> {
    /// Visits the pairs whose counts have risen, with how much.
    #[inline(always)]
    pub(crate) fn for_each_rise(&self, mut visit: impl FnMut(u16, u64)) {
        let Some(base) = self.base else {
            return self.end.pairs().for_each(|(index, count)| visit(index, count));
        };
        let mut before = base.pairs().peekable();
        for (index, count) in self.end.pairs() {
            while before.next_if(|(earlier, _)| *earlier < index).is_some() {}
            let earlier = before.next_if(|(same, _)| *same == index).map_or(0, |pair| pair.1);
            if count > earlier {
                visit(index, count - earlier);
            }
        }
    }
}
