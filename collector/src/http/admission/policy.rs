//! Which token and which limits apply to each path.

use axum::http::{Method, Uri};

use super::peers::Lane;
use crate::http::role::Role;
use crate::http::routes::is_check;

pub(super) struct Policy {
    /// The value of `route` in the metrics.
    pub(super) label: &'static str,
    /// The rate that the request spends. Health probes spend none, so they are never throttled.
    pub(super) lane: Option<Lane>,
    /// What its token must allow.
    pub(super) role: Option<Role>,
    /// It is a report, so a refusal counts in `/quality`.
    pub(super) is_report: bool,
    /// It counts against the limits on queries.
    pub(super) is_query: bool,
}

impl Policy {
    pub(super) fn of(method: &Method, uri: &Uri) -> Self {
        let read = |label, role| Self {
            label,
            lane: Some(Lane::Reads),
            role,
            is_report: false,
            is_query: false,
        };
        let is_post = method == Method::POST;
        let report = |label| Self {
            label,
            lane: Some(Lane::Reports),
            role: is_post.then_some(Role::Ingest),
            is_report: is_post,
            is_query: false,
        };
        match uri.path() {
            "/v1.1/events/json" if is_check(uri) => Self { is_report: false, ..report("check") },
            "/v1.1/events/json" => report("events"),
            path if path.starts_with("/ingest/vllm") => report("vllm"),
            path if path.starts_with("/api/") => {
                let role = if method == Method::DELETE { Role::Admin } else { Role::Read };
                Self { is_query: true, ..read("api", Some(role)) }
            }
            path if path.starts_with("/metrics") => read("metrics", Some(Role::Read)),
            "/healthz" | "/readyz" => Self { lane: None, ..read("health", None) },
            _ => read("other", None),
        }
    }
}
