//! Runs blocking work on a set number of workers, behind a bounded queue and within a time limit.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::api::ApiError;
use crate::config::VisualGenConfig;

pub(super) struct Executor {
    worker_count: usize,
    max_queue_size: usize,
    timeout: Duration,
    /// Fair, so the requests that wait on it are the queue, in order.
    workers: Arc<Semaphore>,
    /// Requests that wait or run.
    admitted: Arc<AtomicUsize>,
    on_admit: Box<dyn Fn(usize, usize) + Send + Sync>,
}

impl Executor {
    /// `on_admit` hears how many requests are queued and how many active, whenever either rises.
    pub(super) fn new(
        config: &VisualGenConfig,
        on_admit: impl Fn(usize, usize) + Send + Sync + 'static,
    ) -> Self {
        Self {
            worker_count: config.workers.get(),
            max_queue_size: config.max_queue_size,
            timeout: config.request_timeout(),
            workers: Arc::new(Semaphore::new(config.workers.get())),
            admitted: Arc::default(),
            on_admit: Box::new(on_admit),
        }
    }

    /// Takes a place in the queue and starts the request's clock, or refuses at once.
    pub(super) fn admit(&self) -> Result<Ticket, ApiError> {
        let capacity = self.worker_count.saturating_add(self.max_queue_size);
        let join = |admitted| (admitted < capacity).then_some(admitted + 1);
        let Ok(ahead) = self.admitted.fetch_update(Relaxed, Relaxed, join) else {
            let size = self.max_queue_size;
            let message = format!(
                "every worker is busy and the queue of {size} is full \
                 (visual_gen.max_queue_size); try again later"
            );
            return Err(ApiError::unavailable(message).with_code("queue_full"));
        };
        // A request counts as queued as it arrives, even if a worker is free to take it.
        let queued = ahead.saturating_sub(self.worker_count) + 1;
        (self.on_admit)(queued, self.worker_count.min(ahead + 1));
        Ok(Ticket {
            place: Place(Arc::clone(&self.admitted)),
            workers: Arc::clone(&self.workers),
            admitted_at: Instant::now(),
            timeout: self.timeout,
            progress: Arc::default(),
        })
    }
}

/// An admitted request. Dropping it, or the future that runs it, cancels the request.
pub(super) struct Ticket {
    place: Place,
    workers: Arc<Semaphore>,
    admitted_at: Instant,
    timeout: Duration,
    progress: Arc<Progress>,
}

impl Ticket {
    pub(super) fn progress(&self) -> Arc<Progress> {
        Arc::clone(&self.progress)
    }

    /// Waits for a worker and runs `work` on it. The worker is held until `work` returns, which
    /// it should do soon after its [`Progress`] is cancelled.
    pub(super) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Progress) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let Self { place, workers, admitted_at, timeout, progress } = self;
        let _cancel = CancelOnDrop(Arc::clone(&progress));
        let running = async {
            let worker = workers.acquire_owned().await;
            let task = tokio::task::spawn_blocking(move || {
                let _held = (place, worker);
                progress.started.store(true, Relaxed);
                work(&progress)
            });
            task.await.map_err(|error| ApiError::internal("a diffusion worker failed", error))?
        };
        timeout_at(admitted_at + timeout, running).await.unwrap_or_else(|_| {
            let message = format!(
                "the request did not finish in {} s (visual_gen.request_timeout_sec); \
                 ask for fewer steps, images or frames",
                timeout.as_secs_f64()
            );
            Err(ApiError::new(StatusCode::GATEWAY_TIMEOUT, message).with_code("timeout"))
        })
    }
}

/// What a worker and the request's owner tell each other.
#[derive(Default)]
pub(super) struct Progress {
    started: AtomicBool,
    percent: AtomicUsize,
    cancelled: AtomicBool,
}

impl Progress {
    /// How much is done, or `None` while the request waits.
    pub(super) fn percent(&self) -> Option<usize> {
        self.started.load(Relaxed).then(|| self.percent.load(Relaxed))
    }

    pub(super) fn advance(&self, done: usize, total: usize) {
        self.percent.store(100 * done / total, Relaxed);
    }

    /// Fails once nobody waits for the result, so nobody sees this error either.
    pub(super) fn check_wanted(&self) -> Result<(), ApiError> {
        match self.cancelled.load(Relaxed) {
            true => Err(ApiError::new(StatusCode::GATEWAY_TIMEOUT, "the request was cancelled")),
            false => Ok(()),
        }
    }
}

struct CancelOnDrop(Arc<Progress>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancelled.store(true, Relaxed);
    }
}

struct Place(Arc<AtomicUsize>);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
