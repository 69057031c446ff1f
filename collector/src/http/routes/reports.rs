//! The routes that take reports.

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use hushbeat_schemas::{Version, Vocabulary};

use super::body;
use super::openapi::{EnvelopeBody, IngestAnswers, VllmBody};
use crate::http::access::{Role, bearer};
use crate::http::error::ApiError;
use crate::http::limits;
use crate::http::state::AppState;
use crate::intake::{Accepted, Format};
use crate::session::Arrival;
use crate::store::Note;

/// Report a few events of one session
///
/// Reports are cumulative, so they may be lost, repeated or late.
#[utoipa::path(post, path = "/v1.1/events/json", tag = "ingest", request_body = EnvelopeBody, responses(IngestAnswers))]
pub(super) async fn events(
    State(state): State<AppState>,
    request: Request,
) -> Result<StatusCode, ApiError> {
    let source = state.tokens.check(Role::Ingest, bearer(request.headers()))?;
    receive(&state, Format::Envelope, source, request).await
}

/// Report as stock vLLM does
#[utoipa::path(post, path = "/ingest/vllm", tag = "ingest", request_body = VllmBody, responses(IngestAnswers))]
pub(super) async fn vllm(
    State(state): State<AppState>,
    request: Request,
) -> Result<StatusCode, ApiError> {
    let source = state.tokens.check(Role::Ingest, bearer(request.headers()))?;
    receive(&state, Format::Vllm, source, request).await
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
    token: Result<Path<String>, PathRejection>,
    request: Request,
) -> Result<StatusCode, ApiError> {
    let token = token.as_ref().ok().map(|token| token.as_bytes());
    let source = state.tokens.check(Role::Ingest, token)?;
    receive(&state, Format::Vllm, source, request).await
}

/// Answers only once the report is committed.
async fn receive(
    state: &AppState,
    format: Format,
    source: Option<&str>,
    request: Request,
) -> Result<StatusCode, ApiError> {
    let accepted = accept(state, format, source, request).await;
    let accepted = accepted.inspect_err(|refusal| count_refusal(state, refusal))?;
    let commit = tokio::time::timeout(limits::COMMIT_TIME, state.store.ingest(accepted.report));
    commit.await.map_err(|_| ApiError::Unavailable)??;
    for note in accepted.notes {
        state.metrics.noted(note.reason.label());
        state.store.note(Note {
            refused: false,
            reason: note.reason.label(),
            product: Some(accepted.product.to_owned()),
            version: known(&accepted.version),
            field: Some(note.field).filter(|field| !field.is_empty()),
        });
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn accept<'s>(
    state: &'s AppState,
    format: Format,
    source: Option<&str>,
    request: Request,
) -> Result<Accepted<'s>, ApiError> {
    let (head, body) = request.into_parts();
    let body = body::read(&head.headers, body, &state.large_bodies).await?;
    let arrival = |_| Arrival { at: state.store.now(), source: source.map(str::to_owned) };
    Ok(format.parse(&body, &state.manifests, arrival)?)
}

fn count_refusal(state: &AppState, refusal: &ApiError) {
    let (reason, product, version) = match refusal {
        ApiError::Refused(violation) => {
            (violation.rule.code(), violation.product.clone(), known(&violation.version))
        }
        other => (other.code(), None, None),
    };
    state.metrics.refused(reason);
    state.store.note(Note {
        refused: true,
        reason,
        product,
        version,
        field: refusal.field().map(str::to_owned),
    });
}

fn known(version: &Version) -> Option<String> {
    Some(version.to_string()).filter(|version| !version.is_empty())
}
