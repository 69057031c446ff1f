//! Several queries in one request, answered from one snapshot and in one pass.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock, Mutex};

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures_util::future::join_all;
use http_body_util::BodyExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::query_string::{Query, bad};
use crate::analytics::{Batch, Scan};
use crate::http::app_state::AppState;
use crate::http::error::{ApiError, ErrorBody};
use crate::http::routes::body;
use crate::http::scope::Scope;

/// More than any dashboard page asks at once.
const MAX_QUERIES: usize = 64;

const NOT_A_QUERY: ApiError =
    ApiError::NotFound("a batch takes the paths of GET routes under /api/v1/, but for the export");

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BatchQueries {
    /// Each is the path of a `GET` route, with its query string.
    #[schema(max_items = 64, example = json!(["/api/v1/summary", "/api/v1/breakdown?by=version"]))]
    queries: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct BatchAnswers {
    /// One for each query, in their order.
    answers: Vec<BatchAnswer>,
}

/// What the query would have got by itself.
#[derive(Serialize, ToSchema)]
struct BatchAnswer {
    status: u16,
    #[schema(value_type = Object)]
    body: Box<RawValue>,
}

/// Answer several queries from one snapshot
///
/// They share one pass over the sessions, which costs far less than a pass each. A query that is
/// refused does not affect the others.
#[utoipa::path(
    post, path = "/api/v1/batch", tag = "aggregates", request_body = BatchQueries,
    responses(
        (status = OK, body = BatchAnswers, description = "An answer for each query"),
        (status = BAD_REQUEST, body = ErrorBody, description = "The body is not a list of queries"),
        (status = PAYLOAD_TOO_LARGE, body = ErrorBody, description = "The body is too large"),
    ),
)]
pub(super) async fn batch(
    State(state): State<AppState>,
    scope: Scope,
    query: Query,
    request: Request,
) -> Result<Json<BatchAnswers>, ApiError> {
    static ROUTES: LazyLock<Router<AppState>> =
        LazyLock::new(|| Router::from(super::queries()).fallback(async || NOT_A_QUERY));
    query.finish()?;
    let (head, body) = request.into_parts();
    let body = body::read(&head.headers, body, &state.large_bodies).await?;
    let BatchQueries { queries } = serde_json::from_slice(&body).map_err(|_| {
        ApiError::BadBody(r#"the body must be JSON, as in {"queries": ["/api/v1/summary"]}"#)
    })?;
    if queries.len() > MAX_QUERIES {
        return Err(bad("queries", format!("a batch may have {MAX_QUERIES} queries at most")));
    }

    let (batch, router) = (Batch::new(&state.store), ROUTES.clone().with_state(state.clone()));
    let router = TowerToHyperService::new(router);
    let answers = queries.iter().map(|path| {
        let ticket = Ticket(Arc::new(Mutex::new(Some(batch.scan()))));
        let request = Request::get(path).extension(ticket).extension(scope.clone());
        let response = request.body(Body::empty()).map(|request| router.call(request));
        async move {
            match response {
                Ok(response) => into_answer(response.await.into_response()).await,
                Err(_) => into_answer(NOT_A_QUERY.into_response()).await,
            }
        }
    });
    let (answers, ()) = tokio::join!(join_all(answers), batch.run());
    Ok(Json(BatchAnswers { answers: answers.into_iter().collect::<Result<_, _>>()? }))
}

async fn into_answer(response: Response) -> Result<BatchAnswer, ApiError> {
    let status = response.status().as_u16();
    let body = response.into_body().collect().await.map_err(|_| ApiError::Unavailable)?;
    let body = serde_json::from_slice(&body.to_bytes()).map_err(|_| ApiError::Unavailable)?;
    Ok(BatchAnswer { status, body })
}

/// Carries a batch's `Scan` to the handler of one of its queries.
#[derive(Clone)]
struct Ticket(Arc<Mutex<Option<Scan>>>);

impl FromRequestParts<AppState> for Scan {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Infallible> {
        let ticket = parts.extensions.remove::<Ticket>();
        let of_batch = ticket.and_then(|Ticket(scan)| scan.lock().ok()?.take());
        Ok(of_batch.unwrap_or_else(|| Self::alone(&state.store)))
    }
}
