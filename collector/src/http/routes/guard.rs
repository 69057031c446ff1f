//! What stands in front of the API: its token, and the limits on queries.

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use http_body_util::BodyExt;

use crate::http::access::{Role, bearer};
use crate::http::error::ApiError;
use crate::http::limits;
use crate::http::state::AppState;

pub(super) async fn api(
    State(state): State<AppState>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let needed = match *request.method() {
        Method::DELETE => Role::Admin,
        _ => Role::Read,
    };
    state.tokens.check(needed, bearer(request.headers()))?;
    let permit = state.queries.clone().try_acquire_owned();
    let permit = permit.map_err(|_| ApiError::Overloaded)?;
    let response = match needed {
        // A deletion runs to its end, however many sessions it has.
        Role::Admin => next.run(request).await,
        _ => tokio::time::timeout(limits::QUERY_TIME, next.run(request))
            .await
            .map_err(|_| ApiError::SlowQuery)?,
    };
    if response.body().size_hint().exact().is_some() {
        return Ok(response);
    }
    // A streamed export is still querying, so its body keeps the permit.
    Ok(response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _held = &permit;
            frame
        }))
    }))
}
