//! The days and the sessions that findings look at.

use crate::analytics::Filter;
use crate::session::{Day, Days};
use crate::store::Store;

/// The last day may have only begun, so the one before it counts too.
pub(super) const RECENT_DAYS: i64 = 2;

pub(super) struct Window<'a> {
    pub(super) store: &'a Store,
    pub(super) filter: Filter,
    pub(super) first: Day,
    pub(super) last: Day,
}

impl Window<'_> {
    pub(super) fn over(&self, first: Day, last: Day) -> Filter {
        Filter { days: Days { from: Some(first), to: Some(last) }, ..self.filter.clone() }
    }

    pub(super) fn whole(&self) -> Filter {
        self.over(self.first, self.last)
    }

    /// The days before the last `days`, and those.
    pub(super) fn split(&self, days: i64) -> [Filter; 2] {
        let turn = Day(self.last.0 - days);
        [self.over(self.first, turn), self.over(Day(turn.0 + 1), self.last)]
    }

    /// A link to a page, with these days and filters and some more parameters.
    pub(super) fn link(&self, page: &str, parameters: &[(&str, &str)]) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query
            .append_pair("from", &self.first.to_string())
            .append_pair("to", &self.last.to_string());
        for (dimension, values) in &self.filter.terms {
            if parameters.iter().all(|(name, _)| *name != dimension.name) {
                query.extend_pairs(values.iter().map(|value| (&dimension.name, value)));
            }
        }
        format!("#/{page}?{}", query.extend_pairs(parameters).finish())
    }
}
