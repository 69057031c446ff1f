//! Running totals of language and speech requests, of a fixed size.

use std::time::Duration;

use hushbeat_schemas::{
    AudioLength, Counts, ErrorKind, FinishReason, LlmEndpoint, LlmMeasure, LlmMetrics, LlmPhase,
    LlmScale, Scale, TokenLength, Vocabulary,
};

use super::llm_result::LlmResult;
use super::row::{Row, merge_counts};

const BINS: usize = LlmScale::OVERFLOW as usize + 1;

#[derive(Default)]
pub(crate) struct LlmTotals {
    requests: u32,
    pub(crate) endpoints: Counts<LlmEndpoint>,
    pub(crate) errors: Counts<ErrorKind>,
    pub(crate) finish_reasons: Counts<FinishReason>,
    audio_lengths: Counts<AudioLength>,
    prompt_tokens: u64,
    generated_tokens: u64,
    reused_tokens: u64,
    /// Results that did not state a total.
    unstated: Counts<LlmMeasure>,
    prompt_lengths: Counts<TokenLength>,
    output_lengths: Counts<TokenLength>,
    latencies: [Row<BINS>; LlmPhase::ALL.len()],
}

impl LlmTotals {
    #[inline]
    pub(crate) fn add_request(&mut self) {
        self.requests = self.requests.saturating_add(1);
    }

    #[inline]
    pub(crate) fn add_result(&mut self, result: &LlmResult) {
        if let Some(reason) = result.finish_reason {
            self.finish_reasons.add(reason, 1);
        }
        if let Some(length) = result.audio {
            self.audio_lengths.add(AudioLength::of(length.as_secs_f64()), 1);
        }
        self.add_tokens(result);
        let (first_token, total) = (result.first_token.map(micros), result.total.map(micros));
        let mean_gap = || {
            let gaps = result.generated_tokens?.checked_sub(1)?;
            total?.checked_sub(first_token?)?.checked_div(gaps.into())
        };
        self.add_latency(LlmPhase::Queue, result.queue.map(micros));
        self.add_latency(LlmPhase::FirstToken, first_token);
        self.add_latency(LlmPhase::InterToken, result.inter_token.map(micros).or_else(mean_gap));
        self.add_latency(LlmPhase::Total, total);
        self.add_latency(LlmPhase::KvTransfer, result.kv_transfer.map(micros));
    }

    #[inline]
    pub(crate) fn add_generated_tokens(&mut self, tokens: u32) {
        self.generated_tokens = self.generated_tokens.saturating_add(tokens.into());
    }

    #[inline]
    fn add_tokens(&mut self, result: &LlmResult) {
        if let Some(prompt) = result.prompt_tokens {
            self.prompt_tokens = self.prompt_tokens.saturating_add(prompt.into());
            self.prompt_lengths.add(TokenLength::of(prompt.into()), 1);
        }
        if let Some(generated) = result.generated_tokens {
            self.add_generated_tokens(generated);
            self.output_lengths.add(TokenLength::of(generated.into()), 1);
        }
        if let Some(reused) = result.reused_tokens {
            self.reused_tokens = self.reused_tokens.saturating_add(reused.into());
        }
        // The totals are of requests that were answered, so a cancelled one owes them nothing.
        if result.finish_reason != Some(FinishReason::Cancelled) {
            let lacks_tokens = result.prompt_tokens.and(result.generated_tokens).is_none();
            self.unstated.add(LlmMeasure::Tokens, lacks_tokens.into());
            self.unstated.add(LlmMeasure::ReusedTokens, result.reused_tokens.is_none().into());
        }
    }

    #[inline]
    pub(crate) fn add_latency(&mut self, phase: LlmPhase, micros: Option<u64>) {
        if let Some(micros) = micros {
            self.latencies[phase.index()].raise(LlmScale::index_of_micros(micros).into());
        }
    }

    pub(crate) fn merge(&mut self, part: &Self) {
        self.requests = self.requests.saturating_add(part.requests);
        self.prompt_tokens = self.prompt_tokens.saturating_add(part.prompt_tokens);
        self.generated_tokens = self.generated_tokens.saturating_add(part.generated_tokens);
        self.reused_tokens = self.reused_tokens.saturating_add(part.reused_tokens);
        merge_counts(&mut self.endpoints, &part.endpoints);
        merge_counts(&mut self.errors, &part.errors);
        merge_counts(&mut self.finish_reasons, &part.finish_reasons);
        merge_counts(&mut self.audio_lengths, &part.audio_lengths);
        merge_counts(&mut self.unstated, &part.unstated);
        merge_counts(&mut self.prompt_lengths, &part.prompt_lengths);
        merge_counts(&mut self.output_lengths, &part.output_lengths);
        for (total, part) in self.latencies.iter_mut().zip(&part.latencies) {
            total.merge(part);
        }
    }

    pub(crate) fn to_wire(&self) -> LlmMetrics {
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
            unobserved: self.unstated.iter().map(|(measure, _)| measure).collect(),
            ..LlmMetrics::default()
        }
    }
}

#[inline]
pub(crate) fn micros(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use hushbeat_schemas::limits::TOKEN_TOTAL;

    use super::*;

    #[test]
    fn totals_saturate() {
        let mut totals = LlmTotals { requests: 1, ..LlmTotals::default() };
        totals.errors.add(ErrorKind::Client, 1);
        let prompt_of = |tokens| LlmResult { prompt_tokens: Some(tokens), ..LlmResult::default() };
        totals.add_tokens(&prompt_of(u32::MAX));
        totals.add_latency(LlmPhase::Total, Some(3));
        totals.add_latency(LlmPhase::Total, Some(u64::MAX));
        for _ in 0..70 {
            let mut doubled = LlmTotals::default();
            doubled.merge(&totals);
            doubled.merge(&totals);
            totals = doubled;
        }
        totals.add_tokens(&prompt_of(1));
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
