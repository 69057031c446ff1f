//! The video jobs that run in the background, and their results until they expire.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use serde_json::{Value, json};
use tokio::task::AbortHandle;
use uuid::Uuid;

use super::encode::{Clip, FRAMES_PER_SECOND};
use super::executor::Progress;
use super::pipeline::Size;
use crate::api::{ApiError, unix_time};
use crate::config::VisualGenConfig;

/// The executors bound the unfinished jobs, and `max_finished` the rest.
pub(super) struct Jobs {
    ttl: Duration,
    max_finished: usize,
    by_id: Mutex<HashMap<String, Job>>,
}

/// What a job was asked for.
pub(super) struct Order {
    pub model: String,
    pub size: Size,
    pub frames: usize,
    pub seed: u64,
}

struct Job {
    order: Order,
    created_at: u64,
    progress: Arc<Progress>,
    /// Runs the job, and then waits to remove it.
    task: AbortHandle,
    end: Option<End>,
}

struct End {
    result: Result<Clip, ApiError>,
    at: Instant,
    unix_time: u64,
}

impl Drop for Job {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Jobs {
    pub(super) fn new(config: &VisualGenConfig) -> Arc<Self> {
        Arc::new(Self {
            ttl: config.job_ttl(),
            max_finished: config.max_finished_jobs.get(),
            by_id: Mutex::default(),
        })
    }

    /// Runs `work` in the background, and gives the job's first status.
    pub(super) fn start(
        self: &Arc<Self>,
        order: Order,
        progress: Arc<Progress>,
        work: impl Future<Output = Result<Clip, ApiError>> + Send + 'static,
    ) -> Value {
        let id = format!("video_{}", Uuid::new_v4().simple());
        // Locked before the task starts, so that it cannot finish a job that is not there yet.
        let mut by_id = self.lock();
        let task = tokio::spawn(Arc::clone(self).run(id.clone(), work)).abort_handle();
        let job = Job { order, created_at: unix_time(), progress, task, end: None };
        let status = self.describe(&id, &job);
        by_id.insert(id, job);
        status
    }

    async fn run(self: Arc<Self>, id: String, work: impl Future<Output = Result<Clip, ApiError>>) {
        self.finish(&id, work.await);
        tokio::time::sleep(self.ttl).await;
        self.lock().remove(&id);
    }

    fn finish(&self, id: &str, result: Result<Clip, ApiError>) {
        let mut by_id = self.lock();
        if let Some(job) = by_id.get_mut(id) {
            job.end = Some(End { result, at: Instant::now(), unix_time: unix_time() });
        }
        let finished = by_id.iter().filter_map(|(id, job)| Some((job.end.as_ref()?.at, id)));
        if finished.clone().count() > self.max_finished
            && let Some(oldest) = finished.min().map(|(_, id)| id.clone())
        {
            by_id.remove(&oldest);
        }
    }

    pub(super) fn status(&self, id: &str) -> Result<Value, ApiError> {
        let by_id = self.lock();
        Ok(self.describe(id, by_id.get(id).ok_or_else(no_such_job)?))
    }

    /// The finished clip, or the error that the job failed with.
    pub(super) fn content(&self, id: &str) -> Result<Clip, ApiError> {
        match &self.lock().get(id).ok_or_else(no_such_job)?.end {
            Some(end) => end.result.clone(),
            None => {
                let message = "the video is not ready; poll it until its status is `completed`";
                Err(ApiError::new(StatusCode::CONFLICT, message).with_code("video_not_ready"))
            }
        }
    }

    /// Forgets a job, cancelling it if it has not finished.
    pub(super) fn delete(&self, id: &str) -> Result<Value, ApiError> {
        self.lock().remove(id).ok_or_else(no_such_job)?;
        Ok(json!({"id": id, "object": "video.deleted", "deleted": true}))
    }

    /// OpenAI's video object.
    fn describe(&self, id: &str, job: &Job) -> Value {
        let result = job.end.as_ref().map(|end| end.result.as_ref());
        let (status, progress) = match (result, job.progress.percent()) {
            (Some(Ok(_)), _) => ("completed", 100),
            (Some(Err(_)), percent) => ("failed", percent.unwrap_or(0)),
            (None, Some(percent)) => ("in_progress", percent),
            (None, None) => ("queued", 0),
        };
        let error = result.and_then(Result::err).map(|error| {
            let code = error.code().unwrap_or("server_error");
            json!({"code": code, "message": error.message()})
        });
        let completed_at = job.end.as_ref().map(|end| end.unix_time);
        let Order { model, size, frames, seed } = &job.order;
        json!({
            "id": id,
            "object": "video",
            "model": model,
            "status": status,
            "progress": progress,
            "created_at": job.created_at,
            "completed_at": completed_at,
            "expires_at": completed_at.map(|at| at + self.ttl.as_secs()),
            "size": size.to_string(),
            "seconds": (*frames as f64 / f64::from(FRAMES_PER_SECOND)).to_string(),
            "seed": seed,
            "media_type": result.and_then(Result::ok).map(|clip| clip.media_type),
            "error": error,
        })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Job>> {
        self.by_id.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn no_such_job() -> ApiError {
    let message = "no such video; a finished one expires after visual_gen.job_ttl_sec";
    ApiError::new(StatusCode::NOT_FOUND, message).with_code("video_not_found")
}
