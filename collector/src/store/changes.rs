//! The change log, which tells queries and compaction how sessions differ from their segments.
//!
//! Every transaction that changes a session appends to it. Compaction deletes the rows that it has
//! dealt with: a watermark would skip some, since PostgreSQL commits out of order.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Sql};
use crate::session::{Damaged, Day};

/// Session numbers in a partition. Queries and compaction hold one partition at a time.
pub(crate) const PARTITION_SLOTS: usize = 32_768;

/// Rises when an older release would misread an entry. That release then reads the sessions.
const VERSION: u8 = 1;

/// A session's position in its partition.
pub(crate) type Slot = u16;

pub(crate) fn partition_and_slot(number: i64) -> (i64, Slot) {
    let slots = PARTITION_SLOTS as i64;
    (number.div_euclid(slots), number.rem_euclid(slots) as Slot)
}

pub(crate) fn session_number(partition: i64, slot: Slot) -> i64 {
    partition * PARTITION_SLOTS as i64 + i64::from(slot)
}

/// What compaction has yet to do for one session.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Change {
    /// Lets compaction put sessions that last reported together in one segment.
    pub(crate) last_day: i64,
    /// Its state or its newest usage is to be copied.
    pub(crate) new_head: bool,
    /// It names other parts than before.
    pub(crate) new_parts: bool,
    /// Its history on these days is to be copied.
    pub(crate) new_days: DayRanges,
    /// Every copy of its head and facts is to be erased.
    pub(crate) is_removed: bool,
    /// The copies of its history on these days are to be erased.
    pub(crate) stale_days: DayRanges,
}

impl Change {
    /// All of a session is to be copied.
    pub(super) fn whole(oldest_day: i64, last_day: i64) -> Self {
        let new_days = DayRanges::with_baseline(oldest_day..last_day);
        Self { last_day, new_head: true, new_parts: true, new_days, ..Self::default() }
    }

    /// All of a session is to be erased.
    pub(super) fn removal(oldest_day: i64, last_day: i64) -> Self {
        let stale_days = DayRanges::with_baseline(oldest_day..last_day);
        Self { last_day, is_removed: true, stale_days, ..Self::default() }
    }

    pub(crate) fn erases(&self) -> bool {
        self.is_removed || !self.stale_days.is_empty()
    }

    /// The segments still have its facts and its history right.
    pub(crate) fn is_head_only(&self) -> bool {
        !self.erases() && !self.new_parts && self.new_days.is_empty()
    }

    fn is_done(&self) -> bool {
        self.is_head_only() && !self.new_head
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.last_day = self.last_day.max(other.last_day);
        self.new_head |= other.new_head;
        self.new_parts |= other.new_parts;
        self.is_removed |= other.is_removed;
        other.new_days.0.into_iter().for_each(|days| self.new_days.add(days));
        other.stale_days.0.into_iter().for_each(|days| self.stale_days.add(days));
    }
}

/// A set of days, as sorted ranges that do not touch.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct DayRanges(Vec<Range<i64>>);

impl DayRanges {
    pub(super) fn of(days: Range<i64>) -> Self {
        let mut ranges = Self::default();
        ranges.add(days);
        ranges
    }

    pub(super) fn with_baseline(days: Range<i64>) -> Self {
        let mut ranges = Self::of(Day::BASELINE.0..Day::FIRST.0);
        ranges.add(days);
        ranges
    }

    pub(crate) fn add(&mut self, mut days: Range<i64>) {
        if days.is_empty() {
            return;
        }
        self.0.retain(|held| {
            let touches = held.start <= days.end && days.start <= held.end;
            if touches {
                days = days.start.min(held.start)..days.end.max(held.end);
            }
            !touches
        });
        self.0.insert(self.0.partition_point(|held| held.start < days.start), days);
    }

    pub(crate) fn remove_before(&mut self, day: i64) {
        self.0.iter_mut().for_each(|held| held.start = held.start.max(day));
        self.0.retain(|held| !held.is_empty());
    }

    pub(crate) fn ranges(&self) -> &[Range<i64>] {
        &self.0
    }

    pub(crate) fn contains(&self, day: i64) -> bool {
        self.0.iter().any(|held| held.contains(&day))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Appends a row for each partition among `changes`, which go by session number.
pub(super) async fn append(
    transaction: &mut Connection,
    changes: Vec<(i64, Change)>,
    now_ms: i64,
) -> Result<(), StoreError> {
    let mut by_partition = BTreeMap::<i64, Vec<_>>::new();
    for (number, change) in changes {
        let (partition, slot) = partition_and_slot(number);
        by_partition.entry(partition).or_default().push((slot, change));
    }
    insert(transaction, by_partition, now_ms).await
}

async fn insert(
    transaction: &mut Connection,
    by_partition: impl IntoIterator<Item = (i64, Vec<(Slot, Change)>)>,
    made_ms: i64,
) -> Result<(), StoreError> {
    let mut rows = Vec::new();
    for (partition, entries) in by_partition {
        rows.push(vec![
            partition.into(),
            rand::random::<i64>().into(),
            made_ms.into(),
            (entries.len() as i64).into(),
            entries.iter().any(|(_, change)| change.erases()).into(),
            postcard::to_allocvec(&(VERSION, entries)).map_err(Damaged::from)?.into(),
        ]);
    }
    let table = "changes (partition_id, id, made_ms, session_count, is_urgent, entries)";
    transaction.insert(table, rows, "").await.map(drop)
}

/// One partition's changes, merged by session.
pub(crate) struct Pending {
    pub(crate) changes: BTreeMap<Slot, Change>,
    partition: i64,
    row_ids: Vec<i64>,
    oldest_ms: Option<i64>,
}

impl Pending {
    pub(crate) async fn read(
        snapshot: &mut Connection,
        partition: i64,
    ) -> Result<Self, StoreError> {
        let (mut pending, rows) = Self::read_rows(snapshot, partition).await?;
        for row in rows {
            let Ok((VERSION, entries)) = postcard::from_bytes::<(u8, Vec<(Slot, Change)>)>(&row)
            else {
                return Err(StoreError::Damaged);
            };
            for (slot, change) in entries {
                if usize::from(slot) >= PARTITION_SLOTS {
                    return Err(StoreError::Damaged);
                }
                pending.changes.entry(slot).or_default().merge(change);
            }
        }
        Ok(pending)
    }

    /// For a partition without segments: every one of its sessions, whole.
    pub(crate) async fn everything(
        snapshot: &mut Connection,
        partition: i64,
    ) -> Result<Self, StoreError> {
        let (mut pending, _) = Self::read_rows(snapshot, partition).await?;
        let select = "SELECT number, oldest_day, last_seen_ms FROM sessions \
                      WHERE number >= ? AND number < ?";
        let numbers = [partition, partition + 1].map(|of| session_number(of, 0).into());
        for mut row in snapshot.fetch(Sql::new(select, numbers)).await? {
            let (_, slot) = partition_and_slot(row.take()?);
            pending.changes.insert(slot, Change::whole(row.take()?, Day::of(row.take()?).0));
        }
        Ok(pending)
    }

    async fn read_rows(
        snapshot: &mut Connection,
        partition: i64,
    ) -> Result<(Self, Vec<Vec<u8>>), StoreError> {
        let select = "SELECT id, made_ms, entries FROM changes WHERE partition_id = ?";
        let (mut row_ids, mut times, mut entries) = (Vec::new(), Vec::new(), Vec::new());
        for mut row in snapshot.fetch(Sql::new(select, [partition.into()])).await? {
            row_ids.push(row.take()?);
            times.push(row.take::<i64>()?);
            entries.push(row.take()?);
        }
        let oldest_ms = times.into_iter().min();
        Ok((Self { changes: BTreeMap::new(), partition, row_ids, oldest_ms }, entries))
    }

    pub(crate) fn is_done(&self) -> bool {
        self.changes.values().all(Change::is_done)
    }

    /// Replaces the rows that were read with one that holds the work still left in `changes`.
    pub(crate) async fn store(
        &self,
        transaction: &mut Connection,
        now_ms: i64,
    ) -> Result<(), StoreError> {
        for ids in self.row_ids.chunks(256) {
            let mut delete =
                Sql::new("DELETE FROM changes WHERE partition_id = ?", [self.partition.into()]);
            delete.append(Sql::any_of("AND id", Param::integers(ids.iter().copied()), ""));
            transaction.execute(delete).await?;
        }
        let left = self.changes.iter().filter(|(_, change)| !change.is_done());
        let left = Vec::from_iter(left.map(|(slot, change)| (*slot, change.clone())));
        let row = Some((self.partition, left)).filter(|(_, left)| !left.is_empty());
        insert(transaction, row, self.oldest_ms.unwrap_or(now_ms)).await
    }
}
