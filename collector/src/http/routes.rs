//! Every path. A request that comes here has passed `admission`.

mod api;
mod body;
mod health;
mod openapi;
mod pages;
mod reports;

use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use hushbeat_schemas::Manifests;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub(super) use self::reports::{TokenName, is_check};
use crate::http::app_state::AppState;
use crate::http::error::ApiError;

pub(crate) fn router(state: AppState) -> Router {
    let (router, document) = OpenApiRouter::with_openapi(openapi::Outline::openapi())
        .routes(routes!(reports::events))
        .routes(routes!(reports::vllm))
        .routes(routes!(reports::vllm_with_token))
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
        .routes(routes!(health::metrics))
        .merge(api::routes())
        .split_for_parts();
    let outline = Arc::new(document);
    let document = async move |State(manifests): State<Arc<Manifests>>| {
        Json(openapi::complete(&outline, &manifests))
    };
    router
        .route("/openapi.json", get(document))
        .fallback(pages::file)
        .method_not_allowed_fallback(async || ApiError::MethodNotAllowed)
        .with_state(state)
}
