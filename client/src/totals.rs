//! The fixed-size totals that requests are recorded into.

mod declared;
mod llm_result;
mod llm_totals;
mod row;
pub(crate) mod shards;
mod visual_shape;
mod visual_totals;

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use hushbeat_schemas::{LlmEndpoint, LlmMetrics, LlmPhase, Manifest, VisualGenUsage};

pub(crate) use self::declared::Declared;
pub use self::declared::{Choice, Counter, Histogram, Peak};
pub use self::llm_result::LlmResult;
pub(crate) use self::llm_totals::LlmTotals;
use self::llm_totals::micros;
use self::shards::Shards;
pub use self::visual_shape::VisualShape;
pub(crate) use self::visual_totals::{ExtraKeys, VisualTotals};

/// Every request since the session began.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) llm: Shards<LlmTotals>,
    pub(crate) visual: Shards<VisualTotals>,
    pub(crate) llm_peaks: Peaks,
    pub(crate) visual_peaks: Peaks,
}

impl Tally {
    #[inline]
    pub(crate) fn record_llm(&self, endpoint: Option<LlmEndpoint>, result: &LlmResult) {
        self.llm.update(|totals| {
            if result.is_further_choice {
                return totals.add_generated_tokens(result.generated_tokens.unwrap_or(0));
            }
            if let Some(endpoint) = endpoint {
                totals.endpoints.add(endpoint, 1);
            }
            totals.add_request();
            totals.add_result(result);
        });
    }

    #[inline]
    pub(crate) fn record_llm_timing(&self, phase: LlmPhase, took: Duration) {
        self.llm.update(|totals| totals.add_latency(phase, Some(micros(took))));
    }

    pub(crate) fn llm(&self) -> LlmMetrics {
        let mut totals = LlmTotals::default();
        self.llm.for_each(|shard| totals.merge(shard));
        let mut metrics = totals.to_wire();
        (metrics.peak_queued, metrics.peak_active) = self.llm_peaks.get();
        metrics
    }

    /// VisualGen's usage, with its config and its starts left for the caller to fill in.
    pub(crate) fn visual(&self, manifest: &Manifest) -> VisualGenUsage {
        let mut totals = VisualTotals::default();
        self.visual.for_each(|shard| totals.merge(shard));
        let mut usage = totals.to_wire(manifest);
        (usage.summary.peak_queued, usage.summary.peak_active) = self.visual_peaks.get();
        usage
    }
}

/// The most requests that were queued, and active, at once.
#[derive(Default)]
pub(crate) struct Peaks {
    queued: AtomicU32,
    active: AtomicU32,
}

impl Peaks {
    #[inline]
    pub(crate) fn observe(&self, queued: usize, active: usize) {
        for (peak, now) in [(&self.queued, queued), (&self.active, active)] {
            let now = u32::try_from(now).unwrap_or(u32::MAX);
            // A new peak is rare, and a read leaves the cache line shared.
            if now > peak.load(Ordering::Relaxed) {
                peak.fetch_max(now, Ordering::Relaxed);
            }
        }
    }

    fn get(&self) -> (u32, u32) {
        (self.queued.load(Ordering::Relaxed), self.active.load(Ordering::Relaxed))
    }
}
