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
    /// Lower-case hexadecimal digits.
    pub(crate) id_prefix: Option<String>,
}

impl Filter {
    pub(crate) fn selects_all(&self) -> bool {
        self.days == Days::default()
            && self.terms.is_empty()
            && self.counted.is_empty()
            && self.id_prefix.is_none()
    }
}
