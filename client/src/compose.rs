//! What to send: turns a session's state into envelopes.

mod partial;
mod snapshot;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hushbeat_schemas::{
    Component, DisaggRole, DroppedCount, Ending, Envelope, Event, ExitReport, ExitRuntimes,
    Hardware, Level, LifecyclePhase, LlmHeartbeat, LlmInitial, OperatorLabels, Origin,
    ReportingSource, RuntimeKind, SchemaVersion, SessionId, System, TerminationKind, Usage,
    Version, VisualGenHeartbeat, VisualGenInitial,
};
use serde_json::json;
use uuid::Uuid;

use self::snapshot::Snapshot;
use crate::consent::ConsentWatch;
use crate::level::{Batches, round_details};
use crate::lifecycle::{Lifecycle, Runtime};
use crate::observation::Observation;
use crate::state::State;
use crate::system::{self, Accelerators, Machine};
use crate::{Config, environment};

pub(crate) struct Composer {
    state: Arc<State>,
    session_id: SessionId,
    observation: Option<Arc<Observation>>,
    version: Version,
    machine: Machine,
    origin: Origin,
    labels: OperatorLabels,
    component: Option<Component>,
    interval: Duration,
    consent: ConsentWatch,
    batches: Batches,
    probed_gpus: Option<Accelerators>,
    /// What the latest initial report said of the machine.
    told_system: Option<System>,
    next_seq: u32,
    next_ordinal: u32,
}

impl Composer {
    pub(crate) fn new(config: &Config, state: Arc<State>) -> Self {
        let handover = state.handover.get();
        let given_id = config.observation.as_ref().and_then(|observation| observation.session_id);
        let given_id = given_id.or(handover.map(|handover| handover.session_id));
        Self {
            session_id: given_id.unwrap_or_else(|| Uuid::new_v4().into()),
            observation: config.observation.clone(),
            version: config.version.clone(),
            machine: Machine::new(config),
            origin: config.effective_origin(),
            labels: environment::labels().unwrap_or_default(),
            component: config.component,
            interval: config.effective_interval(),
            consent: config.watch_consent(),
            batches: Batches::new(),
            probed_gpus: None,
            told_system: None,
            next_seq: 0,
            next_ordinal: handover.map_or(0, |handover| handover.first_ordinal),
            state,
        }
    }

    pub(crate) fn session_id(&self) -> SessionId {
        self.session_id
    }

    pub(crate) fn interval(&self) -> Duration {
        self.interval
    }

    pub(crate) fn set_gpus(&mut self, gpus: Accelerators) {
        self.probed_gpus = Some(gpus);
    }

    /// The report of a process that is still loading its first model. The contract has no event
    /// for that, so it is `hushbeat_usage` alone.
    pub(crate) fn early(&mut self) -> Envelope {
        let mut now = self.snapshot();
        let (phase, partial) =
            (now.lifecycle.phase, self.partial(&now.lifecycle, now.lifecycle.phase));
        if let Some(llm) = &mut now.llm {
            llm.config = Some(partial.config);
        }
        let usage = Usage { lifecycle_phase: Some(phase), ..self.usage(now) };
        self.envelope(vec![Event::Usage(usage)])
    }

    /// An envelope to test the way with, as JSON. No collector knows its event, so one that does
    /// not know of checks makes no session of it either.
    pub(crate) fn check(&self) -> Vec<u8> {
        let mut envelope = json!(self.envelope(Vec::new()));
        let event = json!({"ts": envelope["sentTs"], "name": "hushbeat_check", "parameters": {}});
        envelope["events"] = json!([event]);
        envelope.to_string().into_bytes()
    }

    /// The initial report, once a runtime has started.
    pub(crate) fn initial(&mut self) -> Option<Envelope> {
        let now = self.snapshot();
        let system = self.system(&now.lifecycle);
        let event = match now.lifecycle.first? {
            Runtime::Llm => Event::LlmInitial(LlmInitial {
                system: system.clone(),
                origin: self.origin.clone(),
                counters: now.llm_counters(),
                config: now.lifecycle.llm_config.clone()?,
                startup: None,
            }),
            Runtime::VisualGen => Event::VisualGenInitial(VisualGenInitial {
                system: system.clone(),
                summary: now.visual_summary(),
                runtime_kind: RuntimeKind::VisualGen,
                ingress_point: self.origin.ingress_point,
                config: now.lifecycle.visual_config.clone()?,
            }),
        };
        self.told_system = Some(system);
        Some(self.seal(vec![event], now))
    }

    pub(crate) fn heartbeat(&mut self) -> Envelope {
        let now = self.snapshot();
        let seq = take_number(&mut self.next_seq);
        let event = match (now.lifecycle.first, &now.lifecycle.visual_config) {
            (Some(Runtime::VisualGen), Some(config)) => {
                Event::VisualGenHeartbeat(VisualGenHeartbeat {
                    seq,
                    runtime_kind: RuntimeKind::VisualGen,
                    ingress_point: self.origin.ingress_point,
                    n_workers: config.n_workers,
                    gpu_count: self.system(&now.lifecycle).gpu_count,
                    summary: now.visual_summary(),
                })
            }
            _ => Event::LlmHeartbeat(LlmHeartbeat {
                seq,
                origin: self.origin.clone(),
                counters: now.llm_counters(),
            }),
        };
        self.seal(vec![event], now)
    }

    /// The terminal report of a closed session, unless the host only printed its help or the like.
    pub(crate) fn exit(&mut self) -> Option<Envelope> {
        use LifecyclePhase::{CliParsing, ConfigValidation, ModelInitialization};

        let now = self.snapshot();
        let ending = self.ending(&now)?;
        let lifecycle = &now.lifecycle;
        let phase = ending.lifecycle_phase;
        let never_began = matches!(phase, CliParsing | ConfigValidation)
            && (lifecycle.llm.attempts, lifecycle.visual.attempts) == (0, 0);
        if never_began && ending.termination_kind == TerminationKind::Clean {
            return None;
        }
        let mut events = Vec::new();
        if lifecycle.llm_intended
            && lifecycle.first.is_none()
            && matches!(phase, CliParsing | ConfigValidation | ModelInitialization)
            && ending.reporting_source == ReportingSource::Itself
        {
            let mut initial = self.partial(lifecycle, phase);
            initial.origin = self.origin.clone();
            initial.counters = now.llm_counters();
            events.push(Event::LlmInitial(initial));
            self.told_system = Some(self.system(lifecycle));
        }
        events.push(Event::Exit(ExitReport {
            ending,
            origin: self.origin.clone(),
            counters: now.llm_counters(),
            runtimes: Some(ExitRuntimes {
                runtime_kind: now.runtime_kind(),
                visual_gen: now.visual_summary(),
            }),
            startup: None,
        }));
        Some(self.seal(events, now))
    }

    fn ending(&self, now: &Snapshot) -> Option<Ending> {
        let (cause, phase) = now.lifecycle.cause.unzip();
        let component = self.component.unwrap_or(match now.runtime_kind() {
            RuntimeKind::Llm => Component::Llm,
            RuntimeKind::VisualGen => Component::VisualGen,
            _ => Component::Unknown,
        });
        let phase = phase.unwrap_or(now.lifecycle.phase);
        let mut ending = now.lifecycle.closing?.ending(cause, phase, component);
        let is_worker =
            matches!(self.origin.disagg_role, DisaggRole::Context | DisaggRole::Generation);
        if is_worker && ending.component == Component::Server {
            ending.component = Component::DisaggWorker;
        }
        Some(ending)
    }

    /// The one way from the exact totals into a report, and so where the level is read again.
    fn snapshot(&mut self) -> Snapshot {
        let state = &self.state;
        state.lower_level(self.consent.level());
        let exact = match &self.observation {
            Some(observation) => observation.totals(),
            None => snapshot::recorded_totals(state),
        };
        let level = state.level();
        let shown = self.batches.show(level, exact, &state.manifest);
        Snapshot::take(state, self.origin.disagg_role, level, shown)
    }

    fn gpus<'a>(&'a self, lifecycle: &'a Lifecycle) -> Option<&'a Accelerators> {
        lifecycle.stated_accelerators.as_ref().or(self.probed_gpus.as_ref())
    }

    fn system(&self, lifecycle: &Lifecycle) -> System {
        self.machine.with(self.gpus(lifecycle))
    }

    fn partial(&self, lifecycle: &Lifecycle, phase: LifecyclePhase) -> LlmInitial {
        let (system, gpus_are_known) = (self.system(lifecycle), self.gpus(lifecycle).is_some());
        partial::report(lifecycle, phase, system, gpus_are_known, self.state.backend)
    }

    /// Adds `hushbeat_usage`, and puts the events in an envelope.
    fn seal(&mut self, mut events: Vec<Event>, now: Snapshot) -> Envelope {
        events.push(Event::Usage(self.usage(now)));
        self.envelope(events)
    }

    fn usage(&mut self, now: Snapshot) -> Usage {
        let system = Some(self.system(&now.lifecycle));
        let hardware = self.machine.hardware(self.gpus(&now.lifecycle));
        let llm_is_blank = now.llm_is_blank();
        Usage {
            version: Usage::VERSION,
            ordinal: take_number(&mut self.next_ordinal),
            heartbeat_interval_sec: self.interval.as_secs_f64().ceil() as u32,
            session_duration_sec: now.duration_sec,
            runtime_kind: now.runtime_kind(),
            origin: self.origin.clone(),
            level: now.level,
            lifecycle_phase: None,
            failed_model_component: now.lifecycle.failed_component,
            system: if system == self.told_system { None } else { system },
            llm: now.llm.filter(|_| !llm_is_blank),
            visual_gen: now.visual,
            hardware: Hardware { model_size: now.lifecycle.model_size, ..hardware },
            metrics: now.declared,
            unlisted_metrics: DroppedCount(now.unlisted_metrics),
            labels: self.labels.clone(),
            ending: None,
        }
    }

    fn envelope(&self, events: Vec<Event>) -> Envelope {
        let mut envelope = Envelope {
            client_id: self.state.manifest.client_id.clone(),
            version: self.version.clone(),
            cpu_architecture: system::cpu_architecture(),
            schema_version: SchemaVersion::V0_8,
            sent_at: SystemTime::now().into(),
            session_id: self.session_id,
            events,
        };
        if let Some(observation) = &self.observation {
            observation.rewrite(&mut envelope);
        }
        if self.state.level() < Level::Full {
            round_details(&mut envelope, &self.state.manifest);
        }
        envelope
    }
}

/// The last number repeats for ever.
fn take_number(next: &mut u32) -> u32 {
    std::mem::replace(next, next.saturating_add(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heartbeats_go_on_at_the_last_seq() {
        let config = Config::new(r#"{"name": "test", "clientId": "1"}"#, "1.0");
        let mut composer =
            Composer::new(&config, State::new(&config, config.manifest.clone().unwrap()));
        (composer.next_seq, composer.next_ordinal) = (u32::MAX - 1, u32::MAX - 1);
        let numbers = [(); 3].map(|()| match &composer.heartbeat().events[..] {
            [Event::LlmHeartbeat(heartbeat), Event::Usage(usage)] => [heartbeat.seq, usage.ordinal],
            other => panic!("not a heartbeat: {other:?}"),
        });
        assert_eq!(numbers, [[u32::MAX - 1; 2], [u32::MAX; 2], [u32::MAX; 2]]);
    }
}
