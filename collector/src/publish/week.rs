//! Weeks, from Monday to Sunday in UTC.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::session::Day;

pub(super) const DAYS: i64 = 7;

/// How far back a first publication looks, however long the retention is.
const MOST_WEEKS: i64 = 260;

/// Counted from the week of 1 January 1970, which was a Thursday. It is shown as its Monday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Week(pub(super) i64);

impl Week {
    pub(crate) fn of(day: Day) -> Self {
        Self((day.0 + 3).div_euclid(DAYS))
    }

    pub(crate) fn last_finished(today: Day) -> Self {
        Self(Self::of(today).0 - 1)
    }

    /// Those that began after `expired`, up to and including this one.
    pub(crate) fn back_to(self, expired: Day) -> impl Iterator<Item = Self> {
        (Self::of(expired).0.max(self.0 - MOST_WEEKS) + 1..=self.0).map(Self)
    }

    pub(super) fn monday(self) -> Day {
        Day(self.0 * DAYS - 3)
    }

    pub(super) fn days(self) -> impl Iterator<Item = Day> {
        (0..DAYS).map(move |offset| Day(self.monday().0 + offset))
    }
}

impl fmt::Display for Week {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.monday().fmt(formatter)
    }
}

impl Serialize for Week {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_finished_weeks_that_retention_has_not_reached_are_drawn() {
        let day = |text: &str| text.parse::<Day>().ok().unwrap();
        for (expired, today, want) in [
            ("2026-03-01", "2026-03-15", "2026-03-02"),
            ("2026-03-01", "2026-03-16", "2026-03-02 2026-03-09"),
            ("2026-03-02", "2026-03-16", "2026-03-09"),
            ("2026-03-10", "2026-03-16", ""),
        ] {
            let weeks = Week::last_finished(day(today)).back_to(day(expired));
            assert_eq!(Vec::from_iter(weeks.map(|week| week.to_string())).join(" "), want);
        }
    }
}
