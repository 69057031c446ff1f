//! Latency in the few buckets that Prometheus can afford, from a session's hundreds of bins.

use std::sync::LazyLock;

use hushbeat_schemas::{LlmScale, Scale, VisualGenScale};
use serde::{Deserialize, Serialize};

use super::{Edge, Runtime};

/// In seconds. Stored counters have a bucket for each, so they cannot change.
pub(crate) const BUCKET_EDGES: [f64; 19] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 25.0, 50.0,
    100.0, 250.0, 500.0, 1000.0,
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Buckets {
    /// The samples in each bucket alone. The last is for those beyond every edge.
    pub(crate) counts: [u64; BUCKET_EDGES.len() + 1],
    /// With each sample at the upper edge of its bin.
    pub(crate) sum_sec: f64,
}

impl Buckets {
    /// The samples that `after` has more than `before`. Both are as `tagged_bins` gives them.
    pub(super) fn between(runtime: Runtime, before: &[(u16, u64)], after: &[(u16, u64)]) -> Self {
        static LLM: LazyLock<Vec<(usize, f64)>> = LazyLock::new(bucket_and_seconds::<LlmScale>);
        static VISUAL_GEN: LazyLock<Vec<(usize, f64)>> =
            LazyLock::new(bucket_and_seconds::<VisualGenScale>);
        let bins = if runtime == Runtime::Llm { &*LLM } else { &*VISUAL_GEN };
        let (mut buckets, mut before) = (Self::default(), before.iter().peekable());
        for &(tagged, count) in after {
            while before.next_if(|(earlier, _)| *earlier < tagged).is_some() {}
            let earlier = before.next_if(|(same, _)| *same == tagged).map_or(0, |bin| bin.1);
            if let Some((Edge::Exact | Edge::Upper, index)) = Edge::of(tagged)
                && let Some(&(bucket, seconds)) = bins.get(usize::from(index))
            {
                let added = count.saturating_sub(earlier);
                buckets.counts[bucket] = buckets.counts[bucket].saturating_add(added);
                buckets.sum_sec += added as f64 * seconds;
            }
        }
        buckets
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (count, more) in self.counts.iter_mut().zip(other.counts) {
            *count = count.saturating_add(more);
        }
        self.sum_sec += other.sum_sec;
    }
}

/// For each bin of a scale: its bucket, and its upper edge. A bucket takes the whole bin that its
/// edge lies in, so a sample that the sidecar puts at an engine's edge of 0.5 s is in `le="0.5"`.
fn bucket_and_seconds<S: Scale>() -> Vec<(usize, f64)> {
    let bucket = |index| BUCKET_EDGES.partition_point(|edge| S::index_of(*edge) < Some(index));
    (0..=S::OVERFLOW).map(|index| (bucket(index), S::upper_edge_sec(index))).collect()
}
