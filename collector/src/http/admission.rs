//! The one place that decides whether a request is served.
//!
//! In order, it checks the loopback rule, the caller's rate, the token and the limits on queries.
//! It is a plain function around the router because each tower layer costs a report allocations.

mod loopback;
mod peers;
mod policy;
mod sign_in;
mod token_list;
mod tokens;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderValue, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::sync::Semaphore;

pub(crate) use self::peers::Peers;
use self::policy::Policy;
pub(crate) use self::sign_in::SignInHeader;
pub(crate) use self::token_list::parse as parse_tokens;
pub(crate) use self::tokens::Tokens;
use super::app_state::AppState;
use super::error::{ApiError, Refusal};
use super::limits;
use super::metrics::Metrics;
use super::role::Role;
use super::routes::{self, TokenName};

pub(crate) struct Admission {
    router: TowerToHyperService<Router>,
    state: AppState,
    tokens: Tokens,
    pub(super) peers: Peers,
    local_only: bool,
    queries: Arc<Semaphore>,
}

impl Admission {
    /// With `local_only`, a request whose `Host` or `Origin` is not this machine is refused.
    pub(crate) fn new(state: AppState, tokens: Tokens, peers: Peers, local_only: bool) -> Self {
        let router = TowerToHyperService::new(routes::router(state.clone()));
        let queries = Arc::new(Semaphore::new(limits::QUERIES));
        Self { router, state, tokens, peers, local_only, queries }
    }

    pub(super) fn metrics(&self) -> &Metrics {
        &self.state.metrics
    }

    pub(super) async fn answer(&self, peer: IpAddr, request: Request<Incoming>) -> Response {
        let started = Instant::now();
        let policy = Policy::of(request.method(), request.uri());
        let has_body = !request.body().is_end_stream();
        let mut response = self.serve(peer, &policy, request).await.into_response();
        let status = response.status();
        if status != StatusCode::NO_CONTENT {
            if policy.is_report
                && let Some(refusal) = response.extensions_mut().remove::<Refusal>()
            {
                self.state.count_refusal(refusal);
            }
            let headers = response.headers_mut();
            // The body may be unread, which ends the connection. A client that is not told so
            // would lose its next request.
            if has_body && status != StatusCode::UNPROCESSABLE_ENTITY {
                headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        }
        self.metrics().answered(policy.label, status, started.elapsed());
        response
    }

    async fn serve(
        &self,
        peer: IpAddr,
        policy: &Policy,
        mut request: Request<Incoming>,
    ) -> Result<Response, ApiError> {
        if self.local_only && !loopback::is_local(request.headers()) {
            return Err(ApiError::ForeignHost);
        }
        if policy.lane.is_some_and(|lane| !self.peers.admit_request(peer, request.headers(), lane))
        {
            return Err(ApiError::RateLimited);
        }
        if let Some(role) = policy.role {
            let presented = tokens::presented(request.uri(), request.headers());
            let from_proxy = self.peers.is_proxy(peer).then(|| request.headers());
            let grant = match self.tokens.check(role, presented.as_deref(), from_proxy) {
                Err(_) if tokens::is_beside_basic_auth(request.headers()) => {
                    return Err(ApiError::UnauthorizedBehindProxy(role));
                }
                checked => checked?,
            };
            if let Some(name) = grant.as_ref().and_then(|grant| grant.name.clone()) {
                request.extensions_mut().insert(TokenName(name));
            }
            if role != Role::Ingest {
                request.extensions_mut().insert(grant.map(|grant| grant.scope).unwrap_or_default());
            }
        }
        match policy.is_query {
            true => self.query(policy, request).await,
            false => Ok(self.router.call(request).await.into_response()),
        }
    }

    /// Serves a request of the API, within the limits on their number and their time.
    async fn query(
        &self,
        policy: &Policy,
        request: Request<Incoming>,
    ) -> Result<Response, ApiError> {
        let permit = self.queries.clone().try_acquire_owned().map_err(|_| ApiError::Overloaded)?;
        let answer = self.router.call(request);
        let response = match policy.role {
            // A deletion runs to its end, however many sessions it has.
            Some(Role::Admin) => answer.await,
            _ => tokio::time::timeout(limits::QUERY_TIME, answer)
                .await
                .map_err(|_| ApiError::SlowQuery)?,
        };
        let response = response.into_response();
        if response.body().size_hint().exact().is_some() {
            return Ok(response);
        }
        // A streamed export is still querying, so its body keeps the permit.
        Ok(response.map(|body| {
            Body::new(body.map_frame(move |frame| {
                let _held = &permit;
                frame
            }))
        }))
    }
}
