//! How much of each total comes from the one session that adds most to it.

use super::grouping::Selector;
use super::tally::Contribution;
use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::worker::Snapshot;
use crate::analytics::{Filter, Scan};
use crate::store::StoreError;

#[derive(Clone, Copy, Default)]
pub(crate) struct Largest {
    /// Those that added anything.
    pub(crate) sessions: u64,
    pub(crate) total: u64,
    pub(crate) largest: u64,
}

impl Scan {
    /// Of requests, of errors and of generated tokens.
    pub(crate) async fn largest(self, filter: &Filter) -> Result<[Largest; 3], StoreError> {
        let selector = Selector::new(filter, false);
        self.run(Maxima { selector, amounts: Default::default() }).await
    }
}

#[derive(Clone)]
struct Maxima {
    selector: Selector,
    amounts: [Largest; 3],
}

impl Aggregate for Maxima {
    type Output = [Largest; 3];

    fn span(&self) -> Option<Span> {
        Some(self.selector.span)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let contributions = Contribution::of_rows(frame)?;
        for row in self.selector.select(frame)? {
            let session = &contributions[row as usize];
            let increases = [session.requests(), session.errors(), session.generated_tokens()];
            for (amount, increase) in self.amounts.iter_mut().zip(increases) {
                amount.sessions += u64::from(increase > 0);
                amount.total = amount.total.saturating_add(increase);
                amount.largest = amount.largest.max(increase);
            }
        }
        Ok(())
    }

    fn finish(self, _: &Snapshot) -> Result<Self::Output, StoreError> {
        Ok(self.amounts)
    }
}
