//! What is known of a session, apart from its usage. Its JSON is stored: add, but never rename.

use hushbeat_schemas::{LifecyclePhase, RuntimeKind, TerminationKind, Vocabulary};
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::part::PartId;
use super::rank::{Newest, keep_greater};

/// The contract's heartbeat interval, for senders that state none.
const DEFAULT_INTERVAL_SEC: u32 = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct State {
    pub(crate) first_seen_ms: i64,
    pub(crate) last_seen_ms: i64,
    pub(crate) sender: Newest<Sender>,
    pub(crate) initial_report: InitialReport,
    pub(crate) used_llm: bool,
    pub(crate) used_visual_gen: bool,
    /// A full initial report or a heartbeat has come, as only a started runtime sends.
    pub(crate) has_started: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seq: Option<u32>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) interval_sec: Newest<u32>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) duration_sec: Newest<u32>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) source: Newest<String>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) ingress_point: Newest<String>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) disagg_role: Newest<String>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) deployment: Newest<String>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) failed_model_component: Newest<String>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) system: Newest<PartId>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) llm_config: Newest<PartId>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) llm_counters: Newest<Document>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) visual_gen_config: Newest<Pipeline>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) visual_gen_counters: Newest<Document>,
    #[serde(skip_serializing_if = "Newest::is_unknown")]
    pub(crate) exit: Newest<Exit>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Sender {
    pub(crate) product: String,
    pub(crate) version: Option<String>,
    pub(crate) schema: Option<String>,
}

/// How much of an initial report has come, least first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum InitialReport {
    #[default]
    None,
    Partial,
    Full,
}

impl InitialReport {
    pub(crate) const LABELS: [&str; 3] = ["none", "partial", "full"];

    pub(crate) fn label(self) -> &'static str {
        Self::LABELS[self as usize]
    }
}

/// A VisualGen configuration. Its timings stand apart, or no two sessions would share the part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pipeline {
    pub(crate) part: PartId,
    pub(crate) load_sec: Option<Document>,
    pub(crate) warmup_sec: Option<Document>,
}

impl Pipeline {
    pub(crate) const LOAD_FIELD: &str = "pipelineLoadDurationSec";
    pub(crate) const WARMUP_FIELD: &str = "warmupDurationSec";
}

/// An ending, and the labels in it that aggregates count by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Exit {
    pub(crate) part: PartId,
    pub(crate) kind: String,
    pub(crate) phase: String,
}

impl Exit {
    fn known_phase(&self) -> Option<LifecyclePhase> {
        LifecyclePhase::from_label(&self.phase).filter(|phase| *phase != LifecyclePhase::Unknown)
    }
}

/// The values of `State::outcome`.
pub(crate) const OUTCOMES: [&str; 5] = ["clean", "signal", "failed", "startup_failure", "unknown"];

/// The endings that are a fault. A signal is how most servers are stopped.
pub(crate) const FAILURES: [TerminationKind; 3] =
    [TerminationKind::Exception, TerminationKind::WorkerFailure, TerminationKind::Timeout];

impl State {
    pub(super) fn merge(&mut self, other: &Self) {
        self.first_seen_ms = self.first_seen_ms.min(other.first_seen_ms);
        macro_rules! keep_greater_of {
            ($($field:ident),+) => {
                // With no `..`, a field that is left out does not compile.
                let Self { first_seen_ms: _, $($field),+ } = other;
                $(keep_greater(&mut self.$field, $field);)+
            };
        }
        keep_greater_of!(
            last_seen_ms,
            sender,
            initial_report,
            used_llm,
            used_visual_gen,
            has_started,
            seq,
            interval_sec,
            duration_sec,
            source,
            ingress_point,
            disagg_role,
            deployment,
            failed_model_component,
            system,
            llm_config,
            llm_counters,
            visual_gen_config,
            visual_gen_counters,
            exit
        );
    }

    pub(crate) fn product(&self) -> &str {
        self.sender.get().map_or("other", |sender| &sender.product)
    }

    pub(crate) fn version(&self) -> Option<&str> {
        self.sender.get()?.version.as_deref()
    }

    pub(crate) fn schema_version(&self) -> Option<&str> {
        self.sender.get()?.schema.as_deref()
    }

    pub(crate) fn runtime_kind(&self) -> RuntimeKind {
        match (self.used_llm, self.used_visual_gen) {
            (true, true) => RuntimeKind::Mixed,
            (true, false) => RuntimeKind::Llm,
            (false, true) => RuntimeKind::VisualGen,
            (false, false) => RuntimeKind::Unknown,
        }
    }

    pub(crate) fn interval_ms(&self) -> i64 {
        let stated = self.interval_sec.get().copied();
        i64::from(stated.unwrap_or(DEFAULT_INTERVAL_SEC)) * 1000
    }

    /// The furthest that the session is known to have come.
    pub(crate) fn stage(&self) -> Option<LifecyclePhase> {
        let at_exit = self.exit.get().and_then(Exit::known_phase);
        at_exit.or(self.has_started.then_some(LifecyclePhase::Serving))
    }

    /// How it ended, if it said.
    pub(crate) fn outcome(&self) -> Option<&'static str> {
        let [clean, signal, failed, startup_failure, unknown] = OUTCOMES;
        let exit = self.exit.get()?;
        let phase = exit.known_phase();
        Some(match TerminationKind::from_label(&exit.kind) {
            Some(TerminationKind::Clean) => clean,
            _ if phase.is_some_and(|phase| phase != LifecyclePhase::Serving) => startup_failure,
            Some(TerminationKind::Signal) => signal,
            Some(kind) if FAILURES.contains(&kind) => failed,
            _ => unknown,
        })
    }

    /// The system, the LLM's configuration, VisualGen's, and the ending.
    pub(crate) fn part_ids(&self) -> [Option<PartId>; 4] {
        [
            self.system.get().copied(),
            self.llm_config.get().copied(),
            self.visual_gen_config.get().map(|pipeline| pipeline.part),
            self.exit.get().map(|exit| exit.part),
        ]
    }
}
