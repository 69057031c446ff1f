//! Exports, a page at a time, so that memory stays flat and a slow reader holds no connection.

use futures_util::Stream;
use futures_util::stream::try_unfold;

use super::backup::BackupLine;
use super::csv::{csv_header, csv_row};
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

/// What comes next. Deleted ids and the secret follow the sessions, so that they cover whatever
/// happened to those during the export.
enum Next {
    Sessions { is_first: bool },
    Deleted { after: String },
    Secret,
    End,
}

struct Export {
    store: Store,
    ids: SelectedIds,
    format: ExportFormat,
    is_backup: bool,
    next: Next,
}

/// Every session and, in JSON Lines, the deleted ids and the secret.
pub(crate) fn backup(
    store: &Store,
    format: ExportFormat,
) -> impl Stream<Item = Result<Vec<u8>, StoreError>> + Send + use<> {
    stream(store, Filter::default(), format, format == ExportFormat::Jsonl)
}

/// The selected sessions, and nothing else.
pub(crate) fn export(
    store: &Store,
    filter: Filter,
    format: ExportFormat,
) -> impl Stream<Item = Result<Vec<u8>, StoreError>> + Send + use<> {
    stream(store, filter, format, false)
}

fn stream(
    store: &Store,
    filter: Filter,
    format: ExportFormat,
    is_backup: bool,
) -> impl Stream<Item = Result<Vec<u8>, StoreError>> + Send + use<> {
    let export = Export {
        store: store.clone(),
        ids: store.selected_ids(filter),
        format,
        is_backup,
        next: Next::Sessions { is_first: true },
    };
    try_unfold(export, |mut export| async {
        Ok(export.next_page().await?.map(|page| (page, export)))
    })
}

impl Export {
    async fn next_page(&mut self) -> Result<Option<Vec<u8>>, StoreError> {
        let lines = match std::mem::replace(&mut self.next, Next::End) {
            Next::Sessions { is_first } => {
                let sessions = self.next_sessions().await?;
                if self.format == ExportFormat::Csv {
                    return self.csv(&sessions, is_first).map(Some);
                }
                sessions.into_iter().map(BackupLine::Session).collect()
            }
            Next::Deleted { after } => {
                let ids = self.store.deleted_ids(after).await?;
                let last = ids.last().cloned();
                self.next = last.map_or(Next::Secret, |after| Next::Deleted { after });
                ids.into_iter().map(BackupLine::Deleted).collect()
            }
            Next::Secret => Vec::from_iter(self.store.secret().await?.map(BackupLine::Secret)),
            Next::End => return Ok(None),
        };
        let mut page = Vec::new();
        for line in lines {
            line.write(self.store.liveness(), &mut page);
        }
        Ok(Some(page))
    }

    async fn next_sessions(&mut self) -> Result<Vec<Session>, StoreError> {
        let Some(ids) = self.ids.next(WHOLE_SESSIONS).await? else {
            self.next =
                if self.is_backup { Next::Deleted { after: String::new() } } else { Next::End };
            return Ok(Vec::new());
        };
        self.next = Next::Sessions { is_first: false };
        self.store.whole_sessions(&ids).await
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
