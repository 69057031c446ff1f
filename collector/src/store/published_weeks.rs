//! The weeks that `publish` has drawn. Each is kept for ever, so that its noise is drawn only once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sql::{Row, Sql};
use super::{Store, StoreError};
use crate::session::Day;

/// The version of a week's document. Raise it when a count's meaning changes, and keep reading this.
const FORMAT: u32 = 1;

const MIGRATION: i64 = 5;

/// What one count is of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub(crate) product: String,
    pub(crate) table: String,
    /// `None` stands for all the engines that the table's shares are out of.
    pub(crate) value: Option<String>,
}

/// A week's counts of engine-days, with their noise. It holds nothing that may not be published.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct NoisyWeek {
    /// The noise's standard deviation.
    pub(crate) scale: f64,
    /// A count that came out at or below this was left out.
    pub(crate) threshold: i64,
    pub(crate) counts: Vec<(Subject, i64)>,
}

/// A `NoisyWeek` as it is stored. A backup carries it unread, whatever its version.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct WeekDocument(String);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    week: T,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum UnreadableWeek {
    #[error("it was drawn by a newer release; upgrade the collector")]
    Newer,
    #[error("it is damaged; import a backup that has it")]
    Damaged,
}

impl WeekDocument {
    pub(crate) fn new(week: &NoisyWeek) -> Self {
        Self(serde_json::to_string(&Versioned { format: FORMAT, week }).expect("it is plain data"))
    }

    pub(crate) fn read(&self) -> Result<NoisyWeek, UnreadableWeek> {
        let damaged = |_| UnreadableWeek::Damaged;
        let stored: Versioned<serde_json::Value> =
            serde_json::from_str(&self.0).map_err(damaged)?;
        if stored.format > FORMAT {
            return Err(UnreadableWeek::Newer);
        }
        serde_json::from_value(stored.week).map_err(damaged)
    }

    /// Whether no figure would be lost with it.
    fn is_blank(&self) -> bool {
        match self.read() {
            Ok(week) => week.counts.is_empty(),
            Err(cause) => matches!(cause, UnreadableWeek::Damaged),
        }
    }
}

impl Store {
    /// Every kept week, by its Monday.
    pub(crate) async fn published_weeks(&self) -> Result<BTreeMap<Day, WeekDocument>, StoreError> {
        // An export does not upgrade an older release's database, which lacks the table.
        let applied = "SELECT version FROM _sqlx_migrations WHERE version = ?";
        let applied = self.database.query(Sql::new(applied, [MIGRATION.into()]), |_| Ok(()));
        if applied.await?.is_empty() {
            return Ok(BTreeMap::new());
        }
        let select = Sql::new("SELECT monday, document FROM published_weeks", []);
        let read = |row: &mut Row| Ok((Day(row.take()?), WeekDocument(row.take()?)));
        Ok(BTreeMap::from_iter(self.database.query(select, read).await?))
    }

    /// Keeps those of these weeks that no other collector has kept first.
    pub(crate) async fn keep_weeks(&self, weeks: &[(Day, WeekDocument)]) -> Result<(), StoreError> {
        let keeping = self.database.write(|| async {
            let mut transaction = self.database.begin_write().await?;
            let rows =
                weeks.iter().map(|(monday, week)| vec![monday.0.into(), week.0.as_str().into()]);
            let (table, keep) =
                ("published_weeks (monday, document)", "ON CONFLICT (monday) DO NOTHING");
            transaction.insert(table, rows.collect(), keep).await?;
            transaction.commit().await
        });
        keeping.await
    }

    /// Keeps a backup's week, unless the database has figures of its own for it. Says whether the
    /// two had different figures, which means that the week was drawn twice.
    pub(crate) async fn restore_week(
        &self,
        monday: Day,
        offer: WeekDocument,
    ) -> Result<bool, StoreError> {
        let offered = [(monday, offer)];
        self.keep_weeks(&offered).await?;
        let [(_, offer)] = &offered;
        let restoring = self.database.write(|| async {
            let mut transaction = self.database.begin_write().await?;
            let lock = transaction.dialect().for_update();
            let select = format!("SELECT document FROM published_weeks WHERE monday = ? {lock}");
            let select = Sql::new(select, [monday.0.into()]);
            let kept = WeekDocument(transaction.fetch_one(select).await?.take()?);
            if kept != *offer && kept.is_blank() && offer.read().is_ok() {
                let replace = "UPDATE published_weeks SET document = ? WHERE monday = ?";
                let replace = Sql::new(replace, [offer.0.as_str().into(), monday.0.into()]);
                transaction.execute(replace).await?;
            }
            transaction.commit().await?;
            Ok(kept != *offer && !kept.is_blank() && !offer.is_blank())
        });
        restoring.await
    }
}
