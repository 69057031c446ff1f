//! Empties SQLite's write-ahead log, in which removed rows would otherwise stay readable.
//!
//! SQLite overwrites a removed row with zeros, but does so in the log. The database file keeps the
//! row until a checkpoint, and the log keeps older copies of its page until it is cut short.

use std::time::Duration;

use super::sql::{Dialect, Sql};
use super::{Database, Store, StoreError, open};

/// For what other processes remove, such as an import of a backup's deleted ids.
const LONGEST_REST: Duration = Duration::from_secs(60);

/// Lets one checkpoint serve a run of removals.
const SHORTEST_REST: Duration = Duration::from_secs(5);

/// How long a checkpoint may keep reports waiting while it waits for readers.
const READER_WAIT_MS: i64 = 100;

impl Store {
    /// Empties the log soon after each removal. It never returns.
    pub(crate) async fn keep_log_file_empty(&self) {
        let database = &self.database;
        loop {
            tokio::time::sleep(SHORTEST_REST).await;
            let mut outcome = database.truncate_log().await;
            if matches!(outcome, Ok(false)) {
                // Queries that overlap would hold the log for ever, so new ones wait for a moment.
                let _every_turn = database.query_turns.acquire_many(open::READERS).await;
                outcome = database.truncate_log().await;
            }
            if matches!(outcome, Ok(true)) {
                let _ = tokio::time::timeout(LONGEST_REST, database.erased.notified()).await;
            }
        }
    }
}

impl Database {
    /// Says that the last copies of something have just been removed from the tables.
    pub(crate) fn note_erasure(&self) {
        self.erased.notify_one();
    }

    /// Returns whether the log is now empty. A reader of an older snapshot prevents that.
    async fn truncate_log(&self) -> Result<bool, StoreError> {
        let mut writer = self.pools.writers.acquire().await?;
        if writer.dialect() != Dialect::Sqlite {
            return Ok(true);
        }
        let mut pragma = async |text: String| {
            writer.fetch_one(Sql::new(format!("PRAGMA {text}"), [])).await?.take::<i64>()
        };
        let usual_wait_ms = pragma("busy_timeout".to_owned()).await?;
        pragma(format!("busy_timeout = {READER_WAIT_MS}")).await?;
        let is_busy = pragma("wal_checkpoint(TRUNCATE)".to_owned()).await;
        pragma(format!("busy_timeout = {usual_wait_ms}")).await?;
        Ok(is_busy? == 0)
    }
}
