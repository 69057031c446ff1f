//! The guard around one language or speech request.

use std::time::{Duration, Instant};
use std::{fmt, thread};

use hushbeat_schemas::{ErrorKind, FinishReason, LlmEndpoint};

use super::tokens::Tokens;
use crate::state::Handle;
use crate::totals::{LlmResult, LlmTotals};

/// One language or speech request, timed from the moment that it is made.
///
/// Dropped after it was [queued](Self::queued), it counts as cancelled, or in a panic as an
/// unclassified error. Only a request that succeeds adds tokens and latencies.
#[must_use = "dropping a request counts as its cancellation"]
pub struct LlmRequest(Option<Open>);

struct Open {
    handle: Handle,
    arrived: Instant,
    is_queued: bool,
    started: Option<Instant>,
    first_token: Option<Instant>,
    kv_transfer: Option<Duration>,
    audio: Option<Duration>,
}

impl LlmRequest {
    #[inline]
    pub(crate) fn begin(handle: Option<&Handle>, endpoint: Option<LlmEndpoint>) -> Self {
        Self(handle.map(|handle| Open::begin(handle, endpoint)))
    }

    /// Marks it as accepted. From here on it counts as a request, however it ends.
    #[inline]
    pub fn queued(&mut self) {
        if let Some(open) = &mut self.0 {
            open.queue();
        }
    }

    /// Marks the first time that it is scheduled. Later calls are ignored.
    #[inline]
    pub fn started(&mut self) {
        if let Some(open) = &mut self.0 {
            open.started.get_or_insert_with(Instant::now);
        }
    }

    /// Marks its first token, streamed or not. Later calls are ignored.
    #[inline]
    pub fn first_token(&mut self) {
        if let Some(open) = &mut self.0 {
            open.first_token.get_or_insert_with(Instant::now);
        }
    }

    /// Says how long its KV cache took to arrive from a context server.
    #[inline]
    pub fn kv_transfer(&mut self, took: Duration) {
        if let Some(open) = &mut self.0 {
            open.kv_transfer = Some(took);
        }
    }

    /// Says how long its recording is. Only the bucket is kept.
    #[inline]
    pub fn audio(&mut self, length: Duration) {
        if let Some(open) = &mut self.0 {
            open.audio = Some(length);
        }
    }

    /// Ends it at its last token.
    ///
    /// It adds one sample of the time between tokens: its own mean.
    #[inline]
    pub fn succeed(self, tokens: Tokens, reason: FinishReason) {
        self.finish(LlmResult {
            prompt_tokens: Some(tokens.prompt),
            generated_tokens: Some(tokens.generated),
            reused_tokens: Some(tokens.reused),
            finish_reason: Some(reason),
            ..LlmResult::default()
        });
    }

    /// Ends it as [`succeed`](Self::succeed) does, for a host that knows less or more. The times
    /// that `result` lacks are the guard's own.
    #[inline]
    pub fn finish(mut self, result: LlmResult) {
        if let Some(open) = self.0.take() {
            open.finish(result);
        }
    }

    /// Lets go of it without saying how it ended, as a garbage collector must.
    pub fn discard(mut self) {
        self.0 = None;
    }

    /// Ends it in an error. Before it was [queued](Self::queued), that is a refusal, which counts
    /// as an error but not as a request.
    #[inline]
    pub fn fail(mut self, error: ErrorKind) {
        if let Some(open) = self.0.take() {
            open.fail(error);
        }
    }
}

impl Drop for LlmRequest {
    #[inline]
    fn drop(&mut self) {
        if let Some(open) = self.0.take() {
            open.abandon();
        }
    }
}

impl fmt::Debug for LlmRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LlmRequest").finish_non_exhaustive()
    }
}

impl Open {
    #[inline]
    fn begin(handle: &Handle, endpoint: Option<LlmEndpoint>) -> Self {
        let open = Self {
            handle: Handle::clone(handle),
            arrived: Instant::now(),
            is_queued: false,
            started: None,
            first_token: None,
            kv_transfer: None,
            audio: None,
        };
        if let Some(endpoint) = endpoint {
            open.update(|totals| totals.endpoints.add(endpoint, 1));
        }
        open
    }

    #[inline]
    fn update(&self, change: impl FnOnce(&mut LlmTotals)) {
        self.handle.0.tally.llm.update(change);
    }

    #[inline]
    fn queue(&mut self) {
        if !self.is_queued {
            self.is_queued = true;
            self.update(LlmTotals::add_request);
        }
    }

    #[inline]
    fn finish(mut self, mut result: LlmResult) {
        let since_arrival = |mark: Instant| mark.saturating_duration_since(self.arrived);
        result.total = result.total.or_else(|| Some(since_arrival(Instant::now())));
        result.queue = result.queue.or(self.started.map(since_arrival));
        result.first_token = result.first_token.or(self.first_token.map(since_arrival));
        result.kv_transfer = result.kv_transfer.or(self.kv_transfer);
        result.audio = result.audio.or(self.audio);
        self.queue();
        self.update(|totals| totals.add_result(&result));
    }

    fn fail(self, error: ErrorKind) {
        self.update(|totals| totals.errors.add(error, 1));
    }

    #[cold]
    fn abandon(self) {
        if thread::panicking() {
            self.fail(ErrorKind::Unclassified);
        } else if self.is_queued {
            self.update(|totals| totals.finish_reasons.add(FinishReason::Cancelled, 1));
        }
    }
}
