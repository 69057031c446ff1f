//! Running totals of language and speech requests, of a fixed size.

use hushbeat_schemas::{
    AudioLength, Counts, ErrorKind, FinishReason, LlmEndpoint, LlmMetrics, LlmPhase, LlmScale,
    Scale, TokenLength, Vocabulary,
};

use super::row::Row;
use super::{Tokens, merge_counts};

const BINS: usize = LlmScale::OVERFLOW as usize + 1;

#[derive(Default)]
pub(super) struct LlmTotals {
    pub(super) requests: u32,
    pub(super) endpoints: Counts<LlmEndpoint>,
    pub(super) errors: Counts<ErrorKind>,
    pub(super) finish_reasons: Counts<FinishReason>,
    pub(super) audio_lengths: Counts<AudioLength>,
    prompt_tokens: u64,
    generated_tokens: u64,
    reused_tokens: u64,
    prompt_lengths: Counts<TokenLength>,
    output_lengths: Counts<TokenLength>,
    latencies: [Row<BINS>; LlmPhase::ALL.len()],
}

impl LlmTotals {
    #[inline]
    pub(super) fn add_tokens(&mut self, tokens: Tokens) {
        self.prompt_tokens = self.prompt_tokens.saturating_add(tokens.prompt.into());
        self.generated_tokens = self.generated_tokens.saturating_add(tokens.generated.into());
        self.reused_tokens = self.reused_tokens.saturating_add(tokens.reused.into());
        self.prompt_lengths.add(TokenLength::of(tokens.prompt.into()), 1);
        self.output_lengths.add(TokenLength::of(tokens.generated.into()), 1);
    }

    #[inline]
    pub(super) fn add_latency(&mut self, phase: LlmPhase, micros: Option<u64>) {
        if let Some(micros) = micros {
            self.latencies[phase.index()].raise(LlmScale::index_of_micros(micros).into());
        }
    }

    pub(super) fn merge(&mut self, part: &Self) {
        self.requests = self.requests.saturating_add(part.requests);
        self.prompt_tokens = self.prompt_tokens.saturating_add(part.prompt_tokens);
        self.generated_tokens = self.generated_tokens.saturating_add(part.generated_tokens);
        self.reused_tokens = self.reused_tokens.saturating_add(part.reused_tokens);
        merge_counts(&mut self.endpoints, &part.endpoints);
        merge_counts(&mut self.errors, &part.errors);
        merge_counts(&mut self.finish_reasons, &part.finish_reasons);
        merge_counts(&mut self.audio_lengths, &part.audio_lengths);
        merge_counts(&mut self.prompt_lengths, &part.prompt_lengths);
        merge_counts(&mut self.output_lengths, &part.output_lengths);
        for (total, part) in self.latencies.iter_mut().zip(&part.latencies) {
            total.merge(part);
        }
    }

    pub(super) fn to_wire(&self) -> LlmMetrics {
        let phases = LlmPhase::ALL.iter().zip(&self.latencies);
        LlmMetrics {
            requests: self.requests,
            endpoint_requests: self.endpoints,
            errors: self.errors,
            prompt_tokens: self.prompt_tokens.into(),
            generated_tokens: self.generated_tokens.into(),
            reused_tokens: self.reused_tokens.into(),
            prompt_length: self.prompt_lengths,
            output_length: self.output_lengths,
            audio_seconds: self.audio_lengths,
            finish_reason: self.finish_reasons,
            latency_sec: phases.filter_map(|(phase, row)| Some((*phase, row.to_bins()?))).collect(),
            ..LlmMetrics::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use hushbeat_schemas::limits::TOKEN_TOTAL;

    use super::*;

    #[test]
    fn totals_saturate() {
        let mut totals = LlmTotals { requests: 1, ..LlmTotals::default() };
        totals.errors.add(ErrorKind::Client, 1);
        totals.add_tokens(Tokens::new(u32::MAX, 1));
        totals.add_latency(LlmPhase::Total, Some(3));
        totals.add_latency(LlmPhase::Total, Some(u64::MAX));
        for _ in 0..70 {
            let mut doubled = LlmTotals::default();
            doubled.merge(&totals);
            doubled.merge(&totals);
            totals = doubled;
        }
        totals.add_tokens(Tokens::new(1, 1));
        totals.add_latency(LlmPhase::Total, Some(3));

        let metrics = totals.to_wire();
        assert_eq!(metrics.requests, u32::MAX);
        assert_eq!(metrics.errors.get(ErrorKind::Client), u32::MAX);
        assert_eq!(metrics.prompt_tokens.get(), TOKEN_TOTAL);
        let most = u64::from(u32::MAX);
        let bins: Vec<_> = metrics.latency_sec[&LlmPhase::Total].iter().collect();
        assert_eq!(bins, [(3, most), (LlmScale::OVERFLOW, most)]);
    }
}
