//! What a query has gathered for each key and day.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::scan::Key;

/// More than most answers have rows.
const RECENT: usize = 1024;

pub(super) struct Groups<T> {
    pub(super) all: IndexMap<(Key, i64), T, RandomState>,
    /// Positions in `all`. Every session looks its group up, and this is quicker than a hash.
    recent: Vec<Option<((Key, i64), usize)>>,
}

impl<T: Default> Groups<T> {
    pub(super) fn new() -> Self {
        Self { all: IndexMap::default(), recent: vec![None; RECENT] }
    }

    /// A group, with its position among all.
    #[inline(always)]
    pub(super) fn of(&mut self, key: Key, day: i64) -> (usize, &mut T) {
        let place = (i64::from(key[0]) * 33 + i64::from(key[1]) * 331 + day) as usize % RECENT;
        let position = match self.recent[place] {
            Some((group, position)) if group == (key, day) => position,
            _ => self.look_up((key, day), place),
        };
        (position, &mut self.all[position])
    }

    #[cold]
    fn look_up(&mut self, group: (Key, i64), place: usize) -> usize {
        let entry = self.all.entry(group);
        let position = entry.index();
        entry.or_default();
        self.recent[place] = Some((group, position));
        position
    }
}
