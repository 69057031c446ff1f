//! What every request passes, whatever its route: the loopback rule, its rate, and the metrics.
//!
//! This is a plain function around the router because each tower layer costs a report allocations.

use std::net::IpAddr;
use std::time::Instant;

use axum::Router;
use axum::http::{HeaderValue, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper::body::{Body, Incoming};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use crate::http::access::{self, Lane, Peers};
use crate::http::error::ApiError;
use crate::http::metrics::Metrics;
use crate::http::routes;
use crate::http::state::AppState;

pub(crate) struct Gate {
    router: TowerToHyperService<Router>,
    state: AppState,
    pub(super) peers: Peers,
    local_only: bool,
}

impl Gate {
    /// With `local_only`, a request whose `Host` or `Origin` is not this machine is refused.
    pub(crate) fn new(state: AppState, peers: Peers, local_only: bool) -> Self {
        let router = TowerToHyperService::new(routes::router(state.clone()));
        Self { router, state, peers, local_only }
    }

    pub(super) fn metrics(&self) -> &Metrics {
        &self.state.metrics
    }

    pub(super) async fn answer(&self, peer: IpAddr, request: Request<Incoming>) -> Response {
        let started = Instant::now();
        let (route, lane) = classify(request.uri().path());
        let has_body = !request.body().is_end_stream();
        let mut response = if self.local_only && !access::is_local(request.headers()) {
            ApiError::ForeignHost.into_response()
        } else if lane.is_some_and(|lane| !self.peers.admit_request(peer, request.headers(), lane))
        {
            ApiError::RateLimited.into_response()
        } else {
            self.router.call(request).await.into_response()
        };
        let status = response.status();
        if status != StatusCode::NO_CONTENT {
            let headers = response.headers_mut();
            // The body may be unread, which ends the connection. A client that is not told so
            // would lose its next request.
            if has_body && status != StatusCode::UNPROCESSABLE_ENTITY {
                headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        }
        self.metrics().answered(route, status, started.elapsed());
        response
    }
}

/// A path's label in the metrics, and the rate that it spends. Probes must never be throttled.
fn classify(path: &str) -> (&'static str, Option<Lane>) {
    match path {
        "/v1.1/events/json" => ("events", Some(Lane::Reports)),
        "/healthz" | "/readyz" => ("health", None),
        "/metrics" => ("metrics", Some(Lane::Reads)),
        _ if path.starts_with("/ingest/vllm") => ("vllm", Some(Lane::Reports)),
        _ if path.starts_with("/api/") => ("api", Some(Lane::Reads)),
        _ => ("other", Some(Lane::Reads)),
    }
}
