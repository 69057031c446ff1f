//! Puts the diffusion runtime's loads and requests in the client's vocabulary.

use anyhow::Result;
use hushbeat_client::{
    AttentionBackend, CheckpointFormat, Instance, LaunchMode, Modality, ModelComponent,
    QuantizationAlgo, ReferenceKind, VisualEndpoint, VisualPhase, VisualShape,
};

use super::{Telemetry, error_kind};
use crate::api::{ApiError, Params};
use crate::config::VisualGenConfig;
use crate::source::{DownloadError, ModelSource};
use crate::visual::{Checkpoint, LoadError, Output, Part, Route, Task, Timings};

/// A modality is the pipeline's, not the request's, and this one's clips come from an image model.
const MODALITY: Modality = Modality::Image;

impl Telemetry {
    pub(crate) fn visual_load(&self, config: &VisualGenConfig) -> VisualLoad {
        let mut load = self.recorder.visual_load();
        load.setup(|setup| {
            setup.modality = MODALITY;
            setup.launch_mode = LaunchMode::LocalSpawn;
            setup.n_workers = saturated(config.workers.get());
            setup.checkpoint_format = CheckpointFormat::Diffusers;
            setup.attention_backend = AttentionBackend::Vanilla;
            // The wire calls any denoiser a transformer. There is no VAE and no text encoder.
            setup.transformers = vec![QuantizationAlgo::None];
        });
        VisualLoad(load)
    }

    /// Records the load that `serve` would make, from config files alone.
    pub(super) fn visual_preview(
        &self,
        source: &ModelSource,
        config: &VisualGenConfig,
    ) -> Result<Instance> {
        let mut load = self.visual_load(config);
        load.describe(source, &Checkpoint::read(source).map_err(|error| error.cause)?);
        Ok(load.succeed())
    }

    pub(crate) fn visual_request(&self, route: Route) -> VisualRequest {
        let endpoint = match route {
            Route::Images => VisualEndpoint::ImageGenerations,
            Route::Edits => VisualEndpoint::ImageEdits,
            Route::VideoJob => VisualEndpoint::Videos,
            Route::Video => VisualEndpoint::VideoGenerations,
        };
        VisualRequest(self.recorder.visual_request(endpoint))
    }

    pub(crate) fn visual_queue(&self, queued: usize, active: usize) {
        self.recorder.visual_queue(queued, active);
    }
}

/// A pipeline that is loading. It is timed from its creation.
pub(crate) struct VisualLoad(hushbeat_client::VisualLoad);

impl VisualLoad {
    pub(crate) fn describe(&mut self, source: &ModelSource, checkpoint: &Checkpoint) {
        let model_id = source.hub_id().unwrap_or("other");
        self.0.identity(model_id, checkpoint.pipeline, Checkpoint::RUNS_AS);
    }

    pub(crate) fn warming_up(&mut self) {
        self.0.warming_up();
    }

    /// The pipeline counts as live for as long as the instance is kept.
    pub(crate) fn succeed(self) -> Instance {
        self.0.succeed()
    }

    pub(crate) fn fail(self, error: &LoadError) {
        self.0.fail(match error.part {
            _ if error.cause.is::<DownloadError>() => ModelComponent::Download,
            Part::Index => ModelComponent::Config,
            Part::Unet => ModelComponent::Transformer,
            Part::Scheduler => ModelComponent::Scheduler,
            Part::WarmUp => ModelComponent::Warmup,
        });
    }
}

/// One request. Dropped once it is queued, it counts as one whose caller gave up.
pub(crate) struct VisualRequest(hushbeat_client::VisualRequest);

impl VisualRequest {
    /// Only the keys are read, and the client keeps only those that the manifest lists.
    pub(crate) fn extra_params(&mut self, extra: &Params) {
        extra.0.keys().for_each(|key| self.0.extra_key(key));
    }

    /// `steps` are those that will run, which may be fewer than the task names.
    pub(crate) fn queued(&mut self, task: &Task, steps: usize) {
        // An image has no frame count, which the wire calls unknown.
        let (batch, frames) = match task.output {
            Output::Images(count) => (count, 0),
            Output::Clip(frames) => (1, frames),
        };
        self.0.queued(MODALITY);
        let shape = VisualShape::default()
            .size(task.size.width, task.size.height)
            .frames(saturated(frames))
            .steps(saturated(steps))
            .batch(saturated(batch));
        self.0.resolved(match task.reference {
            Some(_) => shape.reference(ReferenceKind::Image),
            None => shape,
        });
    }

    pub(crate) fn succeed(mut self, timings: Timings) {
        let Timings { pre_denoise, denoise, post_denoise } = timings;
        for (phase, time) in [
            (VisualPhase::PreDenoise, pre_denoise),
            (VisualPhase::Denoise, denoise),
            (VisualPhase::PostDenoise, post_denoise),
            (VisualPhase::Generation, pre_denoise + denoise + post_denoise),
        ] {
            self.0.timing(phase, time.as_secs_f64());
        }
        self.0.succeed();
    }

    pub(crate) fn fail(self, error: &ApiError) {
        self.0.fail(error_kind(error));
    }
}

fn saturated(count: usize) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
