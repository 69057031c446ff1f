//! One transaction that merges a batch of sessions into those stored.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::connection::Connection;
use super::sql::{Param, Sql};
use super::{StoreError, parts, rows};
use crate::session::{Day, Session};

/// Sessions by id, each the merge of what came for it. Ordered, so that two collectors take
/// their locks in the same order.
#[derive(Clone)]
pub(super) struct Batch(BTreeMap<String, Session>);

impl FromIterator<Session> for Batch {
    fn from_iter<I: IntoIterator<Item = Session>>(sessions: I) -> Self {
        let mut batch = BTreeMap::new();
        for session in sessions {
            match batch.entry(session.id.clone()) {
                Entry::Vacant(entry) => drop(entry.insert(session)),
                Entry::Occupied(entry) => entry.into_mut().merge(&session),
            }
        }
        Self(batch)
    }
}

/// A session as it was read, with only its last day unless `has_all_days`.
struct Stored {
    session: Session,
    revision: i64,
    has_all_days: bool,
}

/// The rows that a batch changes.
#[derive(Default)]
struct Changes {
    /// New sessions, and those in which an indexed column changes.
    reindexed: Vec<Vec<Param>>,
    in_place: Vec<Vec<Param>>,
    /// Sessions whose closed days are all written anew.
    redated: Vec<Param>,
    days: Vec<Vec<Param>>,
    parts: parts::Parts,
}

/// Returns the ids that were left out because their sessions were deleted.
pub(super) async fn merge_batch(
    transaction: &mut Connection,
    Batch(mut batch): Batch,
    today: Day,
) -> Result<Vec<String>, StoreError> {
    let mut stored = lock(transaction, &batch).await?;
    let unknown = |batch: &BTreeMap<String, Session>| -> Vec<Param> {
        let ids = batch.keys().filter(|id| !stored.contains_key(*id));
        ids.map(|id| id.as_str().into()).collect()
    };
    let deleted = deleted_among(transaction, unknown(&batch)).await?;
    batch.retain(|id, _| !deleted.contains(id));
    let created = unknown(&batch);

    let mut changes = Changes::default();
    for (id, incoming) in batch {
        changes.merge(stored.remove(&id), incoming)?;
    }
    changes.write(transaction, today).await?;

    // A row that is not there cannot be locked: another collector may have created and deleted it.
    if !deleted_among(transaction, created).await?.is_empty() {
        return Err(StoreError::Conflict);
    }
    Ok(deleted)
}

async fn lock(
    transaction: &mut Connection,
    batch: &BTreeMap<String, Session>,
) -> Result<BTreeMap<String, Stored>, StoreError> {
    let mut stored = BTreeMap::new();
    if batch.is_empty() {
        return Ok(stored);
    }
    let select = format!("SELECT {}, revision FROM sessions s WHERE id", rows::RECORD);
    let ids = batch.keys().map(|id| id.as_str().into()).collect();
    let locking = format!("ORDER BY id {}", transaction.dialect().for_update());
    for mut row in transaction.fetch(Sql::any_of(&select, ids, &locking)).await? {
        let session = rows::read_session(&mut row)?;
        // Only a file, or another collector's slow clock, brings a report of an earlier day.
        let first_incoming = batch.get(&session.id).and_then(|s| s.history.first_day());
        let entry = Stored {
            has_all_days: first_incoming < session.history.first_day(),
            revision: row.take()?,
            session,
        };
        stored.insert(entry.session.id.clone(), entry);
    }
    let redated = stored.values_mut().filter(|stored| stored.has_all_days);
    rows::load_days(transaction, redated.map(|s| &mut s.session).collect()).await?;
    Ok(stored)
}

async fn deleted_among(
    transaction: &mut Connection,
    ids: Vec<Param>,
) -> Result<Vec<String>, StoreError> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let select = Sql::any_of("SELECT id FROM tombstones WHERE id", ids, "");
    transaction.fetch_as(select, |row| row.take()).await
}

impl Changes {
    fn merge(&mut self, stored: Option<Stored>, mut session: Session) -> Result<(), StoreError> {
        let mut held_parts = [None; 4];
        let mut destination = &mut self.reindexed;
        let mut revision = 1;
        if let Some(stored) = stored {
            let before = stored.session;
            session.merge(&before);
            if session.state == before.state && session.history == before.history {
                return Ok(());
            }
            if stored.has_all_days {
                self.redated.push(session.id.as_str().into());
            }
            if rows::indexed_values(&session) == rows::indexed_values(&before) {
                destination = &mut self.in_place;
            }
            held_parts = before.state.part_ids();
            revision += stored.revision;
        }
        destination.push(rows::session_row(&session, revision)?);
        self.days.extend(rows::day_rows(&session)?);
        for id in session.state.part_ids() {
            let taken_up = id.filter(|_| !held_parts.contains(&id));
            self.parts.extend(taken_up.and_then(|id| session.parts.remove_entry(&id)));
        }
        Ok(())
    }

    async fn write(self, transaction: &mut Connection, today: Day) -> Result<(), StoreError> {
        for (sessions, on_conflict) in
            [(self.reindexed, &*rows::UPDATE_ALL), (self.in_place, &*rows::UPDATE_UNINDEXED)]
        {
            let expected = sessions.len() as u64;
            let table = &rows::SESSIONS;
            if transaction.insert(table, sessions, on_conflict).await? != expected {
                return Err(StoreError::Conflict);
            }
        }
        if !self.redated.is_empty() {
            let clear = Sql::any_of("DELETE FROM days WHERE session", self.redated, "");
            transaction.execute(clear).await?;
        }
        transaction.insert(rows::DAYS, self.days, "").await?;
        parts::save(transaction, self.parts, today).await
    }
}
