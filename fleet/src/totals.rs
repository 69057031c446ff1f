//! What a collector should say of a fleet, counted from the plan and never from the envelopes.

use std::collections::BTreeMap;

use hushbeat_schemas::{DisaggRole, TerminationKind, Timestamp};
use serde::Serialize;

use super::catalog::{REGRESSED_GPU, REGRESSED_VERSION, SHIFTED_VERSION, VERSION_BEFORE_SHIFT};
use super::plan::{Fate, Session};
use super::traffic::Increase;

/// A fleet's true figures, under the API's names.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the counts are those of the API's summary")]
pub struct Totals {
    pub sessions: u64,
    pub deployments: u64,
    /// At the fleet's end, and for at least 20 minutes after.
    pub live: u64,
    pub silent: u64,
    pub exited: u64,
    pub requests: u64,
    pub errors: u64,
    pub generated_tokens: u64,
    pub startup_failures: u64,
    pub failed_exits: u64,
    /// By dimension, then by value, where `""` is unknown.
    pub by: BTreeMap<&'static str, BTreeMap<&'static str, Tally>>,
    /// By UTC day.
    pub days: BTreeMap<String, Tally>,
    pub planted: Planted,
}

/// The sessions with one value or on one day, and their requests.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    /// How many sessions.
    pub sessions: u64,
    /// Their requests.
    pub requests: u64,
}

/// What a comparison of versions should find, and what it should not.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Planted {
    /// The second of these versions is slower than the first on `regressed_gpu`, and only there.
    pub regression: [&'static str; 2],
    /// See `regression`.
    pub regressed_gpu: &'static str,
    /// The second of these versions is run on slower GPUs, and is no slower on any.
    pub changed_mix: [&'static str; 2],
}

impl Default for Planted {
    fn default() -> Self {
        Self {
            regression: [SHIFTED_VERSION, REGRESSED_VERSION],
            regressed_gpu: REGRESSED_GPU,
            changed_mix: [VERSION_BEFORE_SHIFT, SHIFTED_VERSION],
        }
    }
}

impl Totals {
    pub(super) fn add_session(&mut self, session: &Session) {
        use TerminationKind::{Exception, WorkerFailure};

        self.sessions += 1;
        match session.fate {
            Fate::Live => self.live += 1,
            Fate::Silent => self.silent += 1,
            Fate::Exited(_) | Fate::FailedToStart(_) => self.exited += 1,
        }
        let failed_to_start = matches!(session.fate, Fate::FailedToStart(_));
        let crashed = matches!(session.fate, Fate::Exited(Exception | WorkerFailure));
        self.startup_failures += u64::from(failed_to_start);
        self.failed_exits += u64::from(failed_to_start || crashed);
        self.for_each_tally(session, |tally| tally.sessions += 1);
    }

    pub(super) fn add_report(&mut self, session: &Session, increase: &Increase) {
        let mut day = Timestamp::from_unix_millis(increase.at_sec * 1000).to_string();
        day.truncate("2026-11-04".len());
        let day = self.days.entry(day).or_default();
        day.sessions += u64::from(increase.is_first_of_day);

        // Schema 0.8 alone has no LLM usage, and a context server's requests count further on.
        let is_reported = session.release.sends_usage || session.is_visual();
        if !is_reported || session.origin.disagg_role == DisaggRole::Context {
            return;
        }
        let requests = u64::from(increase.requests);
        day.requests += requests;
        self.requests += requests;
        self.errors += u64::from(increase.errors);
        self.generated_tokens += increase.generated_tokens;
        self.for_each_tally(session, |tally| tally.requests += requests);
    }

    fn for_each_tally(&mut self, session: &Session, change: impl Fn(&mut Tally)) {
        let if_described = |value| {
            if session.describes_itself() { value } else { "" }
        };
        for (dimension, value) in [
            ("product", session.release.product),
            ("version", session.release.version),
            ("model", if_described(session.model.name)),
            ("gpuName", if_described(session.gpu.map_or("", |gpu| gpu.name))),
        ] {
            change(self.by.entry(dimension).or_default().entry(value).or_default());
        }
    }
}
