//! What a merge adds to the fleet's counters. Nothing is ever taken away, so no counter can fall.

use std::collections::BTreeMap;

use hushbeat_schemas::{ErrorKind, Vocabulary};
use serde::{Deserialize, Serialize};

use super::buckets::Buckets;
use super::{Day, Members, OUTCOMES, Runtime, Session, Usage, phases, tagged_bins};

const RUNTIMES: [Runtime; 2] = [Runtime::Llm, Runtime::VisualGen];

const _: () = assert!(
    OUTCOMES.len() == 6 && ErrorKind::ALL.len() == 4,
    "the stored counters have a place for each, and so need a new encoding"
);

/// An increase, or a sum of them. `None` has not been reported. It is stored, without field names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FleetCounts {
    /// The last day on which any of the sessions reported.
    pub(crate) last_day: i64,
    /// When a stored sum was begun. An increase has none.
    pub(crate) since_ms: Option<i64>,
    pub(crate) starts: u64,
    pub(crate) failed_starts: u64,
    /// In the order of `OUTCOMES`.
    pub(crate) endings: [u64; OUTCOMES.len()],
    pub(crate) requests: Option<u64>,
    /// In the order of `ErrorKind::ALL`.
    pub(crate) errors: Option<[u64; ErrorKind::ALL.len()]>,
    pub(crate) prompt_tokens: Option<u64>,
    pub(crate) generated_tokens: Option<u64>,
    pub(crate) reused_tokens: Option<u64>,
    /// By phase.
    pub(crate) latency: BTreeMap<String, Buckets>,
}

/// How a session stood before a merge. The default is a session that is not yet stored.
#[derive(Default)]
pub(crate) struct BeforeMerge {
    last_day: Option<Day>,
    was_start: bool,
    had_ended: bool,
    usage: Usage,
}

impl BeforeMerge {
    pub(crate) fn of(session: &Session) -> Self {
        Self {
            last_day: Some(session.last_day()),
            was_start: session.state.is_start(),
            had_ended: session.state.outcome().is_some(),
            usage: session.usage().clone(),
        }
    }

    /// `None` for most heartbeats of a sender that reports no usage, which then cost no write. The
    /// first of each day shows that its series is still in use.
    pub(crate) fn increase_to(&self, session: &Session) -> Option<FleetCounts> {
        let (state, usage) = (&session.state, session.usage());
        let mut counts = FleetCounts {
            starts: (state.is_start() && !self.was_start).into(),
            ..FleetCounts::default()
        };
        if !self.had_ended {
            counts.failed_starts = state.failed_to_start().into();
            counts.endings = OUTCOMES.map(|outcome| (state.outcome() == Some(outcome)).into());
        }
        if *usage != self.usage && session.is_plausible() {
            self.add_usage(session, &mut counts);
        }
        let is_news = counts != FleetCounts::default() || self.last_day != Some(session.last_day());
        is_news.then_some(FleetCounts { last_day: session.last_day().0, ..counts })
    }

    fn add_usage(&self, session: &Session, counts: &mut FleetCounts) {
        let (state, usage) = (&session.state, session.usage());
        let amounts = usage.amounts().since(self.usage.amounts());
        if state.counts_errors() {
            counts.errors = amounts.errors.map(|added| match added {
                0 => Default::default(),
                _ => {
                    let [before, after] = [&self.usage, usage].map(errors_by_kind);
                    std::array::from_fn(|kind| after[kind].saturating_sub(before[kind]))
                }
            });
        }
        if !state.counts_requests() {
            return;
        }
        counts.requests = amounts.requests.map(i64::cast_unsigned);
        counts.prompt_tokens = amounts.prompt_tokens.map(i64::cast_unsigned);
        counts.generated_tokens = amounts.generated_tokens.map(i64::cast_unsigned);
        counts.reused_tokens = amounts.reused_tokens.map(i64::cast_unsigned);
        for runtime in RUNTIMES {
            let Some(bins) = usage.bins(runtime) else { continue };
            for phase in phases(bins) {
                let before = self.usage.bins(runtime).map(|bins| tagged_bins(bins, phase));
                let (before, after) = (before.unwrap_or_default(), tagged_bins(bins, phase));
                counts.latency.insert(phase.clone(), Buckets::between(runtime, &before, &after));
            }
        }
    }
}

fn errors_by_kind(usage: &Usage) -> [u64; ErrorKind::ALL.len()] {
    let groups = RUNTIMES.map(|runtime| usage.metrics(runtime).get("errors").map(Members::of));
    std::array::from_fn(|kind| {
        let label = ErrorKind::ALL[kind].label();
        let counts = groups.iter().filter_map(|group| group.as_ref()?.get(label)?.parse().ok());
        counts.fold(0, u64::saturating_add)
    })
}

impl FleetCounts {
    pub(crate) fn add(&mut self, other: &Self) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        self.last_day = self.last_day.max(other.last_day);
        add(&mut self.starts, other.starts);
        add(&mut self.failed_starts, other.failed_starts);
        self.endings.iter_mut().zip(other.endings).for_each(|(sum, more)| add(sum, more));
        if let Some(errors) = other.errors {
            let sums = self.errors.get_or_insert_default();
            sums.iter_mut().zip(errors).for_each(|(sum, more)| add(sum, more));
        }
        for (sum, more) in [
            (&mut self.requests, other.requests),
            (&mut self.prompt_tokens, other.prompt_tokens),
            (&mut self.generated_tokens, other.generated_tokens),
            (&mut self.reused_tokens, other.reused_tokens),
        ] {
            if let Some(more) = more {
                add(sum.get_or_insert(0), more);
            }
        }
        for (phase, buckets) in &other.latency {
            self.latency.entry(phase.clone()).or_default().add(buckets);
        }
    }
}
