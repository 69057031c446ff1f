//! Running totals of image and video requests, of a fixed size.

use std::collections::BTreeMap;

use hushbeat_schemas::limits::EXTRA_PARAM_KEYS;
use hushbeat_schemas::{
    BatchSize, Bins, Counts, ErrorKind, ExtraKey, FrameCount, Manifest, Modality, Percentiles,
    ReferenceKind, Resolution, Scale, StandardExtraKey, StepCount, VisualEndpoint,
    VisualGenMetrics, VisualGenScale, VisualGenUsage, VisualPhase, Vocabulary,
};

use super::row::{Row, merge_counts};
use super::visual_shape::VisualShape;

const PHASES: usize = VisualPhase::ALL.len();
const BINS: usize = VisualGenScale::OVERFLOW as usize + 1;
const _: () = assert!(EXTRA_PARAM_KEYS <= u128::BITS as usize);

/// Some of a manifest's extra keys, a bit for each.
#[derive(Clone, Copy, Default)]
pub(crate) struct ExtraKeys(u128);

impl ExtraKeys {
    #[inline]
    pub(crate) fn insert(&mut self, listed: &[String], key: &str) {
        if let Some(position) = listed.iter().position(|listed| listed == key) {
            self.0 |= 1 << position;
        }
    }

    #[inline]
    fn pop(&mut self) -> Option<usize> {
        let position = self.0.checked_ilog2()?;
        self.0 ^= 1 << position;
        Some(position as usize)
    }
}

#[derive(Default)]
pub(crate) struct VisualTotals {
    pub(crate) endpoints: Counts<VisualEndpoint>,
    pub(crate) modalities: Counts<Modality>,
    pub(crate) errors: Counts<ErrorKind>,
    resolutions: Counts<Resolution>,
    frames: Counts<FrameCount>,
    steps: Counts<StepCount>,
    batches: Counts<BatchSize>,
    references: Counts<ReferenceKind>,
    extra_keys: Row<EXTRA_PARAM_KEYS>,
    latencies: [Row<BINS>; PHASES],
}

impl VisualTotals {
    /// An answer whose shape is not known counts four unknown sizes, and nothing else.
    #[inline]
    pub(crate) fn add_answer(&mut self, shape: Option<VisualShape>, mut extra_keys: ExtraKeys) {
        let VisualShape { longer_side, frames, steps, batch, reference } =
            shape.unwrap_or_default();
        self.resolutions.add(Resolution::of(longer_side), 1);
        self.frames.add(FrameCount::of(frames), 1);
        self.steps.add(StepCount::of(steps), 1);
        self.batches.add(BatchSize::of(batch), 1);
        if shape.is_some() {
            self.references.add(reference, 1);
            while let Some(position) = extra_keys.pop() {
                self.extra_keys.raise(position);
            }
        }
    }

    #[inline]
    pub(crate) fn add_latencies(&mut self, bins: [Option<u16>; PHASES]) {
        for (phase, bin) in self.latencies.iter_mut().zip(bins) {
            if let Some(bin) = bin {
                phase.raise(bin.into());
            }
        }
    }

    pub(crate) fn merge(&mut self, part: &Self) {
        merge_counts(&mut self.endpoints, &part.endpoints);
        merge_counts(&mut self.modalities, &part.modalities);
        merge_counts(&mut self.errors, &part.errors);
        merge_counts(&mut self.resolutions, &part.resolutions);
        merge_counts(&mut self.frames, &part.frames);
        merge_counts(&mut self.steps, &part.steps);
        merge_counts(&mut self.batches, &part.batches);
        merge_counts(&mut self.references, &part.references);
        self.extra_keys.merge(&part.extra_keys);
        for (total, part) in self.latencies.iter_mut().zip(&part.latencies) {
            total.merge(part);
        }
    }

    pub(crate) fn to_wire(&self, manifest: &Manifest) -> VisualGenUsage {
        let mut usage = VisualGenUsage { bins: self.bins(), ..VisualGenUsage::default() };
        let percentiles = |(phase, bins): (&VisualPhase, _)| Some((*phase, Percentiles::of(bins)?));
        usage.summary.metrics = VisualGenMetrics {
            batch_size: self.batches,
            endpoint_requests: self.endpoints,
            errors: self.errors,
            extra_params_keys_used: Counts::default(),
            input_reference_kind: self.references,
            latency_sec: usage.bins.iter().filter_map(percentiles).collect(),
            num_frames: self.frames,
            num_inference_steps: self.steps,
            requests_by_modality: self.modalities,
            resolution: self.resolutions,
        };
        let used = manifest.extra_param_keys.iter().zip(self.extra_keys.counts());
        for (key, count) in used.filter(|(_, count)| *count > 0) {
            if let Some(standard) = StandardExtraKey::from_label(key) {
                usage.summary.metrics.extra_params_keys_used.add(standard, count);
            } else if let Some(key) = ExtraKey::new(manifest, key) {
                usage.extra_params_keys_used.insert(key, count);
            }
        }
        usage
    }

    fn bins(&self) -> BTreeMap<VisualPhase, Bins<VisualGenScale>> {
        let phases = VisualPhase::ALL.iter().zip(&self.latencies);
        phases.filter_map(|(phase, row)| Some((*phase, row.to_bins()?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_saturate() {
        let mut totals = VisualTotals::default();
        for _ in 0..40 {
            let mut doubled = VisualTotals::default();
            doubled.merge(&totals);
            doubled.merge(&totals);
            doubled.add_answer(None, ExtraKeys::default());
            doubled.add_latencies([Some(0), None, None, None]);
            totals = doubled;
        }
        let metrics = totals.to_wire(&Manifest::default()).summary.metrics;
        assert_eq!(metrics.resolution.get(Resolution::Unknown), u32::MAX);
        assert_eq!(metrics.latency_sec[&VisualPhase::Denoise].count, u32::MAX);
    }
}
