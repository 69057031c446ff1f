//! Deleting sessions, and logging who did.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use super::parameters::DeletionFilter;
use super::query_string::{Query, bad, bad_query};
use super::sessions::{Id, IdPath, NO_SESSION, session_id};
use super::{BadQuery, NoSession};
use crate::http::error::ApiError;
use crate::http::routes::TokenName;
use crate::store::{Store, StoreError};

/// Delete a session, for ever
#[utoipa::path(
    delete, path = "/api/v1/sessions/{id}", tag = "sessions", params(Id),
    responses((status = NO_CONTENT, description = "Its later reports will be dropped"), BadQuery, NoSession),
)]
pub(super) async fn delete_session(
    State(store): State<Store>,
    admin: Admin,
    path: IdPath,
    query: Query,
) -> Result<StatusCode, ApiError> {
    query.finish()?;
    let ids = [session_id(path)?];
    let deleting = async move {
        let outcome = store.delete(&ids).await;
        (outcome.clone().unwrap_or(0), outcome.map(drop))
    };
    (run_deletion(admin, deleting).await? > 0).then_some(StatusCode::NO_CONTENT).ok_or(NO_SESSION)
}

#[derive(Serialize, ToSchema)]
pub(super) struct Deleted {
    deleted: u64,
}

/// Delete the sessions that a filter selects, for ever
///
/// It needs at least one filter, and none may be empty.
#[utoipa::path(
    delete, path = "/api/v1/sessions", tag = "sessions", params(DeletionFilter),
    responses((status = OK, body = Deleted, description = "How many there were"), BadQuery),
)]
pub(super) async fn delete_sessions(
    State(store): State<Store>,
    admin: Admin,
    query: Query,
) -> Result<Json<Deleted>, ApiError> {
    let filter = query.filter()?;
    if filter.selects_all() {
        return Err(bad_query("a deletion needs at least one filter"));
    }
    // A script's unset variable would otherwise delete every session that lacks the value.
    let mut terms = filter.terms.iter();
    if let Some((dimension, _)) = terms.find(|(_, values)| values.contains(&String::new())) {
        return Err(bad(&dimension.name, "a deletion's filter must not be empty"));
    }
    let deleting = async move {
        let mut deleted = 0;
        let outcome = store.delete_where(&filter, &mut deleted).await;
        (deleted, outcome)
    };
    Ok(Json(Deleted { deleted: run_deletion(admin, deleting).await? }))
}

/// The name of the caller's token, if it has one.
type Admin = Option<Extension<TokenName>>;

/// `deleting` gives how many it deleted, even if it then failed. It runs as a task, so that it
/// neither stops halfway nor goes unlogged if the caller leaves.
async fn run_deletion(
    admin: Admin,
    deleting: impl Future<Output = (u64, Result<(), StoreError>)> + Send + 'static,
) -> Result<u64, ApiError> {
    let task = tokio::spawn(async move {
        let (sessions, outcome) = deleting.await;
        let by = admin.as_ref().map_or("(unnamed)", |Extension(TokenName(name))| name);
        tracing::info!(%by, sessions, finished = outcome.is_ok(), "deleted");
        outcome.map(|()| sessions)
    });
    Ok(task.await.map_err(|_| ApiError::Unavailable)??)
}
