//! What each event says of its session.

use std::collections::BTreeMap;

use hushbeat_schemas::{
    DeploymentId, Event, ExitReport, IngressPoint, Level, LifecyclePhase, LlmConfig, LlmCounters,
    LlmInitial, ModelComponent, Origin, RuntimeKind, SessionId, StartupState, VisualGenConfig,
    VisualGenSummary, VisualGenUsage, Vocabulary,
};
use serde_json::Value;

use crate::session::bins::{llm_bins, phase_bins};
use crate::session::rank::Rank;
use crate::session::state::{Exit, Sender};
use crate::session::usage::RuntimeTotals;
use crate::session::{
    Arrival, Day, Document, History, InitialReport, Part, PartId, PartKind, Pipeline, Secret,
    Session, State, Usage, details, plain,
};

/// The session that one event makes, with every fact at that event's rank.
pub(super) struct SessionBuilder<'a> {
    pub(super) state: Box<State>,
    usage: Box<Usage>,
    parts: BTreeMap<PartId, Part>,
    rank: Rank,
    secret: &'a Secret,
}

/// The wire's empty string is unknown.
pub(super) fn known(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

impl<'a> SessionBuilder<'a> {
    pub(super) fn new(arrival: &Arrival, sender: Sender, rank: Rank, secret: &'a Secret) -> Self {
        let seen_ms = arrival.at.as_millisecond().max(Day::FIRST.start_ms());
        let state = Box::new(State {
            first_seen_ms: seen_ms,
            last_seen_ms: seen_ms,
            sender: rank.of(sender),
            source: rank.of_known(arrival.source.clone()),
            ..State::default()
        });
        Self { state, usage: Box::default(), parts: BTreeMap::new(), rank, secret }
    }

    pub(super) fn finish(self, id: SessionId) -> Session {
        Session {
            id: id.to_string(),
            history: History::starting(Day::of(self.state.last_seen_ms), self.usage),
            state: self.state,
            parts: self.parts,
        }
    }

    pub(super) fn add_event(&mut self, event: &Event) {
        match event {
            Event::LlmInitial(initial) => self.add_llm_initial(initial),
            Event::LlmHeartbeat(heartbeat) => {
                self.add_heartbeat(heartbeat.seq);
                self.add_origin(&heartbeat.origin);
                self.add_llm_counters(&heartbeat.counters);
            }
            Event::VisualGenInitial(initial) => {
                let system = self.add_part(PartKind::System, initial.system.to_plain());
                self.state.system = self.rank.definitive(true).of(system);
                self.state.initial_report = InitialReport::Full;
                self.state.has_started = true;
                self.add_ingress_point(initial.ingress_point);
                self.add_visual_gen_config(&initial.config);
                self.add_visual_gen_summary(&initial.summary, None);
            }
            Event::VisualGenHeartbeat(heartbeat) => {
                self.add_heartbeat(heartbeat.seq);
                self.add_ingress_point(heartbeat.ingress_point);
                self.add_visual_gen_summary(&heartbeat.summary, None);
            }
            Event::Exit(exit) => self.add_exit(exit),
            Event::Usage(usage) => self.add_usage(usage),
        }
    }

    /// Schema 0.8 requires totals, so a sender that holds its usage back sends blanks. They are
    /// unknown, and not zero.
    pub(super) fn apply_level(&mut self, level: Level) {
        match level {
            Level::Full => return,
            Level::Coarse => self.usage.forget_runtimes_without_requests(),
            _ => *self.usage = Usage::default(),
        }
        self.state.level.0 = self.rank.of(level.label().to_owned());
    }

    fn add_llm_initial(&mut self, initial: &LlmInitial) {
        let is_full = !initial.config.is_partial();
        let system = plain::system(&initial.system, Some(&initial.config));
        let system = self.add_part(PartKind::System, system);
        self.state.system = self.rank.definitive(is_full).of(system);
        self.state.has_started = is_full;
        self.state.initial_report = match is_full {
            true => InitialReport::Full,
            false => InitialReport::Partial,
        };
        self.add_origin(&initial.origin);
        self.add_llm_config(&initial.config, initial.startup.as_ref());
        self.add_llm_counters(&initial.counters);
    }

    fn add_heartbeat(&mut self, seq: u32) {
        self.state.seq = Some(seq);
        self.state.has_started = true;
    }

    fn add_ending(&mut self, exit: &ExitReport) {
        let part = self.add_part(PartKind::Exit, plain::exit(exit));
        self.state.exit = self.rank.of(Exit {
            part,
            kind: exit.ending.termination_kind.label().to_owned(),
            phase: exit.ending.lifecycle_phase.label().to_owned(),
        });
    }

    fn add_exit(&mut self, exit: &ExitReport) {
        self.add_ending(exit);
        self.add_origin(&exit.origin);

        // An exit has both runtimes' fields, with zeros for one that was not used.
        let summary = exit.runtimes.as_ref().map(|runtimes| &runtimes.visual_gen);
        match exit.runtimes.as_ref().map(|runtimes| runtimes.runtime_kind) {
            None | Some(RuntimeKind::Unknown) => {
                self.state.used_llm = exit.counters.attempts > 0;
                self.state.used_visual_gen = summary.is_some_and(|summary| summary.attempts > 0);
            }
            Some(kind) => self.add_runtime_kind(kind),
        }
        if self.state.used_llm {
            self.add_llm_counters(&exit.counters);
        }
        if let Some(summary) = summary {
            self.state.duration_sec = self.rank.of(summary.session_duration_sec);
            if self.state.used_visual_gen {
                self.add_visual_gen_summary(summary, None);
            }
        }
    }

    fn add_usage(&mut self, usage: &hushbeat_schemas::Usage) {
        let rank = self.rank;
        self.state.has_started = usage.lifecycle_phase == Some(LifecyclePhase::Serving);
        // A plain envelope has no initial report, and describes its session here.
        if self.state.has_started && usage.system.is_some() {
            self.state.initial_report = InitialReport::Full;
        }
        self.add_runtime_kind(usage.runtime_kind);
        self.add_origin(&usage.origin);
        if let Some(system) = &usage.system {
            // A slow probe finds the GPUs after the initial report, which then gives way.
            let knows_gpus = system.gpu_count > 0;
            let system = self.add_part(PartKind::System, plain::system(system, None));
            self.state.system = rank.definitive(knows_gpus).of(system);
        }
        if let Some(llm) = &usage.llm {
            if let Some(config) = &llm.config {
                self.add_llm_config(config, None);
            }
            self.add_llm_counters(&llm.counters);
            self.usage.llm = rank.of(RuntimeTotals::of_llm(&llm.metrics));
            self.usage.llm_bins = rank.of(llm_bins(&llm.metrics));
        }
        if let Some(visual_gen) = &usage.visual_gen {
            if let Some(config) = &visual_gen.config {
                self.add_visual_gen_config(config);
            }
            self.add_visual_gen_summary(&visual_gen.summary, Some(visual_gen));
            self.usage.visual_gen_bins = rank.of(phase_bins(&visual_gen.bins));
        }
        let details = details::describe(usage).map(|plain| self.add_part(PartKind::Details, plain));
        self.state.details.0 = rank.of_known(details);
        self.usage.declared.0 = rank.of_known(details::counts(usage));
        if let Some(ending) = &usage.ending {
            self.add_ending(&ExitReport { ending: ending.clone(), ..ExitReport::default() });
        }
        let failed = Some(usage.failed_model_component).filter(|c| *c != ModelComponent::None);
        self.state.failed_model_component = rank.of_known(failed.map(|c| c.label().to_owned()));
        self.state.interval_sec =
            rank.of_known(Some(usage.heartbeat_interval_sec).filter(|s| *s > 0));
        self.state.duration_sec = rank.of(usage.session_duration_sec);
    }

    fn add_runtime_kind(&mut self, kind: RuntimeKind) {
        self.state.used_llm = matches!(kind, RuntimeKind::Llm | RuntimeKind::Mixed);
        self.state.used_visual_gen = matches!(kind, RuntimeKind::VisualGen | RuntimeKind::Mixed);
    }

    pub(super) fn add_ingress_point(&mut self, ingress_point: IngressPoint) {
        self.state.ingress_point = self.rank.of_known(known(ingress_point.label()));
    }

    fn add_origin(&mut self, origin: &Origin) {
        self.add_ingress_point(origin.ingress_point);
        self.state.disagg_role = self.rank.of_known(known(origin.disagg_role.label()));
        self.state.deployment = self.rank.of_known(match &origin.deployment_id {
            DeploymentId::Opaque(digest) => Some(self.secret.hash("deploymentId", digest.as_str())),
            public => known(&public.to_string()),
        });
    }

    pub(super) fn add_part(&mut self, kind: PartKind, plain: Value) -> PartId {
        let document = Document::new(plain);
        let part = Part { kind, document };
        let id = part.id();
        self.parts.insert(id, part);
        id
    }

    fn add_llm_config(&mut self, config: &LlmConfig, startup: Option<&StartupState>) {
        let plain = plain::llm_config(config, startup, self.secret);
        let part = self.add_part(PartKind::Llm, plain);
        self.state.llm_config = self.rank.definitive(!config.is_partial()).of(part);
    }

    fn add_llm_counters(&mut self, counters: &LlmCounters) {
        self.state.used_llm = true;
        self.state.llm_counters = self.rank.of(counters.into());
    }

    fn add_visual_gen_config(&mut self, config: &VisualGenConfig) {
        let mut plain = plain::visual_gen_config(config);
        let mut seconds =
            |field| plain::take(&mut plain, field).filter(Value::is_number).map(Document::new);
        let pipeline = Pipeline {
            load_sec: seconds(Pipeline::LOAD_FIELD),
            warmup_sec: seconds(Pipeline::WARMUP_FIELD),
            part: self.add_part(PartKind::VisualGen, plain),
        };
        self.state.visual_gen_config = self.rank.definitive(true).of(pipeline);
    }

    fn add_visual_gen_summary(
        &mut self,
        summary: &VisualGenSummary,
        more: Option<&VisualGenUsage>,
    ) {
        let extra_keys = more.iter().flat_map(|more| &more.extra_params_keys_used);
        let mut extra_keys = extra_keys.filter(|(_, count)| **count > 0).peekable();
        let metrics = if extra_keys.peek().is_none() {
            Document::of_sorted(&summary.metrics)
        } else {
            let mut metrics = summary.metrics.to_plain();
            for (key, count) in extra_keys {
                metrics["extraParamsKeysUsed"][key.as_str()] = (*count).into();
            }
            Document::new(metrics)
        };
        self.state.used_visual_gen = true;
        self.state.duration_sec = self.rank.of(summary.session_duration_sec);
        self.state.visual_gen_counters = self.rank.of(summary.into());
        self.usage.visual_gen = self.rank.of(RuntimeTotals::of_visual_gen(summary, metrics));
    }
}
