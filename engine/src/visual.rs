//! The diffusion runtime: images, edits and clips from a pipeline behind a bounded executor.
//!
//! A request is checked against the limits (`request`), planned by the model's [`Pipeline`],
//! run a step at a time (`work`) when the `executor` has a worker for it, and encoded.

mod checkpoint;
mod ddim;
mod ddpm;
mod encode;
mod executor;
mod jobs;
mod noise;
mod pipeline;
mod request;
mod routes;
mod service;
#[cfg(test)]
mod tests;
mod unet;
mod upload;
mod work;

use std::sync::Arc;

use anyhow::{Result, anyhow};

pub(crate) use checkpoint::{Checkpoint, LoadError, Part};
pub(crate) use pipeline::{Output, Task};
pub(crate) use request::Route;
pub(crate) use routes::routes;
pub(crate) use work::Timings;

use crate::api::{ApiError, Params};
use crate::config::VisualGenConfig;
use crate::source::ModelSource;
use crate::telemetry::{Instance, Telemetry, VisualLoad};
use ddpm::Ddpm;
use executor::{Executor, Progress};
use pipeline::Pipeline;

/// One loaded diffusion model.
pub(crate) struct Runtime {
    name: String,
    pipeline: Arc<dyn Pipeline>,
    executor: Executor,
    _instance: Instance,
}

impl Runtime {
    /// Loads the model and warms it up. Blocks.
    pub(crate) fn load(
        source: &ModelSource,
        config: &VisualGenConfig,
        telemetry: &Telemetry,
    ) -> Result<Self> {
        let mut load = telemetry.visual_load(config);
        let pipeline = match load_pipeline(source, &mut load) {
            Ok(pipeline) => pipeline,
            Err(error) => {
                load.fail(&error);
                return Err(error.cause);
            }
        };
        let telemetry = telemetry.clone();
        Ok(Self {
            name: source.name().to_owned(),
            pipeline,
            executor: Executor::new(config, move |queued, active| {
                telemetry.visual_queue(queued, active);
            }),
            _instance: load.succeed(),
        })
    }

    /// What `/v1/models` says of the model.
    pub(crate) fn description(&self) -> String {
        self.pipeline.profile().description.clone()
    }
}

fn load_pipeline(
    source: &ModelSource,
    load: &mut VisualLoad,
) -> Result<Arc<dyn Pipeline>, LoadError> {
    let checkpoint = Checkpoint::read(source)?;
    load.describe(source, &checkpoint);
    let pipeline: Arc<dyn Pipeline> = Arc::new(Ddpm::load(source, checkpoint)?);
    load.warming_up();
    warm_up(Arc::clone(&pipeline)).map_err(|error| LoadError {
        part: Part::WarmUp,
        cause: anyhow!("the warm-up failed: {}", error.message()),
    })?;
    Ok(pipeline)
}

/// Runs one step, so that weights which load but cannot run fail the start and not a request.
fn warm_up(pipeline: Arc<dyn Pipeline>) -> Result<(), ApiError> {
    let task = Task {
        size: pipeline.profile().size,
        steps: 1,
        seed: 0,
        output: Output::Images(1),
        reference: None,
    };
    let generation = pipeline.plan(task, Params::default())?;
    work::run(generation, &Progress::default(), encode::pngs).map(drop)
}
