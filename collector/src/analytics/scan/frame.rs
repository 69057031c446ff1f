//! A frame: some thousands of sessions over the days that a query asks about, a column at a time.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::source::Rows;
use crate::analytics::Dimension;
use crate::analytics::segment::{Column, Number, UNKNOWN, Words};
use crate::session::{Day, Days, Liveness, STATUSES};
use crate::store::{Slot, StoreError};

/// The days over which a query counts increases, inclusive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::analytics) struct Span {
    pub(in crate::analytics) first: i64,
    pub(in crate::analytics) last: i64,
    /// Each day is counted apart.
    pub(in crate::analytics) is_daily: bool,
}

impl Span {
    /// With neither end given, totals are those since each session began, baseline included.
    pub(in crate::analytics) fn new(days: Days, is_daily: bool) -> Self {
        let is_lifetime = days == Days::default() && !is_daily;
        let first = if is_lifetime { Day::BASELINE.0 } else { days.first() };
        Self { first, last: days.last(), is_daily }
    }
}

/// It has a row for each session that reported in its span or, if that is daily, for each session
/// and day. The row's increase is its `ends` less its `bases`.
pub(in crate::analytics) struct Frame<'s> {
    pub(in crate::analytics) span: Span,
    pub(in crate::analytics) heads: Rows<'s>,
    /// The cumulative usage at the end of the row's days.
    pub(in crate::analytics) ends: Rows<'s>,
    /// The last before them, if there is any.
    pub(in crate::analytics) bases: Rows<'s>,
    /// In a daily frame: the day of each end, and that of its base.
    pub(in crate::analytics) days: Vec<(i32, i32)>,
    pub(super) slots: Vec<Slot>,
    pub(super) liveness: Liveness,
    /// How many queries share the pass, and so its memory.
    pub(in crate::analytics) queries: usize,
    pub(super) find_facts: FindFacts<'s>,
    pub(super) facts: OnceCell<Rows<'s>>,
    pub(super) shared: RefCell<HashMap<String, Rc<dyn Any>>>,
}

/// From slots to their rows of facts.
type FindFacts<'s> = &'s dyn Fn(&[Slot]) -> Result<Rows<'s>, StoreError>;

/// Each row's value in one dimension.
pub(in crate::analytics) struct Labels {
    pub(in crate::analytics) words: Words,
    /// 0 for unknown, or else one more than a position in `words`.
    pub(in crate::analytics) codes: Vec<u32>,
}

impl Labels {
    pub(in crate::analytics) fn word(&self, row: usize) -> Option<&str> {
        self.words.get(self.codes[row].checked_sub(1)? as usize)
    }
}

impl<'s> Frame<'s> {
    pub(in crate::analytics) fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether the session has not reported after the row's days.
    #[inline]
    pub(in crate::analytics) fn is_last(&self, row: usize) -> bool {
        self.ends.refs[row] == self.heads.refs[row]
    }

    pub(in crate::analytics) fn facts(&self) -> Result<&Rows<'s>, StoreError> {
        if let Some(facts) = self.facts.get() {
            return Ok(facts);
        }
        let facts = (self.find_facts)(&self.slots)?;
        Ok(self.facts.get_or_init(|| facts))
    }

    /// What `compute` gives, which runs only for the first query that asks by this name.
    pub(in crate::analytics) fn shared<T: 'static>(
        &self,
        name: String,
        compute: impl FnOnce() -> Result<T, StoreError>,
    ) -> Result<Rc<T>, StoreError> {
        let held = self.shared.borrow().get(&name).cloned();
        if let Some(held) = held.and_then(|held| held.downcast().ok()) {
            return Ok(held);
        }
        let computed = Rc::new(compute()?);
        self.shared.borrow_mut().insert(name, computed.clone());
        Ok(computed)
    }

    pub(in crate::analytics) fn numbers(&self, number: Number) -> Result<Rc<Vec<i64>>, StoreError> {
        let column = Column::Number(number);
        self.shared(column.name(), || self.heads.lanes(&column, [""]).map(|[numbers]| numbers))
    }

    /// Each row's position in `STATUSES`.
    pub(in crate::analytics) fn statuses(&self) -> Result<Vec<u8>, StoreError> {
        self.by_liveness(|liveness, last_seen, interval| liveness.status(last_seen, interval) as u8)
    }

    pub(in crate::analytics) fn reporting_now(&self) -> Result<Vec<bool>, StoreError> {
        self.by_liveness(Liveness::is_reporting)
    }

    /// `judge` takes when a row's session was last seen, and its interval unless it has exited.
    fn by_liveness<T>(
        &self,
        judge: impl Fn(Liveness, i64, Option<i64>) -> T,
    ) -> Result<Vec<T>, StoreError> {
        let (last_seen, intervals) =
            (self.numbers(Number::LAST_SEEN)?, self.numbers(Number::INTERVAL)?);
        let of_row = |(last_seen, interval): (&i64, &i64)| {
            judge(self.liveness, *last_seen, Some(*interval).filter(|ms| *ms != UNKNOWN))
        };
        Ok(last_seen.iter().zip(&*intervals).map(of_row).collect())
    }

    pub(in crate::analytics) fn labels(&self, of: &Dimension) -> Result<Rc<Labels>, StoreError> {
        self.shared(format!("label.{}", of.name), || {
            let mut words = Words::default();
            let Some(column) = Column::of_dimension(of) else {
                let codes = STATUSES.map(|status| 1 + words.position(status) as u32);
                let codes = self.statuses()?.iter().map(|at| codes[usize::from(*at)]).collect();
                return Ok(Labels { words, codes });
            };
            let rows = if matches!(column, Column::Fact(_)) { self.facts()? } else { &self.heads };
            let loaded = rows.load(&column)?;
            let mut sources = Vec::new();
            for cells in loaded.decode()? {
                let known = cells.words.iter().map(|word| 1 + words.position(word) as u32);
                sources.push((cells.codes(), Vec::from_iter([0].into_iter().chain(known))));
            }
            let codes = rows.refs.iter().map(|at| {
                let source = sources.get(at.source as usize);
                source.map_or(0, |(own, codes)| codes[(own.get(at.row) - UNKNOWN) as usize])
            });
            Ok(Labels { codes: codes.collect(), words })
        })
    }
}
