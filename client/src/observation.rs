//! What is known of another process, and how that replaces what a report says of this one.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hushbeat_schemas::{
    CaptureMeta, CaptureSource, Component, CpuArchitecture, DisaggRole, Ending, Envelope, Event,
    Hardware, KnownField, LlmConfig, LlmMetrics, MetricValues, ModelSize, QuantizationAlgo,
    SessionId, System, Usage, Version,
};

use crate::child_record::Record;
use crate::level::UsageTotals;

/// Where the engine runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Machine {
    /// Here, with this process's devices.
    #[default]
    This,
    /// Here, but perhaps in a container that has GPUs which this process cannot see.
    Shared,
    /// Somewhere else.
    Other,
}

/// What an engine is.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Empty if unknown.
    pub version: Version,
    /// Where it runs.
    pub machine: Machine,
    /// Its part in disaggregated serving, which the engine may tell only once it serves.
    pub role: DisaggRole,
    /// Its model and settings.
    pub config: LlmConfig,
    /// The model's parameters, as a bucket.
    pub model_size: ModelSize,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Voice {
    #[default]
    Reporting,
    /// One more heartbeat goes out, with the last totals.
    FallingSilent,
    Silent,
}

#[derive(Default)]
pub(crate) struct Observed {
    pub(crate) facts: Facts,
    pub(crate) usage: LlmMetrics,
    pub(crate) metrics: MetricValues,
    pub(crate) voice: Voice,
    /// Without one, the session's last report has only its totals.
    pub(crate) ending: Option<Ending>,
}

#[derive(Default)]
pub(crate) struct Observation {
    pub(crate) session_id: Option<SessionId>,
    /// The session is this process's, which has reported all but its ending.
    pub(crate) of_child: Option<Record>,
    pub(crate) observed: Mutex<Observed>,
}

impl Observation {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Observed> {
        self.observed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn totals(&self) -> UsageTotals {
        let observed = self.lock();
        let (llm, declared) = (observed.usage.clone(), observed.metrics.clone());
        UsageTotals { llm, declared, ..UsageTotals::default() }
    }

    /// An envelope that is left with no event must not be sent.
    pub(crate) fn rewrite(&self, envelope: &mut Envelope) {
        let mut observed = self.lock();
        envelope.version = observed.facts.version.clone();
        if observed.facts.machine == Machine::Other {
            envelope.cpu_architecture = CpuArchitecture::Unset;
        }
        let is_silent = observed.voice == Voice::Silent;
        envelope.events.retain_mut(|event| !is_silent && observed.rewrite(event));
        if let Some(child) = &self.of_child {
            envelope.events.iter_mut().for_each(|event| keep_only_ending(event, child));
        }
    }
}

impl Observed {
    /// Returns whether to keep the event.
    fn rewrite(&mut self, event: &mut Event) -> bool {
        if self.facts.role != DisaggRole::None {
            set_role(event, self.facts.role);
        }
        match event {
            Event::LlmInitial(initial) => {
                self.facts.describe_system(&mut initial.system);
                self.facts.describe_config(&mut initial.config);
            }
            Event::LlmHeartbeat(_) if self.voice == Voice::FallingSilent => {
                self.voice = Voice::Silent;
            }
            Event::Exit(exit) => {
                let Some(ending) = self.ending.clone() else { return false };
                let Ending { lifecycle_phase, component, .. } = exit.ending;
                exit.ending = Ending { lifecycle_phase, component, ..ending };
            }
            Event::Usage(usage) => {
                // Only an initial report can say that a count of zero GPUs is unknown.
                let machine = self.facts.machine;
                usage.system.take_if(|system| match machine {
                    Machine::This => false,
                    Machine::Shared => system.gpu_count == 0,
                    Machine::Other => true,
                });
                usage.system.iter_mut().for_each(|system| self.facts.describe_system(system));
                if machine == Machine::Other {
                    usage.hardware = Hardware::default();
                }
                usage.hardware.model_size = self.facts.model_size;
                if let Some(llm) = &mut usage.llm {
                    llm.config.iter_mut().for_each(|config| self.facts.describe_config(config));
                }
            }
            _ => {}
        }
        true
    }
}

impl Facts {
    fn describe_system(&self, system: &mut System) {
        if self.machine == Machine::Other {
            *system = System::default();
        }
        system.version = self.version.clone();
    }

    fn describe_config(&self, config: &mut LlmConfig) {
        let own = std::mem::replace(config, self.config.clone());
        if own.is_partial() {
            let CaptureMeta { report_context, capture_phase, gpu_source, known_fields, .. } =
                own.capture;
            let mut known_fields = known_fields.unwrap_or_default();
            if config.quantization_algo != QuantizationAlgo::Unknown {
                known_fields.insert(KnownField::QuantizationAlgo);
            }
            config.capture = CaptureMeta {
                report_context,
                capture_phase,
                gpu_source,
                known_fields: Some(known_fields),
                source: Some(CaptureSource::Requested),
                ..config.capture.clone()
            };
        } else if self.machine != Machine::This {
            // Where there is such a list, a zero in the system that is not listed is unknown.
            config.capture.known_fields = Some(BTreeSet::new());
        }
    }
}

fn set_role(event: &mut Event, role: DisaggRole) {
    let origin = match event {
        Event::LlmInitial(initial) => &mut initial.origin,
        Event::LlmHeartbeat(heartbeat) => &mut heartbeat.origin,
        Event::Usage(usage) => &mut usage.origin,
        Event::Exit(exit) => {
            exit.ending.component = Component::DisaggWorker;
            &mut exit.origin
        }
        Event::VisualGenInitial(_) | Event::VisualGenHeartbeat(_) => return,
    };
    origin.disagg_role = role;
}

/// Leaves out all that would replace, at the collector, what the child itself has reported.
fn keep_only_ending(event: &mut Event, child: &Record) {
    match event {
        Event::Exit(exit) => {
            exit.ending.lifecycle_phase = child.phase;
            exit.runtimes = None;
        }
        Event::Usage(usage) => {
            *usage = Usage {
                // This report outranks any in which the child said that its ending is unknown.
                ordinal: u32::MAX,
                heartbeat_interval_sec: usage.heartbeat_interval_sec,
                session_duration_sec: child.age_sec(),
                runtime_kind: child.runtime_kind,
                level: usage.level,
                ..Usage::default()
            };
        }
        _ => {}
    }
}
