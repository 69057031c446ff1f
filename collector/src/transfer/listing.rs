//! Lists every id of a table in order, and finds its way past the broken pages of an index.

use crate::store::{Store, StoreError};

const PAGE_IDS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Table {
    Sessions,
    Tombstones,
}

pub(super) struct Listing {
    table: Table,
    /// Every id up to this one has been listed or skipped.
    after: Option<u128>,
    has_skipped: bool,
}

impl Listing {
    pub(super) fn new(table: Table) -> Self {
        Self { table, after: None, has_skipped: false }
    }

    /// Whether any ids were skipped since this was last asked.
    pub(super) fn take_has_skipped(&mut self) -> bool {
        std::mem::take(&mut self.has_skipped)
    }

    /// The next ids, and none at the end.
    pub(super) async fn next(&mut self, store: &Store) -> Result<Vec<String>, StoreError> {
        let mut limit = PAGE_IDS;
        loop {
            match self.read(store, self.after, limit).await? {
                Some(ids) => {
                    self.after = ids.last().copied().or(self.after);
                    return Ok(ids.into_iter().map(text).collect());
                }
                None if limit > 1 => limit /= 2,
                None => {
                    self.has_skipped = true;
                    let Some(readable) = self.end_of_damage(store).await? else {
                        self.after = Some(u128::MAX);
                        return Ok(Vec::new());
                    };
                    self.after = Some(readable);
                }
            }
        }
    }

    /// The first position from which the index can be read again, by exponential search.
    async fn end_of_damage(&self, store: &Store) -> Result<Option<u128>, StoreError> {
        let (mut broken, mut step) = (self.after.unwrap_or(0), 1_u128);
        let mut readable = loop {
            let position = broken.saturating_add(step);
            if self.read(store, Some(position), 1).await?.is_some() {
                break position;
            }
            if position == u128::MAX {
                return Ok(None);
            }
            (broken, step) = (position, step.saturating_mul(2));
        };
        while readable - broken > 1 {
            let middle = broken.midpoint(readable);
            match self.read(store, Some(middle), 1).await? {
                Some(_) => readable = middle,
                None => broken = middle,
            }
        }
        Ok(Some(readable))
    }

    /// `None` if the database is damaged there, or gives what is not a rising list of ids.
    async fn read(
        &self,
        store: &Store,
        after: Option<u128>,
        limit: usize,
    ) -> Result<Option<Vec<u128>>, StoreError> {
        let from = after.map(text).unwrap_or_default();
        let listed = match self.table {
            Table::Sessions => store.session_ids(from, limit).await,
            Table::Tombstones => store.deleted_ids(from, limit).await,
        };
        let ids = match listed {
            Err(StoreError::Corrupt(_)) => return Ok(None),
            listed => listed?,
        };
        let number = |id: &String| u128::from_str_radix(id, 16).ok().filter(|n| text(*n) == *id);
        let ids: Option<Vec<u128>> = ids.iter().map(number).collect();
        Ok(ids.filter(|ids| after.iter().chain(ids).is_sorted_by(|a, b| a < b)))
    }
}

fn text(id: u128) -> String {
    format!("{id:032x}")
}
