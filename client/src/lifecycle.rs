//! What a process has started, how far it has come, and why it ends.

use std::collections::BTreeSet;
use std::time::Instant;

use hushbeat_schemas::{
    LifecyclePhase, LlmConfig, LlmMeasure, ModelComponent, ModelSize, VisualGenConfig,
};

use crate::ending::{Cause, Closing};
use crate::setup::LlmDraft;
use crate::system::Accelerators;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Runtime {
    Llm,
    VisualGen,
}

/// One runtime's starts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Starts {
    pub(crate) attempts: u32,
    pub(crate) created: u32,
    pub(crate) failures: u32,
    pub(crate) active: u32,
    pub(crate) most_active: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Lifecycle {
    pub(crate) phase: LifecyclePhase,
    /// Once the host has said that it serves, loads no longer move the phase.
    host_serves: bool,
    /// The host has said that it is still starting, so that a load's failure is the start's.
    host_is_starting: bool,
    loads_under_way: u32,
    /// Since when some load has been under way.
    pub(crate) loading_since: Option<Instant>,
    pub(crate) llm: Starts,
    pub(crate) visual: Starts,
    /// The runtime that started first, which fixes the kind of initial report and heartbeat.
    pub(crate) first: Option<Runtime>,
    pub(crate) llm_config: Option<LlmConfig>,
    pub(crate) visual_config: Option<VisualGenConfig>,
    pub(crate) llm_intended: bool,
    /// Kept up to date, since the process may end in the middle of the load.
    pub(crate) latest_llm_draft: LlmDraft,
    pub(crate) failed_component: ModelComponent,
    /// The first model's, or until one has loaded, that of the latest attempt.
    pub(crate) model_size: ModelSize,
    pub(crate) stated_accelerators: Option<Accelerators>,
    pub(crate) unobserved: BTreeSet<LlmMeasure>,
    /// The first cause, and the phase in which it came.
    pub(crate) cause: Option<(Cause, LifecyclePhase)>,
    pub(crate) closing: Option<Closing>,
}

impl Lifecycle {
    pub(crate) fn is_running(&self) -> bool {
        self.host_serves || self.first.is_some()
    }

    pub(crate) fn enter(&mut self, phase: LifecyclePhase) {
        self.phase = phase;
        self.host_serves = phase == LifecyclePhase::Serving;
        self.host_is_starting = phase == LifecyclePhase::ModelInitialization;
    }

    pub(crate) fn intend_llm(&mut self) {
        self.llm_intended = true;
        if self.phase == LifecyclePhase::Unknown {
            self.phase = LifecyclePhase::ConfigValidation;
        }
    }

    pub(crate) fn note_cause(&mut self, cause: Cause) {
        self.cause.get_or_insert((cause, self.phase));
    }

    pub(crate) fn begin_load(&mut self, runtime: Runtime) {
        raise(&mut self.starts(runtime).attempts);
        raise(&mut self.loads_under_way);
        self.loading_since.get_or_insert_with(Instant::now);
        self.llm_intended |= runtime == Runtime::Llm;
        if !self.is_running() {
            self.phase = LifecyclePhase::ModelInitialization;
        }
        self.note_model_size(ModelSize::Unset);
    }

    pub(crate) fn note_model_size(&mut self, size: ModelSize) {
        if self.first.is_none() {
            self.model_size = size;
        }
    }

    pub(crate) fn complete_load(&mut self, runtime: Runtime) {
        let starts = self.starts(runtime);
        raise(&mut starts.created);
        raise(&mut starts.active);
        starts.most_active = starts.most_active.max(starts.active);
        self.first.get_or_insert(runtime);
        self.host_is_starting = false;
        self.end_load();
    }

    /// Ends a load whose outcome nobody knows.
    pub(crate) fn discard_load(&mut self) {
        self.end_load();
        if self.loads_under_way == 0 && !self.is_running() && !self.host_is_starting {
            self.phase = LifecyclePhase::Unknown;
        }
    }

    /// A process that has one model has started, whatever becomes of its other loads.
    fn end_load(&mut self) {
        lower(&mut self.loads_under_way);
        if self.loads_under_way == 0 {
            self.loading_since = None;
            if self.first.is_some() && !self.host_is_starting {
                self.phase = LifecyclePhase::Serving;
            }
        }
    }

    pub(crate) fn fail_load(&mut self, runtime: Runtime, component: ModelComponent) {
        raise(&mut self.starts(runtime).failures);
        self.end_load();
        if self.failed_component == ModelComponent::None {
            self.failed_component = match component {
                ModelComponent::None => ModelComponent::Unclassified,
                named => named,
            };
        }
    }

    pub(crate) fn end_instance(&mut self, runtime: Runtime) {
        lower(&mut self.starts(runtime).active);
    }

    fn starts(&mut self, runtime: Runtime) -> &mut Starts {
        match runtime {
            Runtime::Llm => &mut self.llm,
            Runtime::VisualGen => &mut self.visual,
        }
    }
}

fn raise(count: &mut u32) {
    *count = count.saturating_add(1);
}

fn lower(count: &mut u32) {
    *count = count.saturating_sub(1);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_saturate() {
        let most = u32::MAX;
        let llm =
            Starts { attempts: most, created: most, failures: most, active: most, most_active: 0 };
        let mut lifecycle = Lifecycle { llm, ..Lifecycle::default() };
        lifecycle.begin_load(Runtime::Llm);
        lifecycle.complete_load(Runtime::Llm);
        lifecycle.fail_load(Runtime::Llm, ModelComponent::Weights);
        let Starts { attempts, created, failures, active, most_active } = lifecycle.llm;
        assert_eq!([attempts, created, failures, active, most_active], [most; 5]);
    }
}
