//! Which sessions a query, an export or a deletion is about.

use super::{Counted, Dimension};
use crate::session::Days;

#[derive(Clone, Default)]
pub(crate) struct Filter {
    /// It selects the sessions that reported on these.
    pub(crate) days: Days,
    /// Each dimension, with the values of which it must have one. An empty value is unknown.
    pub(crate) terms: Vec<(Dimension, Vec<String>)>,
    /// Counts that must each have risen on those days: in this label, or with none in any.
    pub(crate) counted: Vec<(Counted, Option<String>)>,
    /// When it was first seen, in milliseconds: not before the one, and not after the other.
    pub(crate) first_seen: (Option<i64>, Option<i64>),
    /// Lower-case hexadecimal digits.
    pub(crate) id_prefix: Option<String>,
}

impl Filter {
    pub(crate) fn selects_all(&self) -> bool {
        self.days == Days::default()
            && self.terms.is_empty()
            && self.counted.is_empty()
            && self.first_seen == (None, None)
            && self.id_prefix.is_none()
    }

    /// Also needs one of `values` in this built-in dimension.
    pub(crate) fn and(
        mut self,
        dimension: &str,
        values: impl IntoIterator<Item: ToString>,
    ) -> Self {
        let values = values.into_iter().map(|value| value.to_string()).collect();
        self.terms.push((Dimension::built_in(dimension).clone(), values));
        self
    }

    /// Stops filtering on this dimension, and returns the values that it needed.
    pub(crate) fn take(&mut self, dimension: &str) -> Vec<String> {
        let taken = self.terms.extract_if(.., |(known, _)| known.name == dimension);
        taken.flat_map(|(_, values)| values).collect()
    }

    /// Leaves out the sessions whose usage cannot be true, unless it says itself which it wants.
    pub(crate) fn plausible(self) -> Self {
        if self.names_plausibility() { self } else { self.and("plausible", [true]) }
    }

    /// Selects what `plausible` leaves out.
    pub(crate) fn implausible(self) -> Self {
        let left_out = (!self.names_plausibility()).then_some(false);
        self.and("plausible", left_out)
    }

    fn names_plausibility(&self) -> bool {
        self.terms.iter().any(|(dimension, _)| dimension.name == "plausible")
    }
}
