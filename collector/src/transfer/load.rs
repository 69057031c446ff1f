//! Reports from files, and the lines of a backup.

use super::backup::BackupLine;
use crate::session::Report;
use crate::store::{Store, StoreError};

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

/// Stores a few hundred entries in one transaction, without queueing.
pub(crate) async fn load(store: &Store, entries: Vec<Entry>) -> Result<Imported, StoreError> {
    let mut imported = Imported::default();
    let (mut sessions, mut deleted) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Report(report) => sessions.extend(store.session_of(&report).await?),
            Entry::Backup(BackupLine::Session(session)) => sessions.push(session),
            Entry::Backup(BackupLine::Deleted(id)) => deleted.push(id),
            Entry::Backup(BackupLine::Secret(secret)) => {
                imported.secret_differs |= !store.offer_secret(&secret).await?;
            }
        }
    }
    let ids = Vec::from_iter(sessions.iter().map(|session| session.id.clone()));
    let left_out = store.write_sessions(&deleted, sessions).await?;
    imported.of_deleted_sessions = ids.iter().filter(|id| left_out.contains(id)).count() as u64;
    Ok(imported)
}
