//! Runs queries and compaction on threads of their own, so that they never delay a report.

use std::cell::RefCell;

use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::store::{Connection, Database, StoreError};

/// Lets plain, blocking code wait for the database.
pub(super) struct Worker {
    runtime: Handle,
    /// Closes when nobody awaits the result any more.
    caller: watch::Sender<()>,
}

impl Worker {
    /// If the future is dropped, `work` gets an error from its next wait.
    pub(super) async fn run<T: Send + 'static>(
        work: impl FnOnce(&Self) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (caller, _awaited) = watch::channel(());
        let worker = Self { runtime: Handle::current(), caller };
        let outcome = tokio::task::spawn_blocking(move || work(&worker)).await;
        outcome.unwrap_or_else(|_| Err(StoreError::Unavailable("a worker panicked".to_owned())))
    }

    pub(super) fn wait<T>(
        &self,
        future: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = self.caller.closed() => Err(StoreError::Busy),
                outcome = future => outcome,
            }
        })
    }

    pub(super) fn snapshot(&self, database: &Database) -> Result<Snapshot<'_>, StoreError> {
        let connection = RefCell::new(self.wait(database.begin_snapshot())?);
        Ok(Snapshot { worker: self, connection, damaged: RefCell::default() })
    }
}

/// The database as it stood at one moment.
pub(super) struct Snapshot<'w> {
    worker: &'w Worker,
    connection: RefCell<Connection>,
    damaged: RefCell<Vec<String>>,
}

impl Snapshot<'_> {
    pub(super) fn read<T>(
        &self,
        read: impl AsyncFnOnce(&mut Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.worker.wait(read(&mut self.connection.borrow_mut()))
    }

    /// The value, or else `None`, with the id of the damaged session noted.
    pub(super) fn unless_damaged<T>(&self, read: Result<T, String>) -> Option<T> {
        read.map_err(|id| self.damaged.borrow_mut().push(id)).ok()
    }

    /// Returns the ids of the damaged sessions that it met.
    pub(super) fn close(self) -> Result<Vec<String>, StoreError> {
        self.worker.wait(self.connection.into_inner().commit())?;
        let mut damaged = self.damaged.into_inner();
        damaged.sort_unstable();
        damaged.dedup();
        Ok(damaged)
    }
}
