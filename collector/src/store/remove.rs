//! Deletion on request, which is for ever, and retention, which only forgets.

use std::time::Duration;

use super::connection::Connection;
use super::select::Filter;
use super::sql::{Param, Row, Sql};
use super::{Database, Store, StoreError, parts};
use crate::session::{Day, HOUR_MS};

/// Rows removed in one transaction: a few milliseconds, after which reports get their turn.
const BATCH_ROWS: usize = 256;

/// Ids found by one scan. Parts and filters have no index, so each scan should find many.
const IDS_PER_SCAN: usize = 16_384;

/// Rounds of retention between two searches for unused parts, which read every session.
const ROUNDS_PER_SWEEP: u32 = 24;

impl Store {
    /// Returns whether there was such a session.
    pub(crate) async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        Ok(self.database.delete(&[id.to_owned()]).await? > 0)
    }

    /// Returns how many sessions there were.
    pub(crate) async fn delete_where(&self, filter: &Filter) -> Result<u64, StoreError> {
        let (mut deleted, mut after) = (0, String::new());
        loop {
            let mut ids = self.ids_after(filter, &after, IDS_PER_SCAN).await?;
            for ids in ids.chunks(BATCH_ROWS) {
                deleted += self.database.delete(ids).await?;
            }
            match ids.pop() {
                Some(last) if ids.len() + 1 == IDS_PER_SCAN => after = last,
                _ => return Ok(deleted),
            }
        }
    }

    /// Removes what is older than `retention`, now and from time to time. It never returns.
    pub(crate) async fn keep_retention(&self, retention: Duration) {
        let period = (retention / 10).clamp(Duration::from_secs(1), Duration::from_secs(3600));
        for round in (0..ROUNDS_PER_SWEEP).cycle() {
            let mut outcome = self.expire(retention).await;
            // Not in the first round: a collector that has just started has enough to read.
            if round == 1 && outcome.is_ok() {
                outcome = expire_parts(&self.database).await;
            }
            if let Err(cause) = outcome {
                tracing::warn!(%cause, "retention failed, and will be tried again");
            }
            tokio::time::sleep(period).await;
        }
    }

    async fn expire(&self, retention: Duration) -> Result<(), StoreError> {
        let database = &self.database;
        let retention_ms = i64::try_from(retention.as_millis()).unwrap_or(i64::MAX);
        let cutoff_ms = database.now_ms().saturating_sub(retention_ms).max(0);
        let cutoff = Day::of(cutoff_ms).0;

        let some_sessions = || expire_sessions(database, cutoff_ms);
        while database.write(some_sessions).await? > 0 {}

        // The last day before the cutoff stays, undated: the next day's usage is counted from it.
        let days_where = |condition: String| {
            format!(
                "(session, next_day) IN \
                 (SELECT session, next_day FROM days WHERE {condition} LIMIT {BATCH_ROWS})"
            )
        };
        let superseded = days_where(format!("day < {cutoff} AND next_day < {cutoff}"));
        let last_expired =
            days_where(format!("day >= 0 AND day < {cutoff} AND next_day >= {cutoff}"));
        let oldest_notes = format!("day = (SELECT min(day) FROM notes) AND day < {cutoff}");
        for statement in [
            format!("DELETE FROM days WHERE {superseded}"),
            format!("UPDATE days SET day = {} WHERE {last_expired}", Day::BASELINE.0),
            format!("DELETE FROM notes WHERE {oldest_notes}"),
        ] {
            while database.execute(&statement).await? > 0 {}
        }
        Ok(())
    }
}

impl Database {
    async fn delete(&self, ids: &[String]) -> Result<u64, StoreError> {
        let deleting = self.write(|| async {
            let mut transaction = self.begin_write().await?;
            let removed = remove_sessions(&mut transaction, ids).await?;
            bury(&mut transaction, &removed).await?;
            transaction.commit().await?;
            Ok(removed.len() as u64)
        });
        deleting.await
    }
}

/// Makes sure that no report brings these sessions back.
pub(super) async fn bury(transaction: &mut Connection, ids: &[String]) -> Result<(), StoreError> {
    let rows = ids.iter().map(|id| vec![id.as_str().into()]).collect();
    let keep = "ON CONFLICT (id) DO NOTHING";
    transaction.insert("tombstones (id)", rows, keep).await.map(drop)
}

/// Returns the ids that were there.
pub(super) async fn remove_sessions(
    transaction: &mut Connection,
    ids: &[String],
) -> Result<Vec<String>, StoreError> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let ids: Vec<Param> = ids.iter().map(|id| id.as_str().into()).collect();
    // Sessions first: that waits for any writer of their days.
    let sessions = Sql::any_of("DELETE FROM sessions WHERE id", ids.clone(), "RETURNING id");
    let removed = transaction.fetch_as(sessions, Row::take).await?;
    let days = Sql::any_of("DELETE FROM days WHERE session", ids, "");
    transaction.execute(days).await?;
    Ok(removed)
}

async fn expire_sessions(database: &Database, cutoff_ms: i64) -> Result<usize, StoreError> {
    let mut transaction = database.begin_write().await?;
    let select = format!(
        "SELECT id FROM sessions WHERE last_hour <= {} AND last_seen_ms < {cutoff_ms} \
         LIMIT {BATCH_ROWS} {}",
        cutoff_ms / HOUR_MS,
        transaction.dialect().for_update()
    );
    let ids = transaction.fetch_as(Sql::new(select, []), Row::take).await?;
    let removed = remove_sessions(&mut transaction, &ids).await?;
    transaction.commit().await?;
    Ok(removed.len())
}

/// A writer trusts a part that is marked as used on its today, which may be our yesterday.
pub(super) async fn expire_parts(database: &Database) -> Result<(), StoreError> {
    let idle_since = Day(database.today().0 - 1);
    let unused = parts::unused(&mut database.reader().await?, idle_since, IDS_PER_SCAN).await?;
    // Each part has up to some hundreds of facts.
    for ids in unused.chunks(16) {
        let removing = database.write(|| async {
            let mut transaction = database.begin_write().await?;
            parts::remove(&mut transaction, ids, idle_since).await?;
            transaction.commit().await
        });
        removing.await?;
    }
    Ok(())
}
