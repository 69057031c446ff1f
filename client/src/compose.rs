//! What to send: turns a session's state into envelopes.

mod partial;
mod snapshot;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hushbeat_schemas::{
    Component, DisaggRole, Ending, Envelope, Event, ExitReport, ExitRuntimes, LifecyclePhase,
    LlmHeartbeat, LlmInitial, Origin, ReportingSource, RuntimeKind, SchemaVersion, SessionId,
    System, TerminationKind, Usage, Version, VisualGenHeartbeat, VisualGenInitial,
};
use uuid::Uuid;

use self::snapshot::Snapshot;
use crate::Config;
use crate::lifecycle::Runtime;
use crate::state::State;
use crate::system::{self, Gpus};

pub(crate) struct Composer {
    state: Arc<State>,
    session_id: SessionId,
    version: Version,
    cuda_version: Option<Version>,
    origin: Origin,
    component: Option<Component>,
    interval: Duration,
    gpus: Option<Gpus>,
    /// Whether an initial report holds all that is known of the machine.
    system_is_told: bool,
    next_seq: u32,
    next_ordinal: u32,
}

impl Composer {
    pub(crate) fn new(config: &Config, state: Arc<State>) -> Self {
        Self {
            state,
            session_id: Uuid::new_v4().into(),
            version: config.version.clone(),
            cuda_version: config.cuda_version.clone(),
            origin: config.effective_origin(),
            component: config.component,
            interval: config.effective_interval(),
            gpus: None,
            system_is_told: false,
            next_seq: 0,
            next_ordinal: 0,
        }
    }

    pub(crate) fn session_id(&self) -> SessionId {
        self.session_id
    }

    pub(crate) fn interval(&self) -> Duration {
        self.interval
    }

    pub(crate) fn set_gpus(&mut self, gpus: Gpus) {
        self.gpus = Some(gpus);
        self.system_is_told = false;
    }

    /// The initial report, once a runtime has started.
    pub(crate) fn initial(&mut self) -> Option<Envelope> {
        let now = self.snapshot();
        let event = match now.lifecycle.first? {
            Runtime::Llm => Event::LlmInitial(LlmInitial {
                system: self.system(),
                origin: self.origin.clone(),
                counters: now.llm_counters(),
                config: now.lifecycle.llm_config.clone()?,
                startup: None,
            }),
            Runtime::VisualGen => Event::VisualGenInitial(VisualGenInitial {
                system: self.system(),
                summary: now.visual_summary(),
                runtime_kind: RuntimeKind::VisualGen,
                ingress_point: self.origin.ingress_point,
                config: now.lifecycle.visual_config.clone()?,
            }),
        };
        self.system_is_told = true;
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
                    gpu_count: self.system().gpu_count,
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
            let mut initial = partial::report(lifecycle, phase, self.system(), self.gpus.is_some());
            initial.origin = self.origin.clone();
            initial.counters = now.llm_counters();
            events.push(Event::LlmInitial(initial));
            self.system_is_told = true;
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

    fn snapshot(&self) -> Snapshot {
        Snapshot::take(&self.state, self.origin.disagg_role)
    }

    fn system(&self) -> System {
        system::describe(&self.version, self.cuda_version.as_ref(), self.gpus.as_ref())
    }

    /// Adds `hushbeat_usage`, and puts the events in an envelope.
    fn seal(&mut self, mut events: Vec<Event>, now: Snapshot) -> Envelope {
        events.push(Event::Usage(Usage {
            version: Usage::VERSION,
            ordinal: take_number(&mut self.next_ordinal),
            heartbeat_interval_sec: self.interval.as_secs_f64().ceil() as u32,
            session_duration_sec: now.duration_sec,
            runtime_kind: now.runtime_kind(),
            origin: self.origin.clone(),
            failed_model_component: now.lifecycle.failed_component,
            system: (!self.system_is_told).then(|| self.system()),
            llm: now.llm,
            visual_gen: now.visual,
        }));
        Envelope {
            client_id: self.state.manifest.client_id.clone(),
            version: self.version.clone(),
            cpu_architecture: system::cpu_architecture(),
            schema_version: SchemaVersion::V0_8,
            sent_at: SystemTime::now().into(),
            session_id: self.session_id,
            events,
        }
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
        let mut composer = Composer::new(&config, State::new(config.manifest.clone().unwrap()));
        (composer.next_seq, composer.next_ordinal) = (u32::MAX - 1, u32::MAX - 1);
        let numbers = [(); 3].map(|()| match &composer.heartbeat().events[..] {
            [Event::LlmHeartbeat(heartbeat), Event::Usage(usage)] => [heartbeat.seq, usage.ordinal],
            other => panic!("not a heartbeat: {other:?}"),
        });
        assert_eq!(numbers, [[u32::MAX - 1; 2], [u32::MAX; 2], [u32::MAX; 2]]);
    }
}
