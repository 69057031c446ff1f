//! What is known of a session, apart from its usage. It is stored: see `record` before any change.

use hushbeat_schemas::{
    DisaggRole, Level, LifecyclePhase, RuntimeKind, TerminationKind, Vocabulary,
};
use serde::{Deserialize, Serialize};

use super::counters::{LlmStarts, VisualGenStarts};
use super::document::Document;
use super::part_id::PartId;
use super::rank::{Newest, keep_greater};
use super::trailer::InTrailer;
use super::usage::Runtime;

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
    pub(crate) seq: Option<u32>,
    pub(crate) interval_sec: Newest<u32>,
    pub(crate) duration_sec: Newest<u32>,
    pub(crate) source: Newest<String>,
    pub(crate) ingress_point: Newest<String>,
    pub(crate) disagg_role: Newest<String>,
    pub(crate) deployment: Newest<String>,
    pub(crate) failed_model_component: Newest<String>,
    pub(crate) system: Newest<PartId>,
    pub(crate) llm_config: Newest<PartId>,
    pub(crate) llm_counters: Newest<LlmStarts>,
    pub(crate) visual_gen_config: Newest<Pipeline>,
    pub(crate) visual_gen_counters: Newest<VisualGenStarts>,
    pub(crate) exit: Newest<Exit>,
    #[serde(skip_serializing_if = "InTrailer::is_absent")]
    pub(crate) details: InTrailer<PartId>,
    /// Absent at the full level.
    #[serde(skip_serializing_if = "InTrailer::is_absent")]
    pub(crate) level: InTrailer<String>,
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
pub(crate) const OUTCOMES: [&str; 6] =
    ["clean", "signal", "failed", STARTUP_FAILURE, STARTUP_STOPPED, "unknown"];

const STARTUP_FAILURE: &str = "startup_failure";
/// A signal during the start may be a scale-down, so it is neither a failure nor a success.
const STARTUP_STOPPED: &str = "startup_stopped";

/// The endings that are a fault. A signal is how most servers are stopped.
const FAILURES: [TerminationKind; 3] =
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
            exit,
            details,
            level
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

    /// A sender that knows no levels holds nothing back by one, and so is at `full`.
    pub(crate) fn level(&self) -> Level {
        self.level.0.text().map_or(Level::Full, Level::from_text)
    }

    pub(crate) fn runtime_kind(&self) -> RuntimeKind {
        match (self.used_llm, self.used_visual_gen) {
            (true, true) => RuntimeKind::Mixed,
            (true, false) => RuntimeKind::Llm,
            (false, true) => RuntimeKind::VisualGen,
            (false, false) => RuntimeKind::Unknown,
        }
    }

    /// The expected time between the session's reports, or `None` once it has exited.
    pub(crate) fn awaited_interval_ms(&self) -> Option<i64> {
        let interval_sec = self.interval_sec.get().copied().unwrap_or(DEFAULT_INTERVAL_SEC);
        self.exit.get().is_none().then_some(i64::from(interval_sec) * 1000)
    }

    pub(crate) fn duration_sec(&self) -> Option<i64> {
        self.duration_sec.get().copied().map(i64::from).or_else(|| self.vllm_duration_sec())
    }

    /// vLLM's own reports, the only ones without a schema, state no duration. It is the time from
    /// the first to the newest heartbeat: by vLLM's clock if both are known, or else by ours.
    fn vllm_duration_sec(&self) -> Option<i64> {
        if self.schema_version().is_some() {
            return None;
        }
        let first = self.sender.rank().filter(|rank| rank.is_definitive);
        let elapsed_ms = match first.zip(self.interval_sec.rank()) {
            Some((first, newest)) => newest.sent_ms.saturating_sub(first.sent_ms),
            None => self.last_seen_ms - self.first_seen_ms,
        };
        Some(elapsed_ms / 1000).filter(|seconds| (1..=u32::MAX.into()).contains(seconds))
    }

    /// The furthest that the session is known to have come.
    pub(crate) fn stage(&self) -> Option<LifecyclePhase> {
        let at_exit = self.exit.get().and_then(Exit::known_phase);
        at_exit
            .or(self.has_started.then_some(LifecyclePhase::Serving))
            .or(self.is_loading().then_some(LifecyclePhase::ModelInitialization))
    }

    /// Its last word was that it is loading its first model. Once silent, it is an unfinished start.
    pub(crate) fn is_loading(&self) -> bool {
        let llm = self.llm_counters.get().map(LlmStarts::tried_and_loaded);
        let visual_gen = self.visual_gen_counters.get().map(VisualGenStarts::tried_and_loaded);
        let runtimes = || [llm, visual_gen].into_iter().flatten();
        !self.has_started
            && self.exit.get().is_none()
            && runtimes().any(|(tried, _)| tried)
            && !runtimes().any(|(_, loaded)| loaded)
    }

    /// How it ended, if it said.
    pub(crate) fn outcome(&self) -> Option<&'static str> {
        let [clean, signal, failed, startup_failure, startup_stopped, unknown] = OUTCOMES;
        let exit = self.exit.get()?;
        let was_starting = exit.known_phase().is_some_and(|phase| phase != LifecyclePhase::Serving);
        Some(match TerminationKind::from_label(&exit.kind) {
            Some(TerminationKind::Clean) => clean,
            Some(TerminationKind::Signal) if was_starting => startup_stopped,
            _ if was_starting => startup_failure,
            Some(TerminationKind::Signal) => signal,
            Some(kind) if FAILURES.contains(&kind) => failed,
            _ => unknown,
        })
    }

    /// It reached serving, is on its way there, or said that it ended before that.
    pub(crate) fn is_start(&self) -> bool {
        self.stage() == Some(LifecyclePhase::Serving)
            || self.failed_to_start()
            || self.was_stopped_starting()
            || self.is_loading()
    }

    pub(crate) fn was_stopped_starting(&self) -> bool {
        self.outcome() == Some(STARTUP_STOPPED)
    }

    pub(crate) fn failed_to_start(&self) -> bool {
        self.outcome() == Some(STARTUP_FAILURE)
    }

    /// It exited with a fault, in any phase.
    pub(crate) fn exited_in_failure(&self) -> bool {
        let kind = self.exit.get().and_then(|exit| TerminationKind::from_label(&exit.kind));
        kind.is_some_and(|kind| FAILURES.contains(&kind))
    }

    /// Whether the session's requests count in totals. Those of a context server or a coordinator
    /// do not, since a generation server reports them too.
    pub(crate) fn counts_requests(&self) -> bool {
        use DisaggRole::{Context, Coordinator, ServerCoordinator};
        !matches!(self.role(), Some(Context | Coordinator | ServerCoordinator))
    }

    /// Whether its errors count. A coordinator's do: it reports those that no generation server saw.
    pub(crate) fn counts_errors(&self) -> bool {
        self.role() != Some(DisaggRole::Context)
    }

    fn role(&self) -> Option<DisaggRole> {
        DisaggRole::from_label(self.disagg_role.text()?)
    }

    pub(crate) fn uses(&self, runtime: Runtime) -> bool {
        match runtime {
            Runtime::Llm => self.used_llm,
            Runtime::VisualGen => self.used_visual_gen,
        }
    }

    pub(crate) fn failed_component(&self) -> Option<&str> {
        Some(&self.visual_gen_counters.get()?.failed_component)
    }

    /// The system, the LLM's configuration, VisualGen's, the ending, and the details.
    pub(crate) fn part_ids(&self) -> [Option<PartId>; 5] {
        [
            self.system.get().copied(),
            self.llm_config.get().copied(),
            self.visual_gen_config.get().map(|pipeline| pipeline.part),
            self.exit.get().map(|exit| exit.part),
            self.details.get().copied(),
        ]
    }
}
