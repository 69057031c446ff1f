//! Writes a reply in OpenAI's shapes: whole, or as server-sent events.

use std::convert::Infallible;

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Endpoint, ReplyEvent, Usage};
use crate::api::{ApiError, Params, unix_time};
use crate::executor::Finish;
use crate::perf::{PerfLog, Record, Timings};

const DONE: &str = "data: [DONE]\n\n";

/// How the caller wants its reply.
#[derive(Clone, Copy)]
pub(crate) struct Delivery {
    pub endpoint: Endpoint,
    pub stream: bool,
    include_usage: bool,
}

#[derive(Default, Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

impl Delivery {
    pub(crate) fn read(endpoint: Endpoint, params: &mut Params) -> Result<Self, ApiError> {
        let options: StreamOptions = params.optional("stream_options")?.unwrap_or_default();
        Ok(Self {
            endpoint,
            stream: params.optional("stream")?.unwrap_or(false),
            include_usage: options.include_usage.unwrap_or(false),
        })
    }

    /// A stream's headers wait for its first token, so that an early failure has its own status.
    pub(crate) async fn respond(
        self,
        model: &str,
        mut events: BoxStream<'static, ReplyEvent>,
        perf: &PerfLog,
    ) -> Result<Response, ApiError> {
        let mut writer = Writer::new(self, model, perf);
        let mut whole = String::new();
        while let Some(event) = events.next().await {
            match event {
                ReplyEvent::Failed(error) => return Err(error),
                first if self.stream => return Ok(writer.stream(first, events)),
                ReplyEvent::Text(text) => whole += &text,
                ReplyEvent::Last { text, outcome } => {
                    writer.timings = Some(outcome.timings);
                    let choice = writer.choice(&(whole + &text), Some(outcome.finish));
                    return Ok(Json(writer.object(&[choice], Some(outcome.usage))).into_response());
                }
            }
        }
        Err(ApiError::internal("a reply ended early", "it had no last token"))
    }
}

struct Writer {
    delivery: Delivery,
    id: String,
    model: String,
    created: u64,
    has_named_role: bool,
    perf: PerfLog,
    /// Set at the last token.
    timings: Option<Timings>,
}

impl Writer {
    fn new(delivery: Delivery, model: &str, perf: &PerfLog) -> Self {
        let prefix = match delivery.endpoint {
            Endpoint::Completions => "cmpl",
            Endpoint::Chat => "chatcmpl",
        };
        Self {
            delivery,
            id: format!("{prefix}-{}", Uuid::new_v4().simple()),
            model: model.to_owned(),
            created: unix_time(),
            has_named_role: false,
            perf: perf.clone(),
            timings: None,
        }
    }

    fn stream(mut self, first: ReplyEvent, rest: BoxStream<'static, ReplyEvent>) -> Response {
        let events = stream::iter([first]).chain(rest);
        let body =
            Body::from_stream(events.map(move |event| Ok::<_, Infallible>(self.chunks(event))));
        let headers =
            [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")];
        (headers, body).into_response()
    }

    fn chunks(&mut self, event: ReplyEvent) -> String {
        let data = |object: Value| format!("data: {object}\n\n");
        match event {
            ReplyEvent::Text(text) => {
                let choice = self.choice(&text, None);
                data(self.object(&[choice], None))
            }
            ReplyEvent::Last { text, outcome } => {
                self.timings = Some(outcome.timings);
                let choice = self.choice(&text, Some(outcome.finish));
                let mut chunks = data(self.object(&[choice], None));
                if self.delivery.include_usage {
                    chunks += &data(self.object(&[], Some(outcome.usage)));
                }
                chunks + DONE
            }
            ReplyEvent::Failed(error) => data(error.to_json()) + DONE,
        }
    }

    fn choice(&mut self, text: &str, finish: Option<Finish>) -> Value {
        let mut choice = json!({"index": 0, "logprobs": null, "finish_reason": finish});
        let is_first = !std::mem::replace(&mut self.has_named_role, true);
        let (key, content) = match (self.delivery.endpoint, self.delivery.stream) {
            (Endpoint::Completions, _) => ("text", json!(text)),
            (Endpoint::Chat, false) => ("message", json!({"role": "assistant", "content": text})),
            (Endpoint::Chat, true) if is_first => {
                ("delta", json!({"role": "assistant", "content": text}))
            }
            (Endpoint::Chat, true) => ("delta", json!({"content": text})),
        };
        choice[key] = content;
        choice
    }

    fn object(&self, choices: &[Value], usage: Option<Usage>) -> Value {
        let object = match (self.delivery.endpoint, self.delivery.stream) {
            (Endpoint::Completions, _) => "text_completion",
            (Endpoint::Chat, false) => "chat.completion",
            (Endpoint::Chat, true) => "chat.completion.chunk",
        };
        let usage = usage.map(|usage| {
            json!({
                "prompt_tokens": usage.prompt_tokens,
                "completion_tokens": usage.completion_tokens,
                "total_tokens": usage.prompt_tokens + usage.completion_tokens,
                "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
            })
        });
        json!({"id": self.id, "object": object, "created": self.created, "model": self.model,
               "choices": choices, "usage": usage})
    }
}

// A stream's writer is dropped after `[DONE]`, even when the caller hangs up on reading that.
impl Drop for Writer {
    fn drop(&mut self) {
        if let Some(timings) = self.timings.take() {
            let Delivery { endpoint, stream, .. } = self.delivery;
            let id = Some(std::mem::take(&mut self.id));
            self.perf.record(Record { id, endpoint: endpoint.path(), stream, timings });
        }
    }
}
