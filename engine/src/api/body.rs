//! Reads a request's whole body, up to a limit.

use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::StreamExt;

use super::ApiError;

/// How long an oversized body is read and thrown away. A sender that is cut off while it
/// still writes sees a reset connection, and never the reason.
const DISCARD_TIME: Duration = Duration::from_secs(5);

/// The whole body, or a 413 if it is over `limit` bytes.
pub(crate) async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, ApiError> {
    read_within(body, limit).await?.ok_or_else(|| {
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {limit} bytes"))
    })
}

/// The whole body, or `None` if it is over `limit` bytes.
pub(super) async fn read_within(body: Body, limit: usize) -> Result<Option<Vec<u8>>, ApiError> {
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| ApiError::bad_request("the body was cut short"))?;
        if bytes.len() + chunk.len() > limit {
            drop(bytes);
            let discard = async { while let Some(Ok(_)) = chunks.next().await {} };
            let _ = tokio::time::timeout(DISCARD_TIME, discard).await;
            return Ok(None);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Some(bytes))
}
