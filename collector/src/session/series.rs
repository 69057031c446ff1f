//! The label sets by which the fleet is shown to Prometheus, and the bound on their number.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Stands for all the values of a dimension that have no row or series of their own.
pub(crate) const FOLDED: &str = "(rest)";

/// How many label sets a table keeps: whole ones, then those without their version, then those
/// with only their product. Each is up to 220 series. The manifests bound the products.
const CAPACITIES: [usize; 3] = [200, 100, usize::MAX];

/// The labels that all the series of some sessions share. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SeriesKey {
    pub(crate) product: String,
    pub(crate) version: Option<String>,
    pub(crate) source: Option<String>,
    /// The operator's.
    pub(crate) labels: BTreeMap<String, String>,
}

impl SeriesKey {
    /// A position in `CAPACITIES`.
    fn times_folded(&self) -> usize {
        [&self.version, &self.source].iter().filter(|is| is.as_deref() == Some(FOLDED)).count()
    }

    /// The version goes first, since it is the only label that a sender can invent.
    fn fold(&mut self) {
        if self.version.replace(FOLDED.to_owned()).as_deref() == Some(FOLDED) {
            self.source = Some(FOLDED.to_owned());
            self.labels.clear();
        }
    }
}

/// A value for each of a bounded number of label sets. A set keeps its place once it has one.
#[derive(Clone, Default)]
pub(crate) struct SeriesTable<T>([BTreeMap<SeriesKey, T>; 3]);

impl<T: Default> SeriesTable<T> {
    /// The value of `key`, or of the folded set that stands for it. A full table first makes room,
    /// if it can, by dropping a value that `is_stale`.
    pub(crate) fn entry(&mut self, mut key: SeriesKey, is_stale: impl Fn(&T) -> bool) -> &mut T {
        loop {
            let tier = key.times_folded();
            let held = &mut self.0[tier];
            if held.len() < CAPACITIES[tier]
                || held.contains_key(&key)
                || held.extract_if(.., |_, value| is_stale(value)).next().is_some()
            {
                return self.0[tier].entry(key).or_default();
            }
            key.fold();
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&SeriesKey, &T)> {
        self.0.iter().flatten()
    }
}

/// For the entries of another table, which need no folding.
impl<T: Default> FromIterator<(SeriesKey, T)> for SeriesTable<T> {
    fn from_iter<I: IntoIterator<Item = (SeriesKey, T)>>(entries: I) -> Self {
        let mut table = Self::default();
        for (key, value) in entries {
            table.0[key.times_folded()].insert(key, value);
        }
        table
    }
}
