//! Reports from files, and the lines of a backup.

use super::write::{Batch, merge_batch};
use super::{Store, StoreError, remove, secret_or};
use crate::session::{BackupLine, Report};

#[derive(Debug)]
pub(crate) enum Entry {
    Report(Report),
    Backup(BackupLine),
}

/// What an import could not do.
#[derive(Default)]
pub(crate) struct Imported {
    /// Sessions that were left out because they had been deleted.
    pub(crate) of_deleted_sessions: u64,
    /// The store had hashed with a secret of its own, and keeps it.
    pub(crate) secret_differs: bool,
}

impl Store {
    /// Stores a few hundred entries in one transaction, without queueing.
    pub(crate) async fn import(&self, entries: Vec<Entry>) -> Result<Imported, StoreError> {
        self.database.write(|| self.try_import(&entries)).await
    }

    async fn try_import(&self, entries: &[Entry]) -> Result<Imported, StoreError> {
        let mut transaction = self.database.begin_write().await?;
        let mut imported = Imported::default();
        let (mut reports, mut sessions, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            match entry {
                Entry::Report(report) => reports.push(report),
                Entry::Backup(BackupLine::Session(session)) => sessions.push(session),
                Entry::Backup(BackupLine::Deleted(id)) => deleted.push(id.clone()),
                Entry::Backup(BackupLine::Secret(secret)) => {
                    imported.secret_differs |=
                        secret_or(&mut transaction, secret).await? != *secret;
                }
            }
        }
        remove::remove_sessions(&mut transaction, &deleted).await?;
        remove::bury(&mut transaction, &deleted).await?;

        let mut batch = Batch::of_reports(&mut transaction, &reports).await?;
        for session in sessions {
            batch.add(*session.clone());
        }
        let left_out = merge_batch(&mut transaction, batch, self.database.today()).await?;
        imported.of_deleted_sessions = left_out.len() as u64;
        transaction.commit().await.map(|()| imported)
    }
}
