//! Where a pass reads columns: a stored segment, or one that it makes of pending sessions.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use crate::analytics::segment::{
    self, Cells, Column, FactsBuilder, Keys, Kind, Packed, SegmentBuilder, UNKNOWN, verify,
};
use crate::analytics::worker::Snapshot;
use crate::session::{Damaged, Session, Usage};
use crate::store::{Slot, StoreError, parts};

/// Pending sessions, without their parts and their earlier days.
pub(super) type Sessions = Rc<Vec<(Slot, Session)>>;

pub(super) enum Origin {
    Stored(i64),
    Heads(Sessions),
    Facts(Sessions),
    History(Vec<Usage>),
}

pub(super) struct Source {
    pub(super) keys: Keys,
    origin: Origin,
    /// Those read so far, without their checksums. Empty if the segment has no such column.
    columns: RefCell<HashMap<String, Rc<Vec<u8>>>>,
}

impl Source {
    pub(super) fn new(keys: Keys, origin: Origin) -> Rc<Self> {
        Rc::new(Self { keys, origin, columns: RefCell::default() })
    }

    fn keep(&self, name: String, bytes: Option<Vec<u8>>) -> Result<(), Damaged> {
        let cells = bytes.as_deref().map(verify).transpose()?.map_or(0, <[u8]>::len);
        let mut bytes = bytes.unwrap_or_default();
        bytes.truncate(cells);
        self.columns.borrow_mut().insert(name, Rc::new(bytes));
        Ok(())
    }

    /// Makes `column` from pending sessions, and with it those that come from the same parsing.
    fn build(&self, snapshot: &Snapshot, column: &Column) -> Result<(), StoreError> {
        let columns = match column {
            Column::Counts(_) => Column::of_counts().collect(),
            _ => vec![column.clone()],
        };
        let mut builder = SegmentBuilder::new(columns.clone());
        let built = match &self.origin {
            Origin::Stored(_) => return Ok(()),
            Origin::Heads(sessions) => {
                sessions.iter().for_each(|(slot, session)| builder.add_head(*slot, session));
                builder.finish(Kind::Heads, 0)?.columns
            }
            Origin::History(usages) => {
                usages.iter().for_each(|usage| builder.add_usage(0, usage, 0));
                builder.finish(Kind::History, 0)?.columns
            }
            Origin::Facts(_) if !self.columns.borrow().is_empty() => Vec::new(),
            Origin::Facts(sessions) => {
                let named = sessions.iter().flat_map(|(_, session)| session.state.part_ids());
                let parts = snapshot
                    .read(async |from| parts::read(from, named.flatten().collect()).await)?;
                let mut facts = FactsBuilder::default();
                sessions.iter().for_each(|(slot, session)| facts.add(*slot, session, &parts));
                facts.finish()?.columns
            }
        };
        columns.iter().try_for_each(|column| self.keep(column.name(), None))?;
        Ok(built.into_iter().try_for_each(|(name, bytes)| self.keep(name, Some(bytes)))?)
    }
}

/// A row of one of several sources.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct RowRef {
    pub(super) source: u32,
    pub(super) row: u32,
}

impl RowRef {
    pub(super) const NONE: Self = Self { source: u32::MAX, row: 0 };
}

/// Rows picked from several sources. Reading a column gives a value for each, in their order.
pub(in crate::analytics) struct Rows<'s> {
    snapshot: &'s Snapshot<'s>,
    sources: Rc<Vec<Rc<Source>>>,
    pub(super) refs: Vec<RowRef>,
    /// For each source, whether any row is from it.
    is_used: OnceCell<Vec<bool>>,
}

/// One column of each source.
pub(in crate::analytics) struct Loaded(Vec<Rc<Vec<u8>>>);

impl Loaded {
    pub(in crate::analytics) fn decode(&self) -> Result<Vec<Cells<'_>>, Damaged> {
        self.0.iter().map(|bytes| Cells::decode(bytes)).collect()
    }
}

impl<'s> Rows<'s> {
    pub(super) fn new(
        snapshot: &'s Snapshot<'s>,
        sources: Rc<Vec<Rc<Source>>>,
        refs: Vec<RowRef>,
    ) -> Self {
        Self { snapshot, sources, refs, is_used: OnceCell::new() }
    }

    /// Those at `positions`.
    pub(in crate::analytics) fn only(&self, positions: impl IntoIterator<Item = u32>) -> Self {
        let refs = positions.into_iter().map(|position| self.refs[position as usize]).collect();
        Self::new(self.snapshot, self.sources.clone(), refs)
    }

    /// Fetches a column from the sources that have any of these rows.
    pub(in crate::analytics) fn load(&self, column: &Column) -> Result<Loaded, StoreError> {
        let is_used = self.is_used.get_or_init(|| {
            let mut is_used = vec![false; self.sources.len()];
            for at in self.refs.iter().filter(|at| **at != RowRef::NONE) {
                is_used[at.source as usize] = true;
            }
            is_used
        });
        let (name, mut stored) = (column.name(), Vec::new());
        for (source, _) in self.sources.iter().zip(is_used).filter(|(_, is_used)| **is_used) {
            if source.columns.borrow().contains_key(&name) {
                continue;
            }
            if matches!(column, Column::Bins(_)) {
                // Bins are most of a segment, so only one phase of them is held at a time.
                source.columns.borrow_mut().retain(|held, _| !Column::names_bins(held));
            }
            match source.origin {
                Origin::Stored(id) => stored.push((id, source)),
                _ => source.build(self.snapshot, column)?,
            }
        }
        let ids = Vec::from_iter(stored.iter().map(|(id, _)| *id));
        let mut found =
            self.snapshot.read(async |from| segment::read_column(from, &ids, &name).await)?;
        for (id, source) in stored {
            source.keep(name.clone(), found.remove(&id))?;
        }
        let bytes = self.sources.iter().zip(is_used).map(|(source, is_used)| {
            source.columns.borrow().get(&name).filter(|_| *is_used).cloned().unwrap_or_default()
        });
        Ok(Loaded(bytes.collect()))
    }

    /// Each row's number in one lane of a column that `load` gave.
    pub(in crate::analytics) fn lane(&self, cells: &[Cells], lane: &str) -> Vec<i64> {
        let lanes = Vec::from_iter(cells.iter().map(|cells| cells.lane(lane)));
        let number =
            |at: &RowRef| lanes.get(at.source as usize).map_or(UNKNOWN, |of| of.get(at.row));
        self.refs.iter().map(number).collect()
    }

    /// From a row to its numbers in some lanes of a column that `load` gave. Unlike `lanes` it
    /// makes no lists, which for a large frame cost more in page faults than the reading does.
    pub(in crate::analytics) fn reader<'c, const N: usize>(
        &'c self,
        cells: &[Cells<'c>],
        lanes: [&str; N],
    ) -> impl Fn(usize) -> [i64; N] + use<'c, N> {
        let sources: Vec<[Packed; N]> =
            cells.iter().map(|cells| lanes.map(|lane| cells.lane(lane))).collect();
        let refs = self.refs.as_slice();
        move |row| match sources.get(refs[row].source as usize) {
            Some(lanes) => std::array::from_fn(|lane| lanes[lane].get(refs[row].row)),
            None => [UNKNOWN; N],
        }
    }

    /// Each row's numbers in some lanes of a column.
    pub(in crate::analytics) fn lanes<const N: usize>(
        &self,
        column: &Column,
        lanes: [&str; N],
    ) -> Result<[Vec<i64>; N], StoreError> {
        let loaded = self.load(column)?;
        let cells = loaded.decode()?;
        Ok(lanes.map(|lane| self.lane(&cells, lane)))
    }

    /// Each row's bytes in a column that `load` gave.
    pub(in crate::analytics) fn bytes<'c>(&self, cells: &[Cells<'c>]) -> Vec<&'c [u8]> {
        let sources = Vec::from_iter(cells.iter().map(Cells::bytes));
        let bytes = |at: &RowRef| sources.get(at.source as usize).map_or(&[][..], |of| of(at.row));
        self.refs.iter().map(bytes).collect()
    }
}
