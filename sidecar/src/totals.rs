//! A session's usage: all that the engine's series have gained while the sidecar followed them.

use std::collections::{BTreeMap, BTreeSet};

use hushbeat_schemas::{
    ErrorKind, FinishReason, LlmMeasure, LlmMetrics, LlmScale, Metric, MetricValue, MetricValues,
    Scale, TokenLength,
};

use crate::engines::{Count, Distribution, Engine, Kind, STATUSES};
use crate::reading::{Counter, Histogram, Reading};

/// Nothing in it ever falls.
pub(crate) struct Totals {
    engine: &'static Engine,
    counts: BTreeMap<Count, u64>,
    /// Only the peaks, the lengths and the latencies.
    metrics: LlmMetrics,
    /// By their names in the manifest.
    peaks: BTreeMap<&'static str, f64>,
    /// The names of the metrics whose value is known, be it zero.
    known: BTreeSet<&'static str>,
}

impl Totals {
    pub(crate) fn new(engine: &'static Engine) -> Self {
        let metrics = LlmMetrics::default();
        Self {
            engine,
            counts: BTreeMap::new(),
            metrics,
            peaks: BTreeMap::new(),
            known: BTreeSet::new(),
        }
    }

    /// Notes which metrics the engine has, and its load at this moment.
    pub(crate) fn add_state(&mut self, reading: &Reading) {
        self.known.extend(&reading.present);
        if reading.has_prefix {
            let absent_at_zero = self.engine.metrics.iter().filter(|metric| metric.starts_absent);
            self.known.extend(absent_at_zero.map(|metric| metric.name));
        }
        for (name, &value) in &reading.peaks {
            self.peaks.entry(name).and_modify(|peak| *peak = peak.max(value)).or_insert(value);
        }
        let metrics = &mut self.metrics;
        metrics.peak_queued = metrics.peak_queued.max(reading.queued.unwrap_or(0.0) as u32);
        metrics.peak_active = metrics.peak_active.max(reading.active.unwrap_or(0.0) as u32);
    }

    pub(crate) fn add_counter(&mut self, counter: &Counter, gain: u64) {
        for count in counter.counts.iter().copied().chain(counter.endpoint.map(Count::Endpoint)) {
            let total = self.counts.entry(count).or_default();
            *total = total.saturating_add(gain);
        }
    }

    /// Each sample is only known to lie between two edges. It counts at the upper one, and a
    /// latency also at the lower one, so that every percentile has both of its bounds.
    pub(crate) fn add_histogram(&mut self, gain: &Histogram) {
        let floors = [0.0].into_iter().chain(gain.buckets.iter().map(|(edge, _)| *edge));
        let buckets = floors.zip(&gain.buckets).filter(|(_, (_, count))| *count > 0);
        let least_sum: f64 = buckets.clone().map(|(floor, (_, count))| floor * *count as f64).sum();
        for (floor, &(edge, count)) in buckets {
            // Past the last edge, a sample is at most what the sum leaves when all others are least.
            let ceiling = match gain.sum {
                Some(sum) if edge.is_infinite() && sum > least_sum => floor + sum - least_sum,
                _ => edge,
            };
            let lengths = match gain.of {
                Distribution::PromptLength => &mut self.metrics.prompt_length,
                Distribution::OutputLength => &mut self.metrics.output_length,
                Distribution::Latency(phase) => {
                    let bin = |seconds| LlmScale::index_of(seconds).unwrap_or(LlmScale::OVERFLOW);
                    self.metrics.latency_sec.entry(phase).or_default().add(bin(ceiling), count);
                    // A bin stands for its upper edge, so the floor takes the bin below its own.
                    let floors = self.metrics.latency_floor_sec.entry(phase).or_default();
                    floors.add(bin(floor).saturating_sub(1), count);
                    continue;
                }
            };
            if ceiling.is_finite() {
                lengths.add(TokenLength::of(ceiling as u64), narrow(count));
            }
        }
    }

    pub(crate) fn to_wire(&self) -> LlmMetrics {
        let mut metrics = self.metrics.clone();
        for (&count, &total) in &self.counts {
            match count {
                Count::Request => metrics.requests = narrow(total),
                Count::Endpoint(endpoint) => metrics.endpoint_requests.add(endpoint, narrow(total)),
                Count::Finish(reason) => metrics.finish_reason.add(reason, narrow(total)),
                Count::Error(kind) => metrics.errors.add(kind, narrow(total)),
                // The errors come earlier in the map, so those with a 500 are counted by now.
                Count::Failure => {
                    let counted = metrics.errors.get(ErrorKind::Unclassified);
                    metrics
                        .errors
                        .add(ErrorKind::Unclassified, narrow(total).saturating_sub(counted));
                }
                Count::PromptTokens => metrics.prompt_tokens = total.into(),
                Count::GeneratedTokens => metrics.generated_tokens = total.into(),
                Count::ReusedTokens => metrics.reused_tokens = total.into(),
                Count::Preemption | Count::DraftedTokens | Count::AcceptedTokens => {}
            }
        }
        metrics.unobserved = self.unobserved();
        metrics
    }

    /// The metrics that the manifest declares. One that the engine does not give is left out.
    pub(crate) fn declared(&self) -> MetricValues {
        let manifest = self.engine.manifest();
        let total = |count| self.counts.get(&count).copied().unwrap_or(0);
        let mut values = MetricValues::default();
        if self.knows(Count::Preemption) {
            values.insert(manifest, "preemptions", MetricValue::Total(total(Count::Preemption)));
        }
        if self.knows(Count::DraftedTokens) {
            let accepted = total(Count::AcceptedTokens);
            let rejected = total(Count::DraftedTokens).saturating_sub(accepted);
            let counts = [("accepted".to_owned(), accepted), ("rejected".to_owned(), rejected)];
            values.insert(manifest, "draft_tokens", MetricValue::Counts(counts.into()));
        }
        for (name, peak) in &self.peaks {
            let Some(metric) = manifest.metrics.get(*name) else { continue };
            let bucket = Metric::bucket_of(&metric.edge_values(), *peak);
            if let Some(word) = bucket.and_then(|bucket| metric.words().into_iter().nth(bucket)) {
                values.insert(manifest, name, MetricValue::Word(word));
            }
        }
        values
    }

    fn unobserved(&self) -> BTreeSet<LlmMeasure> {
        let measures = [
            (LlmMeasure::Requests, Count::Request),
            (LlmMeasure::Errors, Count::Error(ErrorKind::Unclassified)),
            (LlmMeasure::Cancellations, Count::Finish(FinishReason::Cancelled)),
            (LlmMeasure::Tokens, Count::GeneratedTokens),
            (LlmMeasure::ReusedTokens, Count::ReusedTokens),
        ];
        let is_unobserved = |(measure, count): &(LlmMeasure, Count)| {
            !self.knows(*count) || self.engine.undercounts.contains(measure)
        };
        measures.into_iter().filter(is_unobserved).map(|(measure, _)| measure).collect()
    }

    fn knows(&self, wanted: Count) -> bool {
        let has = |cases: &[(&str, &[Count])]| cases.iter().any(|case| case.1.contains(&wanted));
        let mut known =
            self.engine.metrics.iter().filter(|metric| self.known.contains(metric.name));
        known.any(|metric| match metric.kind {
            Kind::Counter(count) => count == wanted,
            Kind::CounterBy(_, cases) => has(cases),
            Kind::Replies { .. } => has(STATUSES),
            _ => false,
        })
    }
}

fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
