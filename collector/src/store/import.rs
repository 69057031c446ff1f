//! Reports from files, and the lines of a backup.

use super::{Store, StoreError};
use crate::session::{BackupLine, Report};

#[derive(Debug)]
pub(crate) enum Entry {
    Report(Report),
    Backup(BackupLine),
}

/// What an import could not do.
#[derive(Default)]
pub(crate) struct Imported {
    /// Entries that were left out because their sessions had been deleted.
    pub(crate) of_deleted_sessions: u64,
    /// The store had hashed with a secret of its own, and keeps it.
    pub(crate) secret_differs: bool,
}

impl Store {
    /// Stores a few hundred entries in one transaction, without queueing.
    pub(crate) async fn import(&self, entries: Vec<Entry>) -> Result<Imported, StoreError> {
        let database = &self.database;
        let mut imported = Imported::default();
        let (mut sessions, mut deleted) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry {
                Entry::Report(report) => sessions.extend(database.session_of(&report).await?),
                Entry::Backup(BackupLine::Session(session)) => sessions.push(session),
                Entry::Backup(BackupLine::Deleted(id)) => deleted.push(id),
                Entry::Backup(BackupLine::Secret(secret)) => {
                    let kept = database.secret_or(|| secret.clone()).await?;
                    imported.secret_differs |= *kept != secret;
                }
            }
        }
        let ids = Vec::from_iter(sessions.iter().map(|session| session.id.clone()));
        let left_out = database.commit(&deleted, &sessions.into_iter().collect()).await?;
        imported.of_deleted_sessions = ids.iter().filter(|id| left_out.contains(id)).count() as u64;
        Ok(imported)
    }
}
