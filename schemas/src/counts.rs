//! A saturating count for each label of a vocabulary.

use std::fmt;
use std::marker::PhantomData;

use schemars::Schema;
use serde::{Serialize, Serializer};

use crate::declare::{Field, Json, Object, Reader};
use crate::{NoteReason, Rule, Vocabulary};

/// Room for the largest vocabulary that is counted. A larger one fails to compile.
const MAX_LABELS: usize = 12;

/// A count for each label of `V`, stopping at `u32::MAX`. It never allocates.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Counts<V> {
    counts: [u32; MAX_LABELS],
    labels: PhantomData<V>,
}

impl<V: Vocabulary> Counts<V> {
    /// The count of `label`.
    pub fn get(&self, label: V) -> u32 {
        self.counts[label.index()]
    }

    /// Raises the count of `label`.
    #[inline]
    pub fn add(&mut self, label: V, count: u32) {
        let slot = &mut self.counts[label.index()];
        *slot = slot.saturating_add(count);
    }

    /// The labels whose count is above zero, in the vocabulary's order.
    pub fn iter(&self) -> impl Iterator<Item = (V, u32)> + use<V> {
        V::ALL.iter().copied().zip(self.counts).filter(|(_, count)| *count > 0)
    }

    /// The sum over all labels.
    pub fn total(&self) -> u64 {
        self.counts.iter().copied().map(u64::from).sum()
    }
}

impl<V: Vocabulary> Default for Counts<V> {
    fn default() -> Self {
        const { assert!(V::ALL.len() <= MAX_LABELS) };
        Self { counts: [0; MAX_LABELS], labels: PhantomData }
    }
}

impl<V: Vocabulary> FromIterator<(V, u32)> for Counts<V> {
    fn from_iter<I: IntoIterator<Item = (V, u32)>>(items: I) -> Self {
        let mut counts = Self::default();
        items.into_iter().for_each(|(label, count)| counts.add(label, count));
        counts
    }
}

impl<V: Vocabulary> fmt::Debug for Counts<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<V: Vocabulary> Serialize for Counts<V> {
    /// Zeros are left out and keys sorted bytewise, so `le_1024` precedes `le_512`.
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut entries: Vec<_> =
            self.iter().map(|(label, count)| (label.label(), count)).collect();
        entries.sort_unstable();
        to.collect_map(entries)
    }
}

impl<V: Vocabulary> Field for Counts<V> {
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let mut counts = Self::default();
        for (text, value) in Object::of(value)?.entries() {
            match V::from_label(text) {
                Some(label) => {
                    let count = reader.within(label.label(), |reader| u32::read(value, reader))?;
                    counts.counts[label.index()] = count;
                }
                None => reader.note(NoteReason::UnknownLabel),
            }
        }
        Ok(counts)
    }

    fn schema() -> Schema {
        std::collections::BTreeMap::<V, u32>::schema()
    }
}
