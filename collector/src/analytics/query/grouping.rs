//! Which rows of a frame a query selects, and the group that each of them falls in.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde_json::Value;

use super::increases;
use crate::analytics::scan::{Frame, Rows, Span};
use crate::analytics::segment::{Column, ID_LANES, Number, Words};
use crate::analytics::{Counted, Dimension, Filter};
use crate::session::FOLDED;
use crate::store::StoreError;

/// Dimensions that a query may group by.
pub(crate) const MAX_KEYS: usize = 2;

/// For each dimension of `by`: 0 for unknown, or else one more than the value's position.
pub(super) type Key = [u32; MAX_KEYS];

/// A frame with up to this many possible groups finds them in an array, and not by a hash.
const DENSE_GROUPS: usize = 1 << 16;

/// A filter, made ready for frames.
#[derive(Clone)]
pub(super) struct Selector {
    pub(super) span: Span,
    /// Each with the words that it selects.
    terms: Vec<(Dimension, Vec<Option<String>>)>,
    counted: Vec<(Counted, Option<String>)>,
    first_seen: (Option<i64>, Option<i64>),
    ids: Option<RangeInclusive<u128>>,
    /// The bit of `Number::COVERAGE` that a session must have.
    coverage_bit: Option<i64>,
}

impl Selector {
    pub(super) fn new(filter: &Filter, is_daily: bool) -> Self {
        let term = |(dimension, values): &(Dimension, Vec<String>)| {
            (
                dimension.clone(),
                values.iter().flat_map(|value| dimension.spellings(value)).collect(),
            )
        };
        let id = |digits: String| u128::from_str_radix(&digits, 16).unwrap_or_default();
        let ids = |prefix| id(format!("{prefix:0<32}"))..=id(format!("{prefix:f<32}"));
        Self {
            span: Span::new(filter.days, is_daily),
            terms: filter.terms.iter().map(term).collect(),
            counted: filter.counted.clone(),
            first_seen: filter.first_seen,
            ids: filter.id_prefix.as_ref().map(ids),
            coverage_bit: None,
        }
    }

    /// Selects only the sessions whose values in this column count.
    pub(super) fn covered_by(self, measure: &Column) -> Self {
        Self { coverage_bit: Some(measure.coverage_bit()), ..self }
    }

    /// The positions of the selected rows.
    pub(super) fn select(&self, frame: &Frame) -> Result<Vec<u32>, StoreError> {
        // A page's queries mostly have the same terms.
        let terms = Vec::from_iter(self.terms.iter().map(|(of, wanted)| (&of.name, wanted)));
        let shared = frame.shared(format!("rows with {terms:?}"), || self.rows_with_terms(frame));
        let mut rows = shared?.to_vec();
        if let Some(bit) = self.coverage_bit {
            let coverage = frame.numbers(Number::COVERAGE)?;
            keep(&mut rows, |row| coverage[row] & bit != 0);
        }
        if let (from, to) = self.first_seen
            && from.or(to).is_some()
        {
            let wanted = from.unwrap_or(i64::MIN)..=to.unwrap_or(i64::MAX);
            let moments = frame.numbers(Number::FIRST_SEEN)?;
            keep(&mut rows, |row| wanted.contains(&moments[row]));
        }
        for (counted, wanted) in &self.counted {
            let mut has_risen = vec![false; frame.len()];
            increases::for_each_label(frame, &rows, counted, |label, increases| {
                if wanted.as_ref().is_none_or(|wanted| wanted == label) {
                    let risen = rows.iter().zip(increases).filter(|(_, increase)| **increase > 0);
                    risen.for_each(|(row, _)| has_risen[*row as usize] = true);
                }
            })?;
            let (coverage, column) =
                (frame.numbers(Number::COVERAGE)?, Column::of_counted(counted));
            let bit = column.coverage_bit();
            keep(&mut rows, |row| has_risen[row] && coverage[row] & bit != 0);
        }
        if let Some(wanted) = &self.ids {
            let ids = session_ids(frame.facts()?)?;
            keep(&mut rows, |row| wanted.contains(&ids[row]));
        }
        Ok(rows)
    }

    fn rows_with_terms(&self, frame: &Frame) -> Result<Vec<u32>, StoreError> {
        let mut rows = Vec::from_iter(0..frame.len() as u32);
        for (dimension, wanted) in &self.terms {
            let labels = frame.labels(dimension)?;
            let words = [None].into_iter().chain(labels.words.iter().map(Some));
            let is_wanted = words.map(|word| wanted.iter().any(|one| one.as_deref() == word));
            let is_wanted = Vec::from_iter(is_wanted);
            keep(&mut rows, |row| is_wanted[labels.codes[row] as usize]);
        }
        Ok(rows)
    }
}

/// As `retain`, but with no branch: which rows a filter selects is as good as random.
#[inline(always)]
fn keep(rows: &mut Vec<u32>, is_kept: impl Fn(usize) -> bool) {
    let mut kept = 0;
    for position in 0..rows.len() {
        let row = rows[position];
        rows[kept] = row;
        kept += usize::from(is_kept(row as usize));
    }
    rows.truncate(kept);
}

pub(super) fn session_ids(facts: &Rows) -> Result<Vec<u128>, StoreError> {
    let [high, low] = facts.lanes(&Column::Id, ID_LANES)?;
    let id = |(high, low): (i64, i64)| u128::from(high as u64) << 64 | u128::from(low as u64);
    Ok(high.into_iter().zip(low).map(id).collect())
}

/// Numbers a query's groups from 0, the same in every frame.
#[derive(Clone)]
pub(super) struct Grouping {
    pub(super) selector: Selector,
    /// Each dimension, with those of its values that a selected session has.
    by: Vec<(Dimension, Words)>,
    /// A value that is not already in `by` becomes `FOLDED`.
    is_folding: bool,
    /// Each group's key and, in a daily query, its day.
    pub(super) groups: IndexSet<(Key, i64), RandomState>,
}

/// The selected rows of a frame, and the group of each.
pub(super) struct Grouped {
    pub(super) rows: Vec<u32>,
    pub(super) groups: Vec<u32>,
}

impl Grouping {
    pub(super) fn new(selector: Selector, by: &[Dimension]) -> Self {
        let by = by.iter().map(|dimension| (dimension.clone(), Words::default())).collect();
        Self { selector, by, is_folding: false, groups: IndexSet::default() }
    }

    /// `kept` has the values of each dimension that keep groups of their own.
    pub(super) fn keeping_only(mut self, kept: Vec<Vec<String>>) -> Self {
        for ((_, values), kept) in self.by.iter_mut().zip(kept) {
            for word in &kept {
                values.position(word);
            }
        }
        Self { is_folding: true, ..self }
    }

    pub(super) fn group(&mut self, frame: &Frame) -> Result<Grouped, StoreError> {
        let rows = self.selector.select(frame)?;
        if rows.is_empty() {
            return Ok(Grouped { rows, groups: Vec::new() });
        }
        // Each row's day and codes, as the digits of one number that stands for its group.
        let (mut combined, mut possible) = (vec![0; rows.len()], 1);
        if frame.span.is_daily {
            let days = || rows.iter().map(|row| frame.days[*row as usize].0);
            let first = days().min().unwrap_or(0);
            combined = days().map(|day| (day - first) as usize).collect();
            possible += combined.iter().max().unwrap_or(&0);
        }
        let labels = self.by.iter().map(|(dimension, _)| frame.labels(dimension));
        let labels = labels.collect::<Result<Vec<_>, _>>()?;
        for labels in &labels {
            let base = 1 + labels.words.iter().count();
            for (combined, row) in combined.iter_mut().zip(&rows) {
                *combined = *combined * base + labels.codes[*row as usize] as usize;
            }
            possible *= base;
        }

        let mut look_up = |row: u32| {
            let mut key = Key::default();
            for (((_, values), labels), number) in self.by.iter_mut().zip(&labels).zip(&mut key) {
                let word = labels.word(row as usize).map(|word| {
                    let is_folded = self.is_folding && values.iter().all(|kept| kept != word);
                    if is_folded { FOLDED } else { word }
                });
                *number = word.map_or(0, |word| 1 + values.position(word) as u32);
            }
            let day = frame.days.get(row as usize).map_or(0, |(day, _)| i64::from(*day));
            self.groups.insert_full((key, day)).0 as u32
        };
        let pairs = combined.into_iter().zip(&rows);
        let groups = if possible <= DENSE_GROUPS {
            let mut found = vec![None; possible];
            pairs.map(|(at, row)| *found[at].get_or_insert_with(|| look_up(*row))).collect()
        } else {
            let mut found = HashMap::default();
            pairs.map(|(at, row)| *found.entry(at).or_insert_with(|| look_up(*row))).collect()
        };
        Ok(Grouped { rows, groups })
    }

    /// A key as the API shows it.
    pub(super) fn values(&self, key: Key) -> Vec<Value> {
        let value = |((dimension, values), number): (&(Dimension, Words), u32)| {
            let word = number.checked_sub(1).and_then(|position| values.get(position as usize));
            match word {
                None => Value::Null,
                Some(FOLDED) => FOLDED.into(),
                Some(word) => dimension.value(word),
            }
        };
        self.by.iter().zip(key).map(value).collect()
    }
}
