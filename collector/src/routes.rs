//! Every path, and the guard in front of each.

mod health;

use axum::Router;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api;
use crate::error::ApiError;
use crate::state::AppState;

pub(crate) fn router(state: AppState) -> Router {
    let (router, _) = OpenApiRouter::new()
        .routes(routes!(health::healthz))
        .merge(api::routes())
        .split_for_parts();
    router
        .fallback(async || ApiError::NotFound("no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || ApiError::MethodNotAllowed)
        .with_state(state)
}
