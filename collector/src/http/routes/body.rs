//! Reads a report's body, within the limits on its size and time.

use std::io::Read;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, header};
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::http::error::ApiError;
use crate::http::limits;
use crate::intake::REPORT_BYTES;
use crate::intake::text;

/// The body as UTF-8. `Content-Type` is not consulted: `curl -d` alone gets it wrong.
///
/// The caller parses the result before it awaits again, so only bodies still arriving need room.
pub(super) async fn read(
    headers: &HeaderMap,
    body: Body,
    large_bodies: &Semaphore,
) -> Result<Bytes, ApiError> {
    let declared_gzip = declares_gzip(headers)?;
    let bytes = tokio::time::timeout(limits::BODY_TIME, collect(body, large_bodies))
        .await
        .map_err(|_| ApiError::SlowBody)??;
    if declared_gzip && !bytes.starts_with(text::GZIP_MAGIC) {
        return Err(ApiError::BadBody("the body is not gzip, as Content-Encoding says it is"));
    }
    match bytes.first() {
        Some(b'{') => Ok(bytes),
        _ => decode(&bytes),
    }
}

fn declares_gzip(headers: &HeaderMap) -> Result<bool, ApiError> {
    let Some(encoding) = headers.get(header::CONTENT_ENCODING) else {
        return Ok(false);
    };
    match &encoding.as_bytes().to_ascii_lowercase()[..] {
        b"gzip" | b"x-gzip" => Ok(true),
        b"identity" | b"" => Ok(false),
        _ => Err(ApiError::UnsupportedEncoding),
    }
}

async fn collect(mut body: Body, large_bodies: &Semaphore) -> Result<Bytes, ApiError> {
    if body.size_hint().lower() > REPORT_BYTES as u64 {
        return Err(ApiError::TooLarge);
    }
    let mut bytes = Vec::new();
    let mut room: Option<SemaphorePermit> = None;
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|_| ApiError::BadBody("the body is cut short or badly chunked"))?;
        let Ok(chunk) = frame.into_data() else {
            continue;
        };
        let length = bytes.len() + chunk.len();
        if length > REPORT_BYTES {
            return Err(ApiError::TooLarge);
        }
        if bytes.is_empty() && body.is_end_stream() {
            return Ok(chunk);
        }
        if length > limits::USUAL_BODY_BYTES && room.is_none() {
            room = Some(large_bodies.try_acquire().map_err(|_| ApiError::Overloaded)?);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes.into())
}

fn decode(bytes: &[u8]) -> Result<Bytes, ApiError> {
    let mut plain = Vec::new();
    text::decode(bytes)
        .and_then(|text| text.take(REPORT_BYTES as u64 + 1).read_to_end(&mut plain))
        .map_err(|_| ApiError::BadBody("the body's gzip is damaged or cut short"))?;
    if plain.len() > REPORT_BYTES {
        return Err(ApiError::TooLarge);
    }
    Ok(plain.into())
}
