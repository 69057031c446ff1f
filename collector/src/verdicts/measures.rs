//! The measures that releases are compared on, and their names.

use crate::analytics::{Measure, Phase};

/// Measures that share one allowance for false alarms.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, utoipa::ToSchema,
)]
#[serde(rename_all = "camelCase")]
#[schema(as = ComparedMeasure)]
pub(super) enum Family {
    FailedStarts,
    FailedExits,
    Silent,
    Errors,
    Latency,
}

impl Family {
    /// The most serious first.
    pub(super) const ALL: [Self; 5] =
        [Self::FailedStarts, Self::FailedExits, Self::Silent, Self::Errors, Self::Latency];

    pub(super) fn of(measure: Measure) -> Self {
        match measure {
            Measure::FailedStarts => Self::FailedStarts,
            Measure::FailedExits => Self::FailedExits,
            Measure::Silence { .. } => Self::Silent,
            Measure::Errors(_) => Self::Errors,
            Measure::Latency(..) => Self::Latency,
        }
    }

    /// It is something that happens to a session, or does not.
    pub(super) fn is_event(self) -> bool {
        !matches!(self, Self::Errors | Self::Latency)
    }

    /// The least factor that counts as a change. For latency it is more than two bins.
    pub(super) fn least_change(self) -> f64 {
        if self == Self::Latency { 1.25 } else { 1.5 }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::FailedStarts => "failed starts",
            Self::FailedExits => "failures in service",
            Self::Silent => "sessions that stopped reporting",
            Self::Errors => "errors",
            Self::Latency => "latency",
        }
    }
}

/// The most serious first, and a phase's median before its tail.
pub(super) fn of_releases(outage: Option<(i64, i64)>) -> Vec<Measure> {
    let phases = Phase::all().into_iter().filter(|phase| phase.once.is_none());
    let latency = phases.flat_map(|phase| [50, 95].map(|at| Measure::Latency(phase, at)));
    [
        Measure::FailedStarts,
        Measure::FailedExits,
        Measure::Silence { outage },
        Measure::Errors(None),
    ]
    .into_iter()
    .chain(latency)
    .collect()
}
