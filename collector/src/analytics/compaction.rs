//! Compaction, which carries the change log into segments, and keeps the segments few.
//!
//! Collectors share it by claiming one partition at a time in the database. It never writes or
//! locks a session, and every step leaves the answers as they were.

mod claim;
mod copy;
mod rewrite;

use std::collections::BTreeMap;
use std::time::Duration;

use self::claim::Claim;
use super::partitions::{self, PartitionState};
use super::worker::Worker;
use crate::store::{Database, Sql, Store, StoreError, retry_conflicts, session_number};

const POLL_PERIOD: Duration = Duration::from_secs(2);

/// Fewer pending sessions cost a query less than one more segment would.
const WORTH_A_SEGMENT: i64 = 128;

/// Even a single change is compacted after this long.
const LONGEST_WAIT_MS: i64 = 30_000;

/// Steps in one partition before the others get their turn.
const STEPS_PER_TURN: usize = if cfg!(test) { 1 } else { 16 };

/// What one partition has waiting.
#[derive(Clone, Copy, Default)]
struct Backlog {
    state: PartitionState,
    changes: i64,
    oldest_ms: Option<i64>,
    is_urgent: bool,
}

impl Backlog {
    fn has_work(&self) -> bool {
        let Self { state, changes, .. } = self;
        !state.belongs_to_newer_release() && (*changes > 0 || !state.is_built())
    }

    fn is_due(&self, now_ms: i64) -> bool {
        let has_waited = |oldest_ms: i64| (now_ms - oldest_ms).abs() >= LONGEST_WAIT_MS;
        self.is_urgent
            || self.changes >= WORTH_A_SEGMENT
            || !self.state.is_built()
            || self.oldest_ms.is_some_and(has_waited)
    }
}

/// How far the segments are behind the sessions, for all collectors together.
#[derive(Default)]
pub(crate) struct CompactionLag {
    /// Changes to sessions, and the sessions of partitions that are yet to be built.
    pub(crate) pending: i64,
    /// The age of the oldest pending change.
    pub(crate) seconds: f64,
}

impl Store {
    /// Compacts whatever falls due. It never returns.
    pub(crate) async fn keep_compacting(&self) {
        let mut was_failing = false;
        loop {
            let outcome = self.compact_once(false).await;
            if let (Err(cause), false) = (&outcome, was_failing) {
                tracing::warn!(%cause, "compaction failed, and will be tried again");
            }
            was_failing = outcome.is_err();
            if !matches!(outcome, Ok(true)) {
                tokio::time::sleep(POLL_PERIOD).await;
            }
        }
    }

    /// Compacts all that is pending, but for the partitions that another collector is working on.
    pub(crate) async fn compact(&self) -> Result<(), StoreError> {
        while self.compact_once(true).await? {}
        Ok(())
    }

    /// Gives each partition a turn. Returns whether any has work left over.
    pub(super) async fn compact_once(&self, is_forced: bool) -> Result<bool, StoreError> {
        let mut backlogs = Vec::from_iter(self.backlogs().await?);
        backlogs.sort_by_key(|(_, backlog)| backlog.oldest_ms);
        let (mut has_more, mut failure) = (false, None);
        for (partition, backlog) in backlogs {
            let now_ms = self.database.now_ms();
            let is_wanted = backlog.has_work() && (is_forced || backlog.is_due(now_ms));
            if !is_wanted || !claim::is_free(backlog.state, now_ms, is_forced) {
                continue;
            }
            let database = self.database.clone();
            match Worker::run(move |worker| take_turn(worker, &database, partition, is_forced))
                .await
            {
                Ok(is_unfinished) => has_more |= is_unfinished,
                Err(cause) => failure = Some(cause),
            }
        }
        failure.map_or(Ok(has_more), Err)
    }

    async fn backlogs(&self) -> Result<BTreeMap<i64, Backlog>, StoreError> {
        let reading = retry_conflicts(|| async {
            let mut snapshot = self.database.begin_snapshot().await?;
            let states = partitions::list(&mut snapshot).await?.into_iter();
            let backlog = |(id, state)| (id, Backlog { state, ..Backlog::default() });
            let mut backlogs = BTreeMap::from_iter(states.map(backlog));
            let select = "SELECT partition_id, CAST(sum(session_count) AS BIGINT), min(made_ms), \
                          max(is_urgent) FROM changes GROUP BY partition_id";
            for mut row in snapshot.fetch(Sql::new(select, [])).await? {
                let backlog: &mut Backlog = backlogs.entry(row.take()?).or_default();
                backlog.changes = row.take()?;
                backlog.oldest_ms = row.take()?;
                backlog.is_urgent = row.take::<i64>()? != 0;
            }
            snapshot.commit().await.map(|()| backlogs)
        });
        reading.await
    }

    pub(crate) async fn compaction_lag(&self) -> Result<CompactionLag, StoreError> {
        let mut lag = CompactionLag::default();
        for (partition, Backlog { state, changes, oldest_ms, .. }) in self.backlogs().await? {
            let age_ms = oldest_ms.map_or(0, |oldest_ms| self.database.now_ms() - oldest_ms);
            lag.seconds = lag.seconds.max(age_ms as f64 / 1000.0);
            if state.is_built() {
                lag.pending += changes;
                continue;
            }
            let count = "SELECT count(*) FROM sessions WHERE number >= ? AND number < ?";
            let ends = [partition, partition + 1].map(|of| session_number(of, 0).into());
            let counts = self.database.query(Sql::new(count, ends), |row| row.take::<i64>());
            lag.pending += counts.await?.into_iter().sum::<i64>().max(changes);
        }
        Ok(lag)
    }
}

/// Returns whether the partition has work left over.
fn take_turn(
    worker: &Worker,
    database: &Database,
    partition: i64,
    is_forced: bool,
) -> Result<bool, StoreError> {
    let Some(claim) = Claim::take(worker, database, partition, is_forced)? else {
        return Ok(false);
    };
    match work(&claim) {
        Ok(is_unfinished) => claim.release(is_unfinished).map(|()| is_unfinished),
        Err(StoreError::Damaged) => {
            worker.wait(database.discard_segments(partition))?;
            Ok(true)
        }
        Err(cause) => {
            // If this fails too, the claim lapses by itself.
            let _ = claim.release(false);
            if matches!(cause, StoreError::Conflict) { Ok(true) } else { Err(cause) }
        }
    }
}

fn work(claim: &Claim) -> Result<bool, StoreError> {
    if !claim.was_built {
        rewrite::start_afresh(claim)?;
    }
    let mut written = rewrite::Written::default();
    let mut is_unfinished = true;
    for _ in 0..STEPS_PER_TURN {
        is_unfinished = copy::step(claim, &mut written)?;
        if !is_unfinished {
            break;
        }
    }
    rewrite::merge_small_segments(claim, &written)?;
    Ok(is_unfinished)
}
