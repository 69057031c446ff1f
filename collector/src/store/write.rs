//! One transaction that merges a batch of sessions into those stored.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::changes::{self, Change, DayRanges};
use super::connection::Connection;
use super::fleet_counters::Increases;
use super::rows::{self, Locked};
use super::sql::{Param, Sql};
use super::{Database, StoreError, backfill, parts, remove};
use crate::session::{BeforeMerge, Day, History, Session};

/// Sessions by id, each the merge of what came for it.
#[derive(Default)]
pub(super) struct Batch {
    sessions: BTreeMap<String, Session>,
    /// A session that goes back as far as a damaged one takes its place, as a backup should.
    pub(super) replaces_damaged: bool,
    /// The ids of those from a backup. The fleet's counters have had their usage once already.
    pub(super) restored: BTreeSet<String>,
}

impl FromIterator<Session> for Batch {
    fn from_iter<I: IntoIterator<Item = Session>>(sessions: I) -> Self {
        let mut batch = Self::default();
        for session in sessions {
            match batch.sessions.entry(session.id.clone()) {
                Entry::Vacant(entry) => drop(entry.insert(session)),
                Entry::Occupied(entry) => entry.into_mut().merge(&session),
            }
        }
        batch
    }
}

/// The ids of the sessions in a batch that were not stored.
#[derive(Default)]
pub(crate) struct LeftOut {
    pub(crate) deleted: Vec<String>,
    /// Their stored records cannot be read. They may be a newer release's, so they are kept.
    pub(crate) damaged: Vec<String>,
}

impl Database {
    /// Deletes some sessions for ever, and stores others.
    pub(super) async fn commit(
        &self,
        deleted: &[String],
        batch: &Batch,
    ) -> Result<LeftOut, StoreError> {
        let committing = self.write(|| async {
            let mut transaction = self.begin_write().await?;
            remove::remove_sessions(&mut transaction, deleted, self.now_ms()).await?;
            remove::add_tombstones(&mut transaction, deleted).await?;
            let left_out = merge_batch(&mut transaction, batch, self.now_ms()).await?;
            transaction.commit().await.map(|()| left_out)
        });
        let left_out = committing.await?;
        self.last_stored.set(Some(Instant::now()));
        // The rest of the batch is stored, whatever becomes of the marks.
        let _ = self.mark_damaged(&left_out.damaged).await;
        Ok(left_out)
    }
}

async fn merge_batch(
    transaction: &mut Connection,
    batch: &Batch,
    now_ms: i64,
) -> Result<LeftOut, StoreError> {
    let (mut left_out, mut stored, mut replaced) = (LeftOut::default(), Vec::new(), Vec::new());
    let mut absent = BTreeMap::from_iter(&batch.sessions);
    for row in rows::lock(transaction, batch.sessions.keys()).await? {
        let Some(incoming) = absent.remove(&row.key.id) else { continue };
        match Session::from_record(row.key.id.clone(), &row.record) {
            Ok(session) => stored.push((row, session, incoming)),
            Err(_) if batch.replaces_damaged && incoming.oldest_day().0 <= row.key.oldest_day => {
                absent.insert(&incoming.id, incoming);
                replaced.push(row.key.id);
            }
            Err(_) => left_out.damaged.push(row.key.id),
        }
    }
    remove::remove_sessions(transaction, &replaced, now_ms).await?;
    left_out.deleted = deleted_among(transaction, absent.keys().copied()).await?;
    absent.retain(|id, _| !left_out.deleted.contains(id));

    let pairs = stored.iter_mut().map(|(_, session, incoming)| (session, *incoming));
    backfill::load_affected_days(transaction, pairs).await?;

    let (mut writes, mut increases) = (Writes::default(), Increases::default());
    let mut count = |before: BeforeMerge, session: &Session| {
        if !batch.restored.contains(&session.id) {
            increases.note(&before, session);
        }
    };
    for (row, mut session, incoming) in stored {
        let before = BeforeMerge::of(&session);
        writes.update(row, &mut session, incoming)?;
        count(before, &session);
    }
    absent.values().for_each(|session| count(BeforeMerge::default(), session));
    increases.append(transaction).await?;
    if !absent.is_empty() {
        let first_number = rows::take_numbers(transaction, absent.len()).await?;
        for (number, session) in (first_number..).zip(absent.values()) {
            writes.create(number, session)?;
        }
    }
    writes.store(transaction, now_ms).await?;

    // A row that is not there cannot be locked: another collector may have created and deleted it.
    if !deleted_among(transaction, absent.keys().copied()).await?.is_empty() {
        return Err(StoreError::Conflict);
    }
    Ok(left_out)
}

async fn deleted_among(
    transaction: &mut Connection,
    ids: impl IntoIterator<Item = &String>,
) -> Result<Vec<String>, StoreError> {
    let ids = Param::all(ids);
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let select = Sql::any_of("SELECT id FROM tombstones WHERE id", ids, "");
    transaction.fetch_as(select, |row| row.take()).await
}

/// The rows that a transaction writes.
#[derive(Default)]
pub(super) struct Writes {
    /// New sessions, and those whose `oldest_day` changes.
    reindexed: Vec<Vec<Param>>,
    in_place: Vec<Vec<Param>>,
    days: Vec<Vec<Param>>,
    parts: parts::Parts,
    changes: Vec<(i64, Change)>,
}

impl Writes {
    pub(super) fn create(&mut self, number: i64, session: &Session) -> Result<(), StoreError> {
        let (revision, record) = (rand::random_range(0..i64::MAX / 2), session.to_record()?);
        let row = session_row(session, number, session.oldest_day().0, revision, record);
        self.reindexed.push(row);
        let new_days = self.add_days(session, &History::default())?;
        self.parts.extend(session.parts.clone());
        let last_day = session.last_day().0;
        let change = Change { last_day, new_head: true, new_parts: true, ..Change::default() };
        self.changes.push((number, Change { new_days, ..change }));
        Ok(())
    }

    /// `session` has those of its earlier days that `incoming` can change.
    fn update(
        &mut self,
        Locked { key, revision, record: old_record }: Locked,
        session: &mut Session,
        incoming: &Session,
    ) -> Result<(), StoreError> {
        let (old_parts, old_last_day) = (session.state.part_ids(), session.last_day());
        let old_days = session.history.before(old_last_day);
        session.merge(incoming);

        let new_days = self.add_days(session, &old_days)?;
        let record = session.to_record()?;
        let new_head = record != old_record;
        if !new_head && new_days.is_empty() {
            return Ok(());
        }
        let oldest_day = key.oldest_day.min(incoming.oldest_day().0);
        let row = session_row(session, key.number, oldest_day, revision + 1, record);
        if oldest_day == key.oldest_day { &mut self.in_place } else { &mut self.reindexed }
            .push(row);

        let is_backfill = new_days.ranges().iter().any(|days| days.start < old_last_day.0);
        let change = Change {
            last_day: session.last_day().0,
            new_head,
            new_parts: session.state.part_ids() != old_parts,
            stale_days: if is_backfill { new_days.clone() } else { DayRanges::default() },
            new_days,
            is_removed: false,
        };
        self.changes.push((key.number, change));
        let new_parts = std::mem::take(&mut session.parts)
            .into_iter()
            .filter(|(id, _)| !old_parts.contains(&Some(*id)));
        self.parts.extend(new_parts);
        Ok(())
    }

    /// Adds the days before the session's last that differ from `stored`, and returns their span.
    fn add_days(&mut self, session: &Session, stored: &History) -> Result<DayRanges, StoreError> {
        let (mut span, mut first_dated) = (DayRanges::default(), None);
        for (day, usage) in session.history.days() {
            if day < session.last_day() && stored.on(day) != Some(usage) {
                let id = session.id.as_str();
                self.days.push(vec![id.into(), day.0.into(), usage.to_record()?.into()]);
                let start =
                    if day == Day::BASELINE { day } else { *first_dated.get_or_insert(day) };
                span.add(start.0..day.0 + 1);
            }
        }
        Ok(span)
    }

    pub(super) async fn store(
        self,
        transaction: &mut Connection,
        now_ms: i64,
    ) -> Result<(), StoreError> {
        for (rows, is_reindexed) in [(self.reindexed, true), (self.in_place, false)] {
            let expected = rows.len() as u64;
            if transaction.insert(SESSIONS, rows, &on_conflict(is_reindexed)).await? != expected {
                return Err(StoreError::Conflict);
            }
        }
        let replace = "ON CONFLICT (session, day) DO UPDATE SET usage = excluded.usage";
        transaction.insert("days (session, day, usage)", self.days, replace).await?;
        changes::append(transaction, self.changes, now_ms).await?;
        parts::save(transaction, self.parts, Day::of(now_ms)).await
    }
}

const SESSIONS: &str = "sessions \
    (id, number, oldest_day, revision, last_seen_ms, product, version, requests, record)";

fn session_row(
    session: &Session,
    number: i64,
    oldest_day: i64,
    revision: i64,
    record: Vec<u8>,
) -> Vec<Param> {
    vec![
        session.id.as_str().into(),
        number.into(),
        oldest_day.into(),
        revision.into(),
        session.state.last_seen_ms.into(),
        session.state.product().into(),
        session.state.version().into(),
        session.usage().amounts().requests.into(),
        record.into(),
    ]
}

/// Changes no row that another writer has created or changed since it was read.
///
/// SQLite rewrites an index entry whenever its column is set, even to the same value.
fn on_conflict(is_reindexed: bool) -> String {
    let indexed = if is_reindexed { "oldest_day = excluded.oldest_day," } else { "" };
    format!(
        "ON CONFLICT (id) DO UPDATE SET {indexed} revision = excluded.revision, \
         last_seen_ms = excluded.last_seen_ms, product = excluded.product, \
         version = excluded.version, requests = excluded.requests, record = excluded.record \
         WHERE sessions.revision + 1 = excluded.revision"
    )
}
