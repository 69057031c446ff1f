//! The fleet's counters for Prometheus. They are stored apart from the sessions, so that neither a
//! deletion nor retention lowers them, and every collector reads the same.
//!
//! A transaction that stores reports appends their increases to a queue. Any collector moves the
//! queue into the counters: before each scrape, and from time to time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::sql::{Param, Row, Sql};
use super::{Store, StoreError, parts, retry_conflicts};
use crate::session::{
    BeforeMerge, Damaged, FleetCounts, Part, PartId, SeriesKey, SeriesTable, Session,
};

const PERIOD: Duration = Duration::from_secs(10);

const ROWS_PER_STATEMENT: usize = 256;

/// One transaction takes no more of the queue's rows, and no more once they have this many origins.
const ROWS_PER_STEP: usize = 16_384;

/// A label set that has had no report for this long gives its place to a new one, if it is needed.
const IDLE_DAYS: i64 = 2;

/// A `SeriesKey` whose labels are still in their part, which a heartbeat need not read.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Origin {
    product: String,
    version: Option<String>,
    source: Option<String>,
    details: Option<PartId>,
}

/// What some reports add to the counters.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Increases(BTreeMap<Origin, FleetCounts>);

impl Increases {
    /// It counts under the labels that the session has now. What it added earlier stays where it is.
    pub(super) fn note(&mut self, before: &BeforeMerge, session: &Session) {
        let (Some(counts), state) = (before.increase_to(session), &session.state) else { return };
        let origin = Origin {
            product: state.product().to_owned(),
            version: state.version().map(str::to_owned),
            source: state.source.get().cloned(),
            details: state.details.get().copied(),
        };
        self.add(origin, counts);
    }

    fn add(&mut self, origin: Origin, counts: FleetCounts) {
        self.0.entry(origin).and_modify(|sum| sum.add(&counts)).or_insert(counts);
    }

    pub(super) async fn append(self, transaction: &mut Connection) -> Result<(), StoreError> {
        if self.0.is_empty() {
            return Ok(());
        }
        let row = vec![rand::random_range(0..i64::MAX).into(), encode(&self)?.into()];
        transaction.insert("fleet_increases (id, entries)", vec![row], "").await.map(drop)
    }
}

/// Some of the queue's rows.
#[derive(Default)]
struct Queued {
    ids: Vec<i64>,
    increases: Increases,
    has_more: bool,
}

impl Queued {
    async fn read(snapshot: &mut Connection) -> Result<Self, StoreError> {
        let select = format!(
            "SELECT id, entries FROM fleet_increases WHERE id > ? ORDER BY id \
             LIMIT {ROWS_PER_STATEMENT}"
        );
        let mut queued = Self { has_more: true, ..Self::default() };
        while queued.has_more && queued.ids.len().max(queued.increases.0.len()) < ROWS_PER_STEP {
            let after = queued.ids.last().copied().unwrap_or(-1);
            let rows = snapshot.fetch(Sql::new(&select, [after.into()])).await?;
            queued.has_more = rows.len() == ROWS_PER_STATEMENT;
            for mut row in rows {
                queued.ids.push(row.take()?);
                match postcard::from_bytes(&row.take::<Vec<u8>>().unwrap_or_default()) {
                    Ok(Increases(entries)) => entries
                        .into_iter()
                        .for_each(|(of, counts)| queued.increases.add(of, counts)),
                    Err(_) => tracing::warn!("a damaged increase is left out of /metrics/fleet"),
                }
            }
        }
        Ok(queued)
    }

    /// Those that most deserve a series of their own come first: the newest, and then the largest.
    async fn by_series(
        &self,
        snapshot: &mut Connection,
    ) -> Result<Vec<(SeriesKey, FleetCounts)>, StoreError> {
        let named = BTreeSet::from_iter(self.increases.0.keys().filter_map(|of| of.details));
        let parts = parts::read(snapshot, named).await?;
        let mut sums = BTreeMap::<_, FleetCounts>::new();
        for (Origin { product, version, source, details }, counts) in &self.increases.0 {
            let labels = details.and_then(|id| parts.get(&id)).map(Part::operator_labels);
            let key = SeriesKey {
                product: product.clone(),
                version: version.clone(),
                source: source.clone(),
                labels: labels.unwrap_or_default(),
            };
            sums.entry(key).or_default().add(counts);
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_by_key(|(_, counts)| Reverse((counts.last_day, counts.starts)));
        Ok(sums)
    }
}

/// The rows of `fleet_counters`.
type Rows = BTreeMap<String, Vec<u8>>;

impl Store {
    /// Keeps the queue short, whether or not anything scrapes. It never returns.
    pub(crate) async fn keep_counting(&self) {
        let mut was_failing = false;
        loop {
            tokio::time::sleep(PERIOD).await;
            let outcome = self.fleet_counters().await;
            if let (Err(cause), false) = (&outcome, was_failing) {
                tracing::warn!(%cause, "the fleet's counters were not updated; they will catch up");
            }
            was_failing = outcome.is_err();
        }
    }

    /// The counters, with every report that is committed by now.
    pub(crate) async fn fleet_counters(&self) -> Result<SeriesTable<FleetCounts>, StoreError> {
        loop {
            if let Some(counters) = retry_conflicts(|| self.count_queued()).await? {
                return Ok(counters);
            }
        }
    }

    /// Returns the counters, unless the queue has more. It reads outside the transaction that
    /// writes, which on CockroachDB would otherwise conflict with every report.
    async fn count_queued(&self) -> Result<Option<SeriesTable<FleetCounts>>, StoreError> {
        let mut snapshot = self.database.begin_snapshot().await?;
        let select = Sql::new("SELECT value FROM counters WHERE name = 'fleet_revision'", []);
        let revision = snapshot.fetch_as(select, Row::take).await?.pop().unwrap_or(0);
        let select = Sql::new("SELECT series, counts FROM fleet_counters", []);
        let read = |row: &mut Row| Ok((row.take()?, row.take().unwrap_or_default()));
        let stored = Rows::from_iter(snapshot.fetch_as(select, read).await?);
        let queued = Queued::read(&mut snapshot).await?;
        let increases = queued.by_series(&mut snapshot).await?;
        snapshot.commit().await?;

        // A damaged row starts again from zero, which Prometheus takes as a restart.
        let mut counters = SeriesTable::from_iter(stored.iter().filter_map(|(key, counts)| {
            serde_json::from_str(key).ok().zip(postcard::from_bytes(counts).ok())
        }));
        if queued.ids.is_empty() {
            return Ok(Some(counters));
        }
        for (key, counts) in increases {
            let is_idle = |held: &FleetCounts| held.last_day + IDLE_DAYS <= counts.last_day;
            let sums = counters.entry(key, is_idle);
            sums.since_ms.get_or_insert(self.database.now_ms());
            sums.add(&counts);
        }
        let row = |(key, counts)| Ok((serde_json::to_string(key)?, encode(counts)?));
        let rows = counters.iter().map(row).collect::<Result<Rows, StoreError>>()?;
        let storing = self.database.write(|| async {
            let mut transaction = self.database.begin_write().await?;
            let is_first = advance_revision(&mut transaction, revision).await?;
            if is_first {
                replace(&mut transaction, &stored, &rows, &queued.ids).await?;
            }
            transaction.commit().await.map(|()| is_first)
        });
        match storing.await? {
            true => Ok((!queued.has_more).then_some(counters)),
            false => Err(StoreError::Conflict),
        }
    }
}

/// False if another collector has changed the counters since they were read at `revision`.
async fn advance_revision(transaction: &mut Connection, revision: i64) -> Result<bool, StoreError> {
    let row = vec!["fleet_revision".into(), (revision + 1).into()];
    let advance = "ON CONFLICT (name) DO UPDATE SET value = excluded.value \
                   WHERE counters.value + 1 = excluded.value";
    Ok(transaction.insert("counters (name, value)", vec![row], advance).await? == 1)
}

/// Writes the counters that differ, and deletes the queue's rows that are now in them.
async fn replace(
    transaction: &mut Connection,
    old: &Rows,
    new: &Rows,
    counted_ids: &[i64],
) -> Result<(), StoreError> {
    for ids in counted_ids.chunks(ROWS_PER_STATEMENT) {
        let ids = Param::integers(ids.iter().copied());
        transaction.execute(Sql::any_of("DELETE FROM fleet_increases WHERE id", ids, "")).await?;
    }
    let dropped = Param::all(old.keys().filter(|key| !new.contains_key(*key)));
    if !dropped.is_empty() {
        let delete = Sql::any_of("DELETE FROM fleet_counters WHERE series", dropped, "");
        transaction.execute(delete).await?;
    }
    let changed = new.iter().filter(|(key, counts)| old.get(*key) != Some(counts));
    let rows = changed.map(|(key, counts)| vec![key.as_str().into(), counts.clone().into()]);
    let update = "ON CONFLICT (series) DO UPDATE SET counts = excluded.counts";
    transaction.insert("fleet_counters (series, counts)", rows.collect(), update).await.map(drop)
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, Damaged> {
    Ok(postcard::to_allocvec(value)?)
}
