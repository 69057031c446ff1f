//! Reads the sessions of an export, a few at a time, and names those that damage keeps from it.

use super::listing::{Listing, Table};
use crate::analytics::{Filter, SelectedIds};
use crate::session::{Days, Session};
use crate::store::{Store, StoreError, WHOLE_SESSIONS};

enum Ids {
    All(Listing),
    Selected(Box<SelectedIds>),
}

pub(crate) struct SessionReader {
    store: Store,
    ids: Ids,
    /// The days whose history is needed.
    period: Days,
    /// Ids that are listed, and whose sessions are yet to be read.
    unread: Vec<String>,
    met_damage: bool,
}

impl SessionReader {
    /// Every session, with enough of its history to count its usage on the days of `period`.
    pub(crate) fn of_everything(store: &Store, period: Days) -> Self {
        Self::new(store, Ids::All(Listing::new(Table::Sessions)), period)
    }

    /// The selected sessions, each with its whole history.
    pub(super) fn of_selected(store: &Store, filter: Filter) -> Self {
        Self::new(store, Ids::Selected(Box::new(store.selected_ids(filter))), Days::default())
    }

    fn new(store: &Store, ids: Ids, period: Days) -> Self {
        Self { store: store.clone(), ids, period, unread: Vec::new(), met_damage: false }
    }

    /// Whether something may be missing or wrong, because the database is damaged.
    pub(crate) fn met_damage(&self) -> bool {
        self.met_damage
    }

    pub(crate) fn note_damage(&mut self, what: &str) {
        tracing::error!("{what}");
        self.met_damage = true;
    }

    /// The next sessions, in the order of their ids. Only `None` is the end.
    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Session>>, StoreError> {
        if self.unread.is_empty() {
            self.unread = self.next_ids().await?;
        }
        if self.unread.is_empty() {
            return Ok(None);
        }
        let mut asked = self.unread.len().min(WHOLE_SESSIONS);
        let (sessions, damaged, read) = loop {
            match self.store.sessions_with_days(&self.unread[..asked], self.period).await {
                Ok(whole) => break (whole.sessions, whole.damaged, whole.read),
                // A broken page of the file fails the whole query, so the culprit is narrowed down.
                Err(StoreError::Corrupt(_)) if asked > 1 => asked /= 2,
                Err(StoreError::Corrupt(_)) => break (Vec::new(), self.unread[..1].to_vec(), 1),
                Err(other) => return Err(other),
            }
        };
        self.unread.drain(..read);
        for id in damaged {
            self.note_damage(&format!("session {id} is damaged, and left out"));
        }
        Ok(Some(sessions))
    }

    async fn next_ids(&mut self) -> Result<Vec<String>, StoreError> {
        let listing = match &mut self.ids {
            Ids::All(listing) => listing,
            Ids::Selected(ids) => return Ok(ids.next(WHOLE_SESSIONS).await?.unwrap_or_default()),
        };
        let ids = listing.next(&self.store).await?;
        if listing.take_has_skipped() {
            self.note_damage("part of the index of sessions is damaged, and they are left out");
        }
        Ok(ids)
    }
}
