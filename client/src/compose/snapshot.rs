//! A session at one moment, so that the events of one envelope agree.

use hushbeat_schemas::{
    DisaggRole, FailedComponent, Level, LlmCounters, LlmMetrics, LlmUsage, MetricValues,
    RuntimeKind, VisualGenSummary, VisualGenUsage,
};

use crate::environment::is_coordinator;
use crate::level::UsageTotals;
use crate::lifecycle::{Lifecycle, Runtime};
use crate::state::State;

pub(super) struct Snapshot {
    pub(super) lifecycle: Lifecycle,
    pub(super) duration_sec: u32,
    pub(super) llm: Option<LlmUsage>,
    pub(super) visual: Option<VisualGenUsage>,
    pub(super) declared: MetricValues,
    pub(super) unlisted_metrics: u32,
    pub(super) level: Level,
}

/// What the session's recorders have counted.
pub(super) fn recorded_totals(state: &State) -> UsageTotals {
    let mut llm = state.tally.llm();
    llm.unobserved.extend(state.lifecycle().unobserved);
    UsageTotals {
        llm,
        visual: state.tally.visual(&state.manifest),
        declared: state.declared.values(&state.manifest),
        unlisted_metrics: state.declared.unlisted(),
    }
}

impl Snapshot {
    /// A runtime is there if it was tried or took a request. A stray call to the route of one
    /// that the process does not have must not make the session mixed.
    ///
    /// `shown` is the usage that `level` permits, and the only usage that any event gets.
    pub(super) fn take(state: &State, role: DisaggRole, level: Level, shown: UsageTotals) -> Self {
        let mut now = Self {
            lifecycle: state.lifecycle(),
            duration_sec: state.started.elapsed().as_secs().try_into().unwrap_or(u32::MAX),
            llm: None,
            visual: None,
            declared: shown.declared,
            unlisted_metrics: shown.unlisted_metrics,
            level,
        };
        now.llm = Some(now.llm_usage(shown.llm)).filter(|llm| {
            now.lifecycle.llm_intended || is_coordinator(role) || llm.metrics.requests > 0
        });
        now.visual = Some(now.visual_usage(shown.visual)).filter(|visual| {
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

    /// Whether the LLM's part would add only blanks to the other events. A collector that knows no
    /// levels would take those for zeros, so the part is then left out.
    pub(super) fn llm_is_blank(&self) -> bool {
        let is_blank = |llm: &LlmUsage| llm.metrics.requests == 0 && llm.config.is_none();
        self.level < Level::Full
            && self.lifecycle.first != Some(Runtime::VisualGen)
            && self.llm.as_ref().is_some_and(is_blank)
    }

    fn llm_usage(&self, metrics: LlmMetrics) -> LlmUsage {
        LlmUsage {
            config: self.unless_in_initial_report(Runtime::Llm, self.lifecycle.llm_config.as_ref()),
            counters: self.llm_counters(),
            metrics,
        }
    }

    fn visual_usage(&self, usage: VisualGenUsage) -> VisualGenUsage {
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
