//! Replaces segments with others that hold fewer rows: to merge small ones, to drop outdated
//! copies, and to erase what was deleted.

use std::collections::BTreeMap;

use super::claim::{Claim, Edit};
use crate::analytics::segment::{self, Header, Keys, Kind, MAX_HISTORY_ROWS, MAX_ROWS, SlotSet};
use crate::store::{DayRanges, Pending, StoreError, days};

/// This many segments of like size become one, so a row is copied a few times in its life.
const MERGED_AT_ONCE: usize = 4;

/// Where a turn has added segments, and so where some may be worth merging.
#[derive(Default)]
pub(super) struct Written {
    pub(super) facts: bool,
    pub(super) history: DayRanges,
}

/// A segment, and which of its rows are still wanted.
struct Candidate {
    header: Header,
    keys: Keys,
    kept: Vec<u32>,
}

impl Candidate {
    fn new(header: Header, keys: Keys, mut keeps: impl FnMut(u16) -> bool) -> Self {
        let rows = (0..).zip(&keys.slots).filter(|(_, slot)| keeps(**slot));
        Self { kept: rows.map(|(row, _)| row).collect(), header, keys }
    }
}

/// Gathers replacements, and commits them a bounded number of rows at a time.
struct Rewriter<'a> {
    claim: &'a Claim<'a>,
    edit: Edit<'a>,
    rows: usize,
}

impl<'a> Rewriter<'a> {
    fn new(claim: &'a Claim) -> Self {
        Self { claim, edit: Edit::default(), rows: 0 }
    }

    /// Replaces segments of one kind and day with one that has their kept rows.
    fn replace(&mut self, group: &[Candidate]) -> Result<(), StoreError> {
        let mut sources = Vec::new();
        for Candidate { header, keys, kept } in group.iter().filter(|one| !one.kept.is_empty()) {
            let columns =
                self.claim.read(async |from| segment::read_whole(from, header.id).await)?;
            sources.push((header, keys, columns, &kept[..]));
        }
        if let Some((like, ..)) = sources.first() {
            self.edit.added.push(segment::merge(like, sources)?);
        }
        self.delete(group.iter().map(|one| &one.header))
    }

    fn delete<'h>(
        &mut self,
        headers: impl IntoIterator<Item = &'h Header>,
    ) -> Result<(), StoreError> {
        for header in headers {
            self.edit.deleted.push(header.id);
            self.rows += header.rows;
        }
        if self.rows >= MAX_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), StoreError> {
        self.rows = 0;
        let edit = std::mem::take(&mut self.edit);
        if edit.deleted.is_empty() { Ok(()) } else { self.claim.commit(&edit) }
    }
}

/// The segments of heads or of facts, each keeping the rows that are their sessions' newest.
///
/// Any of those rows may move to a new segment, since no other copy outranks them.
fn newest_copies(
    claim: &Claim,
    kind: Kind,
    mut dropped: SlotSet,
) -> Result<Vec<Candidate>, StoreError> {
    let of = (claim.partition, kind);
    let all = claim.read(async |from| segment::with_keys(from, of, i64::MIN, days::ALL).await)?;
    let candidate = |(header, keys)| Candidate::new(header, keys, |slot| dropped.insert(slot));
    Ok(all.into_iter().map(candidate).collect())
}

/// The history segments of `wanted` days.
fn history_of(claim: &Claim, wanted: &DayRanges) -> Result<Vec<Header>, StoreError> {
    let (Some(first), Some(last)) = (wanted.ranges().first(), wanted.ranges().last()) else {
        return Ok(Vec::new());
    };
    let (of, days) = ((claim.partition, Kind::History), first.start..last.end);
    let mut headers =
        claim.read(async |from| segment::headers(from, of, days.start, days).await)?;
    headers.retain(|header| wanted.contains(header.day));
    Ok(headers)
}

fn keys_of(claim: &Claim, header: &Header) -> Result<Keys, StoreError> {
    claim.read(async |from| segment::read_keys(from, header.id).await)
}

/// Deletes all of a partition's segments, and makes each of its sessions pending.
pub(super) fn start_afresh(claim: &Claim) -> Result<(), StoreError> {
    let mut rewriter = Rewriter::new(claim);
    for kind in [Kind::Heads, Kind::Facts, Kind::History] {
        let (of, any_day) = ((claim.partition, kind), i64::MIN..i64::MAX);
        for header in
            claim.read(async |from| segment::headers(from, of, i64::MIN, any_day).await)?
        {
            rewriter.delete([&header])?;
        }
    }
    rewriter.flush()?;
    let snapshot = claim.snapshot()?;
    let pending = snapshot.read(async |from| Pending::everything(from, claim.partition).await)?;
    claim.close(snapshot)?;
    claim.commit_as_built(&Edit { pending: Some(&pending), ..Edit::default() })?;
    claim.database.note_erasure();
    Ok(())
}

/// Removes the copies that `pending` asks to have erased. Queries ignore those sessions' copies
/// until the last transaction, which takes the request out of the change log.
pub(super) fn erase(
    claim: &Claim,
    mut pending: Pending,
    written: &mut Written,
) -> Result<(), StoreError> {
    let mut rewriter = Rewriter::new(claim);
    let removed = || pending.changes.iter().filter(|(_, c)| c.is_removed).map(|(slot, _)| *slot);
    if removed().next().is_some() {
        let is_removed = SlotSet::of(removed());
        for kind in [Kind::Heads, Kind::Facts] {
            for one in newest_copies(claim, kind, SlotSet::of(removed()))? {
                if one.keys.slots.iter().any(|slot| is_removed.contains(*slot)) {
                    rewriter.replace(&[one])?;
                }
            }
        }
        written.facts = true;
    }

    let mut stale_days = DayRanges::default();
    for change in pending.changes.values() {
        change.stale_days.ranges().iter().for_each(|days| stale_days.add(days.clone()));
    }
    for header in history_of(claim, &stale_days)? {
        let (day, keys) = (header.day, keys_of(claim, &header)?);
        let is_stale =
            |slot| pending.changes.get(&slot).is_some_and(|c| c.stale_days.contains(day));
        let one = Candidate::new(header, keys, |slot| !is_stale(slot));
        if one.kept.len() < one.keys.slots.len() {
            rewriter.replace(&[one])?;
        }
    }

    for change in pending.changes.values_mut() {
        (change.is_removed, change.stale_days) = (false, DayRanges::default());
    }
    claim.commit(&Edit { pending: Some(&pending), ..rewriter.edit })?;
    claim.database.note_erasure();
    Ok(())
}

pub(super) fn merge_small_segments(claim: &Claim, written: &Written) -> Result<(), StoreError> {
    let mut rewriter = Rewriter::new(claim);
    for kind in [Kind::Heads].into_iter().chain(written.facts.then_some(Kind::Facts)) {
        let mut tiers = BTreeMap::<u32, Vec<_>>::new();
        for one in newest_copies(claim, kind, SlotSet::of([]))? {
            // Most outdated segments empty by themselves, as their sessions report again.
            if one.kept.len() * MERGED_AT_ONCE < one.header.rows {
                rewriter.replace(&[one])?;
            } else if one.header.rows < MAX_ROWS / MERGED_AT_ONCE {
                let tier = (one.header.rows / 16).max(1).ilog(MERGED_AT_ONCE);
                tiers.entry(tier).or_default().push(one);
            }
        }
        for group in tiers.values().flat_map(|tier| tier.chunks_exact(MERGED_AT_ONCE)) {
            rewriter.replace(group)?;
        }
    }

    let mut small = BTreeMap::<_, Vec<_>>::new();
    for header in history_of(claim, &written.history)? {
        if header.rows * 3 <= MAX_HISTORY_ROWS {
            small.entry((header.day, header.until_day > header.day + 1)).or_default().push(header);
        }
    }
    for headers in small.values().flat_map(|headers| headers.chunks_exact(3)) {
        let whole =
            |header: &Header| Ok(Candidate::new(header.clone(), keys_of(claim, header)?, |_| true));
        rewriter.replace(&headers.iter().map(whole).collect::<Result<Vec<_>, StoreError>>()?)?;
    }
    rewriter.flush()
}
