//! Sessions one by one, and in pages that cost the same at any depth.

use std::fmt;

use hushbeat_schemas::SessionId;

use super::error::retry_conflicts;
use super::span::Span;
use super::sql::{Row, Sql};
use super::{Filter, Store, StoreError, parts, rows};
use crate::session::{HOUR_MS, Session};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Sort {
    pub(crate) name: &'static str,
    /// Never null: unknown sorts below zero.
    value: &'static str,
}

impl Sort {
    pub(crate) const LAST_SEEN: Self = Self::new("lastSeen", "s.last_seen_ms");

    pub(crate) const ALL: [Self; 5] = [
        Self::LAST_SEEN,
        Self::new("firstSeen", "s.first_seen_ms"),
        Self::new("requests", "coalesce(s.requests, -1)"),
        Self::new("errors", "coalesce(s.errors, -1)"),
        Self::new("sessionDurationSec", "coalesce(s.duration_sec, -1)"),
    ];

    const fn new(name: &'static str, value: &'static str) -> Self {
        Self { name, value }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Order {
    pub(crate) sort: Sort,
    pub(crate) ascending: bool,
}

impl Order {
    /// What follows a `WHERE`, to give the `limit` rows after `cursor`.
    fn page(self, cursor: Option<Cursor>, limit: usize) -> Sql {
        let (beyond, direction) = if self.ascending { (">", "ASC") } else { ("<", "DESC") };
        let value = self.sort.value;
        let is_indexed = self.sort == Sort::LAST_SEEN;
        let mut page = Sql::default();
        if let Some(cursor) = cursor {
            let condition = format!("AND ({value}, s.id) {beyond} (?, ?)");
            page = Sql::new(condition, [cursor.value.into(), cursor.id.to_string().into()]);
            if is_indexed {
                page.text += &format!(" AND s.last_hour {beyond}= {}", cursor.value / HOUR_MS);
            }
        }
        let hour = if is_indexed { format!("s.last_hour {direction},") } else { String::new() };
        page.between(
            "",
            &format!("ORDER BY {hour} {value} {direction}, s.id {direction} LIMIT {limit}"),
        )
    }
}

/// The last session of a page, by its place in the order.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    value: i64,
    id: SessionId,
}

impl Cursor {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (value, id) = text.split_once('_')?;
        Some(Self { value: value.parse().ok()?, id: id.parse().ok()? })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.value, self.id)
    }
}

pub(crate) struct Page {
    /// With their parts, and their last day only.
    pub(crate) sessions: Vec<Session>,
    pub(crate) total: i64,
    pub(crate) next: Option<Cursor>,
}

impl Store {
    pub(crate) async fn session(&self, id: &str) -> Result<Option<Session>, StoreError> {
        Ok(self.whole_sessions(&[id.to_owned()]).await?.pop())
    }

    pub(crate) async fn page(
        &self,
        filter: &Filter,
        order: Order,
        cursor: Option<Cursor>,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let selected = self.select(filter).sessions(&Span::reporting(filter.days));
        let count = selected.between("SELECT count(*)", "");
        // Ids first, so that the sort does not carry whole records.
        let mut places =
            selected.between(&format!("SELECT s.id, {} AS place", order.sort.value), "");
        places.append(order.page(cursor, limit + 1));
        let direction = if order.ascending { "ASC" } else { "DESC" };
        let select = places.between(
            &format!("SELECT {}, p.place FROM (", rows::RECORD),
            &format!(
                ") p JOIN sessions s ON s.id = p.id ORDER BY p.place {direction}, s.id {direction}"
            ),
        );
        let reading = retry_conflicts(|| async {
            let mut snapshot = self.database.begin_snapshot().await?;
            let total = snapshot.fetch_one(count.clone()).await?.take()?;
            let read = |row: &mut Row| Ok((rows::read_session(row)?, row.take::<i64>()?));
            let found = snapshot.fetch_as(select.clone(), read).await?;
            let last = found.get(limit - 1).filter(|_| found.len() > limit);
            let next = last.and_then(|(session, value)| {
                let id = session.id.parse().ok()?;
                Some(Cursor { value: *value, id })
            });
            let (mut sessions, _): (Vec<_>, Vec<_>) = found.into_iter().take(limit).unzip();
            parts::load(&mut snapshot, &mut sessions).await?;
            snapshot.commit().await?;
            Ok(Page { sessions, total, next })
        });
        reading.await
    }

    /// The next `limit` selected ids, in their order.
    pub(super) async fn ids_after(
        &self,
        filter: &Filter,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let selected = self.select(filter).sessions(&Span::reporting_by_id(filter.days));
        let mut select = selected.between("SELECT s.id", "");
        let page = format!("AND s.id > ? ORDER BY s.id LIMIT {limit}");
        select.append(Sql::new(page, [after.into()]));
        self.database.query(select, Row::take).await
    }
}
