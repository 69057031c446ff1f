//! The `visual_gen` section of the config file.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::nonzero;
use crate::api::UploadLimit;

/// A year: longer than any use, and short enough to add to any clock.
const MAX_SECONDS: f64 = 365.0 * 24.0 * 3600.0;

/// The diffusion runtime. Each pipeline has workers and a queue of its own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct VisualGenConfig {
    /// The requests that run at once.
    pub workers: NonZeroUsize,
    /// The most requests that wait for a worker. One more gets a 503.
    pub max_queue_size: usize,
    /// Seconds in which a request must finish, its wait included. After that it gets a 504.
    pub request_timeout_sec: f64,
    /// The longest side of a result, in pixels. The model's own size is always allowed.
    pub max_size: NonZeroUsize,
    /// The most images in one request.
    pub max_batch_size: NonZeroUsize,
    /// The most frames in one clip.
    pub max_frames: NonZeroUsize,
    /// The most denoising steps for one image or frame.
    pub max_steps: NonZeroUsize,
    /// The most bytes in one request, its files included.
    pub max_upload_bytes: NonZeroUsize,
    /// The most pixels in one uploaded image.
    pub max_upload_pixels: NonZeroUsize,
    /// Seconds for which a finished video job is kept.
    pub job_ttl_sec: f64,
    /// The most finished video jobs that are kept. One more drops the oldest.
    pub max_finished_jobs: NonZeroUsize,
}

impl Default for VisualGenConfig {
    fn default() -> Self {
        Self {
            workers: nonzero(1),
            max_queue_size: 16,
            request_timeout_sec: 600.0,
            max_size: nonzero(256),
            max_batch_size: nonzero(10),
            max_frames: nonzero(128),
            max_steps: nonzero(1000),
            max_upload_bytes: nonzero(20 << 20),
            max_upload_pixels: nonzero(4096 * 4096),
            job_ttl_sec: 3600.0,
            max_finished_jobs: nonzero(64),
        }
    }
}

impl VisualGenConfig {
    pub(crate) fn validate(&self) -> Result<()> {
        let times =
            [("request_timeout_sec", self.request_timeout_sec), ("job_ttl_sec", self.job_ttl_sec)];
        for (key, seconds) in times {
            ensure!(
                seconds > 0.0 && seconds <= MAX_SECONDS,
                "visual_gen.{key} must be above 0 and at most {MAX_SECONDS}"
            );
        }
        // Each worker is one of tokio's 512 threads for blocking work.
        ensure!(self.workers.get() <= 256, "visual_gen.workers must be at most 256");
        Ok(())
    }

    pub(crate) fn request_timeout(&self) -> Duration {
        Duration::from_secs_f64(self.request_timeout_sec)
    }

    pub(crate) fn job_ttl(&self) -> Duration {
        Duration::from_secs_f64(self.job_ttl_sec)
    }

    pub(crate) fn upload_limit(&self) -> UploadLimit {
        UploadLimit { bytes: self.max_upload_bytes.get(), setting: "visual_gen.max_upload_bytes" }
    }
}
