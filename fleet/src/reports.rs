//! Turns a session's life into its envelopes: the first, each day's last heartbeat, and the exit.
//!
//! Reports are cumulative, so the other heartbeats would leave no trace in a collector.

use hushbeat_schemas::*;

use super::dice::Dice;
use super::extras::Extras;
use super::plan::{Fate, HEARTBEAT_SEC, Session};
use super::traffic::{self, Increase};
use super::{DAY_SEC, config};

pub(super) fn of(
    session: &Session,
    manifest: &Manifest,
    has_extras: bool,
    dice: &mut Dice,
) -> Vec<(Envelope, Increase)> {
    let mut sender = Sender::new(session, manifest, dice);
    sender.extras = has_extras.then(|| Extras::new(session, sender.is_speculative(), dice));
    let start =
        Increase { at_sec: session.first_sec, is_first_of_day: true, ..Increase::default() };
    if let Fate::FailedToStart(phase) = session.fate {
        return vec![(sender.failed_start(phase, dice), start)];
    }

    let mut reports = vec![(sender.initial(), start)];
    let mut previous_sec = session.first_sec;
    for at_sec in report_times(session, dice) {
        let mut increase = traffic::draw(session, at_sec - previous_sec, at_sec, dice);
        increase.is_first_of_day = at_sec.div_euclid(DAY_SEC) > previous_sec.div_euclid(DAY_SEC);
        sender.serve(&mut increase, dice);
        let event = match session.fate {
            Fate::Exited(kind) if at_sec == session.last_sec => {
                sender.exit(kind, LifecyclePhase::Serving)
            }
            _ => sender.heartbeat(),
        };
        reports.push((sender.envelope(vec![event], sender.usage.clone()), increase));
        previous_sec = at_sec;
    }
    reports
}

/// Now and then a whole day's reports are lost.
fn report_times(session: &Session, dice: &mut Dice) -> Vec<i64> {
    let days = session.first_sec.div_euclid(DAY_SEC)..session.last_sec.div_euclid(DAY_SEC);
    let last_heartbeat = |day| {
        let midnight: i64 = (day + 1) * DAY_SEC - 1;
        midnight - (midnight - session.first_sec) % HEARTBEAT_SEC
    };
    let heartbeats = days.filter(|_| !dice.chance(0.004)).map(last_heartbeat);
    heartbeats.chain([session.last_sec]).filter(|&at_sec| at_sec > session.first_sec).collect()
}

/// One process's side of the wire.
struct Sender<'a> {
    session: &'a Session,
    manifest: &'a Manifest,
    system: System,
    llm_config: Option<LlmConfig>,
    visual_config: Option<VisualGenConfig>,
    extras: Option<Extras>,
    /// The running totals, which a release without `hushbeat_usage` keeps to itself.
    usage: Usage,
}

impl<'a> Sender<'a> {
    fn new(session: &'a Session, manifest: &'a Manifest, dice: &mut Dice) -> Self {
        let is_visual = session.is_visual();
        let failures = u32::from(matches!(session.fate, Fate::FailedToStart(_)));
        let created = 1 - failures;
        let counters = LlmCounters {
            attempts: 1,
            created,
            active: created,
            max_concurrent: created,
            failures,
        };
        let summary = VisualGenSummary {
            attempts: 1,
            created,
            active: created,
            failures,
            failed_component: if failures > 0 {
                FailedComponent::Unclassified
            } else {
                FailedComponent::None
            },
            ..VisualGenSummary::default()
        };
        let usage = Usage {
            runtime_kind: if is_visual { RuntimeKind::VisualGen } else { RuntimeKind::Llm },
            origin: session.origin.clone(),
            llm: (!is_visual).then(|| LlmUsage { counters, ..LlmUsage::default() }),
            visual_gen: is_visual.then(|| VisualGenUsage { summary, ..VisualGenUsage::default() }),
            ..Usage::default()
        };
        let describes = session.describes_itself();
        Self {
            session,
            manifest,
            system: config::system(session),
            llm_config: (describes && !is_visual).then(|| config::llm(session, manifest, dice)),
            visual_config: (describes && is_visual)
                .then(|| config::visual_gen(session, manifest, dice)),
            extras: None,
            usage,
        }
    }

    fn is_speculative(&self) -> bool {
        self.llm_config.as_ref().is_some_and(|llm| llm.features.speculative_decoding == Some(true))
    }

    fn serve(&mut self, increase: &mut Increase, dice: &mut Dice) {
        let usage = &mut self.usage;
        usage.session_duration_sec = (increase.at_sec - self.session.first_sec) as u32;
        usage.ordinal = usage.session_duration_sec / HEARTBEAT_SEC as u32 + 1;
        if let Some(llm) = &mut usage.llm {
            traffic::serve_llm(&mut llm.metrics, self.session, increase, dice);
        }
        if let Some(visual_gen) = &mut usage.visual_gen {
            visual_gen.summary.session_duration_sec = usage.session_duration_sec;
            traffic::serve_visual_gen(visual_gen, self.session, increase, dice);
        }
    }

    fn counters(&self) -> LlmCounters {
        self.usage.llm.as_ref().map(|llm| llm.counters.clone()).unwrap_or_default()
    }

    fn summary(&self) -> VisualGenSummary {
        let idle = || VisualGenSummary {
            session_duration_sec: self.usage.session_duration_sec,
            ..VisualGenSummary::default()
        };
        self.usage.visual_gen.as_ref().map_or_else(idle, |usage| usage.summary.clone())
    }

    fn llm_initial(&self) -> Option<Event> {
        Some(Event::LlmInitial(LlmInitial {
            system: self.system.clone(),
            origin: self.session.origin.clone(),
            counters: self.counters(),
            config: self.llm_config.clone()?,
            startup: None,
        }))
    }

    fn initial(&self) -> Envelope {
        let visual_gen = self.visual_config.clone().map(|config| {
            Event::VisualGenInitial(VisualGenInitial {
                system: self.system.clone(),
                summary: self.summary(),
                ingress_point: self.session.origin.ingress_point,
                config,
                ..VisualGenInitial::default()
            })
        });
        match visual_gen.or_else(|| self.llm_initial()) {
            Some(initial) => self.envelope(vec![initial], self.usage.clone()),
            // A coordinator loads no model.
            None => {
                let usage = Usage { system: Some(self.system.clone()), ..self.usage.clone() };
                self.envelope(vec![self.heartbeat()], usage)
            }
        }
    }

    fn heartbeat(&self) -> Event {
        let seq = self.usage.ordinal.saturating_sub(2);
        let origin = self.session.origin.clone();
        if !self.session.is_visual() {
            return Event::LlmHeartbeat(LlmHeartbeat { seq, origin, counters: self.counters() });
        }
        Event::VisualGenHeartbeat(VisualGenHeartbeat {
            seq,
            ingress_point: origin.ingress_point,
            n_workers: self.session.gpu_count,
            gpu_count: self.session.gpu_count,
            summary: self.summary(),
            ..VisualGenHeartbeat::default()
        })
    }

    fn exit(&self, termination_kind: TerminationKind, lifecycle_phase: LifecyclePhase) -> Event {
        let (exit_code, signal_number) = match termination_kind {
            TerminationKind::Clean => (Some(0), 0),
            TerminationKind::Signal => (Some(143), 15),
            TerminationKind::Exception => (Some(1), 0),
            TerminationKind::WorkerFailure => (Some(137), 9),
            _ => (None, 0),
        };
        let component = match (termination_kind, lifecycle_phase) {
            (TerminationKind::WorkerFailure, _) => Component::EngineWorker,
            (_, LifecyclePhase::ModelInitialization) if self.session.is_visual() => {
                Component::VisualGen
            }
            (_, LifecyclePhase::ModelInitialization) => Component::Llm,
            _ => Component::Server,
        };
        Event::Exit(ExitReport {
            ending: Ending {
                exit_code_known: exit_code.is_some(),
                exit_code: exit_code.unwrap_or(0),
                signal_number,
                termination_kind,
                lifecycle_phase,
                component,
                reporting_source: ReportingSource::Itself,
            },
            origin: self.session.origin.clone(),
            counters: LlmCounters { active: 0, ..self.counters() },
            runtimes: Some(ExitRuntimes {
                runtime_kind: self.usage.runtime_kind,
                visual_gen: self.summary(),
            }),
            startup: None,
        })
    }

    fn failed_start(&mut self, phase: LifecyclePhase, dice: &mut Dice) -> Envelope {
        use ModelComponent::{Download, Warmup, Weights};

        if phase == LifecyclePhase::CliParsing {
            self.usage = Usage { origin: self.session.origin.clone(), ..Usage::default() };
        } else if phase == LifecyclePhase::ModelInitialization {
            self.usage.failed_model_component =
                dice.pick(&[(Weights, 6.0), (Download, 3.0), (Warmup, 1.0)]);
        }
        if let Some(visual_gen) = &mut self.usage.visual_gen {
            visual_gen.config = self.visual_config.clone();
            self.usage.system = Some(self.system.clone());
        }
        let exit = self.exit(TerminationKind::Exception, phase);
        self.envelope(self.llm_initial().into_iter().chain([exit]).collect(), self.usage.clone())
    }

    fn envelope(&self, mut events: Vec<Event>, mut usage: Usage) -> Envelope {
        let at_sec = self.session.first_sec + i64::from(usage.session_duration_sec);
        if let Some(extras) = &self.extras {
            extras.add_to(&mut usage, self.manifest);
        }
        if self.session.release.sends_usage {
            events.push(Event::Usage(usage));
        }
        Envelope {
            client_id: self.manifest.client_id.clone(),
            version: self.system.version.clone(),
            cpu_architecture: self.system.cpu_architecture,
            schema_version: SchemaVersion::V0_8,
            sent_at: Timestamp::from_unix_millis(at_sec * 1000),
            session_id: self.session.id,
            events,
        }
    }
}
