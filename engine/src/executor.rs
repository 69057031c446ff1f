//! Runs one language or speech model on threads of its own, and takes jobs for it.

mod step;
mod worker;

use std::sync::{Arc, mpsc};

use anyhow::Result;
use candle_core::Tensor;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

pub(crate) use step::Step;
use worker::{Ticket, Worker};

use crate::api::ApiError;
use crate::config::Config;
use crate::scheduler::{Capacity, ModelSpec, Origin, Sequence};
use crate::telemetry::Telemetry;
use crate::threads;

/// A decoder that keeps its keys and values in the executor's pools.
pub(crate) trait Model: Send + 'static {
    fn spec(&self) -> ModelSpec;

    /// Each decoder layer's cross-attention keys and values, both `[position, head, dim]`.
    fn encode(&self, _features: &Features) -> candle_core::Result<Vec<[Tensor; 2]>> {
        candle_core::bail!("this model has no encoder")
    }

    /// The logits that follow each request's last token in the step: `[request, vocabulary]`.
    fn forward(&self, step: &mut Step) -> candle_core::Result<Tensor>;
}

/// An encoder's input, such as a spectrogram. It has no tokens, so no prefix can match it.
pub(crate) struct Features {
    pub values: Tensor,
    /// The length of the encoder's output.
    pub positions: usize,
}

pub(crate) enum Input {
    Tokens(Vec<u32>),
    Features {
        features: Features,
        decoder_prompt: Vec<u32>,
    },
    /// A prompt with the KV that a context server exported for it.
    Transferred {
        prompt: Vec<u32>,
        kv: Tensor,
    },
}

pub(crate) enum Goal {
    /// At least one token, and at most `max_tokens`.
    Generate { max_tokens: usize, picker: Box<dyn TokenPicker> },
    /// Only the prompt's KV, for a generation server.
    ExportKv,
}

/// Chooses one request's tokens, on the model's thread.
pub(crate) trait TokenPicker: Send {
    /// `logits` is `[vocabulary]`.
    fn pick(&mut self, logits: &Tensor) -> candle_core::Result<Pick>;
}

pub(crate) struct Pick {
    pub token: u32,
    /// Whether this token ends the reply.
    pub is_end: bool,
}

/// Why a reply ended, in OpenAI's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Finish {
    Stop,
    Length,
}

pub(crate) enum Event {
    /// The job left the queue. It comes first.
    Scheduled { reused_blocks: usize },
    /// The last one has a `finish`.
    Token { token: u32, finish: Option<Finish> },
    /// The end of a [`Goal::ExportKv`].
    Exported(Tensor),
}

/// A submitted job. Dropping it cancels the job and frees its blocks.
pub(crate) struct Job(UnboundedReceiver<Result<Event, ApiError>>);

impl Job {
    pub(crate) async fn next(&mut self) -> Result<Event, ApiError> {
        self.0.recv().await.unwrap_or_else(|| Err(stopped()))
    }
}

pub(crate) struct Executor {
    capacity: Capacity,
    max_queue_size: usize,
    queue_places: Arc<Semaphore>,
    jobs: mpsc::Sender<Sequence<Ticket>>,
}

impl Executor {
    /// The threads end when the executor is dropped and its jobs are over.
    pub(crate) fn start(model: impl Model, config: &Config, telemetry: &Telemetry) -> Result<Self> {
        let capacity = Capacity::new(&model.spec(), config)?;
        let worker = Worker::new(Box::new(model), capacity, telemetry.clone())?;
        let (jobs, inbox) = mpsc::channel();
        threads::spawn_in_pool("executor", move || worker.run(&inbox))?;
        let max_queue_size = config.max_queue_size.get().min(Semaphore::MAX_PERMITS);
        Ok(Self {
            capacity,
            max_queue_size,
            queue_places: Arc::new(Semaphore::new(max_queue_size)),
            jobs,
        })
    }

    pub(crate) fn capacity(&self) -> &Capacity {
        &self.capacity
    }

    /// Queues a job. One that can never fit is a 400, and a full queue is a 503.
    pub(crate) fn submit(&self, input: Input, goal: Goal) -> Result<Job, ApiError> {
        let (tokens, origin) = match &input {
            Input::Tokens(prompt) => (prompt, Origin::Tokens),
            Input::Transferred { prompt, .. } => (prompt, Origin::Transfer),
            Input::Features { features, decoder_prompt } => {
                let (positions, limit) = (features.positions, self.capacity.max_encoder_len);
                if positions > limit {
                    let rule =
                        format!("needs {positions} encoder positions, and the limit is {limit}");
                    return Err(ApiError::invalid("file", rule));
                }
                (decoder_prompt, Origin::Features { positions })
            }
        };
        let max_tokens = match goal {
            Goal::Generate { max_tokens, .. } => max_tokens.max(1),
            Goal::ExportKv => 0,
        };
        self.capacity.check(("prompt", tokens.len()), ("max_tokens", max_tokens))?;
        let place = Arc::clone(&self.queue_places).try_acquire_owned().map_err(|_| {
            let limit = self.max_queue_size;
            ApiError::unavailable(format!(
                "the queue is full (`max_queue_size` is {limit}); retry later"
            ))
        })?;
        let (events, job) = unbounded_channel();
        let sequence = Sequence {
            max_len: tokens.len() + max_tokens,
            tokens: tokens.clone(),
            origin,
            owner: Ticket::new(input, goal, place, events),
        };
        self.jobs.send(sequence).map_err(|_| stopped())?;
        Ok(Job(job))
    }
}

fn stopped() -> ApiError {
    ApiError::internal("the model's thread has stopped", "restart the engine")
}
