//! The ids of very many sessions, for exports and deletions.

use std::collections::VecDeque;

use super::list::{Cursor, FirstKeys, Order};
use crate::analytics::{Filter, Scan};
use crate::store::{REMOVED_AT_ONCE, Store, StoreError};

/// Ids that one pass finds.
const IDS_PER_PASS: usize = 65_536;

/// The selected ids in their order. It holds no connection between two calls.
pub(crate) struct SelectedIds {
    store: Store,
    filter: Filter,
    found: VecDeque<String>,
    /// Where the next search starts: in the sessions themselves, or in a pass.
    last_id: String,
    last_key: Option<Cursor>,
    has_found_all: bool,
}

impl Store {
    pub(crate) fn selected_ids(&self, filter: Filter) -> SelectedIds {
        let (found, last_id, last_key, has_found_all) = Default::default();
        SelectedIds { store: self.clone(), filter, found, last_id, last_key, has_found_all }
    }

    /// Returns how many sessions there were.
    pub(crate) async fn delete_where(
        &self,
        filter: &Filter,
        deleted: &mut u64,
    ) -> Result<(), StoreError> {
        let mut selected = self.selected_ids(filter.clone());
        while let Some(ids) = selected.next(REMOVED_AT_ONCE).await? {
            *deleted += self.delete(&ids).await?;
        }
        Ok(())
    }
}

impl SelectedIds {
    /// Up to `limit` more.
    pub(crate) async fn next(&mut self, limit: usize) -> Result<Option<Vec<String>>, StoreError> {
        if self.filter.selects_all() {
            // Straight from the sessions, so that a backup depends on nothing derived.
            let ids = self.store.session_ids(self.last_id.clone(), limit).await?;
            self.last_id = ids.last().unwrap_or(&self.last_id).clone();
            self.found = ids.into();
        } else if self.found.is_empty() && !self.has_found_all {
            let order = Order { sort: None, ascending: true };
            let search = FirstKeys::new(&self.filter, order, self.last_key, IDS_PER_PASS);
            let keys = Scan::alone(&self.store).run(search).await?;
            self.has_found_all = keys.len() < IDS_PER_PASS;
            self.last_key = keys.last().copied();
            self.found = keys.iter().map(Cursor::session_id).collect();
        }
        let ids = Vec::from_iter(self.found.drain(..self.found.len().min(limit)));
        Ok(Some(ids).filter(|ids| !ids.is_empty()))
    }
}
