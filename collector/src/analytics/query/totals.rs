//! Counts and sums over the selected sessions: in all, by key, and by day.

use serde_json::Value;

use super::MAX_ROWS;
use super::deployments::Deployments;
use super::grouping::{Grouped, Grouping, Selector};
use super::tally::{Contribution, Count, Summary, Tally, Totals};
use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::segment::{Number, UNKNOWN};
use crate::analytics::worker::Snapshot;
use crate::analytics::{Dimension, Filter, Scan};
use crate::session::Day;
use crate::store::StoreError;

/// Keys that a breakdown may choose its rows from.
const MAX_BREAKDOWN_KEYS: usize = 100_000;

pub(crate) struct DayTotals {
    pub(crate) day: Day,
    pub(crate) key: Vec<Value>,
    pub(crate) totals: Totals,
    pub(crate) new_sessions: i64,
    pub(crate) gap_requests: i64,
}

impl Scan {
    pub(crate) async fn summary(self, filter: &Filter) -> Result<Summary, StoreError> {
        Ok(self.breakdown(filter, &[]).await?.pop().unwrap_or_default().1)
    }

    /// In no order.
    pub(crate) async fn breakdown(
        self,
        filter: &Filter,
        by: &[Dimension],
    ) -> Result<Vec<(Vec<Value>, Summary)>, StoreError> {
        let tallies = self.run_grouped(Selector::new(filter, false), by, Tallies::new).await?;
        Ok(tallies.into_iter().map(|(_, key, tally)| (key, tally.summary())).collect())
    }

    /// In no order.
    pub(crate) async fn series(
        self,
        filter: &Filter,
        by: &[Dimension],
    ) -> Result<Vec<DayTotals>, StoreError> {
        let row = |(day, key, tally): (_, _, Tally)| DayTotals {
            day,
            key,
            totals: tally.summary().totals,
            new_sessions: tally.count(Count::New),
            gap_requests: tally.gap_requests(),
        };
        let tallies = self.run_grouped(Selector::new(filter, true), by, Tallies::new).await?;
        Ok(tallies.into_iter().map(row).collect())
    }
}

#[derive(Clone)]
struct Tallies {
    grouping: Grouping,
    /// By group.
    tallies: Vec<Tally>,
    deployments: Deployments,
}

impl Tallies {
    fn new(grouping: Grouping) -> Self {
        Self { grouping, tallies: Vec::new(), deployments: Deployments::new() }
    }
}

impl Aggregate for Tallies {
    type Output = Vec<(Day, Vec<Value>, Tally)>;

    fn span(&self) -> Option<Span> {
        Some(self.grouping.selector.span)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let Grouped { rows, groups } = self.grouping.group(frame)?;
        if rows.is_empty() {
            return Ok(());
        }
        if self.deployments.is_first_pass() {
            let contributions = Contribution::of_rows(frame)?;
            self.tallies.resize(self.grouping.groups.len(), Tally::EMPTY);
            for (row, group) in rows.iter().zip(&groups) {
                self.tallies[*group as usize].add(&contributions[*row as usize]);
            }
        }
        let hashes = frame.numbers(Number::DEPLOYMENT_HASH)?;
        for (row, group) in rows.iter().zip(&groups) {
            let hash = hashes[*row as usize];
            if hash != UNKNOWN {
                self.deployments.add(hash, self.grouping.groups[*group as usize], frame.queries);
            }
        }
        Ok(())
    }

    fn wants_another_pass(&mut self) -> bool {
        self.deployments.end_pass(|group| {
            if let Some(position) = self.grouping.groups.get_index_of(&group) {
                self.tallies[position].deployment_ids += 1;
            }
        })
    }

    fn fullness(&self) -> f64 {
        let limit =
            if self.grouping.selector.span.is_daily { MAX_ROWS } else { MAX_BREAKDOWN_KEYS };
        self.tallies.len() as f64 / limit as f64
    }

    fn finish(self, _: &Snapshot) -> Result<Self::Output, StoreError> {
        let groups = self.grouping.groups.iter().zip(self.tallies);
        Ok(groups
            .map(|((key, day), tally)| (Day(*day), self.grouping.values(*key), tally))
            .collect())
    }
}
