//! From a partition's segments and pending changes to frames.
//!
//! Most sessions are read from segments. One that has only reported again takes its head from its
//! row. Any other pending session is read from its rows alone, and its copies are ignored.

mod fetch;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use super::frame::{Frame, Span};
use super::source::{Origin, RowRef, Rows, Sessions, Source};
use crate::analytics::segment::{self, Keys, Kind, SlotSet};
use crate::analytics::worker::Snapshot;
use crate::session::{Day, Liveness};
use crate::store::days;
use crate::store::{
    PARTITION_SLOTS, Pending, Slot, StoreError, partition_and_slot, rows, session_number,
};

/// Pending sessions that are held at once: with their heads alone, and with their days.
const PENDING_HEADS: usize = if cfg!(test) { 4 } else { 2048 };
const PENDING_WHOLE: usize = if cfg!(test) { 4 } else { 256 };

#[derive(Clone, Copy)]
pub(super) struct Context<'s> {
    pub(super) snapshot: &'s Snapshot<'s>,
    pub(super) liveness: Liveness,
    pub(super) partition: i64,
    pub(super) queries: usize,
}

type Visit<'v> = &'v mut dyn FnMut(&Frame) -> Result<(), StoreError>;

/// `spans` are sorted, and `damaged` has the numbers of the sessions to leave out.
pub(super) fn for_each_frame(
    context: Context,
    is_built: bool,
    damaged: &[i64],
    spans: &[Span],
    visit: Visit,
) -> Result<(), StoreError> {
    let Context { snapshot, partition, .. } = context;
    let Some(first_day) = spans.first().map(|span| span.first) else { return Ok(()) };
    let Pending { mut changes, .. } = snapshot.read(async |from| match is_built {
        true => Pending::read(from, partition).await,
        false => Pending::everything(from, partition).await,
    })?;
    let damaged = damaged.iter().map(|number| partition_and_slot(*number));
    let damaged = Vec::from_iter(damaged.filter(|(of, _)| *of == partition).map(|(_, slot)| slot));
    let mut outdated = SlotSet::of(changes.keys().chain(&damaged).copied());
    changes.retain(|slot, change| change.last_day >= first_day && !damaged.contains(slot));
    let (head_only, whole): (Vec<_>, Vec<_>) =
        changes.into_iter().partition(|(_, change)| change.is_head_only());
    let load = |changes: &[(Slot, _)]| load_pending(context, changes.iter().map(|(slot, _)| *slot));

    if is_built {
        let (of, mut cohort) = ((partition, Kind::Heads), Cohort::new(context, None));
        for (header, keys) in
            snapshot.read(async |from| segment::with_keys(from, of, first_day, days::ALL).await)?
        {
            cohort.add_heads(keys, Origin::Stored(header.id), |slot| outdated.insert(slot));
        }
        // The first of these share the stored heads' cohort, so that history is read once.
        for (position, some) in head_only.chunks(PENDING_HEADS).enumerate() {
            if position > 0 {
                std::mem::replace(&mut cohort, Cohort::new(context, None)).visit(spans, visit)?;
            }
            cohort.add_pending(load(some)?);
        }
        cohort.visit(spans, visit)?;
    }
    for some in whole.chunks(PENDING_WHOLE) {
        let sessions = load(some)?;
        let mut cohort = Cohort::new(context, Some(sessions.clone()));
        cohort.add_pending(sessions);
        cohort.visit(spans, visit)?;
    }
    Ok(())
}

fn load_pending(
    Context { snapshot, partition, .. }: Context,
    slots: impl Iterator<Item = Slot>,
) -> Result<Sessions, StoreError> {
    let numbers = Vec::from_iter(slots.map(|slot| session_number(partition, slot)));
    let heads = snapshot.read(async |from| rows::heads_by_number(from, &numbers).await)?;
    let sessions = heads.into_iter().filter_map(|(number, head)| {
        Some((partition_and_slot(number).1, snapshot.unless_damaged(head)?))
    });
    Ok(Rc::new(sessions.collect()))
}

/// Sessions of one partition whose facts and history come from the same place.
struct Cohort<'s> {
    context: Context<'s>,
    head_sources: Vec<Rc<Source>>,
    /// Each session's slot, last day and head.
    heads: Vec<(Slot, i32, RowRef)>,
    /// The sessions, if their facts and history are read from their rows and not from segments.
    uncompacted: Option<Sessions>,
    facts: OnceCell<Facts>,
}

/// The sources of facts, and each slot's row in them.
type Facts = (Rc<Vec<Rc<Source>>>, Vec<RowRef>);

/// Sources of history, each with its day, oldest first.
type History = Vec<(i64, Rc<Source>)>;

/// A frame's rows as they are gathered.
#[derive(Default)]
struct FrameRows {
    sources: Vec<Rc<Source>>,
    slots: Vec<Slot>,
    heads: Vec<RowRef>,
    ends: Vec<RowRef>,
    bases: Vec<RowRef>,
    days: Vec<(i32, i32)>,
}

impl FrameRows {
    /// Adds the sources, and visits each of their rows with its slot and its day.
    fn add_history(&mut self, history: History, mut visit: impl FnMut(&mut Self, Slot, Dated)) {
        for (day, source) in history {
            let position = self.sources.len() as u32;
            self.sources.push(source.clone());
            for (row, slot) in (0..).zip(&source.keys.slots) {
                visit(self, *slot, (RowRef { source: position, row }, day as i32));
            }
        }
    }

    /// By slot, the latest row of `history`. Empty if there is no row at all.
    fn latest_by_slot(&mut self, history: History) -> Vec<Dated> {
        let mut latest = vec![NO_ROW; if history.is_empty() { 0 } else { PARTITION_SLOTS }];
        self.add_history(history, |_, slot, row| latest[usize::from(slot)] = row);
        latest
    }

    fn reserve(&mut self, rows: usize) {
        self.slots.reserve(rows);
        for refs in [&mut self.heads, &mut self.ends, &mut self.bases] {
            refs.reserve(rows);
        }
    }

    #[inline]
    fn push(&mut self, slot: Slot, head: RowRef, end: RowRef, base: RowRef) {
        self.slots.push(slot);
        self.heads.push(head);
        self.ends.push(end);
        self.bases.push(base);
    }
}

/// A row of usage, and its day.
type Dated = (RowRef, i32);

const NO_ROW: Dated = (RowRef::NONE, Day::BASELINE.0 as i32);

impl<'s> Cohort<'s> {
    fn new(context: Context<'s>, uncompacted: Option<Sessions>) -> Self {
        let (head_sources, heads, facts) = Default::default();
        Self { context, head_sources, heads, uncompacted, facts }
    }

    fn add_heads(&mut self, keys: Keys, origin: Origin, mut is_current: impl FnMut(Slot) -> bool) {
        let source = self.head_sources.len() as u32;
        for ((row, slot), last_day) in (0..).zip(&keys.slots).zip(&keys.last_days) {
            if is_current(*slot) {
                self.heads.push((*slot, *last_day as i32, RowRef { source, row }));
            }
        }
        self.head_sources.push(Source::new(Keys::default(), origin));
    }

    fn add_pending(&mut self, sessions: Sessions) {
        let keys = sessions.iter().map(|(slot, session)| (*slot, session.last_day().0));
        let (slots, last_days) = keys.unzip();
        self.add_heads(Keys { slots, last_days }, Origin::Heads(sessions), |_| true);
    }

    fn visit(&self, spans: &[Span], visit: Visit) -> Result<(), StoreError> {
        let Some(last_day) = self.heads.iter().map(|(_, day, _)| i64::from(*day)).max() else {
            return Ok(());
        };
        for span in spans.iter().filter(|span| span.first <= span.last.min(last_day)) {
            if !span.is_daily {
                self.show(*span, self.rows_over(*span, last_day)?, visit)?;
                continue;
            }
            for days in self.windows(span.first..span.last.min(last_day) + 1)? {
                self.show(*span, self.rows_by_day(days)?, visit)?;
            }
        }
        Ok(())
    }

    fn show(&self, span: Span, rows: FrameRows, visit: Visit) -> Result<(), StoreError> {
        let FrameRows { sources, slots, heads, ends, bases, days } = rows;
        if slots.is_empty() {
            return Ok(());
        }
        let sources = Rc::new(sources);
        let [heads, ends, bases] = [heads, ends, bases]
            .map(|refs| Rows::new(self.context.snapshot, sources.clone(), refs));
        let (facts, shared) = Default::default();
        let Context { liveness, queries, .. } = self.context;
        let find_facts = &|slots: &[Slot]| self.facts_of(slots);
        visit(&Frame {
            span,
            heads,
            ends,
            bases,
            days,
            slots,
            liveness,
            queries,
            find_facts,
            facts,
            shared,
        })
    }

    /// A row for each session: its last usage in the span, and its last before.
    fn rows_over(&self, span: Span, last_day: i64) -> Result<FrameRows, StoreError> {
        let mut rows = FrameRows { sources: self.head_sources.clone(), ..FrameRows::default() };
        let bases = rows.latest_by_slot(self.latest_within(Day::BASELINE.0..span.first)?);
        let unfinished = if last_day > span.last { span.first..span.last + 1 } else { 0..0 };
        let ends = rows.latest_by_slot(self.latest_within(unfinished)?);
        rows.reserve(self.heads.len());
        for &(slot, last_day, head) in &self.heads {
            let of = |latest: &[Dated]| latest.get(usize::from(slot)).unwrap_or(&NO_ROW).0;
            let end = if i64::from(last_day) > span.last { of(&ends) } else { head };
            if i64::from(last_day) >= span.first && end != RowRef::NONE {
                rows.push(slot, head, end, of(&bases));
            }
        }
        Ok(rows)
    }

    /// A row for each session and each of `days` on which it reported.
    fn rows_by_day(&self, days: Range<i64>) -> Result<FrameRows, StoreError> {
        let mut rows = FrameRows { sources: self.head_sources.clone(), ..FrameRows::default() };
        let mut previous = rows.latest_by_slot(self.latest_within(Day::BASELINE.0..days.start)?);
        previous.resize(PARTITION_SLOTS, NO_ROW);
        let mut heads = vec![RowRef::NONE; PARTITION_SLOTS];
        self.heads.iter().for_each(|(slot, _, head)| heads[usize::from(*slot)] = *head);

        let mut push = |rows: &mut FrameRows, slot: Slot, end: Dated| {
            let head = heads[usize::from(slot)];
            if head != RowRef::NONE {
                let base = std::mem::replace(&mut previous[usize::from(slot)], end);
                rows.push(slot, head, end.0, base.0);
                rows.days.push((end.1, base.1));
            }
        };
        let history = self.history(days.clone(), None)?;
        let most =
            self.heads.len() + history.iter().map(|(_, of)| of.keys.slots.len()).sum::<usize>();
        rows.reserve(most);
        rows.days.reserve(most);
        rows.add_history(history, &mut push);
        for &(slot, last_day, head) in &self.heads {
            if days.contains(&last_day.into()) {
                push(&mut rows, slot, (head, last_day));
            }
        }
        Ok(rows)
    }
}
