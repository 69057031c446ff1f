//! Exports, a page at a time, so that memory stays flat and a slow reader holds no connection.
//!
//! Damage to the database does not stop one: it writes all that can still be read.

use super::backup::{BackupLine, Summary};
use super::csv;
use super::listing::{Listing, Table};
use crate::analytics::{Filter, SelectedIds};
use crate::session::Session;
use crate::store::{Store, StoreError, WHOLE_SESSIONS};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum ExportFormat {
    /// JSON Lines, with each session's history. `import` reads it
    #[default]
    Jsonl,
    /// A row for each session, for a spreadsheet
    Csv,
}

/// What comes next. The secret and the deleted ids precede the sessions, so that a backup that is
/// cut short brings no deleted session back.
enum Stage {
    Start,
    Deleted(Listing),
    Sessions,
    Done,
}

enum Ids {
    All(Listing),
    Selected(Box<SelectedIds>),
}

pub(crate) struct Export {
    store: Store,
    format: ExportFormat,
    stage: Stage,
    ids: Ids,
    /// Ids that are listed, and whose sessions are yet to be read.
    unread: Vec<String>,
    has_secret: bool,
    summary: Summary,
}

impl Export {
    /// Every session. In JSON Lines that is a backup, with the secret and the deleted ids.
    pub(crate) fn of_everything(store: &Store, format: ExportFormat) -> Self {
        Self::new(store, format, Ids::All(Listing::new(Table::Sessions)))
    }

    /// The selected sessions, and nothing else.
    pub(crate) fn of_selected(store: &Store, format: ExportFormat, filter: Filter) -> Self {
        Self::new(store, format, Ids::Selected(Box::new(store.selected_ids(filter))))
    }

    fn new(store: &Store, format: ExportFormat, ids: Ids) -> Self {
        Self {
            store: store.clone(),
            format,
            stage: Stage::Start,
            ids,
            unread: Vec::new(),
            has_secret: false,
            summary: Summary::default(),
        }
    }

    /// Whether something may be missing or wrong, because the database is damaged.
    pub(crate) fn met_damage(&self) -> bool {
        self.summary.met_damage
    }

    /// Logs damage to the database, and records it in a backup's last line.
    pub(crate) fn note_damage(&mut self, what: &str) {
        tracing::error!("{what}");
        self.summary.met_damage = true;
    }

    pub(crate) async fn next_page(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        let is_backup = matches!((&self.ids, self.format), (Ids::All(_), ExportFormat::Jsonl));
        let mut page = Vec::new();
        match &mut self.stage {
            Stage::Start if is_backup => {
                self.stage = Stage::Deleted(Listing::new(Table::Tombstones));
                BackupLine::Start.write(self.store.liveness(), &mut page);
                self.write_secret(&mut page).await?;
            }
            Stage::Start => {
                self.stage = Stage::Sessions;
                if self.format == ExportFormat::Csv {
                    page = csv::header();
                }
                // With the first page, so that the API can still answer a failure with a status.
                let first = self.next_sessions().await?;
                self.write_sessions(first.unwrap_or_default(), &mut page);
            }
            Stage::Deleted(listing) => {
                let ids = listing.next(&self.store).await?;
                if listing.take_has_skipped() {
                    self.note_damage("some of the deleted ids are damaged, and left out");
                }
                if ids.is_empty() {
                    self.stage = Stage::Sessions;
                }
                ids.into_iter().for_each(|id| self.write(BackupLine::Deleted(id), &mut page));
            }
            Stage::Sessions => match self.next_sessions().await? {
                Some(sessions) => self.write_sessions(sessions, &mut page),
                None if is_backup => {
                    self.stage = Stage::Done;
                    // A session that reported during the export may have been the first to need it.
                    self.write_secret(&mut page).await?;
                    BackupLine::End(self.summary).write(self.store.liveness(), &mut page);
                }
                None => self.stage = Stage::Done,
            },
            Stage::Done => return Ok(None),
        }
        Ok(Some(page))
    }

    async fn next_sessions(&mut self) -> Result<Option<Vec<Session>>, StoreError> {
        if self.unread.is_empty() {
            self.unread = self.next_ids().await?;
        }
        if self.unread.is_empty() {
            return Ok(None);
        }
        let mut asked = self.unread.len().min(WHOLE_SESSIONS);
        let (sessions, damaged, read) = loop {
            match self.store.whole_sessions(&self.unread[..asked]).await {
                Ok(whole) => break (whole.sessions, whole.damaged, whole.read),
                // A broken page of the file fails the whole query, so the culprit is narrowed down.
                Err(StoreError::Corrupt(_)) if asked > 1 => asked /= 2,
                Err(StoreError::Corrupt(_)) => break (Vec::new(), self.unread[..1].to_vec(), 1),
                Err(other) => return Err(other),
            }
        };
        self.unread.drain(..read);
        for id in damaged {
            self.note_damage(&format!("session {id} is damaged, and left out"));
        }
        Ok(Some(sessions))
    }

    async fn next_ids(&mut self) -> Result<Vec<String>, StoreError> {
        let listing = match &mut self.ids {
            Ids::All(listing) => listing,
            Ids::Selected(ids) => return Ok(ids.next(WHOLE_SESSIONS).await?.unwrap_or_default()),
        };
        let ids = listing.next(&self.store).await?;
        if listing.take_has_skipped() {
            self.note_damage("part of the index of sessions is damaged, and they are left out");
        }
        Ok(ids)
    }

    async fn write_secret(&mut self, page: &mut Vec<u8>) -> Result<(), StoreError> {
        if self.has_secret {
            return Ok(());
        }
        match self.store.secret().await {
            Ok(None) => return Ok(()),
            Ok(Some(secret)) => self.write(BackupLine::Secret(secret), page),
            Err(StoreError::Corrupt(_)) => self.note_damage("the secret is damaged, and left out"),
            Err(other) => return Err(other),
        }
        self.has_secret = true;
        Ok(())
    }

    fn write_sessions(&mut self, sessions: Vec<Session>, page: &mut Vec<u8>) {
        for session in sessions {
            match self.format {
                ExportFormat::Jsonl => self.write(BackupLine::Session(session), page),
                ExportFormat::Csv => page.extend(csv::row(&session, self.store.liveness())),
            }
        }
    }

    fn write(&mut self, line: BackupLine, page: &mut Vec<u8>) {
        match line.write(self.store.liveness(), page) {
            true => self.summary.lines += 1,
            false => self.note_damage("a session's stored JSON is damaged, and it is left out"),
        }
    }
}
