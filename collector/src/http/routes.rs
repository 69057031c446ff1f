//! Every path, and the guard in front of each.

mod api;
mod body;
mod guard;
mod health;
mod openapi;
mod pages;
mod reports;

use axum::body::Bytes;
use axum::http::header;
use axum::routing::get;
use axum::{Router, middleware};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::error::ApiError;
use crate::http::state::AppState;

pub(crate) fn router(state: AppState) -> Router {
    let guard = middleware::from_fn_with_state(state.clone(), guard::api);
    let (router, document) = OpenApiRouter::with_openapi(openapi::Outline::openapi())
        .routes(routes!(reports::events))
        .routes(routes!(reports::vllm))
        .routes(routes!(reports::vllm_with_token))
        .routes(routes!(health::healthz))
        .routes(routes!(health::readyz))
        .routes(routes!(health::metrics))
        .merge(api::routes().route_layer(guard))
        .split_for_parts();
    let document = Bytes::from(openapi::complete(&document, &state.manifests).to_string());
    let document = async move || ([(header::CONTENT_TYPE, "application/json")], document);
    router
        .route("/openapi.json", get(document))
        .fallback(pages::file)
        .method_not_allowed_fallback(async || ApiError::MethodNotAllowed)
        .with_state(state)
}
