//! Keeps a change of level from passing for a change in errors or latency.
//!
//! A session at `coarse` shows nothing before its first batch of requests, while one at `full` does.
//! Small sessions are often trials, with more errors and cold caches, so a side with more sessions
//! at `coarse` would look better than it is.

use hushbeat_schemas::limits::COARSE_BATCH;

use crate::analytics::{Batch, Cell, Evidence, Filter, Measure};
use crate::store::{Store, StoreError};

/// How much larger one side's share of full sessions may be. It moves a mean by no more than this,
/// which is well under the least change that counts.
const TOLERATED_RATIO: f64 = 1.1;

/// Where the sides differ in their levels, leaves the sessions below a batch out of both.
pub(super) async fn even_out(
    store: &Store,
    filters: &[Filter; 2],
    measures: &[Measure],
    mut sides: [Evidence; 2],
) -> Result<[Evidence; 2], StoreError> {
    let uneven = Vec::from_iter(sides[1].traffic.keys().filter(|c| is_uneven(c, &sides)).cloned());
    if uneven.is_empty() {
        return Ok(sides);
    }
    let batch = Batch::new(store);
    let [before, after] =
        filters.each_ref().map(|f| batch.scan().evidence(f, measures, COARSE_BATCH));
    let (before, after, ()) = tokio::join!(before, after, batch.run());
    for (side, larger) in sides.iter_mut().zip([before?, after?]) {
        for (samples, mut of_larger) in side.samples.iter_mut().zip(larger.samples) {
            for cell in &uneven {
                samples.remove(cell);
                samples.extend(of_larger.remove_entry(cell));
            }
        }
    }
    Ok(sides)
}

fn is_uneven(cell: &Cell, sides: &[Evidence; 2]) -> bool {
    let full_share = |side: &Evidence| {
        let traffic = side.traffic.get(cell).filter(|traffic| traffic.full + traffic.coarse > 0)?;
        Some(traffic.full as f64 / (traffic.full + traffic.coarse) as f64)
    };
    let shares = full_share(&sides[0]).zip(full_share(&sides[1]));
    shares.is_some_and(|(first, second)| first.max(second) > TOLERATED_RATIO * first.min(second))
}
