//! The right to change one partition's segments, held for a while as a mark in its row.
//!
//! A claim lapses, so another collector takes up the work of one that is killed. Every write
//! checks that the claim still stands, so clocks decide only who works, and never what is stored.

use crate::analytics::partitions::{PartitionState, release};
use crate::analytics::segment::{self, NewSegment, layout};
use crate::analytics::worker::{Snapshot, Worker};
use crate::store::{Connection, Database, Param, Pending, Sql, StoreError};

/// How long a claim lasts after its last write.
const CLAIM_MS: i64 = 15_000;

/// The least time between two turns at a partition, whoever takes them. More collectors thus
/// write no more segments than one does.
const REST_MS: i64 = 5_000;

pub(super) struct Claim<'a> {
    worker: &'a Worker,
    pub(super) database: &'a Database,
    pub(super) partition: i64,
    pub(super) was_built: bool,
    token: i64,
}

/// What one transaction changes.
#[derive(Default)]
pub(super) struct Edit<'a> {
    pub(super) deleted: Vec<i64>,
    pub(super) added: Vec<NewSegment>,
    /// The change log's rows that were read, and what is left of their work.
    pub(super) pending: Option<&'a Pending>,
}

pub(super) fn is_free(state: PartitionState, now_ms: i64, skips_rest: bool) -> bool {
    // A time too far ahead was written by a clock that is, or was, wrong.
    let is_held = (now_ms + 1..now_ms + 4 * CLAIM_MS).contains(&state.free_at_ms);
    !is_held || (skips_rest && !state.is_claimed)
}

impl<'a> Claim<'a> {
    /// `None` if another collector has the partition, or has just had it.
    pub(super) fn take(
        worker: &'a Worker,
        database: &'a Database,
        partition: i64,
        skips_rest: bool,
    ) -> Result<Option<Self>, StoreError> {
        let token = rand::random_range(1..i64::MAX);
        let taking = database.write(|| async {
            let mut transaction = database.begin_write().await?;
            let table = "partitions (id, layout, built_by, generation, claim, free_at_ms)";
            let row = Param::integers([partition, 0, 0, 0, 0, 0]);
            transaction.insert(table, vec![row], "ON CONFLICT (id) DO NOTHING").await?;
            let (columns, lock) = (PartitionState::COLUMNS, transaction.dialect().for_update());
            let select = format!("SELECT {columns} FROM partitions WHERE id = ? {lock}");
            let mut row = transaction.fetch_one(Sql::new(select, [partition.into()])).await?;
            let (state, now_ms) = (PartitionState::read(&mut row)?, database.now_ms());
            let is_ours = is_free(state, now_ms, skips_rest) && !state.belongs_to_newer_release();
            if is_ours {
                let update = "UPDATE partitions SET claim = ?, free_at_ms = ?, layout = ?, \
                              built_by = ? WHERE id = ?";
                // Segments of another layout are about to go, so nobody may trust them any more.
                let trusted = if state.is_built() { layout() } else { 0 };
                let values = [token, now_ms + CLAIM_MS, trusted, release(), partition];
                transaction.execute(Sql::new(update, Param::integers(values))).await?;
            }
            transaction.commit().await.map(|()| is_ours.then_some(state.is_built()))
        });
        let claim = |was_built| Self { worker, database, partition, was_built, token };
        Ok(worker.wait(taking)?.map(claim))
    }

    pub(super) fn snapshot(&self) -> Result<Snapshot<'a>, StoreError> {
        self.worker.snapshot(self.database)
    }

    /// Ends a snapshot, and marks the damaged sessions that it met. That must be stored before
    /// their changes are, or their old copies would count again.
    pub(super) fn close(&self, snapshot: Snapshot) -> Result<(), StoreError> {
        self.worker.wait(self.database.mark_damaged(&snapshot.close()?))
    }

    /// Reads segments. They need no snapshot, since only this claim can change them.
    pub(super) fn read<T>(
        &self,
        read: impl AsyncFnOnce(&mut Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.worker.wait(async { read(&mut self.database.reader().await?).await })
    }

    pub(super) fn commit(&self, edit: &Edit) -> Result<(), StoreError> {
        self.commit_with(edit, "")
    }

    /// Also tells queries to trust the partition's segments and change log.
    pub(super) fn commit_as_built(&self, edit: &Edit) -> Result<(), StoreError> {
        self.commit_with(edit, &format!("layout = {},", layout()))
    }

    fn commit_with(&self, edit: &Edit, assignment: &str) -> Result<(), StoreError> {
        let database = self.database;
        let renew = format!(
            "UPDATE partitions SET {assignment} generation = generation + 1, free_at_ms = ? \
             WHERE id = ? AND claim = ? RETURNING generation"
        );
        let committing = database.write(|| async {
            let mut transaction = database.begin_write().await?;
            let values = [database.now_ms() + CLAIM_MS, self.partition, self.token];
            let renewed = transaction.fetch(Sql::new(&renew, Param::integers(values))).await?.pop();
            let Some(mut row) = renewed else {
                return transaction.commit().await.map(|()| false);
            };
            segment::delete(&mut transaction, &edit.deleted).await?;
            if let Some(pending) = edit.pending {
                pending.store(&mut transaction, database.now_ms()).await?;
            }
            segment::insert(&mut transaction, (self.partition, row.take()?), &edit.added).await?;
            transaction.commit().await.map(|()| true)
        });
        let was_held = self.worker.wait(committing)?;
        if was_held { Ok(()) } else { Err(StoreError::Conflict) }
    }

    pub(super) fn release(&self, is_unfinished: bool) -> Result<(), StoreError> {
        let free_at_ms = if is_unfinished { 0 } else { self.database.now_ms() + REST_MS };
        let Self { partition, token, .. } = self;
        let release = format!(
            "UPDATE partitions SET claim = 0, free_at_ms = {free_at_ms} \
             WHERE id = {partition} AND claim = {token}"
        );
        self.worker.wait(self.database.execute(&release)).map(drop)
    }
}

impl Database {
    /// Has a partition built again from its sessions, which queries read meanwhile.
    pub(in crate::analytics) async fn discard_segments(
        &self,
        partition: i64,
    ) -> Result<(), StoreError> {
        tracing::warn!(partition, "a segment is damaged, and will be built again");
        let discard = format!(
            "UPDATE partitions SET layout = 0, claim = 0, free_at_ms = 0 WHERE id = {partition}"
        );
        self.execute(&discard).await.map(drop)
    }
}
