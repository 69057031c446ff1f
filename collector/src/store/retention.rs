//! Retention, which forgets old sessions, old days and the parts that nothing names any more.

use std::time::Duration;

use super::remove::{BATCH_ROWS, remove_sessions};
use super::rows::{self, EarlierDays};
use super::write::Changes;
use super::{Database, Store, StoreError, parts};
use crate::analytics::pack::{Column, Packs, Span};
use crate::analytics::{Days, Filter};
use crate::session::{Day, PartId};

/// Rounds between two searches for unused parts.
const ROUNDS_PER_SWEEP: u32 = 24;

/// Parts that one pass over the packs clears of suspicion.
const PARTS_PER_PASS: usize = 65_536;

impl Store {
    /// Removes what is older than `retention`, now and from time to time. It never returns.
    pub(crate) async fn keep_retention(&self, retention: Duration) {
        let period = (retention / 10).clamp(Duration::from_secs(1), Duration::from_secs(3600));
        for round in (0..ROUNDS_PER_SWEEP).cycle() {
            let mut outcome = self.expire(retention).await;
            // Not in the first round: a collector that has just started has enough to read.
            if round == 1 && outcome.is_ok() {
                outcome = self.database.expire_parts().await;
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
        let cutoff = Day::of(cutoff_ms);

        loop {
            let ids = self.ids_seen_before(cutoff_ms).await?;
            if ids.is_empty() {
                break;
            }
            for ids in ids.chunks(BATCH_ROWS) {
                database.write(|| database.expire_some(ids, cutoff_ms)).await?;
            }
        }
        let days = Days { from: None, to: Some(Day(cutoff.0 - 1)) };
        let mut with_old_days = self.selected_ids(Filter { days, ..Filter::default() });
        while let Some(ids) = with_old_days.next(rows::WHOLE_SESSIONS).await? {
            database.write(|| database.expire_some(&ids, cutoff_ms)).await?;
        }

        let oldest = format!("day = (SELECT min(day) FROM notes) AND day < {}", cutoff.0);
        while database.execute(&format!("DELETE FROM notes WHERE {oldest}")).await? > 0 {}
        Ok(())
    }
}

impl Database {
    /// Removes those of `ids` that have not reported since `cutoff_ms`, and the others' old days.
    async fn expire_some(&self, ids: &[String], cutoff_ms: i64) -> Result<(), StoreError> {
        let mut transaction = self.begin_write().await?;
        let stored = rows::load(&mut transaction, ids, true).await?.into_iter();
        let (expired, mut lasting): (Vec<_>, Vec<_>) =
            stored.partition(|row| row.session.state.last_seen_ms < cutoff_ms);
        let expired = Vec::from_iter(expired.into_iter().map(|row| row.session.id));
        remove_sessions(&mut transaction, &expired).await?;

        let mut sessions = Vec::from_iter(lasting.iter_mut().map(|row| &mut row.session));
        rows::load_days(&mut transaction, &mut sessions, EarlierDays::All).await?;
        let mut changes = Changes::default();
        for row in lasting {
            changes.update(row, true, |session| session.history.expire(Day::of(cutoff_ms)))?;
        }
        changes.write(&mut transaction, self.today()).await?;
        transaction.commit().await
    }

    /// A writer trusts a part that is marked as used on its today, which may be our yesterday.
    pub(crate) async fn expire_parts(&self) -> Result<(), StoreError> {
        let (idle_since, mut after) = (Day(self.today().0 - 1), PartId(i64::MIN));
        loop {
            let mut idle = parts::idle(self, idle_since, after, PARTS_PER_PASS).await?;
            let Some(&last) = idle.last() else {
                return Ok(());
            };
            after = last;
            let span = Span::whole(Days::default());
            let mut packs = Packs::open(self, vec![Column::Parts], span).await?;
            while let Some(pack) = packs.next().await? {
                for id in pack.parts()? {
                    idle.remove(&id);
                }
            }
            packs.snapshot.commit().await?;
            for ids in Vec::from_iter(idle).chunks(BATCH_ROWS) {
                let removing = self.write(|| async {
                    let mut transaction = self.begin_write().await?;
                    parts::remove(&mut transaction, ids, idle_since).await?;
                    transaction.commit().await
                });
                removing.await?;
            }
        }
    }
}
