//! Listens, answers 503 until the routes are ready, and drains when told to stop.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tower::ServiceExt;

use crate::api::ApiError;

/// How long requests in flight may take to finish. Docker kills a container after 10 s.
const DRAIN_TIME: Duration = Duration::from_secs(3);

pub(crate) struct Server {
    address: SocketAddr,
    routes: Arc<OnceLock<Router>>,
    stop: oneshot::Sender<()>,
    task: JoinHandle<io::Result<()>>,
}

impl Server {
    /// Takes the port before any model loads, so that a busy one fails at once.
    pub(crate) async fn bind(address: SocketAddr) -> Result<Self> {
        let listener = TcpListener::bind(address).await.map_err(|error| {
            anyhow!("cannot listen on {address}: {error}; choose another address with --listen")
        })?;
        let address = listener.local_addr()?;
        // Each streamed token is a small write that must not wait for the next.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let routes = Arc::new(OnceLock::new());
        let gate = Router::new().fallback(gate).with_state(Arc::clone(&routes));
        let (stop, stopped) = oneshot::channel();
        let serving = axum::serve(listener, gate).with_graceful_shutdown(async {
            let _ = stopped.await;
        });
        Ok(Self { address, routes, stop, task: tokio::spawn(serving.into_future()) })
    }

    /// Starts answering with `routes`, and says so on standard output.
    pub(crate) fn open(&self, routes: Router) {
        let routes = routes
            .fallback(async || ApiError::new(StatusCode::NOT_FOUND, "no such route"))
            .method_not_allowed_fallback(async || {
                ApiError::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "this route does not take this method",
                )
            });
        self.routes.get_or_init(|| routes);
        // A closed standard output is no reason to stop serving.
        let _ = writeln!(io::stdout(), "hushbeat-engine listening on http://{}", self.address);
    }

    /// Stops accepting, and waits a little for the requests in flight.
    pub(crate) async fn drain(self) {
        drop(self.stop);
        let _ = tokio::time::timeout(DRAIN_TIME, self.task).await;
    }
}

async fn gate(State(routes): State<Arc<OnceLock<Router>>>, request: Request) -> Response {
    match routes.get() {
        Some(routes) => routes.clone().oneshot(request).await.into_response(),
        None => ApiError::unavailable("the engine is still starting").into_response(),
    }
}
