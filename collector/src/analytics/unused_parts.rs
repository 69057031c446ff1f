//! Removes the parts that no session names any more. Only a pass over the sessions can tell.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Scan;
use super::scan::{Aggregate, Frame, Span};
use super::segment::{Column, PART_LANES};
use super::worker::Snapshot;
use crate::session::{Day, Days, PartId};
use crate::store::{Store, StoreError};

/// How many stored parts one pass checks for sessions that still use them.
const PARTS_PER_PASS: usize = 262_144;

/// A collector that has just started has enough to read.
const FIRST_WAIT: Duration = Duration::from_secs(600);

const PERIOD: Duration = Duration::from_secs(86_400);

impl Store {
    /// Removes unused parts from time to time. It never returns.
    pub(crate) async fn keep_parts_used(&self) {
        let mut wait = FIRST_WAIT;
        loop {
            tokio::time::sleep(wait).await;
            wait = PERIOD;
            if let Err(cause) = self.remove_unused_parts().await {
                tracing::warn!(%cause, "removing unused settings failed, and will be tried again");
                wait = FIRST_WAIT;
            }
        }
    }

    /// A writer trusts a part that is marked as used on its today, which may be our yesterday.
    pub(crate) async fn remove_unused_parts(&self) -> Result<(), StoreError> {
        let (idle_since, mut after) = (Day(self.database.today().0 - 1), PartId(i64::MIN));
        loop {
            let idle = self.idle_parts(idle_since, after, PARTS_PER_PASS).await?;
            let Some(&last) = idle.last() else {
                return Ok(());
            };
            after = last;
            let unused = Scan::alone(self).run(Unused(idle)).await?;
            self.remove_parts(&unused, idle_since).await?;
        }
    }
}

/// The parts that no session so far names.
#[derive(Clone)]
struct Unused(BTreeSet<PartId>);

impl Aggregate for Unused {
    type Output = Vec<PartId>;

    fn span(&self) -> Option<Span> {
        Some(Span::new(Days::default(), false))
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        for id in frame.facts()?.lanes(&Column::Parts, PART_LANES)?.into_iter().flatten() {
            self.0.remove(&PartId(id));
        }
        Ok(())
    }

    fn finish(self, _: &Snapshot) -> Result<Vec<PartId>, StoreError> {
        Ok(Vec::from_iter(self.0))
    }
}
