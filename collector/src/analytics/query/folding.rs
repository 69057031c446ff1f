//! Keeps a grouped query answerable when senders have invented values without end.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::grouping::{Grouping, Selector};
use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::worker::Snapshot;
use crate::analytics::{Dimension, Scan};
use crate::store::StoreError;

/// The values of a dimension that keep rows of their own: few enough for a row on each of 900 days.
const KEPT_VALUES: usize = 50;

/// The values whose sessions are counted at once. Past this, the rarer half is forgotten.
const COUNTED_VALUES: usize = 16_384;

impl Scan {
    /// Runs a grouped query. If its answer has too many rows, it runs again with all but the most
    /// common values of each dimension folded into one.
    pub(super) async fn run_grouped<A: Aggregate>(
        self,
        selector: Selector,
        by: &[Dimension],
        query: impl Fn(Grouping) -> A,
    ) -> Result<A::Output, StoreError> {
        let (counting, folded) = (self.another(), self.another());
        let grouping = Grouping::new(selector.clone(), by);
        match self.run(query(grouping.clone())).await {
            Err(StoreError::TooManyRows) if !by.is_empty() => {}
            answer => return answer,
        }
        let counts = by.iter().map(|dimension| (dimension.clone(), HashMap::default())).collect();
        let common = counting.run(CommonValues { selector, counts }).await?;
        folded.run(query(grouping.keeping_only(common))).await
    }
}

#[derive(Clone)]
struct CommonValues {
    selector: Selector,
    /// Each dimension, with the sessions of each value.
    counts: Vec<(Dimension, HashMap<String, u64>)>,
}

impl Aggregate for CommonValues {
    type Output = Vec<Vec<String>>;

    fn span(&self) -> Option<Span> {
        Some(Span { is_daily: false, ..self.selector.span })
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let rows = self.selector.select(frame)?;
        for (dimension, counts) in &mut self.counts {
            let labels = frame.labels(dimension)?;
            for word in rows.iter().filter_map(|row| labels.word(*row as usize)) {
                *counts.entry(word.to_owned()).or_default() += 1;
            }
            if counts.len() > COUNTED_VALUES {
                *counts = most_common(std::mem::take(counts), COUNTED_VALUES / 2).collect();
            }
        }
        Ok(())
    }

    fn finish(self, _: &Snapshot) -> Result<Self::Output, StoreError> {
        let kept = |counts| most_common(counts, KEPT_VALUES).map(|(word, _)| word).collect();
        Ok(self.counts.into_iter().map(|(_, counts)| kept(counts)).collect())
    }
}

fn most_common(counts: HashMap<String, u64>, limit: usize) -> impl Iterator<Item = (String, u64)> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
    counts.into_iter().take(limit)
}
