//! Whether reports can be stored. Only a write shows that: a full disk still answers reads.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::sql::Sql;
use super::{Store, StoreError};

/// How long a successful write speaks for the next one.
const PROOF_TIME: Duration = Duration::from_secs(10);

/// As much as a report's transaction writes, so that the last few free blocks do not pass for room.
const PROBE_BYTES: usize = 64 * 1024;

/// When a report or a probe was last stored, unless a write has failed since.
#[derive(Default)]
pub(super) struct LastStored(Mutex<Option<Instant>>);

impl LastStored {
    pub(super) fn set(&self, moment: Option<Instant>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = moment;
    }

    fn is_recent(&self) -> bool {
        let moment = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        moment.is_some_and(|moment| moment.elapsed() < PROOF_TIME)
    }
}

impl Store {
    /// Without a recent report it tries a write of its own, since a load balancer sends no report
    /// to a collector that is not ready.
    pub(crate) async fn check(&self) -> Result<(), StoreError> {
        let database = &self.database;
        if self.queue.has_stopped() {
            return Err(StoreError::Unavailable("the task that stores reports ended".to_owned()));
        }
        if database.last_stored.is_recent() {
            let mut writer = database.pools.writers.acquire().await?;
            return writer.fetch(Sql::new("SELECT count(*) FROM meta", [])).await.map(drop);
        }
        // SQLite skips the pages of a value that have not changed.
        let filler = format!("{:016x}", rand::random::<u64>()).repeat(PROBE_BYTES / 16);
        let probing = database.write(|| async {
            let mut transaction = database.begin_write().await?;
            let row = vec!["probed".into(), filler.as_str().into()];
            let replace = "ON CONFLICT (name) DO UPDATE SET value = excluded.value";
            transaction.insert("meta (name, value)", vec![row], replace).await?;
            transaction.commit().await
        });
        probing.await.map(|()| database.last_stored.set(Some(Instant::now())))
    }
}
