//! Deletion on request, which is for ever.

use super::changes::{self, Change};
use super::connection::Connection;
use super::rows::RowKey;
use super::sql::{Param, Sql};
use super::{Store, StoreError};

/// Sessions removed in one transaction. With a year of days each, that is a few hundred
/// milliseconds, after which reports get their turn.
pub(crate) const REMOVED_AT_ONCE: usize = 64;

impl Store {
    /// Deletes up to `REMOVED_AT_ONCE` sessions, and returns how many of them there were.
    pub(crate) async fn delete(&self, ids: &[String]) -> Result<u64, StoreError> {
        let database = &self.database;
        let deleting = database.write(|| async {
            let mut transaction = database.begin_write().await?;
            let removed = remove_sessions(&mut transaction, ids, database.now_ms()).await?;
            add_tombstones(&mut transaction, &removed).await?;
            transaction.commit().await?;
            Ok(removed.len() as u64)
        });
        deleting.await
    }
}

/// Makes sure that no report brings these sessions back.
pub(super) async fn add_tombstones(
    transaction: &mut Connection,
    ids: &[String],
) -> Result<(), StoreError> {
    let rows = ids.iter().map(|id| vec![id.as_str().into()]).collect();
    let keep = "ON CONFLICT (id) DO NOTHING";
    transaction.insert("tombstones (id)", rows, keep).await.map(drop)
}

/// Returns the ids that were there. It reads no record, so a damaged session can be removed too.
pub(super) async fn remove_sessions(
    transaction: &mut Connection,
    ids: &[String],
    now_ms: i64,
) -> Result<Vec<String>, StoreError> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Param::all(ids);
    // Sessions first: that waits for any writer of their days.
    let returning = format!("RETURNING {}", RowKey::COLUMNS);
    let delete = Sql::any_of("DELETE FROM sessions WHERE id", ids.clone(), &returning);
    let removed = transaction.fetch_as(delete, RowKey::read).await?;
    for delete in ["DELETE FROM days WHERE session", "DELETE FROM damaged_sessions WHERE id"] {
        transaction.execute(Sql::any_of(delete, ids.clone(), "")).await?;
    }
    let removal = |key: &RowKey| (key.number, Change::removal(key.oldest_day, key.last_day()));
    changes::append(transaction, removed.iter().map(removal).collect(), now_ms).await?;
    Ok(removed.into_iter().map(|key| key.id).collect())
}
