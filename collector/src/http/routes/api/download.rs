//! The selected sessions as a file.

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::BadQuery;
use super::parameters::Filters;
use super::query_string::Query;
use crate::http::error::ApiError;
use crate::http::scope::Scope;
use crate::store::{Store, StoreError};
use crate::transfer::{Export, ExportFormat};

/// Export sessions
///
/// JSON Lines has each session with its history, and `import` reads it. The hashing secret and the
/// deleted ids are only in the `export` command's output.
#[utoipa::path(
    get, path = "/api/v1/export", tag = "data",
    params(
        ("format" = Option<String>, Query, pattern = "^(jsonl|csv)$", description = "`jsonl` if absent."),
        Filters,
    ),
    responses(
        (status = OK, description = "Streamed, in the order of ids", content(("application/x-ndjson"), ("text/csv"))),
        BadQuery,
    ),
)]
pub(super) async fn export(
    State(store): State<Store>,
    scope: Scope,
    mut query: Query,
) -> Result<Response, ApiError> {
    scope.needs_single_sessions()?;
    let formats = [("jsonl", ExportFormat::Jsonl), ("csv", ExportFormat::Csv)];
    let format = query.choice("format", formats, Some(ExportFormat::Jsonl))?;
    let (content_type, extension) = match format {
        ExportFormat::Jsonl => ("application/x-ndjson", "jsonl"),
        ExportFormat::Csv => ("text/csv; charset=utf-8", "csv"),
    };
    let disposition = format!("attachment; filename=\"hushbeat-sessions.{extension}\"");
    let headers =
        [(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &disposition)];
    // A failure now can still have a status. A later one breaks the connection.
    let mut export = Export::of_selected(&store, format, query.filter()?);
    let first = export.next_page().await?;
    let rest = stream::try_unfold(export, |mut export| async {
        Ok::<_, StoreError>(export.next_page().await?.map(|page| (page, export)))
    });
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(rest.fuse()));
    Ok((headers, body).into_response())
}
