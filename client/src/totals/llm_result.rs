//! What a host knows of a language or speech request that ended without an error.

use std::time::Duration;

use hushbeat_schemas::FinishReason;

/// A request's outcome, as the host measured it. What is left as `None` adds no sample, and a
/// token total that some requests lack is reported as a lower bound.
///
/// ```
/// use std::time::Duration;
/// use hushbeat_client::{LlmEndpoint, LlmResult, Recorder};
///
/// let mut result = LlmResult::default();
/// (result.prompt_tokens, result.generated_tokens) = (Some(12), Some(40));
/// result.total = Some(Duration::from_millis(1200));
/// Recorder::default().record_llm(LlmEndpoint::Responses, &result);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LlmResult {
    /// Tokens in the prompt.
    pub prompt_tokens: Option<u32>,
    /// Tokens that were generated.
    pub generated_tokens: Option<u32>,
    /// Tokens of the prompt that came from the KV cache.
    pub reused_tokens: Option<u32>,
    /// Why it ended.
    pub finish_reason: Option<FinishReason>,
    /// From arrival until it was first scheduled.
    pub queue: Option<Duration>,
    /// From arrival until the first token.
    pub first_token: Option<Duration>,
    /// The mean time between its tokens. If absent, it is derived from `first_token`, `total` and
    /// `generated_tokens`.
    pub inter_token: Option<Duration>,
    /// From arrival until the last token.
    pub total: Option<Duration>,
    /// How long its KV cache took to arrive from a context server.
    pub kv_transfer: Option<Duration>,
    /// The length of its recording. Only the bucket is kept.
    pub audio: Option<Duration>,
    /// It is a further choice of a request that is counted already, as with `n=2`. [`Recorder::record_llm`](crate::Recorder::record_llm)
    /// then adds only its generated tokens.
    pub is_further_choice: bool,
}
