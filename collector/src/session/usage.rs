//! A session's cumulative usage. Its JSON is stored, and queries read it: never rename a key.

use std::collections::BTreeMap;

use hushbeat_schemas::{
    Bins, Counts, FailedComponent, LlmMetrics, Scale, VisualGenSummary, Vocabulary,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Document;
use super::rank::{Newest, VALUE_KEY, keep_greater};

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

    /// Where stored usage has the counts of a group, by label.
    pub(crate) fn path_of_counts(self, group: &'static str) -> Vec<&'static str> {
        vec![self.key(), VALUE_KEY, "metrics", group]
    }

    /// Where stored usage has the bins of a phase, by index.
    pub(crate) fn path_of_bins(self, phase: &'static str) -> Vec<&'static str> {
        let key = match self {
            Self::Llm => "llmBins",
            Self::VisualGen => "visualGenBins",
        };
        vec![key, VALUE_KEY, phase]
    }
}

/// Each member keeps its own newest, since not every event has them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Usage {
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(super) llm: Newest<Tally>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(super) llm_bins: Newest<Document>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(super) visual_gen: Newest<Tally>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(super) visual_gen_bins: Newest<Document>,
}

/// One runtime's metrics, beside the numbers in them that become columns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tally {
    requests: i64,
    errors: i64,
    /// Prompt, generated and reused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tokens: Option<[i64; 3]>,
    /// Queued and active.
    peaks: [u32; 2],
    /// A counter behind `requests` or `errors` has stopped at its greatest value.
    saturated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failed_component: Option<FailedComponent>,
    pub(super) metrics: Document,
}

impl Tally {
    pub(super) fn of_llm(metrics: &LlmMetrics) -> Self {
        let tokens = [metrics.prompt_tokens, metrics.generated_tokens, metrics.reused_tokens];
        Self {
            requests: metrics.requests.into(),
            errors: metrics.errors.total().cast_signed(),
            tokens: Some(tokens.map(|total| total.get().cast_signed())),
            peaks: [metrics.peak_queued, metrics.peak_active],
            saturated: metrics.requests == u32::MAX || is_saturated(&metrics.errors),
            failed_component: None,
            metrics: Document::new(metrics.to_plain()),
        }
    }

    /// `metrics` is the summary's, as the API shows them.
    pub(super) fn of_visual_gen(summary: &VisualGenSummary, metrics: Value) -> Self {
        let (requests, errors) = (&summary.metrics.requests_by_modality, &summary.metrics.errors);
        Self {
            requests: requests.total().cast_signed(),
            errors: errors.total().cast_signed(),
            tokens: None,
            peaks: [summary.peak_queued, summary.peak_active],
            saturated: is_saturated(requests) || is_saturated(errors),
            failed_component: Some(summary.failed_component),
            metrics: Document::new(metrics),
        }
    }
}

fn is_saturated<V: Vocabulary>(counts: &Counts<V>) -> bool {
    counts.iter().any(|(_, count)| count == u32::MAX)
}

/// `{phase: {index: count}}`, which a database can add up.
pub(super) fn bins_document<P: Vocabulary, S: Scale>(phases: &BTreeMap<P, Bins<S>>) -> Document {
    let by_index = |bins: &Bins<S>| -> Value {
        let counts = bins.iter().map(|(index, count)| (index.to_string(), count));
        counts.collect()
    };
    let by_phase = phases.iter().map(|(phase, bins)| (phase.label(), by_index(bins)));
    Document::new(by_phase.collect())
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
    pub(super) fn since(self, earlier: Self) -> Self {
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
        let Self { llm, llm_bins, visual_gen, visual_gen_bins } = other;
        keep_greater(&mut self.llm, llm);
        keep_greater(&mut self.llm_bins, llm_bins);
        keep_greater(&mut self.visual_gen, visual_gen);
        keep_greater(&mut self.visual_gen_bins, visual_gen_bins);
    }

    fn tallies(&self) -> impl Iterator<Item = &Tally> {
        self.llm.get().into_iter().chain(self.visual_gen.get())
    }

    pub(crate) fn amounts(&self) -> Amounts {
        let sum = |of: fn(&Tally) -> i64| self.tallies().map(of).reduce(i64::saturating_add);
        let tokens = self.llm.get().and_then(|tally| tally.tokens);
        Amounts {
            requests: sum(|tally| tally.requests),
            errors: sum(|tally| tally.errors),
            prompt_tokens: tokens.map(|[prompt, _, _]| prompt),
            generated_tokens: tokens.map(|[_, generated, _]| generated),
            reused_tokens: tokens.map(|[_, _, reused]| reused),
        }
    }

    pub(crate) fn peak_queued(&self) -> Option<i64> {
        self.tallies().map(|tally| tally.peaks[0].into()).max()
    }

    pub(crate) fn peak_active(&self) -> Option<i64> {
        self.tallies().map(|tally| tally.peaks[1].into()).max()
    }

    pub(crate) fn is_saturated(&self) -> bool {
        self.tallies().any(|tally| tally.saturated)
    }

    pub(crate) fn failed_component(&self) -> Option<&'static str> {
        Some(self.visual_gen.get()?.failed_component?.label())
    }

    /// Each phase's counts, by the index of their bin.
    pub(crate) fn counts_by_bin(&self, runtime: Runtime) -> BTreeMap<String, BTreeMap<u16, u64>> {
        let parse = |bins: &Document| serde_json::from_str(bins.text()).ok();
        self.bins(runtime).and_then(parse).unwrap_or_default()
    }

    /// `{phase: {index: count}}`, if the sender keeps bins.
    pub(crate) fn bins(&self, runtime: Runtime) -> Option<&Document> {
        match runtime {
            Runtime::Llm => self.llm_bins.get(),
            Runtime::VisualGen => self.visual_gen_bins.get(),
        }
    }
}
