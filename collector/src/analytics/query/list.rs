//! Sessions in pages that cost the same at any depth.

use std::collections::BinaryHeap;
use std::fmt;

use foldhash::HashMap;
use hushbeat_schemas::SessionId;

use super::grouping::{Selector, session_ids};
use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::segment::Number;
use crate::analytics::worker::Snapshot;
use crate::analytics::{Filter, Scan};
use crate::session::Session;
use crate::store::{StoreError, parts, rows};

/// What sessions are listed by. Unknown sorts below zero, and ids break ties.
#[derive(Clone, Copy)]
pub(crate) struct Sort(Number);

impl Sort {
    pub(crate) const LAST_SEEN: Self = Self(Number::LAST_SEEN);

    pub(crate) const ALL: [Self; 5] = [
        Self::LAST_SEEN,
        Self(Number::FIRST_SEEN),
        Self(Number::REQUESTS),
        Self(Number::ERRORS),
        Self(Number::DURATION),
    ];

    pub(crate) fn name(self) -> &'static str {
        self.0.name
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Order {
    /// `None` for ids alone.
    pub(crate) sort: Option<Sort>,
    pub(crate) ascending: bool,
}

impl Order {
    /// Inverts the sort key for descending order. Applying it twice restores the key.
    fn orient(self, key: Cursor) -> Cursor {
        if self.ascending { key } else { Cursor { value: !key.value, id: !key.id } }
    }
}

/// A session's sort key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cursor {
    value: i64,
    id: u128,
}

impl Cursor {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (value, id) = text.split_once('_')?;
        let id = u128::from_be_bytes(*id.parse::<SessionId>().ok()?.as_bytes());
        Some(Self { value: value.parse().ok()?, id })
    }

    pub(super) fn session_id(&self) -> String {
        format!("{:032x}", self.id)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.value, self.session_id())
    }
}

pub(crate) struct Page {
    /// With their parts, and their last day only.
    pub(crate) sessions: Vec<Session>,
    pub(crate) total: i64,
    pub(crate) next: Option<Cursor>,
}

impl Scan {
    pub(crate) async fn page(
        self,
        filter: &Filter,
        order: Order,
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        // One more shows whether there is a next page.
        self.run(PageOfSessions(FirstKeys::new(filter, order, cursor, limit + 1))).await
    }
}

/// Finds the sort keys of the first `limit` selected sessions that come after a cursor.
#[derive(Clone)]
pub(super) struct FirstKeys {
    selector: Selector,
    order: Order,
    limit: usize,
    /// This and `first` are oriented, so that the least comes first.
    after: Option<Cursor>,
    first: BinaryHeap<Cursor>,
    /// All that are selected, before the cursor too.
    total: i64,
}

impl FirstKeys {
    pub(super) fn new(filter: &Filter, order: Order, after: Option<Cursor>, limit: usize) -> Self {
        let (selector, after) = (Selector::new(filter, false), after.map(|key| order.orient(key)));
        Self { selector, order, limit, after, first: BinaryHeap::new(), total: 0 }
    }
}

impl Aggregate for FirstKeys {
    type Output = Vec<Cursor>;

    fn span(&self) -> Option<Span> {
        Some(self.selector.span)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let rows = self.selector.select(frame)?;
        self.total += rows.len() as i64;
        let values = self.order.sort.map(|Sort(number)| frame.numbers(number)).transpose()?;
        let oriented = |row: u32| {
            let value = values.as_ref().map_or(0, |values| values[row as usize]);
            self.order.orient(Cursor { value, id: 0 }).value
        };
        // Ids are the widest column, so the values alone rule out as many rows as they can.
        let lowest = self.after.map_or(i64::MIN, |after| after.value);
        let last = self.first.peek().filter(|_| self.first.len() == self.limit);
        let mut highest = last.map_or(i64::MAX, |last| last.value);
        let mut candidates = Vec::from_iter(
            rows.into_iter()
                .map(|row| (oriented(row), row))
                .filter(|(value, _)| (lowest..=highest).contains(value)),
        );
        let mut past_cursor =
            Vec::from_iter(candidates.iter().map(|one| one.0).filter(|v| *v > lowest));
        if past_cursor.len() > self.limit {
            highest = *past_cursor.select_nth_unstable(self.limit - 1).1;
            candidates.retain(|(value, _)| *value <= highest);
        }
        if candidates.is_empty() {
            return Ok(());
        }

        let ids = session_ids(&frame.facts()?.only(candidates.iter().map(|(_, row)| *row)))?;
        for ((value, _), id) in candidates.into_iter().zip(ids) {
            let key = Cursor { value, id: self.order.orient(Cursor { value, id }).id };
            if Some(key) <= self.after {
                continue;
            }
            if self.first.len() < self.limit {
                self.first.push(key);
            } else if let Some(mut last) = self.first.peek_mut().filter(|last| key < **last) {
                *last = key;
            }
        }
        Ok(())
    }

    fn finish(self, _: &Snapshot) -> Result<Vec<Cursor>, StoreError> {
        Ok(self.first.into_sorted_vec().into_iter().map(|key| self.order.orient(key)).collect())
    }
}

#[derive(Clone)]
struct PageOfSessions(FirstKeys);

impl Aggregate for PageOfSessions {
    type Output = Page;

    fn span(&self) -> Option<Span> {
        self.0.span()
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        self.0.add(frame)
    }

    fn finish(self, snapshot: &Snapshot) -> Result<Page, StoreError> {
        let (total, limit) = (self.0.total, self.0.limit - 1);
        let mut keys = self.0.finish(snapshot)?;
        let next = keys.get(limit - 1).copied().filter(|_| keys.len() > limit);
        keys.truncate(limit);
        let ids = Vec::from_iter(keys.iter().map(Cursor::session_id));
        let heads = snapshot.read(async |from| rows::heads_by_id(from, &ids).await)?.into_iter();
        let mut sessions = Vec::from_iter(heads.filter_map(|head| snapshot.unless_damaged(head)));
        let positions = HashMap::from_iter(ids.iter().zip(0..));
        sessions.sort_by_cached_key(|session| positions.get(&session.id).copied());
        snapshot.read(async |from| parts::load(from, &mut sessions).await)?;
        Ok(Page { sessions, total, next })
    }
}
