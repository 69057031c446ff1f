//! UTC days, and moments as the store keeps them.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

pub(crate) const DAY_MS: i64 = 86_400_000;

/// Whole days since 1970, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Day(pub(crate) i64);

impl Day {
    /// No report is dated earlier.
    pub(crate) const FIRST: Self = Self(0);

    /// Where retention keeps the totals of the days that it has removed.
    pub(crate) const BASELINE: Self = Self(-1);

    pub(crate) fn of(moment_ms: i64) -> Self {
        Self(moment_ms.div_euclid(DAY_MS))
    }

    /// Whether a session that reported on this day, and next on `later`, missed one between.
    pub(crate) fn leaves_gap_before(self, later: Self) -> bool {
        self != Self::BASELINE && self.0 + 1 < later.0
    }

    pub(crate) fn start_ms(self) -> i64 {
        self.0.saturating_mul(DAY_MS)
    }
}

impl fmt::Display for Day {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = Offset::UTC.to_datetime(moment(self.start_ms()));
        start.date().fmt(formatter)
    }
}

/// UTC days, inclusive.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Days {
    pub(crate) from: Option<Day>,
    pub(crate) to: Option<Day>,
}

impl Days {
    /// Never the baseline, which is no day.
    pub(crate) fn first(self) -> i64 {
        self.from.map_or(Day::FIRST, |from| from.max(Day::FIRST)).0
    }

    pub(crate) fn last(self) -> i64 {
        self.to.map_or(i32::MAX.into(), |to| to.0)
    }

    pub(crate) fn contains(self, day: Day) -> bool {
        (self.first()..=self.last()).contains(&day.0)
    }
}

/// Not a day written as `2026-11-04`.
pub(crate) struct NotADay;

impl FromStr for Day {
    type Err = NotADay;

    fn from_str(text: &str) -> Result<Self, NotADay> {
        let date: Date = text.parse().map_err(|_| NotADay)?;
        // jiff would also take a time and a zone, and then ignore them.
        if date.to_string() != text {
            return Err(NotADay);
        }
        let since_1970 = date.duration_since(jiff::civil::date(1970, 1, 1));
        Ok(Self(since_1970.as_hours() / 24))
    }
}

/// Whether a moment is further ahead than any time zone or small error of a clock explains.
pub(crate) fn is_future(moment_ms: i64, now_ms: i64) -> bool {
    moment_ms > now_ms + DAY_MS
}

/// A moment to the second, as `2026-11-04T00:29:14Z`.
pub(crate) fn format_moment(moment_ms: i64) -> String {
    format!("{:.0}", moment(moment_ms))
}

fn moment(moment_ms: i64) -> Timestamp {
    Timestamp::from_millisecond(moment_ms).unwrap_or(Timestamp::MAX)
}
