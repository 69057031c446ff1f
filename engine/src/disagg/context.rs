//! The context server's side: runs a prompt and answers with its transfer.
//!
//! It counts nothing in telemetry. The generation server counts the request, and the coordinator
//! counts a failure here.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;

use super::transfer::{self, Header};
use super::{CONTEXT_PREFIX, refusal};
use crate::api::{ApiError, Params};
use crate::executor::{Event, Goal, Input};
use crate::llm::{Delivery, Endpoint, Request, Runtime, endpoint_routes};
use crate::perf::Record;

pub(super) fn routes(runtime: &Arc<Runtime>) -> Router {
    endpoint_routes(CONTEXT_PREFIX, runtime, |runtime, endpoint, body| async move {
        run_prompt(&runtime, endpoint, body).await.map_err(refusal)
    })
}

async fn run_prompt(
    runtime: &Runtime,
    endpoint: Endpoint,
    body: Body,
) -> Result<Vec<u8>, ApiError> {
    let clock = runtime.perf.clock;
    let mut timings = clock.arrival();
    let mut params = Params::read(body).await?;
    let stream = Delivery::read(endpoint, &mut params)?.stream;
    let Request { model, prompt, prompt_param, .. } =
        runtime.request(endpoint, params.clone()).await?;
    let capacity = model.executor.capacity();
    capacity.check((prompt_param, prompt.len()), ("max_tokens", 1))?;

    let Params(mut params) = params;
    params.retain(|name, _| name != "prompt" && name != "messages");
    params.insert("prompt_token_ids".into(), prompt.clone().into());

    let mut job = model.executor.submit(Input::Tokens(prompt), Goal::ExportKv)?;
    let kv = loop {
        match job.next().await? {
            Event::Scheduled { reused_blocks } => {
                timings.first_scheduled_time = Some(clock.now());
                timings.reused_blocks = reused_blocks;
            }
            Event::Exported(kv) => break kv,
            Event::Token { .. } => {}
        }
    };
    let header = Header {
        model: model.name.clone(),
        fingerprint: model.fingerprint,
        params,
        stream,
        cached_tokens: timings.reused_blocks * capacity.block_size,
        timings: timings.clone(),
    };
    let packed = transfer::pack(&header, &kv)
        .map_err(|cause| ApiError::internal("cannot pack KV", cause))?;
    timings.kv_transfer_bytes = Some(packed.len());
    runtime.perf.record(Record { id: None, endpoint: endpoint.path(), stream, timings });
    Ok(packed)
}
