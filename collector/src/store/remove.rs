//! Deletion on request, which is for ever.

use super::connection::Connection;
use super::sql::{Param, Row, Sql};
use super::{Database, Store, StoreError};
use crate::analytics::Filter;
use crate::analytics::pack::{Place, mark_stale};

/// Rows removed in one transaction: a few milliseconds, after which reports get their turn.
pub(crate) const BATCH_ROWS: usize = 256;

impl Store {
    /// Returns whether there was such a session.
    pub(crate) async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        Ok(self.database.delete(&[id.to_owned()]).await? > 0)
    }

    /// Returns how many sessions there were.
    pub(crate) async fn delete_where(&self, filter: &Filter) -> Result<u64, StoreError> {
        let (mut deleted, mut selected) = (0, self.selected_ids(filter.clone()));
        while let Some(ids) = selected.next(BATCH_ROWS).await? {
            deleted += self.database.delete(&ids).await?;
        }
        Ok(deleted)
    }
}

impl Database {
    async fn delete(&self, ids: &[String]) -> Result<u64, StoreError> {
        let deleting = self.write(|| async {
            let mut transaction = self.begin_write().await?;
            let removed = remove_sessions(&mut transaction, ids).await?;
            bury(&mut transaction, &removed).await?;
            transaction.commit().await?;
            Ok(removed.len() as u64)
        });
        deleting.await
    }
}

/// Makes sure that no report brings these sessions back.
pub(crate) async fn bury(transaction: &mut Connection, ids: &[String]) -> Result<(), StoreError> {
    let rows = ids.iter().map(|id| vec![id.as_str().into()]).collect();
    let keep = "ON CONFLICT (id) DO NOTHING";
    transaction.insert("tombstones (id)", rows, keep).await.map(drop)
}

/// Returns the ids that were there.
pub(crate) async fn remove_sessions(
    transaction: &mut Connection,
    ids: &[String],
) -> Result<Vec<String>, StoreError> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Param::all(ids);
    // Sessions first: that waits for any writer of their days, or of their packs.
    let sessions = Sql::any_of("DELETE FROM sessions WHERE id", ids.clone(), "RETURNING id, place");
    let read = |row: &mut Row| Ok((row.take::<String>()?, row.take::<Option<_>>()?.map(Place)));
    let (removed, places): (_, Vec<_>) =
        transaction.fetch_as(sessions, read).await?.into_iter().unzip();
    mark_stale(transaction, places.into_iter().flatten().collect()).await?;
    transaction.execute(Sql::any_of("DELETE FROM days WHERE session", ids, "")).await?;
    Ok(removed)
}
