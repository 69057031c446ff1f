//! Reports from files, and the lines of a backup.

use std::collections::BTreeSet;

use super::backup::BackupLine;
use crate::session::{DAY_MS, Day, Report, Session};
use crate::store::{Store, StoreError};

#[derive(Debug)]
pub(crate) enum Entry {
    Report(Report),
    Backup(BackupLine),
}

/// How an import went.
#[derive(Default)]
pub(crate) struct Imported {
    /// Reports and exported lines, but for a backup's start and end.
    pub(crate) records: u64,
    /// Those that were left out because their sessions had been deleted.
    pub(crate) of_deleted_sessions: u64,
    /// Entries that were left out because their stored sessions are damaged.
    pub(crate) of_damaged_sessions: u64,
    /// The store had hashed with a secret of its own, and keeps it.
    pub(crate) secret_differs: bool,
    /// The store had published other figures for some week, and keeps them.
    pub(crate) week_differs: bool,
    /// The last moment of the oldest report or day.
    pub(crate) oldest_ms: Option<i64>,
}

/// Stores a few hundred entries in one transaction, without queueing, and adds them to `imported`.
pub(crate) async fn load(
    store: &Store,
    entries: Vec<Entry>,
    imported: &mut Imported,
) -> Result<(), StoreError> {
    let (mut sessions, mut deleted, mut restored) = (Vec::new(), Vec::new(), BTreeSet::new());
    for entry in entries {
        match entry {
            Entry::Report(report) => sessions.extend(store.session_of(&report).await?),
            Entry::Backup(BackupLine::Session(mut session)) => {
                // Release 0.1.0 took reports from the future, and its backups must restore whole.
                session.pull_back_to(store.now().as_millisecond());
                restored.insert(session.id.clone());
                sessions.push(session);
            }
            Entry::Backup(BackupLine::Deleted(id)) => deleted.push(id),
            Entry::Backup(BackupLine::Secret(secret)) => {
                imported.secret_differs |= !store.offer_secret(&secret).await?;
            }
            Entry::Backup(BackupLine::PublishedWeek(monday, document)) => {
                imported.week_differs |= store.restore_week(monday, document).await?;
            }
            Entry::Backup(BackupLine::Start | BackupLine::End(_)) => continue,
        }
        imported.records += 1;
    }
    imported.oldest_ms = sessions.iter().map(oldest_ms).chain(imported.oldest_ms).min();
    let ids = Vec::from_iter(sessions.iter().map(|session| session.id.clone()));
    let left_out = store.write_sessions(&deleted, sessions, restored).await?;
    let entries_of = |some: &[String]| ids.iter().filter(|id| some.contains(id)).count() as u64;
    imported.of_deleted_sessions += entries_of(&left_out.deleted);
    imported.of_damaged_sessions += entries_of(&left_out.damaged);
    Ok(())
}

fn oldest_ms(session: &Session) -> i64 {
    let first_day = session.history.days().map(|(day, _)| day).find(|day| *day != Day::BASELINE);
    let its_end_ms = first_day.map_or(i64::MAX, |day| day.start_ms().saturating_add(DAY_MS));
    its_end_ms.min(session.state.last_seen_ms)
}
