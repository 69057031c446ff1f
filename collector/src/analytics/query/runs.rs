//! When each session ran, and its values in any number of dimensions.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde_json::Value;

use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::segment::{Number, UNKNOWN, Words};
use crate::analytics::worker::Snapshot;
use crate::analytics::{Dimension, Scan};
use crate::session::{Day, Days};
use crate::store::StoreError;

/// Sessions that one query may hold, at 40 bytes each.
const MAX_SESSIONS: usize = 32_000_000;

/// One session, from its first report to its last.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) first_seen_ms: i64,
    pub(crate) last_seen_ms: i64,
    /// A hash of its deployment's id.
    pub(crate) deployment: Option<i64>,
    /// A position in `Runs::profiles`.
    pub(crate) profile: usize,
}

pub(crate) struct Runs {
    pub(crate) runs: Vec<Run>,
    /// Each combination of values that some run has, in the order of the dimensions.
    pub(crate) profiles: Vec<Vec<Value>>,
}

impl Scan {
    /// Of the sessions that reported on or after `from`, those that `is_wanted`.
    pub(crate) async fn runs(
        self,
        from: Day,
        by: &[Dimension],
        is_wanted: fn(&Run) -> bool,
    ) -> Result<Runs, StoreError> {
        let span = Span::new(Days { from: Some(from), to: None }, false);
        let by = by.iter().map(|dimension| (dimension.clone(), Words::default())).collect();
        let (runs, profiles) = Default::default();
        self.run(RunList { span, by, is_wanted, runs, profiles }).await
    }
}

#[derive(Clone)]
struct RunList {
    span: Span,
    /// Each dimension, with the values that have come up.
    by: Vec<(Dimension, Words)>,
    is_wanted: fn(&Run) -> bool,
    runs: Vec<Run>,
    /// For each dimension: 0 for unknown, or else one more than the value's position.
    profiles: IndexSet<Vec<u32>, RandomState>,
}

impl Aggregate for RunList {
    type Output = Runs;

    fn span(&self) -> Option<Span> {
        Some(self.span)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let (first, last) = (frame.numbers(Number::FIRST_SEEN)?, frame.numbers(Number::LAST_SEEN)?);
        let deployments = frame.numbers(Number::DEPLOYMENT_HASH)?;
        // For each dimension: the frame's labels, and this query's code for each of the frame's.
        let mut columns = Vec::new();
        for (dimension, values) in &mut self.by {
            let labels = frame.labels(dimension)?;
            let known = labels.words.iter().map(|word| 1 + values.position(word) as u32);
            let codes = Vec::from_iter([0].into_iter().chain(known));
            columns.push((labels, codes));
        }
        for row in 0..frame.len() {
            let mut run = Run {
                first_seen_ms: first[row],
                last_seen_ms: last[row],
                deployment: Some(deployments[row]).filter(|hash| *hash != UNKNOWN),
                profile: 0,
            };
            if (self.is_wanted)(&run) {
                let codes = columns.iter().map(|(labels, codes)| codes[labels.codes[row] as usize]);
                run.profile = self.profiles.insert_full(codes.collect()).0;
                self.runs.push(run);
            }
        }
        Ok(())
    }

    fn fullness(&self) -> f64 {
        self.runs.len() as f64 / MAX_SESSIONS as f64
    }

    fn finish(self, _: &Snapshot) -> Result<Runs, StoreError> {
        let value = |((dimension, values), code): (&(Dimension, Words), &u32)| {
            let word = code.checked_sub(1).and_then(|position| values.get(position as usize));
            word.map_or(Value::Null, |word| dimension.value(word))
        };
        let profiles = self.profiles.iter().map(|codes| self.by.iter().zip(codes).map(value));
        Ok(Runs { profiles: profiles.map(Vec::from_iter).collect(), runs: self.runs })
    }
}
