//! The guard around loading a language or speech model.

use std::fmt;
use std::sync::Arc;

use hushbeat_schemas::{Architecture, Manifest, ModelComponent};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::attempt::{Attempt, Instance};
use crate::lifecycle::Runtime;
use crate::settings;
use crate::setup::{LlmDraft, LlmSetup};
use crate::state::State;

/// An attempt to load a language or speech model. Dropping it counts as a failure.
///
/// Describe the model as early as you can, in any order: a failed start reports what was known.
#[must_use = "dropping a load counts as its failure"]
pub struct LlmLoad(Option<(Attempt, LlmDraft)>);

impl LlmLoad {
    pub(crate) fn begin(state: Option<&Arc<State>>) -> Self {
        Self(state.map(|state| (Attempt::begin(state, Runtime::Llm), LlmDraft::default())))
    }

    /// Names the model's architecture. Unless the manifest lists it, nothing of it is sent.
    pub fn architecture(&mut self, class_name: &str) {
        self.describe(|draft, manifest| {
            draft.architecture = Some(Architecture::new(manifest, class_name));
        });
    }

    /// Says how the model is run, by changing what has been said so far.
    ///
    /// `describe` is not called when telemetry is off.
    pub fn setup(&mut self, describe: impl FnOnce(&mut LlmSetup)) {
        self.describe(|draft, _| describe(draft.setup.get_or_insert_with(LlmSetup::one_device)));
    }

    /// Captures what the manifest permits of the host's validated config.
    pub fn settings<T: Serialize + JsonSchema>(&mut self, config: &T) {
        self.describe(|draft, manifest| draft.captured = Some(settings::capture(manifest, config)));
    }

    /// Captures what the manifest permits of a config that is JSON. Only listed paths are read.
    ///
    /// A path leads through nested objects, or is itself a key, dots and all.
    pub fn settings_json(&mut self, config: &Value) {
        self.describe(|draft, manifest| {
            draft.captured = Some(settings::capture_json(manifest, config));
        });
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
            let config = draft.finish(attempt.state.backend);
            attempt.succeed(|lifecycle| {
                lifecycle.llm_config.get_or_insert(config);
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

    fn describe(&mut self, change: impl FnOnce(&mut LlmDraft, &Manifest)) {
        if let Some((attempt, draft)) = &mut self.0 {
            change(draft, &attempt.state.manifest);
            attempt.state.change_lifecycle(|lifecycle| lifecycle.latest_llm_draft = draft.clone());
        }
    }
}

impl fmt::Debug for LlmLoad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LlmLoad").finish_non_exhaustive()
    }
}
