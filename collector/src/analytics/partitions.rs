//! The `partitions` table: whose segments can be trusted, and who is compacting them.

use std::collections::BTreeMap;

use super::segment::layout;
use crate::store::{Connection, Row, Sql, StoreError, partition_and_slot};

#[derive(Clone, Copy, Default)]
pub(super) struct PartitionState {
    layout: i64,
    built_by: i64,
    pub(super) is_claimed: bool,
    pub(super) free_at_ms: i64,
}

impl PartitionState {
    pub(super) const COLUMNS: &str = "layout, built_by, claim, free_at_ms";

    pub(super) fn read(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            layout: row.take()?,
            built_by: row.take()?,
            is_claimed: row.take::<i64>()? != 0,
            free_at_ms: row.take()?,
        })
    }

    /// Otherwise queries read the sessions themselves, which is as exact and much slower.
    pub(super) fn is_built(self) -> bool {
        self.layout == layout()
    }

    /// During a rolling upgrade, the newer release has the segments and the older leaves them.
    pub(super) fn belongs_to_newer_release(self) -> bool {
        !self.is_built() && self.built_by > release()
    }
}

/// This release's version, as a number that sorts.
pub(super) fn release() -> i64 {
    let parts = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    parts.iter().fold(0, |number, part| number * 10_000 + part.parse::<i64>().unwrap_or(0))
}

/// Every partition from that of the oldest session to that of the newest, and any other that has
/// a row.
pub(super) async fn list(
    connection: &mut Connection,
) -> Result<BTreeMap<i64, PartitionState>, StoreError> {
    let ends = "SELECT (SELECT min(number) FROM sessions), (SELECT max(number) FROM sessions)";
    let mut ends = connection.fetch_one(Sql::new(ends, [])).await?;
    let mut partitions = BTreeMap::new();
    if let (Some(first), Some(last)) = (ends.take()?, ends.take()?) {
        let ids = partition_and_slot(first).0..=partition_and_slot(last).0;
        partitions.extend(ids.map(|id| (id, PartitionState::default())));
    }
    let select = format!("SELECT id, {} FROM partitions", PartitionState::COLUMNS);
    for mut row in connection.fetch(Sql::new(select, [])).await? {
        partitions.insert(row.take()?, PartitionState::read(&mut row)?);
    }
    Ok(partitions)
}
