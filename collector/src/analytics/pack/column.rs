//! The columns that a pack has.
//!
//! Stored packs lack a column that a release adds or changes, so its migration must empty them.

use crate::analytics::dimension::{Dimension, Label, Source};
use crate::analytics::{Group, Phase};
use crate::session::{Day, Session, State};

/// Stands for a number that was never reported. It sorts below zero.
pub(crate) const UNKNOWN: i64 = -1;

#[derive(Clone)]
pub(crate) enum Column {
    /// 16 bytes a slot.
    Ids,
    /// A number a slot.
    Number(Number),
    /// Each slot's value in the dimension of this name.
    Label(String, Label),
    /// Likewise, for a dimension whose values are in the sessions' parts.
    Fact(String),
    /// The ids of those parts.
    Parts,
    /// With history: `Amounts`, and whether a counter is saturated.
    Amounts,
    /// With history: pairs of a word's position and a count.
    Counts(Group),
    /// With history: pairs of a bin's index and a count.
    Bins(Phase),
}

impl Column {
    /// But for facts, which are as many as the parts have.
    pub(super) fn all() -> Vec<Self> {
        let mut columns = vec![Self::Ids, Self::Parts, Self::Amounts];
        columns.extend(Number::ALL.map(Self::Number));
        columns.extend(Group::all().into_iter().map(Self::Counts));
        columns.extend(Phase::all().into_iter().map(Self::Bins));
        let of_dimensions = Dimension::fixed().iter().flat_map(Self::behind);
        columns.extend(of_dimensions.filter(|column| matches!(column, Self::Label(..))));
        columns
    }

    /// Those from which a dimension's values come.
    pub(crate) fn behind(dimension: &Dimension) -> Vec<Self> {
        match &dimension.source {
            Source::Text(label) | Source::Json(label) => {
                vec![Self::Label(dimension.name.clone(), *label)]
            }
            Source::Status => [Number::LAST_SEEN, Number::INTERVAL].map(Self::Number).into(),
            Source::Fact => vec![Self::Fact(dimension.name.clone())],
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Ids => "ids".to_owned(),
            Self::Number(number) => format!("number.{}", number.name),
            Self::Label(name, _) | Self::Fact(name) => format!("label.{name}"),
            Self::Parts => "parts".to_owned(),
            Self::Amounts => "amounts".to_owned(),
            Self::Counts(group) => format!("counts.{}", group.name()),
            Self::Bins(phase) => format!("bins.{}", phase.name),
        }
    }

    pub(super) fn has_history(&self) -> bool {
        matches!(self, Self::Amounts | Self::Counts(_) | Self::Bins(_))
    }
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
    pub(crate) const PEAK_QUEUED: Self = Self { name: "peakQueued", of: |s| s.usage().peak_queued() };
    pub(crate) const PEAK_ACTIVE: Self = Self { name: "peakActive", of: |s| s.usage().peak_active() };
    pub(crate) const FLAGS: Self = Self { name: "flags", of: |s| Some(flags::of(&s.state)) };

    const ALL: [Self; 10] = [
        Self::LAST_SEEN, Self::FIRST_SEEN, Self::FIRST_DAY, Self::INTERVAL, Self::DURATION,
        Self::REQUESTS, Self::ERRORS, Self::PEAK_QUEUED, Self::PEAK_ACTIVE, Self::FLAGS,
    ];
}

/// The bits of `Number::FLAGS`.
pub(crate) mod flags {
    use super::State;

    pub(crate) const IS_START: i64 = 1;
    pub(crate) const FAILED_TO_START: i64 = 2;
    pub(crate) const EXITED_IN_FAILURE: i64 = 4;

    pub(super) fn of(state: &State) -> i64 {
        i64::from(state.is_start()) * IS_START
            + i64::from(state.failed_to_start()) * FAILED_TO_START
            + i64::from(state.exited_in_failure()) * EXITED_IN_FAILURE
    }
}
