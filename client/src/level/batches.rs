//! Which usage a report may show, given what the earlier ones showed.
//!
//! At `coarse` each total stands still until it can move by a whole batch of requests. Totals only
//! rise, so any two reports, and not only neighbours, then differ by nothing or by a batch or more.

use std::collections::BTreeMap;

use hushbeat_schemas::limits::COARSE_BATCH;
use hushbeat_schemas::{
    Bins, Counts, Level, LlmMeasure, LlmMetrics, Manifest, MetricValue, MetricValues, Scale,
    TokenLength, TokenTotal, VisualGenUsage, Vocabulary,
};

use super::rounding::two_digits;

/// All that a session's requests have left behind.
#[derive(Clone, Default)]
pub(crate) struct UsageTotals {
    pub(crate) llm: LlmMetrics,
    /// Without the pipeline's config and starts, which are no usage.
    pub(crate) visual: VisualGenUsage,
    pub(crate) declared: MetricValues,
    pub(crate) unlisted_metrics: u32,
}

impl UsageTotals {
    fn unknown() -> Self {
        let unobserved = LlmMeasure::ALL.iter().copied().collect();
        Self { llm: LlmMetrics { unobserved, ..LlmMetrics::default() }, ..Self::default() }
    }

    /// Of each runtime.
    fn requests(&self) -> [u64; 2] {
        [self.llm.requests.into(), self.visual.summary.metrics.requests_by_modality.total()]
    }
}

pub(crate) struct Batches {
    /// By the last report. It is kept at `full` too, since the level may be lowered later.
    shown: UsageTotals,
}

impl Batches {
    pub(crate) fn new() -> Self {
        Self { shown: UsageTotals::unknown() }
    }

    /// What the next report shows of the exact totals `now`.
    pub(crate) fn show(&mut self, level: Level, now: UsageTotals, of: &Manifest) -> UsageTotals {
        match level {
            Level::Full => self.shown = now,
            Level::Coarse => self.advance(now, of),
            _ => return UsageTotals::unknown(),
        }
        self.shown.clone()
    }

    fn advance(&mut self, now: UsageTotals, manifest: &Manifest) {
        let (shown, requests) = (&mut self.shown, now.requests());
        let before = shown.requests();
        if is_batch(before[0], requests[0]) {
            advance_llm(&mut shown.llm, now.llm);
        }
        if is_batch(before[1], requests[1]) {
            advance_visual(&mut shown.visual, now.visual);
        }
        // A declared metric may count either runtime's requests, so neither may have any left over.
        if requests != before && shown.requests() == requests {
            let total = requests.iter().sum();
            shown.declared = round_declared(&shown.declared, &now.declared, total, manifest);
            shown.unlisted_metrics = now.unlisted_metrics;
        }
    }
}

fn is_batch(shown: u64, now: u64) -> bool {
    now.saturating_sub(shown) >= COARSE_BATCH
}

/// Of 50 requests, 49 may have failed or be under way. So whatever is measured of an answer waits
/// for 50 samples of its own.
fn advance_llm(shown: &mut LlmMetrics, now: LlmMetrics) {
    // An engine that counts tokens and no lengths has only its requests to go by.
    let has_batch = |shown: &Counts<TokenLength>, now: &Counts<TokenLength>| {
        now.total() == 0 || is_batch(shown.total(), now.total())
    };
    if has_batch(&shown.prompt_length, &now.prompt_length) {
        shown.prompt_length = now.prompt_length;
        raise_tokens(&mut shown.prompt_tokens, now.prompt_tokens);
        raise_tokens(&mut shown.reused_tokens, now.reused_tokens);
    }
    if has_batch(&shown.output_length, &now.output_length) {
        shown.output_length = now.output_length;
        raise_tokens(&mut shown.generated_tokens, now.generated_tokens);
    }
    if is_batch(shown.audio_seconds.total(), now.audio_seconds.total()) {
        shown.audio_seconds = now.audio_seconds;
    }
    advance_phases(&mut shown.latency_sec, now.latency_sec);
    advance_phases(&mut shown.latency_floor_sec, now.latency_floor_sec);

    shown.requests = now.requests;
    shown.endpoint_requests = now.endpoint_requests;
    shown.errors = now.errors;
    shown.finish_reason = now.finish_reason;
    (shown.peak_queued, shown.peak_active) = (now.peak_queued, now.peak_active);
    shown.unobserved = now.unobserved;
    // Tokens that still wait for their first batch are unknown, and not zero.
    if shown.prompt_tokens.get() == 0 {
        shown.unobserved.extend([LlmMeasure::Tokens, LlmMeasure::ReusedTokens]);
    } else if shown.generated_tokens.get() == 0 {
        shown.unobserved.insert(LlmMeasure::Tokens);
    }
}

fn advance_visual(shown: &mut VisualGenUsage, now: VisualGenUsage) {
    let (counts, mut new) = (&mut shown.summary.metrics, now.summary.metrics);
    // Every answer has a resolution, if only `unknown`. Only one of a known shape has a reference.
    let known = [&counts.input_reference_kind, &new.input_reference_kind].map(Counts::total);
    if is_batch(counts.resolution.total(), new.resolution.total())
        && (known[0] == known[1] || is_batch(known[0], known[1]))
    {
        counts.resolution = new.resolution;
        counts.num_frames = new.num_frames;
        counts.num_inference_steps = new.num_inference_steps;
        counts.batch_size = new.batch_size;
        counts.input_reference_kind = new.input_reference_kind;
        counts.extra_params_keys_used = new.extra_params_keys_used;
        shown.extra_params_keys_used = now.extra_params_keys_used;
    }
    for phase in advance_phases(&mut shown.bins, now.bins) {
        counts.latency_sec.extend(new.latency_sec.remove_entry(&phase));
    }
    counts.requests_by_modality = new.requests_by_modality;
    counts.endpoint_requests = new.endpoint_requests;
    counts.errors = new.errors;
    shown.summary.peak_queued = now.summary.peak_queued;
    shown.summary.peak_active = now.summary.peak_active;
}

/// Returns the phases that moved.
fn advance_phases<P: Vocabulary, S: Scale>(
    shown: &mut BTreeMap<P, Bins<S>>,
    mut now: BTreeMap<P, Bins<S>>,
) -> Vec<P> {
    now.retain(|phase, bins| is_batch(shown.get(phase).map_or(0, Bins::count), bins.count()));
    let moved = now.keys().copied().collect();
    shown.extend(now);
    moved
}

/// Rounding must not take a total below one that was shown exactly.
fn raise_tokens(shown: &mut TokenTotal, now: TokenTotal) {
    *shown = shown.get().max(two_digits(now.get())).into();
}

/// A count above the number of requests may be one of tokens, and is rounded as those are.
fn round_declared(
    shown: &MetricValues,
    now: &MetricValues,
    requests: u64,
    manifest: &Manifest,
) -> MetricValues {
    let round = |count: u64, before: u64| match count > requests {
        true => two_digits(count).max(before),
        false => count,
    };
    let (shown, mut rounded) = (BTreeMap::from_iter(shown.iter()), MetricValues::default());
    for (name, value) in now.iter() {
        let before = |word: Option<&String>| match (shown.get(name), word) {
            (Some(MetricValue::Total(total)), _) => *total,
            (Some(MetricValue::Counts(counts)), Some(word)) => *counts.get(word).unwrap_or(&0),
            _ => 0,
        };
        let mut value = value.clone();
        match &mut value {
            MetricValue::Total(total) => *total = round(*total, before(None)),
            MetricValue::Counts(counts) => {
                counts.iter_mut().for_each(|(word, n)| *n = round(*n, before(Some(word))));
            }
            MetricValue::Word(_) => {}
        }
        rounded.insert(manifest, name, value);
    }
    rounded
}
