//! One step of compaction: it copies some of the pending changes into new segments.

use std::collections::BTreeMap;
use std::ops::Range;

use super::claim::{Claim, Edit};
use super::rewrite::{self, Written};
use crate::analytics::segment::{
    Column, FactsBuilder, Kind, MAX_HISTORY_ROWS, MAX_ROWS, NewSegment, SegmentBuilder,
};
use crate::analytics::worker::Snapshot;
use crate::store::days::{self, Edge};
use crate::store::{
    Change, DayRanges, Pending, Slot, StoreError, partition_and_slot, parts, rows, session_number,
};

/// Sessions that are decoded at once.
const SESSIONS_AT_ONCE: usize = 256;

/// Returns whether changes are left.
pub(super) fn step(claim: &Claim, written: &mut Written) -> Result<bool, StoreError> {
    let read_pending = || {
        let snapshot = claim.snapshot()?;
        let pending = snapshot.read(async |from| Pending::read(from, claim.partition).await)?;
        Ok::<_, StoreError>((snapshot, pending))
    };
    let (mut snapshot, mut pending) = read_pending()?;
    if pending.changes.values().any(Change::erases) {
        claim.close(snapshot)?;
        rewrite::erase(claim, pending, written)?;
        (snapshot, pending) = read_pending()?;
    }
    // A copy that is made before its session's erasure would go with it.
    let mut ready = Vec::from_iter(pending.changes.iter_mut().filter(|(_, c)| !c.erases()));
    let mut added = copy_heads(&snapshot, claim.partition, &mut ready, written)?;
    added.extend(copy_history(&snapshot, claim.partition, &mut ready, written)?);
    claim.close(snapshot)?;
    claim.commit(&Edit { added, pending: Some(&pending), ..Edit::default() })?;
    Ok(!pending.is_done())
}

type Entry<'a> = (&'a Slot, &'a mut Change);

/// Copies the heads and facts of the sessions that have been quiet the longest. Sessions that
/// ended together thus share a segment, which most queries can skip.
fn copy_heads(
    snapshot: &Snapshot,
    partition: i64,
    ready: &mut [Entry],
    written: &mut Written,
) -> Result<Vec<NewSegment>, StoreError> {
    let mut chosen = Vec::from_iter(ready.iter_mut().filter(|(_, c)| c.new_head || c.new_parts));
    chosen.sort_by_key(|(_, change)| change.last_day);
    let mut needs_facts = BTreeMap::new();
    for (slot, change) in chosen.into_iter().take(MAX_ROWS) {
        needs_facts.insert(session_number(partition, **slot), change.new_parts);
        (change.new_head, change.new_parts) = (false, false);
    }

    let (mut heads, mut facts) = (SegmentBuilder::new(Column::of_heads()), FactsBuilder::default());
    for numbers in Vec::from_iter(needs_facts.keys().copied()).chunks(SESSIONS_AT_ONCE) {
        let mut with_new_parts = Vec::new();
        for (number, head) in
            snapshot.read(async |from| rows::heads_by_number(from, numbers).await)?
        {
            let Some(session) = snapshot.unless_damaged(head) else { continue };
            let (_, slot) = partition_and_slot(number);
            heads.add_head(slot, &session);
            if needs_facts[&number] {
                with_new_parts.push((slot, session));
            }
        }
        let named = with_new_parts.iter().flat_map(|(_, session)| session.state.part_ids());
        let unread = named.flatten().filter(|id| !facts.has_read(*id)).collect();
        let parts = snapshot.read(async |from| parts::read(from, unread).await)?;
        with_new_parts.iter().for_each(|(slot, session)| facts.add(*slot, session, &parts));
        written.facts |= !with_new_parts.is_empty();
    }
    let segments = [heads.finish(Kind::Heads, 0)?, facts.finish()?];
    Ok(segments.into_iter().filter(|segment| !segment.keys.slots.is_empty()).collect())
}

/// Copies the earliest pending days of as many sessions as it can, so that each day's segment is
/// full even when whole years are pending.
fn copy_history(
    snapshot: &Snapshot,
    partition: i64,
    ready: &mut [Entry],
    written: &mut Written,
) -> Result<Vec<NewSegment>, StoreError> {
    let mut chosen = choose_days(partition, ready);
    let (mut open, mut segments) = (BTreeMap::new(), Vec::new());
    for numbers in Vec::from_iter(chosen.keys().copied()).chunks(SESSIONS_AT_ONCE) {
        let keys = snapshot.read(async |from| rows::keys_by_number(from, numbers).await)?;
        let wanted =
            Vec::from_iter(keys.iter().map(|key| (&*key.id, chosen[&key.number].0.clone())));
        let later =
            wanted.iter().zip(&keys).map(|((id, days), key)| (*id, days.end..key.last_day()));
        let later = Vec::from_iter(later);
        let found = snapshot.read(async |from| days::read(from, &wanted).await)?;
        let next_days = snapshot.read(async |from| days::edges(from, &later, Edge::First).await)?;
        let next_day_of = |session: usize| next_days[session].unwrap_or(keys[session].last_day());

        for (position, row) in found.iter().enumerate() {
            let (key, day) = (&keys[row.session], row.day.0);
            let usage = row.usage().map_err(|_| key.id.clone());
            let Some(usage) = snapshot.unless_damaged(usage) else { continue };
            let next = found.get(position + 1).filter(|next| next.session == row.session);
            let next_day = next.map_or(next_day_of(row.session), |next| next.day.0);
            // A row before a gap is needed by more queries, so it stays out of the others' segment.
            let builder = open.entry((day, next_day > day + 1));
            let builder = builder.or_insert_with(|| SegmentBuilder::new(Column::of_history()));
            builder.add_usage(partition_and_slot(key.number).1, &usage, next_day);
            if builder.rows() == MAX_HISTORY_ROWS {
                let full = std::mem::replace(builder, SegmentBuilder::new(Column::of_history()));
                segments.push(full.finish(Kind::History, day)?);
            }
        }
        for (session, key) in keys.iter().enumerate() {
            if let Some((copied, left)) = chosen.remove(&key.number) {
                left.remove_before(next_day_of(session).max(copied.end));
            }
        }
    }
    // These sessions are gone.
    chosen.into_values().for_each(|(_, left)| *left = DayRanges::default());
    for ((day, _), builder) in open.into_iter().filter(|(_, builder)| builder.rows() > 0) {
        written.history.add(day..day + 1);
        segments.push(builder.finish(Kind::History, day)?);
    }
    Ok(segments)
}

/// By session number: the days to copy now, which come to `MAX_ROWS` at most, and all its pending.
fn choose_days<'a>(
    partition: i64,
    ready: &'a mut [Entry],
) -> BTreeMap<i64, (Range<i64>, &'a mut DayRanges)> {
    let first_range = |change: &Change| change.new_days.ranges().first().cloned();
    let ranges = Vec::from_iter(ready.iter().filter_map(|(_, change)| first_range(change)));
    let rows_before = |end: i64| -> i64 {
        ranges.iter().map(|days| (days.end.min(end) - days.start).max(0)).sum()
    };
    let mut end = ranges.iter().map(|days| days.start + 1).min().unwrap_or(0);
    let mut too_late = ranges.iter().map(|days| days.end + 1).max().unwrap_or(0);
    while end + 1 < too_late {
        let middle = end.midpoint(too_late);
        if rows_before(middle) <= MAX_ROWS as i64 { end = middle } else { too_late = middle }
    }
    let chosen = ready.iter_mut().filter_map(|(slot, change)| {
        let days = first_range(change).filter(|days| days.start < end)?;
        let days = days.start..days.end.min(end);
        Some((session_number(partition, **slot), (days, &mut change.new_days)))
    });
    chosen.take(MAX_ROWS).collect()
}
