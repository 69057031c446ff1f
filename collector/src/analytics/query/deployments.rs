//! Counts each group's distinct deployments exactly, in bounded memory.
//!
//! When too many are held, it keeps only those with the lower hashes, and counts the others in a
//! further pass.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::grouping::Key;

/// Entries that the queries of one pass share, and the least that each gets. Each is as many as
/// fill a hash table of some size.
const SHARED_ENTRIES: usize = if cfg!(test) { 4 } else { 458_752 };
const LEAST_ENTRIES: usize = if cfg!(test) { 4 } else { 57_344 };

const DAYS_PER_ENTRY: i64 = u64::BITS as i64;

#[derive(Clone)]
pub(super) struct Deployments {
    /// Those that this pass counts.
    hashes: RangeInclusive<i64>,
    /// By a deployment's hash, a key and a run of days: a bit for each day on which it was seen.
    seen: HashMap<(i64, Key, i32), u64>,
    /// The entries that were left when the hashes were last narrowed.
    last_kept: usize,
}

impl Deployments {
    pub(super) fn new() -> Self {
        Self { hashes: 0..=i64::MAX, seen: HashMap::default(), last_kept: 0 }
    }

    pub(super) fn is_first_pass(&self) -> bool {
        *self.hashes.start() == 0
    }

    /// `queries` is how many share the pass.
    pub(super) fn add(&mut self, hash: i64, (key, day): (Key, i64), queries: usize) {
        let limit = (SHARED_ENTRIES / queries.max(2)).max(LEAST_ENTRIES);
        // One deployment cannot be split, and may by itself have more entries than the limit.
        if self.seen.len() >= limit.max(2 * self.last_kept) {
            self.keep_lower_half();
        }
        if self.hashes.contains(&hash) {
            let run = (day / DAYS_PER_ENTRY) as i32;
            *self.seen.entry((hash, key, run)).or_default() |= 1 << (day % DAYS_PER_ENTRY);
        }
    }

    #[cold]
    fn keep_lower_half(&mut self) {
        let mut held = Vec::from_iter(self.seen.keys().map(|(hash, ..)| *hash));
        held.sort_unstable();
        held.dedup();
        let median = held[(held.len() - 1) / 2];
        self.hashes = *self.hashes.start()..=median;
        self.seen.retain(|(hash, ..), _| *hash <= median);
        self.last_kept = self.seen.len();
    }

    /// Visits a group once for each deployment that this pass has counted in it. Returns whether
    /// there are more to count.
    pub(super) fn end_pass(&mut self, mut visit: impl FnMut((Key, i64))) -> bool {
        for ((_, key, run), mut days) in self.seen.drain() {
            while days != 0 {
                visit((key, i64::from(run) * DAYS_PER_ENTRY + i64::from(days.trailing_zeros())));
                days &= days - 1;
            }
        }
        self.last_kept = 0;
        let next = self.hashes.end().checked_add(1);
        next.inspect(|next| self.hashes = *next..=i64::MAX).is_some()
    }
}
