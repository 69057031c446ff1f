//! The background work that keeps loose sessions few, and packs full and fresh.

use std::time::Duration;

use tokio::time::Instant;

use super::LOOSE;
use crate::store::error::retry_conflicts;
use crate::store::sql::{Param, Row, Sql};
use crate::store::{Database, Store, StoreError};

/// The least rest between two rounds, and the longest.
const SHORTEST_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(60);

/// Packing a running session reads its whole history, and its next report undoes the work. So
/// with nobody reading, the packer takes only one part in this many of the time.
const UNWATCHED_SHARE: u32 = 50;

/// Fewer loose sessions than this cost a query about as much as one more pack.
const WORTH_PACKING: i64 = 128;

/// This many are packed whatever it costs, or the next query would be slow.
const TOO_MANY_LOOSE: i64 = 4096;

/// A pack is tidied once its running sessions have reported again, and left only those that ended.
const SETTLED_MS: i64 = 15 * 60_000;

/// Packs come of age in steps of this long, so that many are merged at once.
const TIDY_STEP_MS: i64 = 5 * 60_000;

/// Packs whose sessions are sorted together.
const MERGED_PACKS: usize = 64;

impl Store {
    /// Packs from time to time, for half of the time at most. It never returns.
    pub(crate) async fn keep_packing(&self) {
        let (mut was_failing, mut is_watched, mut rested_at) = (false, false, Instant::now());
        loop {
            let started = Instant::now();
            let is_eager = is_watched || started >= rested_at;
            let outcome = self.pack_if(if is_eager { WORTH_PACKING } else { TOO_MANY_LOOSE }).await;
            if let (Err(cause), false) = (&outcome, was_failing) {
                tracing::warn!(%cause, "packing failed, and will be tried again");
            }
            was_failing = outcome.is_err();
            let worked = started.elapsed();
            rested_at = rested_at.max(started + worked * UNWATCHED_SHARE);

            let next_round = rested_at.min(Instant::now() + LONGEST_REST);
            tokio::time::sleep(worked.max(SHORTEST_REST)).await;
            let queried = self.database.queried.notified();
            is_watched = tokio::time::timeout_at(next_round, queried).await.is_ok();
        }
    }

    /// Packs the sessions that are loose now, and tidies the packs that are due.
    pub(crate) async fn pack(&self) -> Result<(), StoreError> {
        self.pack_if(WORTH_PACKING).await
    }

    async fn pack_if(&self, least_loose: i64) -> Result<(), StoreError> {
        let database = &self.database;
        let count = Sql::new("SELECT count(*) FROM sessions WHERE pack = ?", [LOOSE.into()]);
        let mut loose: i64 = database.query(count, Row::take).await?.pop().unwrap_or(0);
        let is_due = loose >= least_loose;
        while is_due && loose >= WORTH_PACKING {
            match database.pack_some_of(&[LOOSE]).await? {
                0 => break,
                packed => loose -= packed as i64,
            }
        }
        database.tidy(database.now_ms() / TIDY_STEP_MS * TIDY_STEP_MS - SETTLED_MS).await
    }
}

impl Database {
    /// Replaces the packs made before `made_before_ms` that are small, or have stale slots. This
    /// is also what erases the copies of a deleted session.
    pub(crate) async fn tidy(&self, made_before_ms: i64) -> Result<(), StoreError> {
        let select = "SELECT id, stale FROM packs \
                      WHERE made_ms < ? AND (is_small = 1 OR stale IS NOT NULL) ORDER BY last_day";
        let read = |row: &mut Row| Ok((row.take::<i64>()?, row.take::<Option<Vec<u8>>>()?));
        let untidy = self.query(Sql::new(select, [made_before_ms.into()]), read).await?;
        // One small pack has nothing to be merged with.
        if matches!(untidy[..], [(_, None)]) {
            return Ok(());
        }
        for packs in untidy.chunks(MERGED_PACKS) {
            let packs = Vec::from_iter(packs.iter().map(|(id, _)| *id));
            while self.pack_some_of(&packs).await? > 0 {}
            // No session ever moves into an old pack, so these stay empty.
            let ids = Vec::from_iter(packs.into_iter().map(Param::from));
            self.write(|| async {
                let mut transaction = self.begin_write().await?;
                for delete in ["DELETE FROM packs WHERE id", "DELETE FROM pack_columns WHERE pack"]
                {
                    transaction.execute(Sql::any_of(delete, ids.clone(), "")).await?;
                }
                transaction.commit().await
            })
            .await?;
        }
        Ok(())
    }

    /// Moves the longest silent sessions of `sources` to a new pack. Returns how many it tried.
    async fn pack_some_of(&self, sources: &[i64]) -> Result<usize, StoreError> {
        let Some(draft) = retry_conflicts(|| self.draft(sources)).await? else {
            return Ok(0);
        };
        self.adopt(&draft).await.map(|()| draft.pack.slots)
    }
}
