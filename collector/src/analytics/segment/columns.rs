//! The columns that segments have.
//!
//! A new column changes `layout`, and the segments are then built again with no migration.

use std::sync::LazyLock;

use hushbeat_schemas::{Level, LlmMeasure};
use sha2::{Digest, Sha256};

use crate::analytics::dimension::{Dimension, Label, Source};
use crate::analytics::{Counted, Group, Phase};
use crate::session::{Day, PartKind, Session, State, Usage};

/// Raise it when the encoding changes, or what an existing column holds for some session.
const FORMAT: u32 = 1;

#[derive(Clone)]
pub(crate) enum Column {
    /// In heads.
    Number(Number),
    /// In heads: each session's value in the dimension of this name.
    Label(String, Label),
    /// In facts: likewise, for a dimension whose values are in the sessions' parts.
    Fact(String),
    /// In facts, as `ID_LANES`.
    Id,
    /// In facts, as `PART_LANES`.
    Parts,
    /// In heads and history: `AMOUNTS`, `SATURATED` and `PEAKS`.
    Amounts,
    /// In heads and history: a lane for each label.
    Counts(Group),
    /// In heads and history: a lane for each label of each declared counter and histogram.
    Declared,
    /// In heads and, unless the phase happens once, history.
    Bins(Phase),
}

/// The high and the low half of an id.
pub(crate) const ID_LANES: [&str; 2] = ["high", "low"];

pub(crate) const PART_LANES: [&str; 5] = ["system", "llm", "visualGen", "exit", "details"];

pub(crate) const AMOUNTS: [&str; 5] = ["requests", "errors", "prompt", "generated", "reused"];

/// 1 if a counter has stopped at its greatest value.
pub(crate) const SATURATED: &str = "saturated";

pub(crate) const PEAKS: [&str; 2] = ["peakQueued", "peakActive"];

/// The lanes of `Column::Amounts`.
pub(super) fn amounts(usage: &Usage) -> impl Iterator<Item = (&'static str, Option<i64>)> {
    let all = usage.amounts();
    let sums =
        [all.requests, all.errors, all.prompt_tokens, all.generated_tokens, all.reused_tokens];
    (AMOUNTS.into_iter().zip(sums))
        .chain([(SATURATED, usage.is_saturated().then_some(1))])
        .chain(PEAKS.into_iter().zip([usage.peak_queued(), usage.peak_active()]))
}

impl Column {
    pub(crate) fn of_history() -> Vec<Self> {
        let phases = Phase::all().into_iter().filter(|phase| phase.once.is_none());
        [Self::Amounts, Self::Declared]
            .into_iter()
            .chain(Self::of_counts())
            .chain(phases.map(Self::Bins))
            .collect()
    }

    pub(crate) fn of_counts() -> impl Iterator<Item = Self> {
        Group::all().into_iter().map(Self::Counts)
    }

    pub(crate) fn of_heads() -> Vec<Self> {
        let mut columns = Self::of_history();
        let once = Phase::all().into_iter().filter(|phase| phase.once.is_some());
        columns.extend(once.map(Self::Bins));
        columns.extend(Number::ALL.map(Self::Number));
        let of_dimensions = Dimension::fixed().iter().filter_map(Self::of_dimension);
        columns.extend(of_dimensions.filter(|column| matches!(column, Self::Label(..))));
        columns
    }

    pub(crate) fn of_counted(counted: &Counted) -> Self {
        match counted {
            Counted::Group(group) => Self::Counts(*group),
            Counted::Declared { .. } => Self::Declared,
        }
    }

    /// `None` for the status, which depends on the time.
    pub(crate) fn of_dimension(dimension: &Dimension) -> Option<Self> {
        match &dimension.source {
            Source::Text(label) | Source::Json(label) => {
                Some(Self::Label(dimension.name.clone(), *label))
            }
            Source::Fact => Some(Self::Fact(dimension.name.clone())),
            Source::Status => None,
        }
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Id => "id".to_owned(),
            Self::Number(number) => format!("number.{}", number.name),
            Self::Label(name, _) | Self::Fact(name) => format!("label.{name}"),
            Self::Parts => "parts".to_owned(),
            Self::Amounts => "amounts".to_owned(),
            Self::Counts(group) => format!("counts.{}", group.name()),
            Self::Declared => "declared".to_owned(),
            Self::Bins(phase) => format!("bins.{}", phase.name),
        }
    }

    pub(crate) fn names_bins(name: &str) -> bool {
        name.starts_with("bins.")
    }

    /// The bit of `Number::COVERAGE` that says whether a session's counts or bins count.
    pub(crate) fn coverage_bit(&self) -> i64 {
        let name = self.name();
        MEASURES.iter().position(|column| column.name() == name).map_or(0, |bit| 1 << bit)
    }

    fn covers(&self, state: &State) -> bool {
        match self {
            Self::Counts(group) => group.covers(state),
            Self::Bins(phase) => phase.covers(state),
            _ => true,
        }
    }
}

static MEASURES: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let measures = Column::of_counts().chain(Phase::all().into_iter().map(Column::Bins));
    let measures = Vec::from_iter(measures.chain([Column::Declared]));
    assert!(measures.len() < i64::BITS as usize, "each measure needs a bit of the coverage");
    measures
});

/// Identifies the format and the columns of this build's segments. It is never 0.
pub(crate) fn layout() -> i64 {
    static LAYOUT: LazyLock<i64> = LazyLock::new(|| {
        let mut names = Vec::from_iter(Column::of_heads().iter().map(Column::name));
        let fields = PartKind::ALL.iter().flat_map(|kind| kind.fields());
        names.extend(fields.map(|field| field.dimension.clone()));
        names.extend(FLAGS.iter().map(|(flag, _)| format!("{flag:?}")));
        names.extend(amounts(&Usage::default()).map(|(name, _)| name.to_owned()));
        // A label's closed set changes with the rule that gives it.
        let labels = Dimension::fixed().iter().filter(|dimension| dimension.is_strict);
        names.extend(labels.flat_map(|dimension| dimension.values.clone()));
        hash(&format!("{FORMAT} {}", names.join(" "))) | 1
    });
    *LAYOUT
}

/// 63 bits, so that it is never negative.
fn hash(text: &str) -> i64 {
    let digest = Sha256::digest(text);
    i64::from_be_bytes(std::array::from_fn(|at| digest[at])) & i64::MAX
}

/// A number that a session may have. None is negative.
#[derive(Clone, Copy)]
pub(crate) struct Number {
    pub(crate) name: &'static str,
    pub(super) of: fn(&Session) -> Option<i64>,
}

#[rustfmt::skip] // One line a number reads as the table that it is.
impl Number {
    pub(crate) const LAST_SEEN: Self = Self { name: "lastSeen", of: |s| Some(s.state.last_seen_ms) };
    pub(crate) const FIRST_SEEN: Self = Self { name: "firstSeen", of: |s| Some(s.state.first_seen_ms) };
    pub(crate) const FIRST_DAY: Self = Self { name: "firstDay", of: |s| Some(Day::of(s.state.first_seen_ms).0) };
    pub(crate) const INTERVAL: Self = Self { name: "interval", of: |s| s.state.awaited_interval_ms() };
    pub(crate) const DURATION: Self = Self { name: "sessionDurationSec", of: |s| s.state.duration_sec() };
    pub(crate) const REQUESTS: Self = Self { name: "requests", of: |s| s.usage().amounts().requests };
    pub(crate) const ERRORS: Self = Self { name: "errors", of: |s| s.usage().amounts().errors };
    pub(crate) const DEPLOYMENT_HASH: Self = Self { name: "deploymentHash", of: |s| s.state.deployment.text().map(hash) };
    /// A bit for each `Flag`.
    pub(crate) const FLAGS: Self = Self { name: "flags", of: flags };
    /// Who counts is decided here and not in history, which a change of role would make wrong.
    pub(crate) const COVERAGE: Self = Self { name: "coverage", of: coverage };

    const ALL: [Self; 10] = [
        Self::LAST_SEEN, Self::FIRST_SEEN, Self::FIRST_DAY, Self::INTERVAL, Self::DURATION,
        Self::REQUESTS, Self::ERRORS, Self::DEPLOYMENT_HASH, Self::FLAGS, Self::COVERAGE,
    ];
}

/// What the totals need to know of a session.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Flag {
    CountsRequests,
    CountsErrors,
    IsStart,
    FailedToStart,
    ExitedInFailure,
    WasStoppedStarting,
    IsLoading,
    LacksRequests,
    LacksErrors,
    LacksCancellations,
    LacksTokens,
    LacksReusedTokens,
    IsCoarse,
    IsInventory,
}

type Test = fn(&Session) -> bool;

const FLAGS: &[(Flag, Test)] = &[
    (Flag::CountsRequests, |s| s.state.counts_requests()),
    (Flag::CountsErrors, |s| s.state.counts_errors()),
    (Flag::IsStart, |s| s.state.is_start()),
    (Flag::FailedToStart, |s| s.state.failed_to_start()),
    (Flag::ExitedInFailure, |s| s.state.exited_in_failure()),
    (Flag::WasStoppedStarting, |s| s.state.was_stopped_starting()),
    (Flag::IsLoading, |s| s.state.is_loading()),
    (Flag::LacksRequests, |s| s.usage().lacks(LlmMeasure::Requests)),
    (Flag::LacksErrors, |s| s.usage().lacks(LlmMeasure::Errors)),
    (Flag::LacksCancellations, |s| s.usage().lacks(LlmMeasure::Cancellations)),
    (Flag::LacksTokens, |s| s.usage().lacks(LlmMeasure::Tokens)),
    (Flag::LacksReusedTokens, |s| s.usage().lacks(LlmMeasure::ReusedTokens)),
    (Flag::IsCoarse, |s| s.state.level() == Level::Coarse),
    (Flag::IsInventory, |s| s.state.level() == Level::Inventory),
];

impl Flag {
    /// `flags` is a session's `Number::FLAGS`.
    #[inline(always)]
    pub(crate) fn is_in(self, flags: i64) -> bool {
        flags >> self as u32 & 1 == 1
    }
}

fn flags(session: &Session) -> Option<i64> {
    Some(FLAGS.iter().map(|(flag, test)| i64::from(test(session)) << *flag as u32).sum())
}

fn coverage(session: &Session) -> Option<i64> {
    let covers = MEASURES.iter().map(|column| i64::from(column.covers(&session.state)));
    Some(covers.enumerate().map(|(bit, covers)| covers << bit).sum())
}
