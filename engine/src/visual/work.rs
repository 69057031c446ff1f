//! Drives one generation through its three phases, timing each and stopping if it is cancelled.

use std::time::{Duration, Instant};

use image::RgbImage;

use super::executor::Progress;
use super::pipeline::Generation;
use crate::api::ApiError;

/// Where a worker's time went.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timings {
    pub pre_denoise: Duration,
    pub denoise: Duration,
    /// Making pixels of the samples, and encoding them.
    pub post_denoise: Duration,
}

pub(super) type Encoder<T> = fn(&[RgbImage], &Progress) -> Result<T, ApiError>;

/// Blocks until the pictures are made and `encode` has had them.
pub(super) fn run<T>(
    mut generation: Box<dyn Generation>,
    progress: &Progress,
    encode: Encoder<T>,
) -> Result<(T, Timings), ApiError> {
    let failed = |error| ApiError::internal("the diffusion pipeline failed", format!("{error:#}"));
    let started = Instant::now();
    let total = generation.prepare().map_err(failed)?;
    let prepared = Instant::now();
    for done in 0..total {
        progress.check_wanted()?;
        progress.advance(done, total);
        generation.step().map_err(failed)?;
    }
    let denoised = Instant::now();
    let result = encode(&generation.finish().map_err(failed)?, progress)?;
    let timings = Timings {
        pre_denoise: prepared - started,
        denoise: denoised - prepared,
        post_denoise: denoised.elapsed(),
    };
    Ok((result, timings))
}
