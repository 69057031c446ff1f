//! The guard around loading an image or video pipeline.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hushbeat_schemas::{Modality, ModelComponent, ModelId, Pipeline, VisualGenConfig};

use super::attempt::{Attempt, Instance};
use crate::lifecycle::Runtime;
use crate::setup::VisualSetup;
use crate::state::State;

/// An attempt to load an image or video pipeline, which it times. Dropping it counts as a failure.
#[must_use = "dropping a load counts as its failure"]
pub struct VisualLoad(Option<(Attempt, Draft)>);

struct Draft {
    setup: VisualSetup,
    model_id: ModelId,
    family: Pipeline,
    resolved: Pipeline,
    began: Instant,
    warm_up_began: Option<Instant>,
    /// The load's and the warm-up's, if the host measured them.
    durations: Option<(Duration, Duration)>,
}

impl VisualLoad {
    pub(crate) fn begin(state: Option<&Arc<State>>) -> Self {
        Self(state.map(|state| (Attempt::begin(state, Runtime::VisualGen), Draft::new())))
    }

    /// Names the model, its pipeline's family and the class that runs it.
    ///
    /// Each is sent as `other` unless the manifest lists exactly that name.
    pub fn identity(&mut self, model_id: &str, pipeline: &str, resolved_pipeline: &str) {
        if let Some((attempt, draft)) = &mut self.0 {
            let manifest = &attempt.state.manifest;
            draft.model_id = ModelId::new(manifest, model_id);
            draft.family = Pipeline::new(manifest, pipeline);
            draft.resolved = Pipeline::new(manifest, resolved_pipeline);
        }
    }

    /// Says how the pipeline is run, by changing what has been said so far.
    ///
    /// `describe` is not called when telemetry is off.
    pub fn setup(&mut self, describe: impl FnOnce(&mut VisualSetup)) {
        if let Some((_, draft)) = &mut self.0 {
            describe(&mut draft.setup);
        }
    }

    /// Ends the time that counts as loading, and begins the warm-up's.
    pub fn warming_up(&mut self) {
        if let Some((_, draft)) = &mut self.0 {
            draft.warm_up_began.get_or_insert_with(Instant::now);
        }
    }

    /// Gives the times that the host measured, in place of the guard's own. One that is absent
    /// adds no sample.
    pub fn took(&mut self, load: Option<Duration>, warm_up: Option<Duration>) {
        if let Some((_, draft)) = &mut self.0 {
            // On the wire, zero stands for no time at all.
            draft.durations = Some((load.unwrap_or_default(), warm_up.unwrap_or_default()));
        }
    }

    /// Says how many parameters the model has. Only a coarse bucket is sent.
    pub fn parameters(&mut self, count: u64) {
        if let Some((attempt, _)) = &self.0 {
            attempt.parameters(count);
        }
    }

    /// Ends the load in success. The first success of a session sends its initial report.
    pub fn succeed(self) -> Instance {
        self.0.map_or_else(Instance::default, |(attempt, draft)| {
            let config = draft.finish();
            attempt.succeed(|lifecycle| {
                lifecycle.visual_config.get_or_insert(config);
            })
        })
    }

    /// Ends the load in failure, naming the part that failed.
    pub fn fail(self, component: ModelComponent) {
        if let Some((attempt, _)) = self.0 {
            attempt.fail(component);
        }
    }

    /// Lets go of it without saying how it ended, as a garbage collector must.
    pub fn discard(self) {
        if let Some((attempt, _)) = self.0 {
            attempt.discard();
        }
    }
}

impl fmt::Debug for VisualLoad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VisualLoad").finish_non_exhaustive()
    }
}

impl Draft {
    fn new() -> Self {
        Self {
            setup: VisualSetup::one_device(),
            model_id: ModelId::other(),
            family: Pipeline::other(),
            resolved: Pipeline::other(),
            began: Instant::now(),
            warm_up_began: None,
            durations: None,
        }
    }

    fn finish(mut self) -> VisualGenConfig {
        let ended = Instant::now();
        let loaded = self.warm_up_began.unwrap_or(ended);
        let (load, warm_up) = self.durations.unwrap_or((loaded - self.began, ended - loaded));
        // What a private pipeline makes could help to tell whose it is.
        if self.family == Pipeline::other() {
            self.setup.modality = Modality::Unknown;
        }
        VisualGenConfig {
            model_id: self.model_id,
            pipeline_class_name: self.family,
            resolved_pipeline_class: self.resolved,
            load_duration_sec: load.into(),
            warmup_duration_sec: warm_up.into(),
            ..self.setup.to_wire()
        }
    }
}
