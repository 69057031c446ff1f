//! The source of truth, in SQL: durable writes in batches, deletion and retention.
//!
//! It keeps no state of its own, so any number of collectors can share one server.
//! `migrations/` explains the tables.

mod backfill;
mod bulk;
mod cached;
mod changes;
mod connection;
mod damage;
pub(crate) mod days;
mod error;
mod fleet_counters;
mod last_retention;
mod log_file;
mod notes;
mod open;
pub(crate) mod parts;
mod posted_findings;
mod published_weeks;
mod queue;
mod readiness;
mod remove;
mod retention;
pub(crate) mod rows;
mod secret;
mod sql;
mod supervise;
#[cfg(test)]
pub(crate) mod tests;
mod upgrade;
mod write;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{Mutex, Notify, OnceCell, Semaphore};

pub(crate) use self::bulk::{WHOLE_SESSIONS, read_whole};
pub(crate) use self::changes::{
    Change, DayRanges, PARTITION_SLOTS, Pending, Slot, partition_and_slot, session_number,
};
pub(crate) use self::connection::Connection;
pub(crate) use self::damage::{damaged_numbers, printable_id};
pub(crate) use self::error::{OpenError, StoreError, retry_conflicts};
pub(crate) use self::notes::{Note, note_counts};
pub(crate) use self::open::Location;
pub(crate) use self::parts::Parts;
pub(crate) use self::published_weeks::{NoisyWeek, Subject, UnreadableWeek, WeekDocument};
pub(crate) use self::remove::REMOVED_AT_ONCE;
pub(crate) use self::sql::{Param, Row, Sql};
pub(crate) use self::supervise::supervise;
use crate::session::{Day, Liveness, Report, Secret};

/// Reports waiting for their commit: about a second of the slowest store's work.
pub(crate) const QUEUED_REPORTS: usize = 2048;

/// Time for a query to answer, or for an export to begin.
pub(crate) const QUERY_TIME: Duration = Duration::from_secs(30);

/// Time for one write, with its retries. A cluster that loses a node stalls for nearly as long.
const WRITE_TIME: Duration = Duration::from_secs(25);

pub(crate) struct StoreOptions {
    /// Replaces the rule that a session is silent after three of its intervals.
    pub(crate) silent_after: Option<Duration>,
    pub(crate) query_timeout: Duration,
    /// Reports that may wait to be stored.
    pub(crate) queue_capacity: usize,
    /// Nothing is created, migrated or written, so the tables may be those of an older release.
    pub(crate) read_only: bool,
}

impl Default for StoreOptions {
    fn default() -> Self {
        Self {
            silent_after: None,
            query_timeout: QUERY_TIME,
            queue_capacity: QUEUED_REPORTS,
            read_only: false,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) database: Arc<Database>,
    queue: queue::Queue,
}

/// What the handlers and the writing task share.
pub(crate) struct Database {
    pools: connection::Pools,
    /// Queries wait here for their turn, so that a wait for a connection means an outage.
    query_turns: Arc<Semaphore>,
    pub(crate) options: StoreOptions,
    /// It never changes once it is stored.
    secret: OnceCell<Secret>,
    notes: notes::PendingNotes,
    flushing_notes: Mutex<()>,
    last_stored: readiness::LastStored,
    /// One fewer than the readers, so that queries never keep compaction from a connection.
    pub(crate) scan_turns: Semaphore,
    /// Wakes the task that empties SQLite's log.
    erased: Notify,
}

impl Store {
    /// Opens `sqlite://PATH` or `postgres://…`, and brings its tables up to date.
    pub(crate) async fn open(url: &str, options: StoreOptions) -> Result<Self, OpenError> {
        let capacity = options.queue_capacity;
        let database = Arc::new(Database {
            pools: open::open(url, &options).await?,
            query_turns: Arc::new(Semaphore::new(open::READERS as usize)),
            options,
            secret: OnceCell::new(),
            notes: Default::default(),
            flushing_notes: Default::default(),
            last_stored: Default::default(),
            scan_turns: Semaphore::new(open::READERS as usize - 1),
            erased: Notify::new(),
        });
        if !database.options.read_only {
            database.number_old_sessions().await.map_err(OpenError::Upgrade)?;
        }
        let queue = queue::Queue::start(database.clone(), capacity);
        Ok(Self { database, queue })
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    pub(crate) fn liveness(&self) -> Liveness {
        let millis = |time: Duration| i64::try_from(time.as_millis()).unwrap_or(i64::MAX);
        Liveness {
            now_ms: self.database.now_ms(),
            silent_after_ms: self.database.options.silent_after.map(millis),
        }
    }

    /// Returns once the report is committed. One for a deleted session is dropped.
    pub(crate) async fn ingest(&self, report: Report) -> Result<(), StoreError> {
        match self.database.session_of(&report).await? {
            Some(session) => self.queue.store(session).await,
            None => Ok(()),
        }
    }

    /// Runs one statement that writes, with its values, and returns how many rows changed.
    async fn update(&self, text: &str, params: impl Fn() -> Vec<Param>) -> Result<u64, StoreError> {
        let updating = self.database.write(|| async {
            let mut transaction = self.database.begin_write().await?;
            let changed = transaction.execute(Sql::new(text, params())).await?;
            transaction.commit().await.map(|()| changed)
        });
        updating.await
    }

    /// Reports that wait to be stored.
    pub(crate) fn queued(&self) -> usize {
        self.queue.len()
    }

    /// Stores what is queued, and disconnects.
    pub(crate) async fn close(&self) {
        self.queue.close().await;
        self.database.pools.readers.close().await;
        self.database.pools.writers.close().await;
    }
}

impl Database {
    pub(crate) fn now_ms(&self) -> i64 {
        Timestamp::now().as_millisecond()
    }

    pub(crate) fn today(&self) -> Day {
        Day::of(self.now_ms())
    }

    /// Runs a transaction, again if it conflicts, for `WRITE_TIME` at most.
    pub(crate) async fn write<T, F>(&self, transaction: impl Fn() -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let outcome = match tokio::time::timeout(WRITE_TIME, retry_conflicts(transaction)).await {
            Err(_) | Ok(Err(StoreError::TimedOut)) => {
                Err(StoreError::Unavailable("a write took too long".to_owned()))
            }
            Ok(outcome) => outcome,
        };
        if outcome.is_err() {
            self.last_stored.set(None);
        }
        outcome
    }

    pub(crate) async fn begin_write(&self) -> Result<Connection, StoreError> {
        let writer = self.pools.writers.acquire().await?;
        let begin = writer.dialect().begin_write();
        writer.begin(begin).await
    }

    /// Runs one statement that writes, and returns how many rows changed.
    pub(crate) async fn execute(&self, statement: &str) -> Result<u64, StoreError> {
        let executing = self.write(|| async {
            let mut transaction = self.begin_write().await?;
            let changed = transaction.execute(Sql::new(statement, [])).await?;
            transaction.commit().await.map(|()| changed)
        });
        executing.await
    }

    pub(crate) async fn reader(&self) -> Result<Connection, StoreError> {
        let turn = self.query_turns.clone().acquire_owned().await;
        let turn = turn.map_err(|_| StoreError::Busy)?;
        let reader = self.pools.readers.acquire().await?;
        reader.for_queries(turn, self.options.query_timeout).await
    }

    /// For queries that must agree with each other.
    pub(crate) async fn begin_snapshot(&self) -> Result<Connection, StoreError> {
        let reader = self.reader().await?;
        let begin = reader.dialect().begin_snapshot();
        reader.begin(begin).await
    }

    pub(crate) async fn query<T>(
        &self,
        sql: Sql,
        read: impl Fn(&mut Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let querying = || async { self.reader().await?.fetch_as(sql.clone(), &read).await };
        retry_conflicts(querying).await
    }
}
