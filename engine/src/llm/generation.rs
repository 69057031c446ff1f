//! One request from the queue to its last token, as a stream of text.

use std::time::Duration;

use candle_core::Tensor;
use futures_util::stream::{self, BoxStream, StreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;

use super::sample::Sampler;
use super::stop::StopStrings;
use super::tokenizer::Detokenizer;
use super::{Endpoint, Request};
use crate::api::ApiError;
use crate::executor::{Event, Finish, Goal, Input, Job};
use crate::perf::{Clock, Timings};
use crate::telemetry::RequestTally;

/// One for each token. This is also what a generation server sends its coordinator.
#[derive(Serialize, Deserialize)]
pub(crate) enum ReplyEvent {
    /// May be empty.
    Text(String),
    Last {
        text: String,
        outcome: Outcome,
    },
    Failed(ApiError),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub finish: Finish,
    pub usage: Usage,
    pub timings: Timings,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub prompt_tokens: usize,
    /// The token that ends the reply counts, since it was generated.
    pub completion_tokens: usize,
    pub cached_tokens: usize,
}

/// What a context server did for a request.
pub(crate) struct Handover {
    pub kv: Tensor,
    pub cached_tokens: usize,
    /// Stands for the memory of `kv`, until that is in the pool.
    pub place: OwnedSemaphorePermit,
}

pub(crate) struct Generation {
    job: Job,
    tally: RequestTally,
    detokenizer: Detokenizer,
    stops: StopStrings,
    end_tokens: Vec<u32>,
    block_size: usize,
    usage: Usage,
    clock: Clock,
    timings: Timings,
    transfer_place: Option<OwnedSemaphorePermit>,
}

impl Generation {
    /// Queues `request`. It takes `tally` over only if that succeeds.
    pub(crate) fn start(
        request: Request,
        handover: Option<Handover>,
        (clock, timings): (Clock, Timings),
        tally: &mut RequestTally,
    ) -> Result<Self, ApiError> {
        let Request { model, prompt, .. } = request;
        let capacity = model.executor.capacity();
        capacity.check((request.prompt_param, prompt.len()), request.max_tokens)?;
        let usage = Usage {
            prompt_tokens: prompt.len(),
            completion_tokens: 0,
            cached_tokens: handover.as_ref().map_or(0, |handover| handover.cached_tokens),
        };
        let continued = prompt.last().filter(|_| request.endpoint == Endpoint::Completions);
        let detokenizer = Detokenizer::new(&model.tokenizer, continued.copied());
        let (input, transfer_place) = match handover {
            Some(Handover { kv, place, .. }) => (Input::Transferred { prompt, kv }, Some(place)),
            None => (Input::Tokens(prompt), None),
        };
        let picker = Box::new(Sampler::new(request.sampling, model.end_tokens.clone()));
        let goal = Goal::Generate { max_tokens: request.max_tokens.1, picker };
        let job = model.executor.submit(input, goal)?;
        tally.queued();
        if let Some(seconds) = timings.kv_transfer_sec {
            tally.kv_transfer(Duration::from_secs_f64(seconds));
        }
        Ok(Self {
            job,
            tally: std::mem::take(tally),
            detokenizer,
            stops: StopStrings::new(request.stops),
            end_tokens: model.end_tokens.clone(),
            block_size: capacity.block_size,
            usage,
            clock,
            timings,
            transfer_place,
        })
    }

    /// Ends after `Last` or `Failed`. Dropping it sooner cancels the request.
    pub(crate) fn into_events(self) -> BoxStream<'static, ReplyEvent> {
        let step = |generation: Option<Self>| async {
            let mut generation = generation?;
            let event = generation.next().await.unwrap_or_else(|error| {
                generation.tally.fail(&error);
                ReplyEvent::Failed(error)
            });
            let rest = matches!(event, ReplyEvent::Text(_)).then_some(generation);
            Some((event, rest))
        };
        stream::unfold(Some(self), step).boxed()
    }

    async fn next(&mut self) -> Result<ReplyEvent, ApiError> {
        loop {
            match self.job.next().await? {
                Event::Scheduled { reused_blocks } => {
                    self.transfer_place = None;
                    self.tally.started();
                    self.timings.first_scheduled_time = Some(self.clock.now());
                    self.timings.reused_blocks = reused_blocks;
                    self.usage.cached_tokens += reused_blocks * self.block_size;
                }
                Event::Token { token, finish } => return self.on_token(token, finish),
                Event::Exported(_) => {}
            }
        }
    }

    fn on_token(&mut self, token: u32, finish: Option<Finish>) -> Result<ReplyEvent, ApiError> {
        let now = self.clock.now();
        self.tally.first_token();
        self.timings.first_token_time.get_or_insert(now);
        self.timings.last_token_time = Some(now);
        self.usage.completion_tokens += 1;

        if !self.end_tokens.contains(&token) {
            self.detokenizer.push(token);
        }
        let text = self.detokenizer.take(finish.is_some())?;
        let (text, found_stop) = self.stops.push(&text, finish.is_some());
        let Some(finish) = found_stop.then_some(Finish::Stop).or(finish) else {
            return Ok(ReplyEvent::Text(text));
        };
        self.tally.succeed(self.usage, finish);
        let outcome = Outcome { finish, usage: self.usage, timings: self.timings.clone() };
        Ok(ReplyEvent::Last { text, outcome })
    }
}
