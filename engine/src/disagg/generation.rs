//! The generation server's side: takes a transfer, and answers with a line of JSON for each token.
//!
//! It computes the prompt's last token again, so no sampler state need travel.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::sync::Semaphore;

use super::{GENERATION_PREFIX, refusal, transfer};
use crate::api::{ApiError, Params, read_body};
use crate::llm::{Endpoint, Generation, Handover, ReplyEvent, Request, Runtime, endpoint_routes};
use crate::perf::Record;
use crate::telemetry::RequestTally;

/// How many transfers may be in memory outside the pool. Further ones wait unread.
const MAX_PENDING_TRANSFERS: usize = 8;
/// So that a stalled sender gives up its place.
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(60);

struct GenerationServer {
    runtime: Arc<Runtime>,
    max_transfer_bytes: usize,
    places: Arc<Semaphore>,
}

pub(super) fn routes(runtime: &Arc<Runtime>, max_transfer_bytes: usize) -> Router {
    let server = Arc::new(GenerationServer {
        runtime: Arc::clone(runtime),
        max_transfer_bytes,
        places: Arc::new(Semaphore::new(MAX_PENDING_TRANSFERS)),
    });
    endpoint_routes(GENERATION_PREFIX, &server, |server, endpoint, body| async move {
        let mut tally = server.runtime.telemetry.completion(endpoint);
        let events = server.generate(endpoint, body, &mut tally).await;
        events.inspect_err(|error| tally.fail(error)).map_err(refusal)
    })
}

impl GenerationServer {
    async fn generate(
        &self,
        endpoint: Endpoint,
        body: Body,
        tally: &mut RequestTally,
    ) -> Result<Body, ApiError> {
        let perf = self.runtime.perf.clone();
        let mut timings = perf.clock.arrival();
        let place = Arc::clone(&self.places).acquire_owned().await;
        let place = place.map_err(|cause| ApiError::internal("transfers are closed", cause))?;
        let began = perf.clock.now();
        let bytes = self.receive(body).await?;
        timings.kv_transfer_sec = Some(perf.clock.now() - began);
        timings.kv_transfer_bytes = Some(bytes.len());

        let header = transfer::header(&bytes)?;
        let model =
            self.runtime.models.iter().find(|model| model.fingerprint == header.fingerprint);
        let model = model.cloned().ok_or_else(|| {
            let message = "the context and generation servers have different weights; give both the same model";
            ApiError::new(StatusCode::BAD_GATEWAY, message)
        })?;
        if header.params.get("prompt_token_ids").is_none_or(|ids| !ids.is_array()) {
            return Err(transfer::malformed("it has no `prompt_token_ids`"));
        }
        let request = Request::read(model, endpoint, Params(header.params)).await?;
        let handover = Handover {
            kv: transfer::kv(&bytes, &request.model, request.prompt.len())?,
            cached_tokens: header.cached_tokens.min(request.prompt.len()),
            place,
        };
        let generation = Generation::start(request, Some(handover), (perf.clock, timings), tally)?;
        let line = move |event| {
            if let ReplyEvent::Last { outcome, .. } = &event {
                let (stream, timings) = (header.stream, outcome.timings.clone());
                perf.record(Record { id: None, endpoint: endpoint.path(), stream, timings });
            }
            serde_json::to_string(&event).map(|json| json + "\n")
        };
        Ok(Body::from_stream(generation.into_events().map(line)))
    }

    async fn receive(&self, body: Body) -> Result<Vec<u8>, ApiError> {
        let (declared, limit) = (body.size_hint().lower(), self.max_transfer_bytes);
        if declared > limit as u64 {
            let message = format!("the KV transfer has {declared} bytes, and the limit is {limit}");
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        let received = tokio::time::timeout(TRANSFER_TIMEOUT, read_body(body, limit)).await;
        received
            .map_err(|_| ApiError::new(StatusCode::GATEWAY_TIMEOUT, "the KV transfer stalled"))?
    }
}
