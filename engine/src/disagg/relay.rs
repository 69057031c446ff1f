//! Reads a generation server's events at the coordinator, and joins both sides' timings.

use futures_util::stream::{self, BoxStream, StreamExt};
use reqwest::Response;
use tokio::sync::OwnedSemaphorePermit;

use super::workers::Call;
use crate::api::ApiError;
use crate::llm::ReplyEvent;
use crate::perf::{Clock, Timings};
use crate::telemetry::Telemetry;

/// Far above any event, which holds one token's text or one error.
const MAX_LINE_BYTES: usize = 1 << 20;

pub(super) struct Relay {
    pub call: Call,
    pub response: Response,
    pub called_time: f64,
    pub clock: Clock,
    /// The coordinator's own, with the context server's side in them.
    pub timings: Timings,
    pub telemetry: Telemetry,
    pub _place: OwnedSemaphorePermit,
}

impl Relay {
    /// Dropping the stream closes the connection, which cancels the generation.
    pub(super) fn into_events(self) -> BoxStream<'static, ReplyEvent> {
        let step = |state: Option<(Self, Vec<u8>)>| async {
            let (mut relay, mut unread) = state?;
            let mut event = relay.next(&mut unread).await.unwrap_or_else(|error| {
                // A generation server counts the failures that it lives to tell of.
                relay.telemetry.unseen_failure(&error);
                ReplyEvent::Failed(error)
            });
            relay.stamp(&mut event);
            let rest = matches!(event, ReplyEvent::Text(_)).then_some((relay, unread));
            Some((event, rest))
        };
        stream::unfold(Some((self, Vec::new())), step).boxed()
    }

    async fn next(&mut self, unread: &mut Vec<u8>) -> Result<ReplyEvent, ApiError> {
        loop {
            if let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
                let line = unread.drain(..=end);
                return serde_json::from_slice(line.as_slice()).map_err(|_| self.call.lost());
            }
            match self.call.read(self.response.chunk()).await? {
                Some(chunk) if unread.len() <= MAX_LINE_BYTES => unread.extend_from_slice(&chunk),
                _ => return Err(self.call.lost()),
            }
        }
    }

    fn stamp(&mut self, event: &mut ReplyEvent) {
        let now = self.clock.now();
        self.timings.first_token_time.get_or_insert(now);
        if let ReplyEvent::Last { outcome, .. } = event {
            let generation = std::mem::take(&mut outcome.timings).arriving_at(self.called_time);
            let legs = [self.timings.kv_transfer_sec, generation.kv_transfer_sec];
            outcome.timings = Timings {
                last_token_time: Some(now),
                kv_transfer_sec: legs.into_iter().sum(),
                generation: Some(Box::new(generation)),
                ..self.timings.clone()
            };
        }
    }
}
