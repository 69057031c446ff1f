//! The ids of very many sessions, for exports, deletions and retention.

use std::collections::VecDeque;

use super::list::{Cursor, First, Order, Sort};
use crate::analytics::{Days, Filter};
use crate::session::Day;
use crate::store::error::retry_conflicts;
use crate::store::sql::{Row, Sql};
use crate::store::{Store, StoreError};

/// Ids that one pass over the packs finds.
const IDS_PER_PASS: usize = 65_536;

/// The selected ids in their order. It holds no connection between two calls.
pub(crate) struct SelectedIds {
    store: Store,
    filter: Filter,
    found: VecDeque<Cursor>,
    last_found: Option<Cursor>,
    has_found_all: bool,
}

impl Store {
    pub(crate) fn selected_ids(&self, filter: Filter) -> SelectedIds {
        let (store, found) = (self.clone(), VecDeque::new());
        SelectedIds { store, filter, found, last_found: None, has_found_all: false }
    }

    /// Some of the sessions whose last report came before `moment_ms`.
    pub(crate) async fn ids_seen_before(&self, moment_ms: i64) -> Result<Vec<String>, StoreError> {
        let days = Days { from: None, to: Some(Day::of(moment_ms)) };
        let filter = Filter { days, ..Filter::default() };
        let order = Order { sort: Some(Sort::LAST_SEEN), ascending: false };
        let places = self.places(&filter, order, Some(Cursor { value: moment_ms, id: 0 })).await?;
        Ok(places.iter().map(Cursor::session_id).collect())
    }

    async fn places(
        &self,
        filter: &Filter,
        order: Order,
        after: Option<Cursor>,
    ) -> Result<Vec<Cursor>, StoreError> {
        retry_conflicts(|| async {
            let First { places, scan, .. } = self.first(filter, order, after, IDS_PER_PASS).await?;
            scan.finish().await.map(|_| places)
        })
        .await
    }
}

impl SelectedIds {
    /// Up to `limit` more.
    pub(crate) async fn next(&mut self, limit: usize) -> Result<Option<Vec<String>>, StoreError> {
        let ids = match self.filter.selects_all() {
            true => self.next_of_all(limit).await?,
            false => self.next_selected(limit).await?,
        };
        Ok(Some(ids).filter(|ids| !ids.is_empty()))
    }

    /// Straight from the sessions, so that a backup depends on no pack.
    async fn next_of_all(&mut self, limit: usize) -> Result<Vec<String>, StoreError> {
        let after = self.last_found.as_ref().map(Cursor::session_id).unwrap_or_default();
        let select = format!("SELECT id FROM sessions WHERE id > ? ORDER BY id LIMIT {limit}");
        let ids: Vec<String> =
            self.store.database.query(Sql::new(select, [after.into()]), Row::take).await?;
        let last = ids.last().and_then(|id| u128::from_str_radix(id, 16).ok());
        self.last_found = last.map(|id| Cursor { value: 0, id }).or(self.last_found);
        Ok(ids)
    }

    async fn next_selected(&mut self, limit: usize) -> Result<Vec<String>, StoreError> {
        if self.found.is_empty() && !self.has_found_all {
            let order = Order { sort: None, ascending: true };
            self.found = self.store.places(&self.filter, order, self.last_found).await?.into();
            self.has_found_all = self.found.len() < IDS_PER_PASS;
            self.last_found = self.found.back().copied();
        }
        let some = self.found.drain(..self.found.len().min(limit));
        Ok(some.map(|place| place.session_id()).collect())
    }
}
