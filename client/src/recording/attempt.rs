//! An attempt to start a runtime, and the instance that a successful one leaves.

use std::fmt;
use std::sync::Arc;

use hushbeat_schemas::{ModelComponent, ModelSize};

use crate::lifecycle::{Lifecycle, Runtime};
use crate::state::State;

/// Counts as a failure unless it [succeeds](Self::succeed).
pub(super) struct Attempt {
    pub(super) state: Arc<State>,
    runtime: Runtime,
    failure: Option<ModelComponent>,
}

impl Attempt {
    pub(super) fn begin(state: &Arc<State>, runtime: Runtime) -> Self {
        state.change_lifecycle(|lifecycle| lifecycle.begin_load(runtime));
        Self { state: Arc::clone(state), runtime, failure: Some(ModelComponent::Unclassified) }
    }

    pub(super) fn parameters(&self, count: u64) {
        self.state.change_lifecycle(|lifecycle| lifecycle.note_model_size(ModelSize::of(count)));
    }

    pub(super) fn succeed(mut self, keep_config: impl FnOnce(&mut Lifecycle)) -> Instance {
        self.failure = None;
        self.state.change_lifecycle(|lifecycle| {
            keep_config(lifecycle);
            lifecycle.complete_load(self.runtime);
        });
        Instance(Some((Arc::clone(&self.state), self.runtime)))
    }

    pub(super) fn fail(mut self, component: ModelComponent) {
        self.failure = Some(component);
    }

    pub(super) fn discard(mut self) {
        self.failure = None;
        self.state.change_lifecycle(Lifecycle::discard_load);
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if let Some(component) = self.failure {
            self.state.change_lifecycle(|lifecycle| lifecycle.fail_load(self.runtime, component));
        }
    }
}

/// A loaded model. It counts as active until it is dropped, so keep it beside the model.
#[derive(Default)]
#[must_use = "the model counts as active only while this is kept"]
pub struct Instance(Option<(Arc<State>, Runtime)>);

impl Instance {
    /// Lets go of it without saying that the model is gone, as a garbage collector must.
    pub fn discard(mut self) {
        self.0 = None;
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some((state, runtime)) = &self.0 {
            state.change_lifecycle(|lifecycle| lifecycle.end_instance(*runtime));
        }
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").finish_non_exhaustive()
    }
}
