//! The image and video routes, in OpenAI's shapes.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::Runtime;
use super::encode::{self, Clip};
use super::jobs::Order;
use super::request::Route;
use super::service::Service;
use crate::api::{ApiError, Models, unix_time};
use crate::config::VisualGenConfig;
use crate::telemetry::Telemetry;

type Shared = State<Arc<Service>>;

pub(crate) fn routes(
    models: Models<Runtime>,
    config: &VisualGenConfig,
    telemetry: &Telemetry,
) -> Router {
    let images_from = |route| post(move |service, request| images(route, service, request));
    Router::new()
        .route("/v1/images/generations", images_from(Route::Images))
        .route("/v1/images/edits", images_from(Route::Edits))
        .route("/v1/videos/generations", post(video))
        .route("/v1/videos/sync", post(video))
        .route("/v1/videos", post(start_job))
        .route("/v1/videos/{id}", get(job_status).delete(delete_job))
        .route("/v1/videos/{id}/content", get(job_content))
        .with_state(Arc::new(Service::new(models, config, telemetry)))
}

async fn images(route: Route, service: Shared, request: Request) -> Result<Json<Value>, ApiError> {
    let (queued, Order { size, seed, .. }) = service.enqueue(route, request).await?;
    let pngs = queued.run(encode::pngs).await?;
    let entry = |(index, png)| json!({"b64_json": BASE64_STANDARD.encode(png), "seed": seed.wrapping_add(index)});
    let data: Vec<Value> = (0..).zip(pngs).map(entry).collect();
    Ok(Json(json!({
        "created": unix_time(),
        "data": data,
        "output_format": "png",
        "size": size.to_string(),
    })))
}

async fn video(service: Shared, request: Request) -> Result<Clip, ApiError> {
    let (queued, _) = service.enqueue(Route::Video, request).await?;
    queued.run(encode::clip).await
}

async fn start_job(service: Shared, request: Request) -> Result<Json<Value>, ApiError> {
    let (queued, order) = service.enqueue(Route::VideoJob, request).await?;
    Ok(Json(service.jobs.start(order, queued.ticket.progress(), queued.run(encode::clip))))
}

async fn job_status(service: Shared, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    service.jobs.status(&id).map(Json)
}

async fn job_content(service: Shared, Path(id): Path<String>) -> Result<Clip, ApiError> {
    service.jobs.content(&id)
}

async fn delete_job(service: Shared, Path(id): Path<String>) -> Result<Json<Value>, ApiError> {
    service.jobs.delete(&id).map(Json)
}
