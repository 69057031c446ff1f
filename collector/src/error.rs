//! Every refusal of the HTTP API, and its status.

use std::borrow::Cow;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::limits;

/// A refusal. No variant may hold anything that was sent.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{message}")]
    BadQuery {
        /// A known parameter's name, never the caller's spelling.
        field: Option<Cow<'static, str>>,
        message: Cow<'static, str>,
    },
    #[error("{0}")]
    NotFound(&'static str),
    #[error("this route does not take that method")]
    MethodNotAllowed,
    #[error("a report may have at most {} KiB, also once decompressed", limits::BODY_BYTES / 1024)]
    TooLarge,
    #[error("the collector is busy; retry later")]
    Overloaded,
    #[error("storage is unavailable; retry later")]
    Unavailable,
}

impl ApiError {
    fn status_and_code(&self) -> (StatusCode, &'static str) {
        match self {
            Self::BadQuery { .. } => (StatusCode::BAD_REQUEST, "bad_query"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
        }
    }

    fn field(&self) -> Option<String> {
        match self {
            Self::BadQuery { field, .. } => field.as_deref().map(str::to_owned),
            _ => None,
        }
    }
}

/// The body of every refusal.
#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    error: ErrorDetail,
}

/// Why a request was refused. It never repeats what was sent.
#[derive(Serialize, ToSchema)]
struct ErrorDetail {
    /// The kind of refusal, for programs.
    code: &'static str,
    /// The cause, for people.
    message: String,
    /// The field or parameter at fault, if there is one.
    #[schema(required)]
    field: Option<String>,
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (status, code) = self.status_and_code();
        let error = ErrorDetail {
            code,
            message: self.to_string(),
            field: self.field(),
        };
        let mut response = (status, Json(ErrorBody { error })).into_response();
        if status == StatusCode::SERVICE_UNAVAILABLE {
            let headers = response.headers_mut();
            headers.insert(header::RETRY_AFTER, HeaderValue::from_static("5"));
        }
        response
    }
}
