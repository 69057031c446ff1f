//! What supervisors, load balancers and monitors ask.

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use crate::http::app_state::AppState;
use crate::http::error::{ApiError, ErrorBody};
use crate::http::limits;
use crate::http::scope::Scope;

/// Whether the process is up
#[utoipa::path(get, path = "/healthz", tag = "operations", responses(
    (status = OK, description = "The process answers", body = str, content_type = "text/plain"),
))]
pub(super) async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether reports can be stored
#[utoipa::path(get, path = "/readyz", tag = "operations", responses(
    (status = OK, description = "They can", body = str, content_type = "text/plain"),
    (status = SERVICE_UNAVAILABLE, description = "The database is away or refuses writes", body = ErrorBody),
))]
pub(super) async fn readyz(State(state): State<AppState>) -> Result<&'static str, ApiError> {
    let probe = async {
        // Anyone may ask, so all of them together get one database connection.
        let _turn = state.probe.lock().await;
        state.store.check().await
    };
    let answer = tokio::time::timeout(limits::PROBE_TIME, probe).await;
    answer.map_err(|_| ApiError::Unavailable)??;
    Ok("ok\n")
}

/// The collector's own metrics, for Prometheus
#[utoipa::path(get, path = "/metrics", tag = "operations", responses(
    (status = OK, description = "Prometheus's text format", body = str, content_type = "text/plain"),
))]
pub(super) async fn metrics(
    State(state): State<AppState>,
    scope: Scope,
) -> Result<impl IntoResponse, ApiError> {
    scope.needs_whole_fleet()?;
    let content_type = (header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
    let lag = tokio::time::timeout(limits::PROBE_TIME, state.store.compaction_lag()).await;
    Ok(([content_type], state.metrics.render(state.store.queued(), lag.ok().and_then(Result::ok))))
}
