//! Every refusal of the HTTP API, and its status.

use std::borrow::Cow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hushbeat_schemas::{Rule, Violation};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::limits;
use crate::http::role::Role;
use crate::intake::REPORT_BYTES;
use crate::store::StoreError;

/// An outage fails every request, and one line in this long is enough to tell of it.
const OUTAGE_LOG_INTERVAL: Duration = Duration::from_secs(10);

/// A refusal. No variant may hold anything that was sent.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{0}")]
    BadBody(&'static str),
    #[error("{message}")]
    BadQuery {
        /// A known parameter's name, never the caller's spelling.
        field: Option<Cow<'static, str>>,
        message: Cow<'static, str>,
    },
    #[error("this needs {}, sent as `Authorization: Bearer TOKEN`", .0.wanted())]
    Unauthorized(Role),
    #[error("this needs {}, sent as `Hushbeat-Token: TOKEN`", .0.wanted())]
    UnauthorizedBehindProxy(Role),
    #[error("this token is of another kind; this needs {}", .0.wanted())]
    Forbidden(Role),
    #[error("this token is limited to {0}")]
    Limited(&'static str),
    #[error(
        "without a read or admin token, Host and Origin must be localhost or a loopback address"
    )]
    ForeignHost,
    #[error("{0}")]
    NotFound(&'static str),
    #[error("this route does not take that method")]
    MethodNotAllowed,
    #[error("the body must arrive within {} seconds", limits::BODY_TIME.as_secs())]
    SlowBody,
    #[error("a report may have at most {} KiB, also once decompressed", REPORT_BYTES / 1024)]
    TooLarge,
    #[error("Content-Encoding must be gzip, or absent")]
    UnsupportedEncoding,
    #[error(transparent)]
    Refused(#[from] Violation),
    #[error("too many requests from this address; retry later")]
    RateLimited,
    #[error("the collector is busy; retry later")]
    Overloaded,
    #[error("the query took over {} seconds; narrow it, or retry later", limits::QUERY_TIME.as_secs())]
    SlowQuery,
    #[error("storage is unavailable; retry later")]
    Unavailable,
    #[error("this session's stored data is damaged; `hushbeat-collector check` tells more")]
    DamagedSession,
}

impl ApiError {
    fn status_and_code(&self) -> (StatusCode, &'static str) {
        match self {
            Self::BadBody(_) => (StatusCode::BAD_REQUEST, "bad_body"),
            Self::BadQuery { .. } => (StatusCode::BAD_REQUEST, "bad_query"),
            Self::Unauthorized(_) => (StatusCode::UNAUTHORIZED, "unauthorized"),
            Self::UnauthorizedBehindProxy(_) => (StatusCode::FORBIDDEN, "unauthorized"),
            Self::Forbidden(_) => (StatusCode::FORBIDDEN, "forbidden"),
            Self::Limited(_) => (StatusCode::FORBIDDEN, "limited"),
            Self::ForeignHost => (StatusCode::FORBIDDEN, "foreign_host"),
            Self::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Self::MethodNotAllowed => (StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed"),
            Self::SlowBody => (StatusCode::REQUEST_TIMEOUT, "slow_body"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::UnsupportedEncoding => {
                (StatusCode::UNSUPPORTED_MEDIA_TYPE, "unsupported_encoding")
            }
            Self::Refused(Violation { rule: Rule::NotJson, .. }) => {
                (StatusCode::BAD_REQUEST, "not_json")
            }
            Self::Refused(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_report"),
            Self::RateLimited => (StatusCode::TOO_MANY_REQUESTS, "rate_limited"),
            Self::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "overloaded"),
            Self::SlowQuery => (StatusCode::SERVICE_UNAVAILABLE, "slow_query"),
            Self::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            Self::DamagedSession => (StatusCode::SERVICE_UNAVAILABLE, "damaged_session"),
        }
    }

    fn into_refusal(self) -> Refusal {
        let field = self.field().map(str::to_owned);
        match self {
            Self::Refused(Violation { rule, product, version, .. }) => {
                Refusal { reason: rule.code(), product, version: Some(version.to_string()), field }
            }
            _ => Refusal { reason: self.status_and_code().1, product: None, version: None, field },
        }
    }

    fn field(&self) -> Option<&str> {
        match self {
            Self::BadQuery { field, .. } => field.as_deref(),
            Self::Refused(Violation { field, .. }) if !field.is_empty() => Some(field),
            _ => None,
        }
    }
}

/// What `/quality` counts of a refused report. Every error's response has one as an extension.
#[derive(Clone)]
pub(super) struct Refusal {
    pub(super) reason: &'static str,
    pub(super) product: Option<String>,
    pub(super) version: Option<String>,
    pub(super) field: Option<String>,
}

impl From<StoreError> for ApiError {
    fn from(cause: StoreError) -> Self {
        static LOGGED: Mutex<Option<Instant>> = Mutex::new(None);
        match cause {
            StoreError::Busy => Self::Overloaded,
            StoreError::Damaged => Self::DamagedSession,
            StoreError::TimedOut => Self::SlowQuery,
            StoreError::TooManyRows => {
                Self::BadQuery { field: Some("by".into()), message: cause.to_string().into() }
            }
            _ => {
                if let Ok(mut logged) = LOGGED.try_lock()
                    && logged.is_none_or(|at| at.elapsed() >= OUTAGE_LOG_INTERVAL)
                {
                    *logged = Some(Instant::now());
                    tracing::error!(%cause, "answering 503 until storage recovers");
                }
                Self::Unavailable
            }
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
        let error =
            ErrorDetail { code, message: self.to_string(), field: self.field().map(str::to_owned) };
        let mut response = (status, Json(ErrorBody { error })).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::UNSUPPORTED_MEDIA_TYPE => Some((header::ACCEPT_ENCODING, "gzip")),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "5")),
            _ => None,
        };
        if let Some((name, value)) = advice {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response.extensions_mut().insert(self.into_refusal());
        response
    }
}
