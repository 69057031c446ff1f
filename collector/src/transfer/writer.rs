//! Exports, a page at a time, so that memory stays flat and a slow reader holds no connection.
//!
//! Damage to the database does not stop one: it writes all that can still be read.

use super::backup::{BackupLine, Summary};
use super::csv;
use super::listing::{Listing, Table};
use super::reader::SessionReader;
use crate::analytics::Filter;
use crate::session::{Days, Session};
use crate::store::{Store, StoreError, UnreadableWeek};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ExportFormat {
    Jsonl,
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

pub(crate) struct Export {
    store: Store,
    format: ExportFormat,
    stage: Stage,
    sessions: SessionReader,
    is_backup: bool,
    has_secret: bool,
    /// Those between a backup's start and its end.
    lines: u64,
}

impl Export {
    /// Every session. In JSON Lines that is a backup, with the secret and the deleted ids.
    pub(crate) fn of_everything(store: &Store, format: ExportFormat) -> Self {
        let sessions = SessionReader::of_everything(store, Days::default());
        Self { is_backup: format == ExportFormat::Jsonl, ..Self::new(store, format, sessions) }
    }

    /// The selected sessions, and nothing else.
    pub(crate) fn of_selected(store: &Store, format: ExportFormat, filter: Filter) -> Self {
        Self::new(store, format, SessionReader::of_selected(store, filter))
    }

    fn new(store: &Store, format: ExportFormat, sessions: SessionReader) -> Self {
        Self {
            store: store.clone(),
            format,
            stage: Stage::Start,
            sessions,
            is_backup: false,
            has_secret: false,
            lines: 0,
        }
    }

    /// Whether something may be missing or wrong, because the database is damaged.
    pub(crate) fn met_damage(&self) -> bool {
        self.sessions.met_damage()
    }

    /// Logs damage to the database, and records it in a backup's last line.
    pub(crate) fn note_damage(&mut self, what: &str) {
        self.sessions.note_damage(what);
    }

    pub(crate) async fn next_page(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        let mut page = Vec::new();
        match &mut self.stage {
            Stage::Start if self.is_backup => {
                self.stage = Stage::Deleted(Listing::new(Table::Tombstones));
                BackupLine::Start.write(self.store.liveness(), &mut page);
                self.write_secret(&mut page).await?;
                self.write_published_weeks(&mut page).await?;
            }
            Stage::Start => {
                self.stage = Stage::Sessions;
                if self.format == ExportFormat::Csv {
                    page = csv::header();
                }
                // With the first page, so that the API can still answer a failure with a status.
                let first = self.sessions.next().await?;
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
            Stage::Sessions => match self.sessions.next().await? {
                Some(sessions) => self.write_sessions(sessions, &mut page),
                None if self.is_backup => {
                    self.stage = Stage::Done;
                    // A session that reported during the export may have been the first to need it.
                    self.write_secret(&mut page).await?;
                    let summary = Summary { lines: self.lines, met_damage: self.met_damage() };
                    BackupLine::End(summary).write(self.store.liveness(), &mut page);
                }
                None => self.stage = Stage::Done,
            },
            Stage::Done => return Ok(None),
        }
        Ok(Some(page))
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

    async fn write_published_weeks(&mut self, page: &mut Vec<u8>) -> Result<(), StoreError> {
        match self.store.published_weeks().await {
            Ok(weeks) => {
                for (monday, document) in weeks {
                    if matches!(document.read(), Err(UnreadableWeek::Damaged)) {
                        self.note_damage(&format!("the published week of {monday} is damaged"));
                    }
                    // Even so, or a restored database would draw it again.
                    self.write(BackupLine::PublishedWeek(monday, document), page);
                }
            }
            Err(StoreError::Corrupt(_)) => {
                self.note_damage("the published weeks are damaged, and left out")
            }
            Err(other) => return Err(other),
        }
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
            true => self.lines += 1,
            false => self.note_damage("a session's stored JSON is damaged, and it is left out"),
        }
    }
}
