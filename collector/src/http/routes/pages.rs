//! Serves the dashboards' files. They link to each other and to the API by relative paths, so a
//! proxy may put them under any prefix.

use std::hash::{DefaultHasher, Hasher};

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use hushbeat_dashboards::{CONTENT_SECURITY_POLICY, asset, demo_asset};

use crate::http::app_state::AppState;
use crate::http::error::ApiError;

/// Answers every path that no route has.
pub(super) async fn file(
    State(state): State<AppState>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let find = if state.is_demo { demo_asset } else { asset };
    let asset =
        find(uri.path()).ok_or(ApiError::NotFound("no such route; /openapi.json lists them"))?;
    if method != Method::GET && method != Method::HEAD {
        return Ok(([(header::ALLOW, "GET,HEAD")], ApiError::MethodNotAllowed).into_response());
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(asset.bytes);
    let tag = format!("\"{:x}\"", hasher.finish());
    let cached = headers.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
    let headers = [
        (header::CONTENT_TYPE, asset.content_type),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-cache"),
        (header::ETAG, &tag),
    ];
    Ok(match cached.is_some_and(|tags| tags.contains(&tag)) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, asset.bytes).into_response(),
    })
}
