//! A session at one moment, so that the events of one envelope agree.

use hushbeat_schemas::{
    DisaggRole, FailedComponent, LlmCounters, LlmUsage, RuntimeKind, VisualGenSummary,
    VisualGenUsage,
};

use crate::environment::is_coordinator;
use crate::lifecycle::{Lifecycle, Runtime};
use crate::state::State;

pub(super) struct Snapshot {
    pub(super) lifecycle: Lifecycle,
    pub(super) duration_sec: u32,
    pub(super) llm: Option<LlmUsage>,
    pub(super) visual: Option<VisualGenUsage>,
}

impl Snapshot {
    /// A runtime is there if it was tried or took a request. A stray call to the route of one
    /// that the process does not have must not make the session mixed.
    pub(super) fn take(state: &State, role: DisaggRole) -> Self {
        let mut now = Self {
            lifecycle: state.lifecycle(),
            duration_sec: state.started.elapsed().as_secs().try_into().unwrap_or(u32::MAX),
            llm: None,
            visual: None,
        };
        now.llm = Some(now.llm_usage(state)).filter(|llm| {
            now.lifecycle.llm_intended || is_coordinator(role) || llm.metrics.requests > 0
        });
        now.visual = Some(now.visual_usage(state)).filter(|visual| {
            visual.summary.attempts > 0 || visual.summary.metrics.requests_by_modality.total() > 0
        });
        now
    }

    pub(super) fn runtime_kind(&self) -> RuntimeKind {
        match (&self.llm, &self.visual) {
            (Some(_), Some(_)) => RuntimeKind::Mixed,
            (Some(_), None) => RuntimeKind::Llm,
            (None, Some(_)) => RuntimeKind::VisualGen,
            (None, None) => RuntimeKind::Unknown,
        }
    }

    pub(super) fn llm_counters(&self) -> LlmCounters {
        let starts = self.lifecycle.llm;
        LlmCounters {
            attempts: starts.attempts,
            created: starts.created,
            active: starts.active,
            max_concurrent: starts.most_active,
            failures: starts.failures,
        }
    }

    pub(super) fn visual_summary(&self) -> VisualGenSummary {
        let summary = self.visual.as_ref().map(|visual| visual.summary.clone());
        VisualGenSummary { session_duration_sec: self.duration_sec, ..summary.unwrap_or_default() }
    }

    fn llm_usage(&self, state: &State) -> LlmUsage {
        let mut metrics = state.tally.llm();
        metrics.unobserved.extend(&self.lifecycle.unobserved);
        LlmUsage {
            config: self.unless_in_initial_report(Runtime::Llm, self.lifecycle.llm_config.as_ref()),
            counters: self.llm_counters(),
            metrics,
        }
    }

    fn visual_usage(&self, state: &State) -> VisualGenUsage {
        let usage = state.tally.visual(&state.manifest);
        let (starts, config) = (self.lifecycle.visual, self.lifecycle.visual_config.as_ref());
        VisualGenUsage {
            config: self.unless_in_initial_report(Runtime::VisualGen, config),
            summary: VisualGenSummary {
                session_duration_sec: self.duration_sec,
                failed_component: match starts.failures {
                    0 => FailedComponent::None,
                    _ => FailedComponent::Unclassified,
                },
                attempts: starts.attempts,
                created: starts.created,
                active: starts.active,
                failures: starts.failures,
                ..usage.summary
            },
            ..usage
        }
    }

    fn unless_in_initial_report<C: Clone>(
        &self,
        runtime: Runtime,
        config: Option<&C>,
    ) -> Option<C> {
        config.filter(|_| self.lifecycle.first != Some(runtime)).cloned()
    }
}
