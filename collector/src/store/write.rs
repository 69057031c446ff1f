//! One transaction that merges a batch of sessions into those stored.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::connection::Connection;
use super::rows::{self, EarlierDays, Stored};
use super::sql::{Param, Sql};
use super::{StoreError, parts};
use crate::session::{Day, Session};

/// Sessions by id, each the merge of what came for it. Ordered, so that two collectors take
/// their locks in the same order.
pub(crate) struct Batch(BTreeMap<String, Session>);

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

/// The rows that a transaction changes. Every session in them becomes loose.
#[derive(Default)]
pub(crate) struct Changes {
    /// New sessions, and those in which an indexed column changes.
    reindexed: Vec<Vec<Param>>,
    in_place: Vec<Vec<Param>>,
    /// Sessions whose earlier days are all written anew.
    redated: Vec<Param>,
    days: Vec<Vec<Param>>,
    parts: parts::Parts,
}

/// Returns the ids that were left out because their sessions were deleted.
pub(crate) async fn merge_batch(
    transaction: &mut Connection,
    Batch(batch): &Batch,
    today: Day,
) -> Result<Vec<String>, StoreError> {
    let mut stored = rows::load(transaction, batch.keys(), true).await?;
    stored.sort_unstable_by(|a, b| a.session.id.cmp(&b.session.id));
    let is_stored = |id: &String| stored.binary_search_by(|row| row.session.id.cmp(id)).is_ok();
    let mut created = Vec::from_iter(batch.keys().filter(|id| !is_stored(id)));
    let deleted = deleted_among(transaction, &created).await?;
    created.retain(|id| !deleted.contains(id));

    let redated = stored.iter_mut().map(|row| &mut row.session);
    let redated = redated.filter(|session| is_redated(session, &batch[&session.id]));
    rows::load_days(transaction, &mut Vec::from_iter(redated), EarlierDays::All).await?;

    let mut changes = Changes::default();
    for row in stored {
        let incoming = &batch[&row.session.id];
        let is_redated = is_redated(&row.session, incoming);
        changes.update(row, is_redated, |session| session.merge(incoming))?;
    }
    for id in &created {
        changes.create(&batch[*id])?;
    }
    changes.write(transaction, today).await?;

    // A row that is not there cannot be locked: another collector may have created and deleted it.
    if !deleted_among(transaction, &created).await?.is_empty() {
        return Err(StoreError::Conflict);
    }
    Ok(deleted)
}

/// Only a file, or another collector's slow clock, brings a report of an earlier day.
fn is_redated(stored: &Session, incoming: &Session) -> bool {
    incoming.history.first_day() < Some(Day::of(stored.state.last_seen_ms))
}

async fn deleted_among(
    transaction: &mut Connection,
    ids: &[&String],
) -> Result<Vec<String>, StoreError> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Param::all(ids.iter().copied());
    let select = Sql::any_of("SELECT id FROM tombstones WHERE id", ids, "");
    transaction.fetch_as(select, |row| row.take()).await
}

impl Changes {
    fn create(&mut self, session: &Session) -> Result<(), StoreError> {
        let revision = rand::random_range(0..i64::MAX / 2);
        self.reindexed.push(rows::session_row(session, revision)?);
        self.days.extend(rows::day_rows(session)?);
        self.parts.extend(session.parts.clone());
        Ok(())
    }

    /// With `has_all_days`, the session's days replace those stored. Otherwise they add to them.
    pub(crate) fn update(
        &mut self,
        stored: Stored,
        has_all_days: bool,
        change: impl FnOnce(&mut Session),
    ) -> Result<(), StoreError> {
        let Stored { mut session, revision, is_loose, .. } = stored;
        let (held_parts, last_day) =
            (session.state.part_ids(), Day::of(session.state.last_seen_ms));
        change(&mut session);
        let stays_indexed = is_loose && Day::of(session.state.last_seen_ms) == last_day;
        let destination = if stays_indexed { &mut self.in_place } else { &mut self.reindexed };
        destination.push(rows::session_row(&session, revision + 1)?);
        self.days.extend(rows::day_rows(&session)?);
        if has_all_days {
            self.redated.push(session.id.into());
        }
        let taken_up = session.parts.into_iter().filter(|(id, _)| !held_parts.contains(&Some(*id)));
        self.parts.extend(taken_up);
        Ok(())
    }

    pub(crate) async fn write(
        self,
        transaction: &mut Connection,
        today: Day,
    ) -> Result<(), StoreError> {
        for (sessions, is_reindexed) in [(self.reindexed, true), (self.in_place, false)] {
            let (expected, on_conflict) = (sessions.len() as u64, rows::on_conflict(is_reindexed));
            if transaction.insert(rows::SESSIONS, sessions, &on_conflict).await? != expected {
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
