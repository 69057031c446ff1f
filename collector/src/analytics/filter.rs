//! Which sessions a query, an export or a deletion is about.

use super::Dimension;
use crate::session::Day;

#[derive(Clone, Default)]
pub(crate) struct Filter {
    /// It selects the sessions that reported on these.
    pub(crate) days: Days,
    /// Each dimension, with the values of which it must have one. An empty value is unknown.
    pub(crate) terms: Vec<(Dimension, Vec<String>)>,
    /// Lower-case hexadecimal digits.
    pub(crate) id_prefix: Option<String>,
}

impl Filter {
    pub(crate) fn selects_all(&self) -> bool {
        self.days == Days::default() && self.terms.is_empty() && self.id_prefix.is_none()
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
}
