//! A session's latency histograms, and the bounds of those that came from an engine's buckets.
//!
//! The sidecar knows of each sample only the two edges that it lies between. It sends the samples
//! twice, at the upper edges and at the lower, so a percentile of any sessions has both bounds.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hushbeat_schemas::{Bins, LlmMetrics, LlmScale, Scale, Vocabulary};

/// Each phase's bins that are not empty, as index and count, in rising order of index. It is stored.
///
/// A phase that came from buckets has a second entry, with `FLOOR_SUFFIX`, for its lower edges.
pub(crate) type PhaseBins = BTreeMap<String, Vec<(u16, u64)>>;

const FLOOR_SUFFIX: &str = ".floor";

/// The number of indexes of the longest scale. Segments store tagged indexes, so it cannot change.
const SPAN: u16 = LlmScale::OVERFLOW + 1;

/// What a sample's bin stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edge {
    /// The sample was measured.
    Exact,
    /// The sample is at most this.
    Upper,
    /// The sample is at least this.
    Lower,
}

impl Edge {
    const ALL: [Self; 3] = [Self::Exact, Self::Upper, Self::Lower];

    /// Takes apart an index that `tagged_bins` gave.
    pub(crate) fn of(tagged: u16) -> Option<(Self, u16)> {
        Some((*Self::ALL.get(usize::from(tagged / SPAN))?, tagged % SPAN))
    }

    fn tag(self, bins: &[(u16, u64)]) -> impl Iterator<Item = (u16, u64)> {
        bins.iter().map(move |(index, count)| (self as u16 * SPAN + index % SPAN, *count))
    }
}

pub(super) fn phase_bins<P: Vocabulary, S: Scale>(phases: &BTreeMap<P, Bins<S>>) -> PhaseBins {
    phases.iter().map(|(phase, bins)| (phase.label().to_owned(), bins.iter().collect())).collect()
}

pub(super) fn llm_bins(metrics: &LlmMetrics) -> PhaseBins {
    let floors = phase_bins(&metrics.latency_floor_sec).into_iter();
    let floors = floors.map(|(phase, bins)| (phase + FLOOR_SUFFIX, bins));
    phase_bins(&metrics.latency_sec).into_iter().chain(floors).collect()
}

/// The phases that have an entry.
pub(crate) fn phases(bins: &PhaseBins) -> impl Iterator<Item = &String> {
    bins.keys().filter(|key| !key.ends_with(FLOOR_SUFFIX))
}

/// A phase's bins with their `Edge` in each index, in rising order. Summing such lists by index
/// merges the samples and both of their bounds in one pass.
pub(crate) fn tagged_bins<'a>(bins: &'a PhaseBins, phase: &str) -> Cow<'a, [(u16, u64)]> {
    let Some(samples) = bins.get(phase) else { return Cow::default() };
    let is_floor = |key: &str| key.strip_suffix(FLOOR_SUFFIX) == Some(phase);
    match bins.iter().find(|(key, _)| is_floor(key)) {
        None => samples.into(),
        Some((_, floors)) => Edge::Upper.tag(samples).chain(Edge::Lower.tag(floors)).collect(),
    }
}
