//! `/v1/completions` and `/v1/chat/completions`.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use super::{Delivery, Endpoint, Generation, LanguageModel, Request};
use crate::api::{ApiError, Models, Params};
use crate::perf::PerfLog;
use crate::telemetry::{RequestTally, Telemetry};

/// The loaded language models, and where their requests are recorded.
pub(crate) struct Runtime {
    pub models: Models<LanguageModel>,
    pub perf: PerfLog,
    pub telemetry: Telemetry,
}

/// Mounts `handler` at both endpoints' paths, under `prefix`.
pub(crate) fn endpoint_routes<S, F>(
    prefix: &str,
    state: &Arc<S>,
    handler: impl Fn(Arc<S>, Endpoint, Body) -> F + Copy + Send + Sync + 'static,
) -> Router
where
    S: Send + Sync + 'static,
    F: Future<Output: IntoResponse> + Send + 'static,
{
    let mut router = Router::new();
    for endpoint in [Endpoint::Completions, Endpoint::Chat] {
        let state = Arc::clone(state);
        let route = post(move |body: Body| handler(state, endpoint, body));
        router = router.route(&format!("{prefix}{}", endpoint.path()), route);
    }
    router
}

impl Runtime {
    pub(crate) fn routes(self: &Arc<Self>) -> Router {
        endpoint_routes("", self, |runtime, endpoint, body| async move {
            let mut tally = runtime.telemetry.completion(endpoint);
            let reply = runtime.complete(endpoint, body, &mut tally).await;
            reply.inspect_err(|error| tally.fail(error))
        })
    }

    /// The request in `params`, for the model that it names.
    pub(crate) async fn request(
        &self,
        endpoint: Endpoint,
        mut params: Params,
    ) -> Result<Request, ApiError> {
        let name: Option<String> = params.optional("model")?;
        Request::read(self.models.pick(name.as_deref())?, endpoint, params).await
    }

    async fn complete(
        &self,
        endpoint: Endpoint,
        body: Body,
        tally: &mut RequestTally,
    ) -> Result<Response, ApiError> {
        let clock = self.perf.clock;
        let timings = clock.arrival();
        let mut params = Params::read(body).await?;
        let delivery = Delivery::read(endpoint, &mut params)?;
        let request = self.request(endpoint, params).await?;
        let model = Arc::clone(&request.model);
        let generation = Generation::start(request, None, (clock, timings), tally)?;
        delivery.respond(&model.name, generation.into_events(), &self.perf).await
    }
}
