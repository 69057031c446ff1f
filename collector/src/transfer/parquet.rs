//! The Parquet export: a table of sessions, and three tables of what they did on each day.
//!
//! Sessions come in the order of their ids, each with all its days, while a file holds one day of
//! all sessions. So rows first wait on the disk, sorted by their file, and then one file is written
//! at a time.

mod days;
mod folder;
mod sessions;
mod spool;
mod table;

use std::fmt;

use tokio::task::coop::consume_budget;

use self::days::{DayOfSession, DayWriter};
pub(crate) use self::folder::ExportFolder;
use self::sessions::SessionColumns;
use self::spool::Spool;
use self::table::TableWriter;
use crate::session::{Day, Days, Liveness, Session};

/// A session's file is named after the first digit of its id. So each file can be replaced by
/// itself, and a footer, which its writer holds in memory, describes a sixteenth of the sessions.
const SESSION_FILES: &str = "0123456789abcdef";

pub(crate) struct ParquetExport {
    period: Days,
    columns: SessionColumns,
    sessions: Spool<char>,
    days: Spool<Day>,
    session_count: u64,
}

/// How much an export holds.
pub(crate) struct Written {
    sessions: u64,
    days: usize,
}

impl fmt::Display for Written {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "sessions written: {}; days: {}", self.sessions, self.days)
    }
}

impl ParquetExport {
    /// Its rows wait in `folder`.
    pub(crate) fn new(folder: &ExportFolder, period: Days) -> Self {
        Self {
            period,
            columns: SessionColumns::new(),
            sessions: Spool::new(folder.scratch()),
            days: Spool::new(folder.scratch()),
            session_count: 0,
        }
    }

    pub(crate) fn add(&mut self, session: &Session, liveness: Liveness) -> anyhow::Result<()> {
        self.session_count += 1;
        let digit = session.id.chars().next().unwrap_or('0');
        self.sessions.push(digit, &self.columns.row(session, liveness))?;
        DayOfSession::all(session, self.period).try_for_each(|(day, row)| self.days.push(day, &row))
    }

    /// Writes every file, for `folder` to commit. It yields often, so that it can be stopped.
    pub(crate) async fn stage_in(mut self, folder: &ExportFolder) -> anyhow::Result<Written> {
        let (columns, positions) = self.columns.finish();
        for digit in SESSION_FILES.chars() {
            let mut table = TableWriter::new(folder.stage_sessions(digit)?, &columns)?;
            for row in self.sessions.take::<sessions::Row>(digit)? {
                let row = row?;
                table
                    .push(row.iter().map(|(number, cell)| (positions[*number], cell.borrowed())))?;
                consume_budget().await;
            }
            table.finish()?;
        }

        let days = self.days.keys();
        for day in &days {
            let mut tables = DayWriter::new(folder.stage_day(*day)?)?;
            for row in self.days.take(*day)? {
                tables.push(&row?)?;
                consume_budget().await;
            }
            tables.finish()?;
        }
        for day in folder.days()? {
            if self.period.contains(day) && !days.contains(&day) {
                folder.stage_removal(day)?;
            }
        }
        Ok(Written { sessions: self.session_count, days: days.len() })
    }
}
