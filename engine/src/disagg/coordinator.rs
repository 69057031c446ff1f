//! The `disagg` command: takes each request through a context server and a generation server.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use reqwest::Client;
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::relay::Relay;
use super::workers::{Call, Workers};
use super::{CONTEXT_PREFIX, GENERATION_PREFIX, transfer};
use crate::api::{ApiError, Params, listed_model};
use crate::cli::{DisaggArgs, Role};
use crate::http_client::{USER_AGENT, prepare_tls};
use crate::llm::{Delivery, Endpoint, endpoint_routes};
use crate::perf::{PerfLog, Timings};
use crate::server::Server;
use crate::telemetry::Telemetry;

/// One more gets a 503.
const MAX_REQUESTS: usize = 1024;
/// Each may hold a transfer in memory. Further requests wait.
const HANDOVERS_PER_CONTEXT_SERVER: usize = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

struct Coordinator {
    context: Workers,
    generation: Workers,
    places: Arc<Semaphore>,
    handovers: Semaphore,
    perf: PerfLog,
    telemetry: Telemetry,
}

/// Workers that are not up yet join when they are.
pub(crate) async fn start_coordinator(args: DisaggArgs, telemetry: Telemetry) -> Result<Server> {
    let server = Server::bind(args.http.listen).await?;
    prepare_tls();
    let http = Client::builder()
        .user_agent(USER_AGENT)
        .no_proxy()
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        // With a new connection for each call, a worker that is gone refuses before it has seen
        // the request, which can then go to another.
        .pool_max_idle_per_host(0)
        .build()?;
    let (context, generation) = tokio::join!(
        Workers::watch(Role::Context, &args.context, &http),
        Workers::watch(Role::Generation, &args.generation, &http),
    );
    let coordinator = Arc::new(Coordinator {
        context,
        generation,
        places: Arc::new(Semaphore::new(MAX_REQUESTS)),
        handovers: Semaphore::new(HANDOVERS_PER_CONTEXT_SERVER * args.context.len()),
        perf: PerfLog::new(args.http.perf_metrics),
        telemetry,
    });
    let routes = Router::new()
        .route("/health", get(health))
        .route("/v1/models", get(models))
        .route("/v1/models/{*id}", get(model))
        .with_state(Arc::clone(&coordinator))
        .merge(coordinator.perf.routes())
        .merge(endpoint_routes("", &coordinator, complete));
    server.open(routes);
    Ok(server)
}

async fn health(State(coordinator): State<Arc<Coordinator>>) -> impl IntoResponse {
    let Coordinator { context, generation, .. } = &*coordinator;
    let (code, status) = if context.is_ready() && generation.is_ready() {
        (StatusCode::OK, "ok")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "unavailable")
    };
    (
        code,
        Json(
            json!({"status": status, "context": context.summary(), "generation": generation.summary()}),
        ),
    )
}

/// Requests name a model as the context servers do.
async fn models(State(coordinator): State<Arc<Coordinator>>) -> Result<Json<Value>, ApiError> {
    let (call, response) = coordinator.context.send("/v1/models", None).await?;
    Ok(Json(call.read(response.json()).await?))
}

async fn model(
    state: State<Arc<Coordinator>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    listed_model(&models(state).await?.0, &id)
}

async fn complete(
    coordinator: Arc<Coordinator>,
    endpoint: Endpoint,
    body: Body,
) -> Result<Response, ApiError> {
    let handed_over = coordinator.hand_over(endpoint, body).await;
    let handed_over = handed_over.inspect_err(|error| coordinator.telemetry.unseen_failure(error));
    let Accepted { delivery, model, relay } = handed_over??;
    delivery.respond(&model, relay.into_events(), &coordinator.perf).await
}

struct Accepted {
    delivery: Delivery,
    model: String,
    relay: Relay,
}

/// What a worker itself answered: `T`, or its refusal.
type Answer<T> = Result<T, ApiError>;

impl Coordinator {
    /// The outer error is one that no generation server saw.
    async fn hand_over(
        &self,
        endpoint: Endpoint,
        body: Body,
    ) -> Result<Answer<Accepted>, ApiError> {
        let clock = self.perf.clock;
        let mut timings = clock.arrival();
        let place = Arc::clone(&self.places).try_acquire_owned().map_err(|_| {
            ApiError::unavailable(format!(
                "the coordinator has {MAX_REQUESTS} requests already; retry later"
            ))
        })?;
        let params = Params::read(body).await?;
        let delivery = Delivery::read(endpoint, &mut params.clone())?;

        let _handover = self.handovers.acquire().await;
        let (model, transfer) = self.run_prompt(endpoint, params, &mut timings).await?;
        let called_time = clock.now();
        let path = format!("{GENERATION_PREFIX}{}", endpoint.path());
        let answer = ask(&self.generation, &path, transfer).await?;
        Ok(answer.map(|(call, response)| {
            let telemetry = self.telemetry.clone();
            let relay =
                Relay { call, response, called_time, clock, timings, telemetry, _place: place };
            Accepted { delivery, model, relay }
        }))
    }

    /// The model's name, and the transfer.
    async fn run_prompt(
        &self,
        endpoint: Endpoint,
        params: Params,
        timings: &mut Timings,
    ) -> Result<(String, Bytes), ApiError> {
        let limit = self.generation.max_transfer_bytes()?;
        let called_time = self.perf.clock.now();
        let path = format!("{CONTEXT_PREFIX}{}", endpoint.path());
        let request = Value::Object(params.0).to_string();
        let (call, response) = ask(&self.context, &path, request.into()).await??;
        let size = response.content_length().ok_or_else(|| call.lost())?;
        if size > limit as u64 {
            let rule = format!(
                "is too large: its KV has {size} bytes, and the generation servers take {limit}; \
                 raise their `max_input_len`"
            );
            return Err(ApiError::invalid(endpoint.prompt_param(), rule)
                .with_code("context_length_exceeded"));
        }
        let began = self.perf.clock.now();
        let transfer = call.read(response.bytes()).await?;
        timings.kv_transfer_sec = Some(self.perf.clock.now() - began);
        timings.kv_transfer_bytes = Some(transfer.len());

        let header = transfer::header(&transfer).map_err(|_| call.lost())?;
        let context = header.timings.arriving_at(called_time);
        timings.first_scheduled_time = context.first_scheduled_time;
        timings.reused_blocks = context.reused_blocks;
        timings.context = Some(Box::new(context));
        Ok((header.model, transfer))
    }
}

async fn ask(
    workers: &Workers,
    path: &str,
    body: Bytes,
) -> Result<Answer<(Call, reqwest::Response)>, ApiError> {
    let (call, response) = workers.send(path, Some(body)).await?;
    if response.status().is_success() {
        return Ok(Ok((call, response)));
    }
    Ok(Err(call.read(response.json()).await?))
}
