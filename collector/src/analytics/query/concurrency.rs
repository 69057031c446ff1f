//! The most sessions that ran at once.

use super::grouping::Selector;
use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::segment::Number;
use crate::analytics::worker::Snapshot;
use crate::analytics::{Filter, Scan};
use crate::store::StoreError;

/// Sessions that one query may hold, at 16 bytes each.
const MAX_SESSIONS: usize = 32_000_000;

impl Scan {
    /// Among the sessions that reported on the filter's days, each from its first report to its last.
    pub(crate) async fn peak_sessions(self, filter: &Filter) -> Result<i64, StoreError> {
        let selector = Selector::new(filter, false);
        self.run(Lifetimes { selector, starts: Vec::new(), ends: Vec::new() }).await
    }
}

/// When each selected session was first seen, and when last.
#[derive(Clone)]
struct Lifetimes {
    selector: Selector,
    starts: Vec<i64>,
    ends: Vec<i64>,
}

impl Aggregate for Lifetimes {
    type Output = i64;

    fn span(&self) -> Option<Span> {
        Some(self.selector.span)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let rows = self.selector.select(frame)?;
        for (held, number) in
            [(&mut self.starts, Number::FIRST_SEEN), (&mut self.ends, Number::LAST_SEEN)]
        {
            let moments = frame.numbers(number)?;
            held.extend(rows.iter().map(|row| moments[*row as usize]));
        }
        Ok(())
    }

    fn fullness(&self) -> f64 {
        self.starts.len() as f64 / MAX_SESSIONS as f64
    }

    fn finish(mut self, _: &Snapshot) -> Result<i64, StoreError> {
        self.starts.sort_unstable();
        self.ends.sort_unstable();
        // All had begun by the last day and none had ended before the first, so the peak is on one
        // of them.
        let running = |(begun, start): (usize, &i64)| {
            begun.saturating_sub(self.ends.partition_point(|end| end < start))
        };
        Ok((1..).zip(&self.starts).map(running).max().unwrap_or(0) as i64)
    }
}
