//! Retention, which removes old sessions, and the old days of those that still report.
//!
//! It reads no record and writes only what changes, so its cost is that of what it drops.

use std::collections::BTreeMap;
use std::time::Duration;

use super::changes::{self, Change, DayRanges};
use super::connection::Connection;
use super::days::{self, Edge};
use super::remove::{REMOVED_AT_ONCE, remove_sessions};
use super::rows::{self, RowKey};
use super::sql::{Param, Sql};
use super::{Database, Store, StoreError};
use crate::session::{Day, format_moment};

/// What one pass removed.
#[derive(Default)]
pub(crate) struct Expired {
    sessions: u64,
    /// Of sessions that remain.
    days: u64,
}

impl Store {
    /// Removes what is older than `retention`, now and from time to time. It never returns.
    pub(crate) async fn keep_retention(&self, retention: Duration) {
        let period = (retention / 10).clamp(Duration::from_secs(1), Duration::from_secs(3600));
        let retention_ms = i64::try_from(retention.as_millis()).unwrap_or(i64::MAX);
        loop {
            let cutoff_ms = self.database.now_ms().saturating_sub(retention_ms).max(0);
            let mut expired = Expired::default();
            let outcome = self.expire(cutoff_ms, &mut expired).await;
            let Expired { sessions, days } = expired;
            if sessions + days > 0 {
                let before = format_moment(cutoff_ms);
                tracing::info!(%before, sessions, days, "retention removed old data");
            }
            if let Err(cause) = outcome {
                tracing::warn!(%cause, "retention failed, and will be tried again");
            }
            tokio::time::sleep(period).await;
        }
    }

    /// Removes the sessions last seen before `cutoff_ms`, and the others' days before its day.
    pub(crate) async fn expire(
        &self,
        cutoff_ms: i64,
        expired: &mut Expired,
    ) -> Result<(), StoreError> {
        let (database, cutoff) = (&self.database, Day::of(cutoff_ms).0);
        // In the order of their numbers, so that compaction rewrites a segment once, not often.
        let select = |condition: &str| {
            let columns = RowKey::COLUMNS;
            format!(
                "SELECT {columns} FROM sessions WHERE {condition} \
                 ORDER BY oldest_day, number LIMIT {REMOVED_AT_ONCE}"
            )
        };
        let with_old_days = Sql::new(select("oldest_day < ?"), [cutoff.into()]);
        while database.expire_selected(with_old_days.clone(), cutoff_ms, expired).await?.is_some() {
        }

        let mut after = Some(i64::MIN);
        while let Some(number) = after {
            let ended_that_day = Sql::new(
                select("oldest_day = ? AND number > ? AND last_seen_ms < ?"),
                Param::integers([cutoff, number, cutoff_ms]),
            );
            after = database.expire_selected(ended_that_day, cutoff_ms, expired).await?;
        }

        let oldest = format!("day = (SELECT min(day) FROM notes) AND day < {cutoff}");
        while database.execute(&format!("DELETE FROM notes WHERE {oldest}")).await? > 0 {}
        Ok(())
    }
}

impl Database {
    /// Returns the number of the last session that `select` found, unless none could be expired.
    async fn expire_selected(
        &self,
        select: Sql,
        cutoff_ms: i64,
        expired: &mut Expired,
    ) -> Result<Option<i64>, StoreError> {
        let selected = self.query(select, RowKey::read).await?;
        let Some(last) = selected.last() else {
            return Ok(None);
        };
        let ids = Vec::from_iter(selected.iter().map(|key| key.id.clone()));
        let expiring = self.write(|| async {
            let mut transaction = self.begin_write().await?;
            let keys = rows::lock(&mut transaction, &ids).await?.into_iter().map(|row| row.key);
            let (ended, lasting): (Vec<_>, Vec<_>) =
                keys.partition(|key| key.last_seen_ms < cutoff_ms);
            let ended = Vec::from_iter(ended.into_iter().map(|key| key.id));
            remove_sessions(&mut transaction, &ended, self.now_ms()).await?;
            let days = expire_days(&mut transaction, &lasting, Day::of(cutoff_ms), self.now_ms());
            let days = days.await?;
            transaction.commit().await?;
            Ok((ended.len() as u64, lasting.len(), days))
        });
        let (ended, lasting, days) = expiring.await?;
        expired.sessions += ended;
        expired.days += days;
        Ok((ended > 0 || lasting > 0).then_some(last.number))
    }
}

/// Each session's last day before `cutoff` loses its date and becomes the baseline, from which the
/// next day's usage is counted. The days before it go. Returns how many days expired.
async fn expire_days(
    transaction: &mut Connection,
    sessions: &[RowKey],
    cutoff: Day,
    now_ms: i64,
) -> Result<u64, StoreError> {
    if sessions.is_empty() {
        return Ok(0);
    }
    let old_days = Vec::from_iter(sessions.iter().map(|key| (&*key.id, key.oldest_day..cutoff.0)));
    let last_days = days::edges(transaction, &old_days, Edge::Last).await?;
    let (mut by_last_day, mut changes) = (BTreeMap::<i64, Vec<Param>>::new(), Vec::new());
    for (key, last) in sessions.iter().zip(last_days) {
        let Some(last) = last else { continue };
        by_last_day.entry(last).or_default().push(key.id.as_str().into());
        let change = Change {
            last_day: key.last_day(),
            stale_days: DayRanges::with_baseline(key.oldest_day..last + 1),
            new_days: DayRanges::of(Day::BASELINE.0..Day::FIRST.0),
            ..Change::default()
        };
        changes.push((key.number, change));
    }

    let mut expired = 0;
    let make_baseline = format!("UPDATE days SET day = {} WHERE session", Day::BASELINE.0);
    for (last, ids) in by_last_day {
        let mut run = async |statement: &str, condition: &str, day: i64| {
            let mut sql = Sql::any_of(statement, ids.clone(), "");
            sql.append(Sql::new(condition, [day.into()]));
            transaction.execute(sql).await
        };
        run("DELETE FROM days WHERE session", "AND day = ?", Day::BASELINE.0).await?;
        expired += run("DELETE FROM days WHERE session", "AND day < ?", last).await?;
        expired += run(&make_baseline, "AND day = ?", last).await?;
    }
    let update = "UPDATE sessions SET revision = revision + 1, oldest_day = ?";
    let mut update = Sql::new(update, [cutoff.0.into()]);
    update.append(Sql::any_of("WHERE id", Param::all(sessions.iter().map(|key| &key.id)), ""));
    transaction.execute(update).await?;
    changes::append(transaction, changes, now_ms).await?;
    Ok(expired)
}
