//! The routes that take reports.

use axum::extract::{Request, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use hushbeat_schemas::{Envelope, Vocabulary};

use super::body;
use super::openapi::{EnvelopeBody, IngestAnswers, VllmBody};
use crate::http::app_state::AppState;
use crate::http::error::ApiError;
use crate::http::limits;
use crate::intake::Format;
use crate::session::Arrival;
use crate::store::Note;

/// The name of the request's token, as an extension of the request.
#[derive(Clone)]
pub(crate) struct TokenName(pub(crate) String);

/// Whether a sender only tests its way to the collector.
pub(crate) fn is_check(uri: &Uri) -> bool {
    uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "check=1"))
}

/// Report a few events of one session
///
/// Reports are cumulative, so they may be lost, repeated or late.
#[utoipa::path(
    post, path = "/v1.1/events/json", tag = "ingest",
    params((
        "check" = Option<String>, Query, example = "1",
        description = "With `1`, nothing is stored or counted, and the body may be empty. The \
            answer's `Hushbeat-Check` header is `ok`, or `unknown-product` if no manifest has the \
            envelope's `clientId`.",
    )),
    request_body = EnvelopeBody, responses(IngestAnswers),
)]
pub(super) async fn events(
    State(state): State<AppState>,
    request: Request,
) -> Result<Response, ApiError> {
    match is_check(request.uri()) {
        true => check(&state, request).await,
        false => Ok(receive(&state, Format::Envelope, request).await?.into_response()),
    }
}

/// Report as stock vLLM does
#[utoipa::path(post, path = "/ingest/vllm", tag = "ingest", request_body = VllmBody, responses(IngestAnswers))]
pub(super) async fn vllm(
    State(state): State<AppState>,
    request: Request,
) -> Result<StatusCode, ApiError> {
    receive(&state, Format::Vllm, request).await
}

/// Report as stock vLLM does, with the token in the path
///
/// vLLM cannot be made to send a header.
// The token takes the rest of the path, because base64 has slashes.
#[utoipa::path(
    post, path = "/ingest/vllm/{*token}", tag = "ingest",
    params(("token" = String, Path, description = "An ingest token", min_length = 1)),
    request_body = VllmBody, responses(IngestAnswers),
)]
pub(super) async fn vllm_with_token(
    State(state): State<AppState>,
    request: Request,
) -> Result<StatusCode, ApiError> {
    receive(&state, Format::Vllm, request).await
}

/// A real report would pass for an invented one, and be lost when the demo ends.
fn refuse_in_demo(state: &AppState) -> Result<(), ApiError> {
    let refusal = "this is a demo, which takes no reports; run `hushbeat-collector serve`";
    if state.is_demo { Err(ApiError::NotFound(refusal)) } else { Ok(()) }
}

/// Validates the body, if there is one, and keeps nothing.
async fn check(state: &AppState, request: Request) -> Result<Response, ApiError> {
    refuse_in_demo(state)?;
    let (head, body) = request.into_parts();
    let body = body::read(&head.headers, body, &state.large_bodies).await?;
    let is_known =
        body.is_empty() || Envelope::parse(&body, &state.manifests())?.manifest.is_some();
    let verdict = if is_known { "ok" } else { "unknown-product" };
    Ok((StatusCode::NO_CONTENT, [("hushbeat-check", verdict)]).into_response())
}

/// Answers only once the report is committed.
async fn receive(
    state: &AppState,
    format: Format,
    request: Request,
) -> Result<StatusCode, ApiError> {
    refuse_in_demo(state)?;
    let manifests = state.manifests();
    let accepted = {
        let (mut head, body) = request.into_parts();
        let source = head.extensions.remove().map(|TokenName(name)| name);
        let body = body::read(&head.headers, body, &state.large_bodies).await?;
        format.parse(&body, &manifests, |_| Arrival { at: state.store.now(), source })?
    };
    let commit = tokio::time::timeout(limits::COMMIT_TIME, state.store.ingest(accepted.report));
    commit.await.map_err(|_| ApiError::Unavailable)??;
    for dropped in accepted.notes {
        let note = Note {
            refused: false,
            reason: dropped.reason.label(),
            product: Some(accepted.product.to_owned()),
            version: Some(accepted.version.to_string()),
            field: Some(dropped.field),
        };
        state.metrics.noted(note.reason, dropped.count);
        state.store.note(note, dropped.count);
    }
    Ok(StatusCode::NO_CONTENT)
}
