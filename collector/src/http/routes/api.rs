//! The `/api/v1` routes.

mod access;
mod aggregates;
mod batch;
mod deletion;
mod download;
mod fields;
mod fleet;
mod histograms;
mod parameters;
mod quality;
mod query_string;
mod sessions;
mod spelling;
mod verdicts;

use serde_json::Value;
use utoipa::IntoResponses;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::analytics::Dimension;
use crate::http::app_state::AppState;
use crate::http::error::ErrorBody;

/// Every route under `/api/v1`, and `/metrics/fleet`, which takes the same filters.
pub(crate) fn routes() -> OpenApiRouter<AppState> {
    queries()
        .routes(routes!(deletion::delete_sessions))
        .routes(routes!(deletion::delete_session))
        .routes(routes!(download::export))
        .routes(routes!(batch::batch))
        .routes(routes!(fleet::fleet))
}

/// The routes that a batch may ask.
fn queries() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(sessions::list_sessions))
        .routes(routes!(sessions::get_session))
        .routes(routes!(sessions::session_history))
        .routes(routes!(aggregates::summary))
        .routes(routes!(aggregates::breakdown))
        .routes(routes!(aggregates::series))
        .routes(routes!(aggregates::concurrency))
        .routes(routes!(histograms::latency))
        .routes(routes!(histograms::usage))
        .routes(routes!(verdicts::compare))
        .routes(routes!(verdicts::findings))
        .routes(routes!(quality::quality))
        .routes(routes!(fields::fields))
        .routes(routes!(access::access))
}

/// A parameter is unknown, or its value is not usable
#[derive(IntoResponses)]
#[response(status = BAD_REQUEST)]
#[expect(dead_code, reason = "it only describes the answer")]
struct BadQuery(ErrorBody);

/// There is no such session
#[derive(IntoResponses)]
#[response(status = NOT_FOUND)]
#[expect(dead_code, reason = "it only describes the answer")]
struct NoSession(ErrorBody);

fn names(dimensions: &[Dimension]) -> Vec<String> {
    let names = dimensions.iter().map(|dimension| dimension.name.clone());
    names.collect()
}

/// Orders keys: numbers by size, unknown last.
fn key_order(key: &[Value]) -> Vec<(bool, Option<i64>, String)> {
    let place = |value: &Value| (value.is_null(), value.as_i64(), value.to_string());
    key.iter().map(place).collect()
}
