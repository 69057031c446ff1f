//! Counts of what was refused or dropped: gathered in memory, and added to the `notes` table.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::connection::Connection;
use super::sql::{Param, Sql};
use super::{Database, Store, StoreError};
use crate::session::{Day, Days};

/// Distinct notes kept apart each day. Versions are the senders' to invent, so later ones are
/// counted without theirs; every other member comes from a closed set.
const NOTES_WITH_VERSIONS: usize = 2_000;

/// Rows in an answer, the most frequent first.
const LISTED_NOTES: usize = 1_000;

/// Something wrong with a report. Every string must be safe to store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Note {
    /// The whole report was refused; otherwise one thing in it was dropped or replaced.
    pub(crate) refused: bool,
    pub(crate) reason: &'static str,
    pub(crate) product: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) field: Option<String>,
}

/// Each note seen today or not yet stored, with the times that are not yet stored.
#[derive(Default)]
pub(crate) struct PendingNotes(Mutex<BTreeMap<(Day, Note), i64>>);

impl PendingNotes {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<(Day, Note), i64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, mut key: (Day, Note), times: i64) {
        let mut notes = self.lock();
        if notes.len() >= NOTES_WITH_VERSIONS && !notes.contains_key(&key) {
            key.1.version = None;
        }
        *notes.entry(key).or_default() += times;
    }

    fn take(&self, today: Day) -> Vec<((Day, Note), i64)> {
        let mut taken = Vec::new();
        self.lock().retain(|key, times| {
            if *times > 0 {
                taken.push((key.clone(), std::mem::take(times)));
            }
            key.0 >= today
        });
        taken
    }
}

/// How often a note was made.
pub(crate) struct NoteCount {
    pub(crate) refused: bool,
    pub(crate) reason: String,
    pub(crate) product: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) field: Option<String>,
    pub(crate) times: i64,
    pub(crate) last_day: Day,
}

/// The most frequent notes, and the totals of all.
pub(crate) struct NoteCounts {
    pub(crate) refused: i64,
    pub(crate) dropped: i64,
    pub(crate) rows: Vec<NoteCount>,
}

impl Database {
    /// Counts that cannot be stored now are kept for the next time.
    pub(crate) async fn flush_notes(&self) {
        let _in_turn = self.flushing_notes.lock().await;
        let notes = self.notes.take(self.today());
        if notes.is_empty() {
            return;
        }
        let row = |((day, note), times): &((Day, Note), i64)| -> Vec<Param> {
            let text = |text: &Option<String>| text.as_deref().unwrap_or_default().into();
            vec![
                day.0.into(),
                note.refused.into(),
                note.reason.into(),
                text(&note.product),
                text(&note.version),
                text(&note.field),
                (*times).into(),
            ]
        };
        let stored = self.write(|| async {
            const KEY: &str = "day, refused, reason, product, version, field";
            let table = format!("notes ({KEY}, times)");
            let add =
                format!("ON CONFLICT ({KEY}) DO UPDATE SET times = notes.times + excluded.times");
            let mut transaction = self.begin_write().await?;
            let rows = notes.iter().map(row).collect();
            transaction.insert(&table, rows, &add).await?;
            transaction.commit().await
        });
        if stored.await.is_err() {
            for (key, times) in notes {
                self.notes.add(key, times);
            }
        }
    }
}

impl Store {
    /// Counts a note that was made `times` times. It never waits.
    pub(crate) fn note(&self, mut note: Note, times: u32) {
        // The table has one spelling of unknown, and a statement may not change a row twice.
        for text in [&mut note.product, &mut note.version, &mut note.field] {
            text.take_if(|text| text.is_empty());
        }
        self.database.notes.add((self.database.today(), note), times.into());
    }

    /// Stores the notes so far, so that a query finds them.
    pub(crate) async fn flush_notes(&self) {
        self.database.flush_notes().await;
    }
}

/// The notes of some days. An empty list of products or versions selects all.
pub(crate) async fn note_counts(
    snapshot: &mut Connection,
    days: Days,
    products: &[String],
    versions: &[String],
) -> Result<NoteCounts, StoreError> {
    let mut filter = Sql::new(
        "FROM notes WHERE day >= ? AND day <= ?",
        [days.first().into(), days.last().into()],
    );
    for (column, values) in [("AND product", products), ("AND version", versions)] {
        if !values.is_empty() {
            let values = values.iter().map(|value| Param::sought(value)).collect();
            filter.append(Sql::any_of(column, values, ""));
        }
    }
    let sum = |of| format!("CAST(coalesce(sum({of}), 0) AS BIGINT)");
    let totals = format!("SELECT {}, {}", sum("times * refused"), sum("times * (1 - refused)"));
    let select = format!(
        "SELECT refused, reason, nullif(product, ''), nullif(version, ''), nullif(field, ''), \
         {}, max(day)",
        sum("times")
    );
    let grouping = format!(
        "GROUP BY refused, reason, product, version, field \
         ORDER BY 6 DESC, refused, reason, product, version, field LIMIT {LISTED_NOTES}"
    );
    let mut totals = snapshot.fetch_one(filter.between(&totals, "")).await?;
    let rows = snapshot.fetch_as(filter.between(&select, &grouping), |row| {
        Ok(NoteCount {
            refused: row.take::<i64>()? != 0,
            reason: row.take()?,
            product: row.take()?,
            version: row.take()?,
            field: row.take()?,
            times: row.take()?,
            last_day: Day(row.take()?),
        })
    });
    let rows = rows.await?;
    Ok(NoteCounts { refused: totals.take()?, dropped: totals.take()?, rows })
}
