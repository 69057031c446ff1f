//! Whole sessions, tombstones and the secret, as imports and exports need them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::connection::Connection;
use super::days::Edge;
use super::error::retry_conflicts;
use super::sql::{Row, Sql};
use super::write::{Batch, LeftOut};
use super::{Store, StoreError, days, parts, rows};
use crate::session::{Day, Days, Report, Secret, Session};

/// Sessions worth asking `whole_sessions` for at once.
pub(crate) const WHOLE_SESSIONS: usize = 64;

/// Days that it holds at once, at a few KiB each, unless one session has more.
const WHOLE_DAYS: i64 = 1024;

/// What became of the first `read` of some ids. One that is in neither list is not there.
#[derive(Default)]
pub(crate) struct WholeSessions {
    /// In the order of the ids, each with its parts and its days.
    pub(crate) sessions: Vec<Session>,
    pub(crate) damaged: Vec<String>,
    pub(crate) read: usize,
}

/// Reads as many of `ids`, from the first on, as fit in a little memory: at least one.
pub(crate) async fn read_whole(
    snapshot: &mut Connection,
    ids: &[String],
) -> Result<WholeSessions, StoreError> {
    read_with_days(snapshot, ids, Days::default()).await
}

/// Each history has the session's newest day, its days within `period`, and the last one before it.
async fn read_with_days(
    snapshot: &mut Connection,
    ids: &[String],
    period: Days,
) -> Result<WholeSessions, StoreError> {
    let heads = rows::heads_by_id(snapshot, ids).await?.into_iter();
    let id_of = |head: &rows::Head| head.as_ref().map_or_else(String::clone, |s| s.id.clone());
    let mut heads = foldhash::HashMap::from_iter(heads.map(|head| (id_of(&head), head)));
    let first = period.from.map_or(days::ALL.start, |_| period.first());
    let within = first..days::ALL.end.min(period.last() + 1);
    // The newest day is in the session's own row, so only a session with earlier ones needs `days`.
    let most_rows = |session: &Session| {
        let (began, ended) = (Day::of(session.state.first_seen_ms).0, session.last_day().0);
        if began < ended { ended.min(within.end) - began.max(within.start - 1) } else { 0 }.max(0)
    };
    let (mut whole, mut held_days) = (WholeSessions::default(), 0);
    for id in ids {
        match heads.remove(id) {
            Some(Ok(session)) => {
                held_days += most_rows(&session);
                if held_days > WHOLE_DAYS && whole.read > 0 {
                    break;
                }
                whole.sessions.push(session);
            }
            Some(Err(id)) => whole.damaged.push(id),
            None => {}
        }
        whole.read += 1;
    }

    let wanted = |range: Range<i64>| {
        let of = |session| if most_rows(session) > 0 { range.clone() } else { 0..0 };
        Vec::from_iter(whole.sessions.iter().map(|session| (&*session.id, of(session))))
    };
    let mut rows = days::read(snapshot, &wanted(within.clone())).await?;
    rows.extend(days::read_edges(snapshot, &wanted(days::ALL.start..first), Edge::Last).await?);
    rows.sort_by_key(|row| row.session);
    for row in rows {
        let session = &mut whole.sessions[row.session];
        match row.usage() {
            Ok(usage) if row.day < session.last_day() => session.history.restore(row.day, usage),
            _ => whole.damaged.push(session.id.clone()),
        }
    }
    whole.damaged.dedup();
    whole.sessions.retain(|session| !whole.damaged.contains(&session.id));
    parts::load(snapshot, &mut whole.sessions).await?;
    Ok(whole)
}

impl Store {
    /// `read_whole`, in a snapshot of its own.
    pub(crate) async fn whole_sessions(&self, ids: &[String]) -> Result<WholeSessions, StoreError> {
        self.sessions_with_days(ids, Days::default()).await
    }

    /// The same, with only the history that their usage on the days of `period` is counted from.
    pub(crate) async fn sessions_with_days(
        &self,
        ids: &[String],
        period: Days,
    ) -> Result<WholeSessions, StoreError> {
        let reading = retry_conflicts(|| async {
            let mut snapshot = self.database.begin_snapshot().await?;
            let whole = read_with_days(&mut snapshot, ids, period).await?;
            snapshot.commit().await.map(|()| whole)
        });
        reading.await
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
    /// `restored` has the ids of those that come from a backup.
    pub(crate) async fn write_sessions(
        &self,
        deleted: &[String],
        sessions: Vec<Session>,
        restored: BTreeSet<String>,
    ) -> Result<LeftOut, StoreError> {
        let mut batch = Batch::from_iter(sessions);
        (batch.replaces_damaged, batch.restored) = (true, restored);
        self.database.commit(deleted, &batch).await
    }
}
