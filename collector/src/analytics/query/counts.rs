//! Bucketed counts and latency bins, added up across sessions.

use serde_json::Value;

use super::grouping::{Grouped, Grouping, Selector};
use super::{MAX_ROWS, at_most, increases};
use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::segment::{Column, Words};
use crate::analytics::worker::Snapshot;
use crate::analytics::{Counted, Dimension, Filter, Phase, Scan};
use crate::session::Day;
use crate::store::StoreError;

/// Sums that a query may hold, zeros included. A group itself counts as `SUMS_PER_GROUP`.
const MAX_SUMS: usize = 2_000_000;
const SUMS_PER_GROUP: usize = 8;

/// The increase in one bucket.
pub(crate) struct Count {
    pub(crate) day: Option<Day>,
    pub(crate) key: Vec<Value>,
    pub(crate) label: String,
    pub(crate) count: i64,
    /// The sessions whose count rose.
    pub(crate) sessions: i64,
}

/// One key's samples of a phase, from the sessions that use its runtime.
#[derive(Clone, Default)]
pub(crate) struct Samples {
    pub(crate) key: Vec<Value>,
    /// Sessions that added a sample.
    pub(crate) with_bins: i64,
    /// Sessions that keep no bins.
    pub(crate) without_bins: i64,
    /// Index and count.
    pub(crate) bins: Vec<(u16, u64)>,
}

impl Scan {
    pub(crate) async fn usage(
        self,
        filter: &Filter,
        by: &[Dimension],
        counted: Counted,
        is_daily: bool,
    ) -> Result<Vec<Count>, StoreError> {
        let selector = Selector::new(filter, is_daily).covered_by(&Column::of_counted(&counted));
        let query = |grouping| {
            let (labels, sums) = Default::default();
            CountSums { grouping, counted: counted.clone(), labels, sums }
        };
        self.run_grouped(selector, by, query).await
    }

    pub(crate) async fn samples(
        self,
        filter: &Filter,
        by: &[Dimension],
        phase: Phase,
    ) -> Result<Vec<Samples>, StoreError> {
        let selector = Selector::new(filter, false).covered_by(&Column::Bins(phase));
        self.run_grouped(selector, by, |grouping| BinSums { grouping, phase, groups: Vec::new() })
            .await
    }
}

#[derive(Clone)]
struct CountSums {
    grouping: Grouping,
    counted: Counted,
    labels: Words,
    /// By label, and then by group: the increase, and the sessions that had any.
    sums: Vec<Vec<(i64, i64)>>,
}

impl Aggregate for CountSums {
    type Output = Vec<Count>;

    fn span(&self) -> Option<Span> {
        Some(self.grouping.selector.span)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let Grouped { rows, groups } = self.grouping.group(frame)?;
        increases::for_each_label(frame, &rows, &self.counted, |label, increases| {
            let position = self.labels.position(label);
            self.sums.resize(self.sums.len().max(position + 1), Vec::new());
            let sums = &mut self.sums[position];
            sums.resize(self.grouping.groups.len(), (0, 0));
            for (increase, group) in increases.iter().zip(&groups) {
                let (sum, sessions) = &mut sums[*group as usize];
                *sum = sum.saturating_add(*increase);
                *sessions += i64::from(*increase > 0);
            }
        })
    }

    fn fullness(&self) -> f64 {
        (self.grouping.groups.len() * (SUMS_PER_GROUP + self.sums.len())) as f64 / MAX_SUMS as f64
    }

    fn finish(self, _: &Snapshot) -> Result<Vec<Count>, StoreError> {
        let (is_daily, mut counts) = (self.grouping.selector.span.is_daily, Vec::new());
        for (label, sums) in self.labels.iter().zip(&self.sums) {
            let groups = self.grouping.groups.iter().zip(sums).filter(|(_, (sum, _))| *sum > 0);
            counts.extend(groups.map(|((key, day), (sum, sessions))| Count {
                day: is_daily.then_some(Day(*day)),
                key: self.grouping.values(*key),
                label: label.to_owned(),
                count: *sum,
                sessions: *sessions,
            }));
            at_most(MAX_ROWS, counts.len())?;
        }
        Ok(counts)
    }
}

#[derive(Clone)]
struct BinSums {
    grouping: Grouping,
    phase: Phase,
    /// Each group's counts of sessions, and its sum for each bin.
    groups: Vec<(Samples, Vec<u64>)>,
}

impl Aggregate for BinSums {
    type Output = Vec<Samples>;

    fn span(&self) -> Option<Span> {
        Some(self.grouping.selector.span)
    }

    fn wide_column(&self) -> Option<&'static str> {
        Some(self.phase.name)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let (Grouped { rows, groups }, column) =
            (self.grouping.group(frame)?, Column::Bins(self.phase));
        // A phase that happens once counts whenever its session does.
        let (ends, bases) = match self.phase.once {
            Some(_) => (frame.heads.only(rows), frame.bases.only([])),
            None => (frame.ends.only(rows.iter().copied()), frame.bases.only(rows)),
        };
        let loaded = [ends.load(&column)?, bases.load(&column)?];
        let (ends, bases) = (ends.bytes(&loaded[0].decode()?), bases.bytes(&loaded[1].decode()?));
        self.groups.resize(self.grouping.groups.len(), Default::default());
        for (row, (end, group)) in ends.into_iter().zip(groups).enumerate() {
            let (samples, sums) = &mut self.groups[group as usize];
            let base = bases.get(row).copied().unwrap_or_default();
            samples.with_bins += i64::from(add_increases(sums, end, base));
            samples.without_bins += i64::from(end.is_empty());
        }
        Ok(())
    }

    fn fullness(&self) -> f64 {
        let sums = self.groups.iter().map(|(_, sums)| SUMS_PER_GROUP + sums.len());
        sums.sum::<usize>() as f64 / MAX_SUMS as f64
    }

    fn finish(self, _: &Snapshot) -> Result<Vec<Samples>, StoreError> {
        let rows =
            self.grouping.groups.iter().zip(self.groups).map(|((key, _), (samples, sums))| {
                let bins = (0..).zip(sums).filter(|(_, sum)| *sum > 0).collect();
                Samples { key: self.grouping.values(*key), bins, ..samples }
            });
        let rows = Vec::from_iter(rows);
        at_most(MAX_ROWS, rows.iter().map(|row| row.bins.len()).sum()).map(|()| rows)
    }
}

/// Adds what each bin of `end` has more than in `base`. Returns whether any has.
#[inline(always)]
fn add_increases(sums: &mut Vec<u64>, end: &[u8], base: &[u8]) -> bool {
    let mut has_added = false;
    increases::for_each_bin(end, base, |index, increase| {
        if usize::from(index) >= sums.len() {
            sums.resize(usize::from(index) + 1, 0);
        }
        let sum = &mut sums[usize::from(index)];
        *sum = sum.saturating_add(increase);
        has_added = true;
    });
    has_added
}
