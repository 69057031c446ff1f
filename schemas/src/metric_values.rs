//! The values of declared metrics. They hold only what a manifest declares.

use std::collections::BTreeMap;

use schemars::{Schema, json_schema};
use serde::Serialize;

use crate::declare::{Field, Json, Object, Reader};
use crate::limits::TOKEN_TOTAL;
use crate::number::{read_whole, whole_schema};
use crate::{Manifest, Metric, MetricKind, NoteReason, OTHER, Rule};

/// What a session reports of one declared metric.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum MetricValue {
    /// Of a counter without labels.
    Total(u64),
    /// Of a counter with labels, or a histogram. Zeros are left out.
    Counts(BTreeMap<String, u64>),
    /// Of a peak or a choice.
    Word(String),
}

/// Declared metrics by name. One that is absent was never recorded, which is not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MetricValues(BTreeMap<String, MetricValue>);

impl MetricValues {
    /// Keeps what `manifest` permits of `value`. Returns whether that is all of it, as it was.
    ///
    /// A label that is not listed becomes `other`. A bucket that is not listed is dropped, since
    /// there is no telling where its samples belong.
    pub fn insert(&mut self, manifest: &Manifest, name: &str, value: MetricValue) -> bool {
        let Some((kept, is_whole)) = manifest.metrics.get(name).and_then(|m| admit(m, value))
        else {
            return false;
        };
        self.0.insert(name.to_owned(), kept);
        is_whole
    }

    /// Each name and value, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &MetricValue)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }
}

fn admit(metric: &Metric, value: MetricValue) -> Option<(MetricValue, bool)> {
    let (words, mut is_whole) = (metric.words(), true);
    let mut listed = |word: String| {
        let is_listed = words.contains(&word);
        is_whole &= is_listed;
        is_listed.then_some(word).or_else(|| metric.edges.is_empty().then(|| OTHER.to_owned()))
    };
    let kept = match (value, metric.kind) {
        (MetricValue::Total(total), MetricKind::Counter) if words.is_empty() => {
            MetricValue::Total(total.min(TOKEN_TOTAL))
        }
        (MetricValue::Counts(counts), kind) if kind.is_additive() && !words.is_empty() => {
            let mut kept = BTreeMap::<_, u64>::new();
            for (word, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
                if let Some(sum) = listed(word).map(|word| kept.entry(word).or_default()) {
                    *sum = sum.saturating_add(count).min(TOKEN_TOTAL);
                }
            }
            MetricValue::Counts(kept)
        }
        (MetricValue::Word(word), kind) if !kind.is_additive() => MetricValue::Word(listed(word)?),
        _ => return None,
    };
    Some((kept, is_whole))
}

impl Field for MetricValues {
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let mut values = Self::default();
        for (name, value) in Object::of(value)?.entries() {
            let manifest = reader.manifest.filter(|manifest| manifest.metrics.contains_key(name));
            match manifest {
                None => reader.note(NoteReason::NotInManifest),
                Some(manifest) => {
                    if !values.insert(manifest, name, read_value(value)?) {
                        // The manifest has this name, so the note repeats nothing of the sender's.
                        reader.note_at(NoteReason::NotInManifest, format!("metric.{name}"));
                    }
                }
            }
        }
        Ok(values)
    }

    fn schema() -> Schema {
        let count = whole_schema(TOKEN_TOTAL);
        let counts = json_schema!({"type": "object", "additionalProperties": count});
        json_schema!({
            "type": "object",
            "additionalProperties": {"anyOf": [count, counts, {"type": "string"}]},
        })
    }
}

fn read_value(value: &Json<'_>) -> Result<MetricValue, Rule> {
    if let Some(word) = value.as_str() {
        return Ok(MetricValue::Word(word.to_owned()));
    }
    let Ok(counts) = Object::of(value) else {
        return read_whole(value, TOKEN_TOTAL).map(MetricValue::Total);
    };
    let count = |(word, count): (&str, _)| Ok((word.to_owned(), read_whole(count, TOKEN_TOTAL)?));
    counts.entries().map(count).collect::<Result<_, _>>().map(MetricValue::Counts)
}

/// How often a sender dropped something that its manifest does not list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DroppedCount(pub u32);

impl Field for DroppedCount {
    /// A collector counts it with what it drops itself, where a maintainer will look.
    fn read(value: &Json<'_>, reader: &mut Reader<'_>) -> Result<Self, Rule> {
        let count = u32::read(value, reader)?;
        if count > 0 {
            reader.note(NoteReason::NotInManifest);
        }
        Ok(Self(count))
    }

    fn schema() -> Schema {
        u32::schema()
    }
}
