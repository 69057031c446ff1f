//! Sessions one by one, and in pages that cost the same at any depth.

use std::collections::BinaryHeap;
use std::fmt;

use hushbeat_schemas::SessionId;

use super::scan::{Scan, Selection};
use crate::analytics::Filter;
use crate::analytics::pack::{Column, Number, Span};
use crate::session::Session;
use crate::store::error::retry_conflicts;
use crate::store::{Store, StoreError, parts, rows};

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
    /// Turns a place so that the first in this order is the least, or turns it back.
    fn turn(self, place: Cursor) -> Cursor {
        if self.ascending { place } else { Cursor { value: !place.value, id: !place.id } }
    }
}

/// A session's place in an order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cursor {
    pub(super) value: i64,
    pub(super) id: u128,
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

/// The first sessions in an order.
pub(super) struct First<'a> {
    pub(super) places: Vec<Cursor>,
    /// All that were selected, before the cursor too.
    total: i64,
    /// Still open, so that the sessions can be read as they were found.
    pub(super) scan: Scan<'a>,
}

impl Store {
    pub(crate) async fn session(&self, id: &str) -> Result<Option<Session>, StoreError> {
        Ok(self.whole_sessions(&[id.to_owned()]).await?.sessions.pop())
    }

    pub(crate) async fn page(
        &self,
        filter: &Filter,
        order: Order,
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        retry_conflicts(|| async {
            let First { mut places, total, mut scan } =
                self.first(filter, order, cursor, limit + 1).await?;
            let next = places.get(limit - 1).copied().filter(|_| places.len() > limit);
            places.truncate(limit);
            let ids = Vec::from_iter(places.iter().map(Cursor::session_id));
            let stored = rows::load(&mut scan.packs.snapshot, &ids, false).await?;
            let mut sessions = Vec::from_iter(stored.into_iter().map(|row| row.session));
            sessions.sort_by_cached_key(|session| ids.iter().position(|id| *id == session.id));
            parts::load(&mut scan.packs.snapshot, &mut sessions).await?;
            scan.finish().await.map(|_| Page { sessions, total, next })
        })
        .await
    }

    /// The first `limit` selected sessions that come after `cursor`.
    pub(super) async fn first<'a>(
        &'a self,
        filter: &'a Filter,
        order: Order,
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<First<'a>, StoreError> {
        let sort = order.sort.map(|Sort(number)| number);
        let columns = sort.map(Column::Number).into_iter();
        let columns = columns.chain(Selection::columns_for_reporting(filter)).collect();
        let mut scan = self.scan(filter, &[], Span::whole(filter.days), columns).await?;
        let (after, mut total) = (cursor.map(|cursor| order.turn(cursor)), 0);
        let mut best = BinaryHeap::<Cursor>::new();

        while let Some(mut selection) = scan.next().await? {
            let worst = best.peek().filter(|_| best.len() == limit);
            let may_enter = after.map_or(i64::MIN, |after| after.value)
                ..=worst.map_or(i64::MAX, |worst| worst.value);
            let values = sort.map(|number| selection.pack.numbers(number)).transpose()?;
            let mut candidates = Vec::new();
            selection.for_each_reporting(filter, |slot| {
                total += 1;
                let value = values.as_ref().map_or(0, |values| values.get(slot));
                if may_enter.contains(&order.turn(Cursor { value, id: 0 }).value) {
                    candidates.push((slot, value));
                }
            })?;
            if candidates.is_empty() {
                continue;
            }
            scan.packs.add_ids(&mut selection.pack).await?;
            let ids = selection.pack.ids()?;
            for (slot, value) in candidates {
                let place = order.turn(Cursor { value, id: u128::from_be_bytes(ids[slot]) });
                if Some(place) <= after {
                    continue;
                }
                if best.len() < limit {
                    best.push(place);
                } else if let Some(mut worst) = best.peek_mut().filter(|worst| place < **worst) {
                    *worst = place;
                }
            }
        }
        let places = best.into_sorted_vec().into_iter().map(|place| order.turn(place)).collect();
        Ok(First { places, total, scan })
    }
}
