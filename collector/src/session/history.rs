//! A session's cumulative usage at the end of each day on which it reported.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::day::Day;
use super::usage::{Amounts, Usage};

/// Each day holds the merge of every report up to its end, so a file of old reports gives the
/// same history in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct History(BTreeMap<Day, Box<Usage>>);

/// What a session did on one day.
pub(crate) struct DayOfUse {
    pub(crate) day: Day,
    pub(crate) increase: Amounts,
    /// The increase also holds that of days without a report.
    pub(crate) spans_gap: bool,
}

impl History {
    pub(crate) fn starting(day: Day, usage: Box<Usage>) -> Self {
        Self(BTreeMap::from([(day, usage)]))
    }

    /// Adds a stored day as it is.
    pub(crate) fn restore(&mut self, day: Day, usage: Box<Usage>) {
        self.0.insert(day, usage);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for (day, usage) in &other.0 {
            self.0.entry(*day).or_default().merge(usage);
        }
        let mut days = self.0.values_mut();
        let Some(mut earlier) = days.next() else {
            return;
        };
        for later in days {
            later.merge(earlier);
            earlier = later;
        }
    }

    pub(crate) fn first_day(&self) -> Option<Day> {
        self.0.keys().next().copied()
    }

    pub(crate) fn latest(&self) -> Option<&Usage> {
        self.0.values().next_back().map(|usage| &**usage)
    }

    /// Oldest first.
    pub(crate) fn days(&self) -> impl DoubleEndedIterator<Item = (Day, &Usage)> {
        self.0.iter().map(|(day, usage)| (*day, &**usage))
    }

    pub(crate) fn on(&self, day: Day) -> Option<&Usage> {
        self.0.get(&day).map(|usage| &**usage)
    }

    pub(crate) fn before(&self, day: Day) -> Self {
        Self(self.0.range(..day).map(|(day, usage)| (*day, usage.clone())).collect())
    }

    /// Counts on `last` what was dated later. The latest day holds all that those before it do.
    pub(super) fn end_on(&mut self, last: Day) {
        let latest = self.0.split_off(&last).pop_last();
        self.0.extend(latest.map(|(_, usage)| (last, usage)));
    }

    pub(crate) fn increases(&self) -> Vec<DayOfUse> {
        let mut days = Vec::new();
        let mut before: Option<(Day, Amounts)> = None;
        for (&day, usage) in &self.0 {
            let amounts = usage.amounts();
            if day != Day::BASELINE {
                days.push(DayOfUse {
                    day,
                    increase: amounts.since(before.unzip().1.unwrap_or_default()),
                    spans_gap: before.is_some_and(|(earlier, _)| earlier.leaves_gap_before(day)),
                });
            }
            before = Some((day, amounts));
        }
        days
    }
}
