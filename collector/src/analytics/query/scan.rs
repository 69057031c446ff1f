//! One pass over the sessions that a filter selects, each with its key.

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::analytics::dimension::Source;
use crate::analytics::pack::{Column, Labels, Number, Pack, Packs, Span, Words};
use crate::analytics::{Dimension, Filter};
use crate::session::{Damaged, Liveness, STATUSES};
use crate::store::{Store, StoreError};

/// Dimensions that a query may group by.
pub(crate) const MAX_KEYS: usize = 2;

/// For each dimension of `by`, 0 for unknown, or else the number that the scan gave the value.
pub(super) type Key = [u32; MAX_KEYS];

/// A pack, and for each of its slots the key, or `None` if the filter's terms do not select it.
///
/// The filter's days are left to the steps of a series.
pub(super) struct Selection {
    pub(super) pack: Pack,
    pub(super) keys: Vec<Option<Key>>,
}

pub(super) struct Scan<'a> {
    pub(super) packs: Packs<'a>,
    pub(super) liveness: Liveness,
    /// Each with the words that it selects.
    terms: Vec<(&'a Dimension, Vec<Option<String>>)>,
    ids: Option<RangeInclusive<u128>>,
    by: Vec<(&'a Dimension, Values)>,
}

impl Store {
    /// `columns` are those that the caller reads.
    pub(super) async fn scan<'a>(
        &'a self,
        filter: &'a Filter,
        by: &'a [Dimension],
        span: Span,
        mut columns: Vec<Column>,
    ) -> Result<Scan<'a>, StoreError> {
        let dimensions = filter.terms.iter().map(|(dimension, _)| dimension).chain(by);
        columns.extend(dimensions.flat_map(Column::behind));
        columns.extend(filter.id_prefix.as_ref().map(|_| Column::Ids));
        let term = |(dimension, values): &'a (Dimension, Vec<String>)| {
            let words = values.iter().flat_map(|value| dimension.spellings(value));
            (dimension, words.collect())
        };
        self.database.queried.notify_one();
        Ok(Scan {
            packs: Packs::open(&self.database, columns, span).await?,
            liveness: self.liveness(),
            terms: filter.terms.iter().map(term).collect(),
            ids: filter.id_prefix.as_deref().map(ids_that_begin),
            by: by.iter().map(|dimension| (dimension, Values::default())).collect(),
        })
    }
}

fn ids_that_begin(prefix: &str) -> RangeInclusive<u128> {
    let id = |digits: String| u128::from_str_radix(&digits, 16).unwrap_or_default();
    id(format!("{prefix:0<32}"))..=id(format!("{prefix:f<32}"))
}

pub(super) fn labels<'p>(
    dimension: &Dimension,
    pack: &'p Pack,
    liveness: Liveness,
) -> Result<Labels<'p>, Damaged> {
    if !matches!(dimension.source, Source::Status) {
        return pack.labels(&Column::behind(dimension)[0]);
    }
    let (last_seen, interval) = (pack.numbers(Number::LAST_SEEN)?, pack.numbers(Number::INTERVAL)?);
    let code = |slot| 1 + liveness.status(last_seen.get(slot), interval.known(slot)) as u16;
    let words = [None].into_iter().chain(STATUSES.map(Some)).collect();
    Ok(Labels { words, codes: (0..pack.slots).map(code).collect() })
}

impl Scan<'_> {
    pub(super) async fn next(&mut self) -> Result<Option<Selection>, StoreError> {
        let Some(pack) = self.packs.next().await? else {
            return Ok(None);
        };
        let mut keys = vec![Some(Key::default()); pack.slots];
        pack.stale_slots().for_each(|slot| keys[slot] = None);
        if let Some(wanted) = &self.ids {
            for (key, id) in keys.iter_mut().zip(pack.ids()?) {
                *key = key.filter(|_| wanted.contains(&u128::from_be_bytes(*id)));
            }
        }
        for (dimension, wanted) in &self.terms {
            let labels = labels(dimension, &pack, self.liveness)?;
            let is_wanted = |word: &Option<&str>| wanted.iter().any(|w| w.as_deref() == *word);
            let is_wanted = Vec::from_iter(labels.words.iter().map(is_wanted));
            for (key, code) in keys.iter_mut().zip(labels.codes) {
                *key = key.filter(|_| is_wanted[code as usize]);
            }
        }
        for (position, (dimension, values)) in self.by.iter_mut().enumerate() {
            let labels = labels(dimension, &pack, self.liveness)?;
            let mut numbering = values.numbering(&labels);
            for (slot, key) in keys.iter_mut().enumerate() {
                if let Some(key) = key {
                    key[position] = numbering(slot);
                }
            }
        }
        Ok(Some(Selection { pack, keys }))
    }

    /// Ends the pass, and gives what turns a key into its values.
    pub(super) async fn finish(self) -> Result<impl Fn(Key) -> Vec<Value>, StoreError> {
        self.packs.snapshot.commit().await?;
        Ok(move |key: Key| {
            let value = |((dimension, values), number): (&(&Dimension, Values), u32)| {
                values.word(number).map_or(Value::Null, |word| dimension.value(word))
            };
            self.by.iter().zip(key).map(value).collect()
        })
    }
}

/// Numbers a dimension's values from 1, the same in every pack.
#[derive(Default)]
pub(super) struct Values(Words);

impl Values {
    /// From a slot to the number of its value. Only values that are asked for are kept.
    pub(super) fn numbering(&mut self, labels: &Labels) -> impl FnMut(usize) -> u32 {
        let mut numbers = vec![None; labels.words.len()];
        move |slot| {
            let code = labels.codes[slot] as usize;
            *numbers[code].get_or_insert_with(|| labels.words[code].map_or(0, |w| self.number(w)))
        }
    }

    pub(super) fn number(&mut self, word: &str) -> u32 {
        1 + self.0.position(word) as u32
    }

    pub(super) fn word(&self, number: u32) -> Option<&str> {
        Some(self.0.0.get_index(number.checked_sub(1)? as usize)?)
    }
}

impl Selection {
    /// What `for_each_reporting` needs.
    pub(super) fn columns_for_reporting(filter: &Filter) -> Option<Column> {
        (filter.days != Default::default()).then_some(Column::Amounts)
    }

    /// Visits the selected slots that reported on the filter's days.
    pub(super) fn for_each_reporting(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(usize),
    ) -> Result<(), StoreError> {
        match Self::columns_for_reporting(filter) {
            None => (0..self.pack.slots).filter(|slot| self.keys[*slot].is_some()).for_each(visit),
            Some(column) => {
                let (series, span) = (self.pack.series(&column)?, Span::whole(filter.days));
                series.for_each_step(span, &self.keys, |_, step| visit(step.slot));
            }
        }
        Ok(())
    }
}
