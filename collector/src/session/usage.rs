//! A session's cumulative usage. It is stored: see `record` before any change.

use std::cell::LazyCell;

use hushbeat_schemas::{Counts, LlmMeasure, LlmMetrics, VisualGenSummary, Vocabulary};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bins::PhaseBins;
use super::document::{Document, Members};
use super::rank::{Newest, keep_greater};
use super::trailer::InTrailer;

const UNOBSERVED_FIELD: &str = "unobserved";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runtime {
    Llm,
    VisualGen,
}

impl Runtime {
    /// Its key in a session's JSON.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Llm => "llm",
            Self::VisualGen => "visualGen",
        }
    }
}

/// Each member keeps its own newest, since not every event has them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Usage {
    pub(super) llm: Newest<RuntimeTotals>,
    pub(super) llm_bins: Newest<PhaseBins>,
    pub(super) visual_gen: Newest<RuntimeTotals>,
    pub(super) visual_gen_bins: Newest<PhaseBins>,
    /// The counters and histograms that the product's manifest declares.
    #[serde(skip_serializing_if = "InTrailer::is_absent")]
    pub(super) declared: InTrailer<Document>,
}

/// One runtime's metrics, beside the totals in them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RuntimeTotals {
    requests: i64,
    errors: i64,
    /// Prompt, generated and reused.
    tokens: Option<[i64; 3]>,
    /// Queued and active.
    peaks: [u32; 2],
    /// A counter behind `requests` or `errors` has stopped at its greatest value.
    saturated: bool,
    pub(super) metrics: Document,
}

impl RuntimeTotals {
    pub(super) fn of_llm(metrics: &LlmMetrics) -> Self {
        let tokens = [metrics.prompt_tokens, metrics.generated_tokens, metrics.reused_tokens];
        Self {
            requests: metrics.requests.into(),
            errors: metrics.errors.total().cast_signed(),
            tokens: Some(tokens.map(|total| total.get().cast_signed())),
            peaks: [metrics.peak_queued, metrics.peak_active],
            saturated: metrics.requests == u32::MAX || is_saturated(&metrics.errors),
            metrics: Document::new(plain_metrics(metrics)),
        }
    }

    /// `metrics` is the summary's, as the API shows them.
    pub(super) fn of_visual_gen(summary: &VisualGenSummary, metrics: Document) -> Self {
        let (requests, errors) = (&summary.metrics.requests_by_modality, &summary.metrics.errors);
        Self {
            requests: requests.total().cast_signed(),
            errors: errors.total().cast_signed(),
            tokens: None,
            peaks: [summary.peak_queued, summary.peak_active],
            saturated: is_saturated(requests) || is_saturated(errors),
            metrics,
        }
    }

    /// The measures that the sender cannot see, or not all of.
    fn unobserved(&self) -> Vec<LlmMeasure> {
        // Only LLM metrics have the field, and few of those. A search costs far less than parsing.
        let of_llm = self.tokens.map(|_| self.metrics.text());
        let listed = of_llm.filter(|text| text.contains(UNOBSERVED_FIELD));
        let list = listed.and_then(|text| Members::of(text).get(UNOBSERVED_FIELD));
        list.and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
    }

    fn amounts(&self) -> Amounts {
        let unobserved = LazyCell::new(|| self.unobserved());
        let known =
            |measure, amount| (amount > 0 || !unobserved.contains(&measure)).then_some(amount);
        let tokens = |measure, at: usize| known(measure, self.tokens?[at]);
        Amounts {
            requests: known(LlmMeasure::Requests, self.requests),
            errors: known(LlmMeasure::Errors, self.errors),
            prompt_tokens: tokens(LlmMeasure::Tokens, 0),
            generated_tokens: tokens(LlmMeasure::Tokens, 1),
            reused_tokens: tokens(LlmMeasure::ReusedTokens, 2),
        }
    }

    /// No request is served without being active, so a sender with requests and no peak at all
    /// does not watch its queue.
    fn peaks(&self) -> Option<[u32; 2]> {
        (self.peaks != [0, 0] || self.amounts().requests == Some(0)).then_some(self.peaks)
    }
}

/// The metrics as the API shows them, with null for the zero of what the sender cannot see.
fn plain_metrics(metrics: &LlmMetrics) -> Value {
    let mut plain = metrics.to_plain();
    let fields = metrics.unobserved.iter().flat_map(|measure| match measure {
        LlmMeasure::Requests => &["requests"][..],
        LlmMeasure::Tokens => &["promptTokens", "generatedTokens"],
        LlmMeasure::ReusedTokens => &["reusedTokens"],
        _ => &[],
    });
    for &field in fields {
        if plain[field] == 0 {
            plain[field] = Value::Null;
        }
    }
    plain
}

fn is_saturated<V: Vocabulary>(counts: &Counts<V>) -> bool {
    counts.iter().any(|(_, count)| count == u32::MAX)
}

/// The totals that can be added across sessions and days. `None` was never reported.
#[derive(Clone, Copy, Debug, Default, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Amounts {
    /// LLM and VisualGen requests that were queued. Null if no usage was reported.
    #[schema(required)]
    pub(crate) requests: Option<i64>,
    /// Requests that were refused, failed or timed out. Null if no usage was reported.
    #[schema(required)]
    pub(crate) errors: Option<i64>,
    /// Tokens in prompts. Null if no LLM usage was reported.
    #[schema(required)]
    pub(crate) prompt_tokens: Option<i64>,
    /// Tokens that were generated.
    #[schema(required)]
    pub(crate) generated_tokens: Option<i64>,
    /// Prompt tokens that came from the KV cache.
    #[schema(required)]
    pub(crate) reused_tokens: Option<i64>,
}

impl Amounts {
    /// The increase, which is none if a faulty sender's totals fell.
    pub(crate) fn since(self, earlier: Self) -> Self {
        let increase = |amount: fn(Self) -> Option<i64>| {
            Some((amount(self)? - amount(earlier).unwrap_or(0)).max(0))
        };
        Self {
            requests: increase(|amounts| amounts.requests),
            errors: increase(|amounts| amounts.errors),
            prompt_tokens: increase(|amounts| amounts.prompt_tokens),
            generated_tokens: increase(|amounts| amounts.generated_tokens),
            reused_tokens: increase(|amounts| amounts.reused_tokens),
        }
    }
}

impl Usage {
    pub(super) fn merge(&mut self, other: &Self) {
        let Self { llm, llm_bins, visual_gen, visual_gen_bins, declared } = other;
        keep_greater(&mut self.declared, declared);
        keep_greater(&mut self.llm, llm);
        keep_greater(&mut self.llm_bins, llm_bins);
        keep_greater(&mut self.visual_gen, visual_gen);
        keep_greater(&mut self.visual_gen_bins, visual_gen_bins);
    }

    /// Whether a merge with `other` would change nothing.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let Self { llm, llm_bins, visual_gen, visual_gen_bins, declared } = other;
        self.llm >= *llm
            && self.llm_bins >= *llm_bins
            && self.visual_gen >= *visual_gen
            && self.visual_gen_bins >= *visual_gen_bins
            && self.declared >= *declared
    }

    pub(super) fn forget_runtimes_without_requests(&mut self) {
        let Self { llm, llm_bins, visual_gen, visual_gen_bins, .. } = self;
        for (totals, bins) in [(llm, llm_bins), (visual_gen, visual_gen_bins)] {
            if totals.get().is_some_and(|totals| totals.requests == 0) {
                (*totals, *bins) = Default::default();
            }
        }
    }

    fn runtime_totals(&self) -> impl Iterator<Item = &RuntimeTotals> {
        self.llm.get().into_iter().chain(self.visual_gen.get())
    }

    pub(crate) fn amounts(&self) -> Amounts {
        let [llm, visual_gen] = [&self.llm, &self.visual_gen]
            .map(|totals| totals.get().map(RuntimeTotals::amounts).unwrap_or_default());
        let sum = |parts: [Option<i64>; 2]| parts.into_iter().flatten().reduce(i64::saturating_add);
        Amounts {
            requests: sum([llm.requests, visual_gen.requests]),
            errors: sum([llm.errors, visual_gen.errors]),
            ..llm
        }
    }

    /// Whether the sender cannot see this measure of LLM usage, or not all of it.
    pub(crate) fn lacks(&self, measure: LlmMeasure) -> bool {
        self.llm.get().is_some_and(|llm| llm.unobserved().contains(&measure))
    }

    /// Each declared metric's JSON: a total, or an object of counts.
    pub(crate) fn declared(&self) -> Members<'_> {
        self.declared.get().map(|counts| Members::of(counts.text())).unwrap_or_default()
    }

    pub(crate) fn peak_queued(&self) -> Option<i64> {
        self.runtime_totals()
            .filter_map(RuntimeTotals::peaks)
            .map(|[queued, _]| queued.into())
            .max()
    }

    pub(crate) fn peak_active(&self) -> Option<i64> {
        self.runtime_totals()
            .filter_map(RuntimeTotals::peaks)
            .map(|[_, active]| active.into())
            .max()
    }

    pub(crate) fn is_saturated(&self) -> bool {
        self.runtime_totals().any(|totals| totals.saturated)
    }

    pub(crate) fn metrics(&self, runtime: Runtime) -> Members<'_> {
        self.metrics_json(runtime).map(Members::of).unwrap_or_default()
    }

    pub(super) fn metrics_json(&self, runtime: Runtime) -> Option<&str> {
        let totals = match runtime {
            Runtime::Llm => self.llm.get(),
            Runtime::VisualGen => self.visual_gen.get(),
        };
        totals.map(|totals| totals.metrics.text())
    }

    /// `None` if the sender keeps no bins.
    pub(crate) fn bins(&self, runtime: Runtime) -> Option<&PhaseBins> {
        match runtime {
            Runtime::Llm => self.llm_bins.get(),
            Runtime::VisualGen => self.visual_gen_bins.get(),
        }
    }
}
