//! Whole sessions, tombstones and the secret, as imports and exports need them.

use super::error::retry_conflicts;
use super::rows::{self, EarlierDays};
use super::sql::{Row, Sql};
use super::{Store, StoreError, parts};
use crate::session::{Report, Secret, Session};

/// What was found of the first `read` of some ids.
pub(crate) struct WholeSessions {
    pub(crate) sessions: Vec<Session>,
    /// The ids of those that cannot be decoded.
    pub(crate) damaged: Vec<String>,
    pub(crate) read: usize,
}

impl Store {
    /// The sessions that are still there, whole.
    pub(crate) async fn whole_sessions(&self, ids: &[String]) -> Result<WholeSessions, StoreError> {
        let reading = retry_conflicts(|| async {
            let mut snapshot = self.database.begin_snapshot().await?;
            let stored = rows::load(&mut snapshot, ids, false).await?;
            let mut sessions = Vec::from_iter(stored.into_iter().map(|row| row.session));
            parts::load(&mut snapshot, &mut sessions).await?;
            rows::load_days(&mut snapshot, &mut Vec::from_iter(&mut sessions), EarlierDays::All)
                .await?;
            snapshot.commit().await.map(|()| sessions)
        });
        Ok(WholeSessions { sessions: reading.await?, damaged: Vec::new(), read: ids.len() })
    }

    /// A page of the sessions' ids, in order, from past `after`.
    pub(crate) async fn session_ids(
        &self,
        after: String,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let select = format!("SELECT id FROM sessions WHERE id > ? ORDER BY id LIMIT {limit}");
        self.database.query(Sql::new(select, [after.into()]), Row::take).await
    }

    /// The same of the deleted sessions.
    pub(crate) async fn deleted_ids(
        &self,
        after: String,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let select = format!("SELECT id FROM tombstones WHERE id > ? ORDER BY id LIMIT {limit}");
        self.database.query(Sql::new(select, [after.into()]), Row::take).await
    }

    /// The hashing secret, if one has been made.
    pub(crate) async fn secret(&self) -> Result<Option<Secret>, StoreError> {
        self.database.secret_if_made().await
    }

    /// Takes `offer` as the hashing secret if there is none, and says whether it is now in use.
    pub(crate) async fn offer_secret(&self, offer: &Secret) -> Result<bool, StoreError> {
        Ok(self.database.secret_or(|| offer.clone()).await? == offer)
    }

    /// What a report says, with its guessable identifiers hashed.
    pub(crate) async fn session_of(&self, report: &Report) -> Result<Option<Session>, StoreError> {
        self.database.session_of(report).await
    }

    /// Deletes some sessions for ever and merges others, in one transaction and without queueing.
    /// Returns the ids of those that were left out because they are deleted.
    pub(crate) async fn write_sessions(
        &self,
        deleted: &[String],
        sessions: Vec<Session>,
    ) -> Result<Vec<String>, StoreError> {
        self.database.commit(deleted, &sessions.into_iter().collect()).await
    }
}
