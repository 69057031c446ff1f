//! Bucketed counts and latency bins, added up across sessions.

use serde_json::Value;

use super::groups::Groups;
use super::scan::{Selection, Values};
use super::{MAX_ROWS, at_most};
use crate::analytics::pack::{Column, Span, Step};
use crate::analytics::{Dimension, Filter, Group, Phase};
use crate::session::Day;
use crate::store::error::retry_conflicts;
use crate::store::{Store, StoreError};

/// Sums that a query may hold, zeros included.
const MAX_SUMS: usize = 2_000_000;

/// The increase in one bucket.
pub(crate) struct Count {
    pub(crate) day: Option<Day>,
    pub(crate) key: Vec<Value>,
    pub(crate) label: String,
    pub(crate) count: i64,
}

/// One key's samples of a phase, from the sessions that use its runtime.
pub(crate) struct Samples {
    pub(crate) key: Vec<Value>,
    /// Sessions that added a sample.
    pub(crate) with_bins: i64,
    /// Sessions that keep no bins.
    pub(crate) without_bins: i64,
    /// Index and count.
    pub(crate) bins: Vec<(u16, u64)>,
}

/// A sum for each index.
#[derive(Default)]
struct Sums(Vec<u64>);

impl Sums {
    #[inline(always)]
    fn add(&mut self, index: usize, count: u64) {
        if index >= self.0.len() {
            self.0.resize(index + 1, 0);
        }
        self.0[index] = self.0[index].saturating_add(count);
    }

    fn above_zero(self) -> impl Iterator<Item = (u16, u64)> {
        (0..).zip(self.0).filter(|(_, sum)| *sum > 0)
    }
}

impl Store {
    pub(crate) async fn usage(
        &self,
        filter: &Filter,
        by: &[Dimension],
        group: Group,
        daily: bool,
    ) -> Result<Vec<Count>, StoreError> {
        let span = if daily { Span::daily(filter.days) } else { Span::whole(filter.days) };
        let column = Column::Counts(group);
        retry_conflicts(|| async {
            let mut scan = self.scan(filter, by, span, vec![column.clone()]).await?;
            let (mut rows, mut labels) = (Groups::<Sums>::new(), Values::default());
            while let Some(Selection { pack, keys }) = scan.next().await? {
                let series = pack.series(&column)?;
                let numbers = Vec::from_iter(series.words.iter().map(|word| labels.number(word)));
                series.for_each_step(span, &keys, |key, step| {
                    let (_, sums) = rows.of(key, if daily { step.day } else { 0 });
                    step.for_each_rise(|word, rise| {
                        sums.add(numbers[word as usize] as usize, rise)
                    });
                });
                at_most(MAX_SUMS, rows.all.values().map(|sums| 8 + sums.0.len()).sum())?;
            }
            let values = scan.finish().await?;
            let mut counts = Vec::new();
            for ((key, day), sums) in rows.all {
                counts.extend(sums.above_zero().map(|(label, count)| Count {
                    day: daily.then_some(Day(day)),
                    key: values(key),
                    label: labels.word(label.into()).unwrap_or_default().to_owned(),
                    count: count.try_into().unwrap_or(i64::MAX),
                }));
                at_most(MAX_ROWS, counts.len())?;
            }
            Ok(counts)
        })
        .await
    }

    pub(crate) async fn samples(
        &self,
        filter: &Filter,
        by: &[Dimension],
        phase: Phase,
    ) -> Result<Vec<Samples>, StoreError> {
        let (span, column) = (Span::whole(filter.days), Column::Bins(phase));
        retry_conflicts(|| async {
            let mut scan = self.scan(filter, by, span, vec![column.clone()]).await?;
            let mut rows = Groups::<(i64, i64, Sums)>::new();
            while let Some(Selection { pack, keys }) = scan.next().await? {
                pack.series(&column)?.for_each_step(span, &keys, |key, step| {
                    let (_, (with_bins, without_bins, sums)) = rows.of(key, 0);
                    // A phase that happens once counts whenever its session does.
                    let step = Step { base: step.base.filter(|_| phase.once.is_none()), ..step };
                    let mut adds = false;
                    step.for_each_rise(|bin, rise| {
                        sums.add(bin.into(), rise);
                        adds = true;
                    });
                    *with_bins += i64::from(adds);
                    *without_bins += i64::from(step.end.value(0) == 0);
                });
                at_most(MAX_SUMS, rows.all.values().map(|(.., sums)| 8 + sums.0.len()).sum())?;
            }
            let values = scan.finish().await?;
            let row = |((key, _), (with_bins, without_bins, sums)): (_, (_, _, Sums))| Samples {
                key: values(key),
                with_bins,
                without_bins,
                bins: sums.above_zero().collect(),
            };
            let rows = Vec::from_iter(rows.all.into_iter().map(row));
            at_most(MAX_ROWS, rows.iter().map(|row| row.bins.len()).sum()).map(|()| rows)
        })
        .await
    }
}
