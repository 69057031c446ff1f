//! Exports, a page at a time, so that memory stays flat and a slow reader holds no connection.

use futures_util::Stream;
use futures_util::stream::try_unfold;

use super::error::retry_conflicts;
use super::sql::{Row, Sql};
use super::{Filter, Store, StoreError, parts, rows};
use crate::session::{BackupLine, Session, csv_header, csv_row};

/// Sessions in a page. Each may have a row of a few KiB for each day of the retention.
const PAGE_SESSIONS: usize = 32;

const PAGE_IDS: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum ExportFormat {
    /// JSON Lines, with each session's history. `import` reads it
    #[default]
    Jsonl,
    /// A row for each session, for a spreadsheet
    Csv,
}

/// What comes next. Deleted ids and the secret follow the sessions, so that they cover whatever
/// happened to those during the export.
enum Next {
    Sessions { after: String },
    Deleted { after: String },
    Secret,
    End,
}

struct Export {
    store: Store,
    filter: Filter,
    format: ExportFormat,
    is_backup: bool,
    /// The rest of the ids that the last scan found, last first.
    ids: Vec<String>,
    next: Next,
}

impl Store {
    /// Every session and, in JSON Lines, the deleted ids and the secret.
    pub(crate) fn backup(
        &self,
        format: ExportFormat,
    ) -> impl Stream<Item = Result<Vec<u8>, StoreError>> + Send + use<> {
        self.stream(Filter::default(), format, format == ExportFormat::Jsonl)
    }

    /// The selected sessions, and nothing else.
    pub(crate) fn export(
        &self,
        filter: Filter,
        format: ExportFormat,
    ) -> impl Stream<Item = Result<Vec<u8>, StoreError>> + Send + use<> {
        self.stream(filter, format, false)
    }

    fn stream(
        &self,
        filter: Filter,
        format: ExportFormat,
        is_backup: bool,
    ) -> impl Stream<Item = Result<Vec<u8>, StoreError>> + Send + use<> {
        let export = Export {
            store: self.clone(),
            filter,
            format,
            is_backup,
            ids: Vec::new(),
            next: Next::Sessions { after: String::new() },
        };
        try_unfold(export, |mut export| async {
            Ok(export.next_page().await?.map(|page| (page, export)))
        })
    }

    /// The sessions that are still there, whole.
    pub(super) async fn whole_sessions(&self, ids: &[String]) -> Result<Vec<Session>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let select = format!("SELECT {} FROM sessions s WHERE id", rows::RECORD);
        let ids = ids.iter().map(|id| id.as_str().into()).collect();
        let select = Sql::any_of(&select, ids, "ORDER BY id");
        let reading = retry_conflicts(|| async {
            let mut snapshot = self.database.begin_snapshot().await?;
            let mut sessions = snapshot.fetch_as(select.clone(), rows::read_session).await?;
            parts::load(&mut snapshot, &mut sessions).await?;
            rows::load_days(&mut snapshot, Vec::from_iter(&mut sessions)).await?;
            snapshot.commit().await.map(|()| sessions)
        });
        reading.await
    }
}

impl Export {
    async fn next_page(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        let database = self.store.database.clone();
        let lines = match std::mem::replace(&mut self.next, Next::End) {
            Next::Sessions { after } => {
                let sessions = self.next_sessions(&after).await?;
                if self.format == ExportFormat::Csv {
                    return self.csv(&sessions, after.is_empty()).map(Some);
                }
                let line = |session| BackupLine::Session(Box::new(session));
                sessions.into_iter().map(line).collect()
            }
            Next::Deleted { after } => {
                let select =
                    format!("SELECT id FROM tombstones WHERE id > ? ORDER BY id LIMIT {PAGE_IDS}");
                let ids: Vec<String> =
                    database.query(Sql::new(select, [after.into()]), Row::take).await?;
                let last = ids.last().cloned();
                self.next = last.map_or(Next::Secret, |after| Next::Deleted { after });
                ids.into_iter().map(BackupLine::Deleted).collect()
            }
            Next::Secret => {
                Vec::from_iter(database.secret_if_made().await?.map(BackupLine::Secret))
            }
            Next::End => return Ok(None),
        };
        let mut page = Vec::new();
        for line in lines {
            line.write(self.store.liveness(), &mut page);
        }
        Ok(Some(page))
    }

    async fn next_sessions(&mut self, after: &str) -> Result<Vec<Session>, StoreError> {
        if self.ids.is_empty() {
            self.ids = self.store.ids_after(&self.filter, after, PAGE_IDS).await?;
            self.ids.reverse();
        }
        let page = self.ids.split_off(self.ids.len().saturating_sub(PAGE_SESSIONS));
        self.next = match page.first().cloned() {
            Some(after) => Next::Sessions { after },
            None if self.is_backup => Next::Deleted { after: String::new() },
            None => Next::End,
        };
        self.store.whole_sessions(&page).await
    }

    fn csv(&self, sessions: &[Session], is_first: bool) -> Result<Vec<u8>, StoreError> {
        let mut page = Vec::new();
        let mut writer = csv::Writer::from_writer(&mut page);
        let header = is_first.then(|| csv_header().iter().map(|name| name.to_string()).collect());
        let rows = sessions.iter().map(|s| csv_row(s, self.store.liveness()));
        for row in header.into_iter().chain(rows) {
            let written = writer.write_record(row);
            written.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        }
        drop(writer);
        Ok(page)
    }
}
