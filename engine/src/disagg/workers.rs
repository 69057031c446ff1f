//! The coordinator's workers of one role: which are up, and which takes the next request.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::body::Bytes;
use axum::http::StatusCode;
use futures_util::future::join_all;
use reqwest::{Client, Response, Url};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{STATUS_PATH, WorkerStatus};
use crate::api::ApiError;
use crate::cli::Role;
use crate::http_client::root_cause;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// A worker answers probes while its model is busy, so this long a silence means that it is gone.
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Health {
    Unknown,
    Up(WorkerStatus),
    /// It takes no new request, but may be draining its last.
    Down,
    /// It neither answers nor closes its connections: a frozen process, or a lost machine.
    Silent,
}

struct Worker {
    role: Role,
    url: Url,
    http: Client,
    health: watch::Sender<Health>,
    calls: AtomicUsize,
    /// How often it went from up to down.
    failures: AtomicUsize,
}

impl Worker {
    fn status(&self) -> Option<WorkerStatus> {
        match *self.health.borrow() {
            Health::Up(status) => Some(status),
            Health::Unknown | Health::Down | Health::Silent => None,
        }
    }

    fn url(&self, path: &str) -> String {
        format!("{}{}", self.url, path.trim_start_matches('/'))
    }

    /// For the log: no password.
    fn name(&self) -> String {
        format!("the {} server at {}", self.role.name(), self.url.origin().ascii_serialization())
    }

    fn set_down(&self, health: Health, cause: &str) {
        let before = self.health.send_replace(health);
        self.failures.fetch_add(usize::from(matches!(before, Health::Up(_))), Relaxed);
        if matches!(before, Health::Unknown | Health::Up(_)) {
            tracing::warn!("{} is not available: {cause}", self.name());
        }
    }

    async fn probe(&self) {
        let answer = async {
            let request = self.http.get(self.url(STATUS_PATH)).timeout(PROBE_TIMEOUT);
            request.send().await?.error_for_status()?.json::<WorkerStatus>().await
        };
        match answer.await {
            Ok(status) if status.role == self.role => {
                if !matches!(self.health.send_replace(Health::Up(status)), Health::Up(_)) {
                    tracing::info!("{} is up", self.name());
                }
            }
            Err(error) if error.is_timeout() => self.set_down(Health::Silent, "it does not answer"),
            Err(error) if error.status() == Some(StatusCode::SERVICE_UNAVAILABLE) => {
                self.set_down(Health::Down, "it is still starting");
            }
            Err(error) if !error.is_status() && !error.is_decode() => {
                self.set_down(Health::Down, &root_cause(&error));
            }
            _ => {
                self.set_down(Health::Down, &format!("start it with `--role {}`", self.role.name()))
            }
        }
    }
}

/// One request's use of a worker.
pub(super) struct Call(Arc<Worker>);

impl Call {
    /// Awaits part of the worker's answer, unless the worker dies or falls silent first.
    async fn watch<T>(
        &self,
        part: impl Future<Output = reqwest::Result<T>>,
    ) -> reqwest::Result<Option<T>> {
        let mut health = self.0.health.subscribe();
        tokio::select! {
            biased;
            outcome = part => outcome.map(Some).inspect_err(|error| self.0.set_down(Health::Down, &root_cause(error))),
            _ = health.wait_for(|health| matches!(health, Health::Silent)) => Ok(None),
        }
    }

    /// As [`Self::watch`], with the caller's error for a worker that was lost.
    pub(super) async fn read<T>(
        &self,
        part: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, ApiError> {
        self.watch(part).await.ok().flatten().ok_or_else(|| self.lost())
    }

    pub(super) fn lost(&self) -> ApiError {
        let message = format!(
            "the {} server was lost during this request; send it again",
            self.0.role.name()
        );
        ApiError::new(StatusCode::BAD_GATEWAY, message).with_code("worker_failed")
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, Relaxed);
    }
}

pub(super) struct Workers {
    role: Role,
    workers: Vec<Arc<Worker>>,
    turn: AtomicUsize,
}

impl Workers {
    /// Probes each worker once, and then goes on doing so in the background.
    pub(super) async fn watch(role: Role, urls: &[Url], http: &Client) -> Self {
        let worker = |url: &Url| Worker {
            role,
            url: url.clone(),
            http: http.clone(),
            health: watch::Sender::new(Health::Unknown),
            calls: AtomicUsize::new(0),
            failures: AtomicUsize::new(0),
        };
        let workers: Vec<_> = urls.iter().map(worker).map(Arc::new).collect();
        join_all(workers.iter().map(|worker| worker.probe())).await;
        for worker in &workers {
            tokio::spawn(keep_probing(Arc::downgrade(worker)));
        }
        Self { role, workers, turn: AtomicUsize::new(0) }
    }

    fn up(&self) -> impl Iterator<Item = (&Arc<Worker>, WorkerStatus)> {
        self.workers.iter().filter_map(|worker| Some((worker, worker.status()?)))
    }

    /// The largest transfer that a worker which is up takes.
    pub(super) fn max_transfer_bytes(&self) -> Result<usize, ApiError> {
        let limits = self.up().map(|(_, status)| status.max_transfer_bytes);
        limits.max().ok_or_else(|| self.none_available())
    }

    pub(super) fn is_ready(&self) -> bool {
        self.up().next().is_some()
    }

    pub(super) fn summary(&self) -> Value {
        let failures: usize = self.workers.iter().map(|worker| worker.failures.load(Relaxed)).sum();
        json!({"up": self.up().count(), "total": self.workers.len(), "failures": failures})
    }

    /// Asks the least busy worker: a POST of `body`, or a GET. One that cannot be reached has not
    /// seen the request, so the next is tried.
    pub(super) async fn send(
        &self,
        path: &str,
        body: Option<Bytes>,
    ) -> Result<(Call, Response), ApiError> {
        let size = body.as_ref().map_or(0, Bytes::len);
        for _ in 0..self.workers.len() {
            let Some(call) = self.least_busy(size) else {
                break;
            };
            let request = match &body {
                Some(body) => call.0.http.post(call.0.url(path)).body(body.clone()),
                None => call.0.http.get(call.0.url(path)),
            };
            match call.watch(request.send()).await {
                Ok(Some(response)) => return Ok((call, response)),
                Err(error) if error.is_connect() => {}
                Ok(None) | Err(_) => return Err(call.lost()),
            }
        }
        Err(self.none_available())
    }

    /// Equally busy workers take turns.
    fn least_busy(&self, size: usize) -> Option<Call> {
        let fitting = self.up().filter(|(_, status)| size <= status.max_transfer_bytes);
        let mut candidates: Vec<_> = fitting.map(|(worker, _)| worker).collect();
        let turn = self.turn.fetch_add(1, Relaxed).checked_rem(candidates.len())?;
        candidates.rotate_left(turn);
        let worker = candidates.into_iter().min_by_key(|worker| worker.calls.load(Relaxed))?;
        worker.calls.fetch_add(1, Relaxed);
        Some(Call(Arc::clone(worker)))
    }

    fn none_available(&self) -> ApiError {
        let message =
            format!("no {} server is available; see the coordinator's log", self.role.name());
        ApiError::unavailable(message).with_code("no_worker")
    }
}

async fn keep_probing(worker: Weak<Worker>) {
    loop {
        tokio::time::sleep(PROBE_INTERVAL).await;
        match worker.upgrade() {
            Some(worker) => worker.probe().await,
            None => return,
        }
    }
}
