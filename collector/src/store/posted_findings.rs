//! Which findings the webhook has had, so that restarts and other collectors do not post them again.

use std::time::Duration;

use super::sql::{Row, Sql};
use super::{Store, StoreError};
use crate::session::DAY_MS;

/// A finding that has not held for this long is forgotten, and is new if it comes back.
const FORGOTTEN_AFTER_MS: i64 = 2 * DAY_MS;

/// How far `last_seen_ms` may lag, so that a search which finds nothing new seldom writes.
const REFRESH_MS: i64 = DAY_MS / 24;

impl Store {
    /// Records that these findings hold now. Returns those that have yet to be posted.
    pub(crate) async fn note_findings(&self, ids: &[String]) -> Result<Vec<String>, StoreError> {
        let now_ms = self.database.now_ms();
        let select = Sql::new("SELECT id, last_seen_ms, is_posted FROM posted_findings", []);
        let read =
            |row: &mut Row| Ok((row.take::<String>()?, row.take::<i64>()?, row.take::<i64>()?));
        let known = self.database.query(select, read).await?;
        let find = |id: &String| known.iter().find(|(known, ..)| known == id);
        let is_fresh = |id| find(id).is_some_and(|(_, seen_ms, _)| now_ms - seen_ms < REFRESH_MS);
        let cutoff_ms = now_ms - FORGOTTEN_AFTER_MS;
        if !ids.iter().all(is_fresh) || known.iter().any(|(_, seen_ms, _)| *seen_ms < cutoff_ms) {
            let noting = self.database.write(|| async {
                let mut transaction = self.database.begin_write().await?;
                let rows = ids.iter().map(|id| vec![id.as_str().into(), now_ms.into()]).collect();
                let refresh = "ON CONFLICT (id) DO UPDATE SET last_seen_ms = excluded.last_seen_ms";
                transaction.insert("posted_findings (id, last_seen_ms)", rows, refresh).await?;
                let forget = "DELETE FROM posted_findings WHERE last_seen_ms < ?";
                transaction.execute(Sql::new(forget, [cutoff_ms.into()])).await?;
                transaction.commit().await
            });
            noting.await?;
        }
        let is_posted = |id: &String| find(id).is_some_and(|(.., is_posted)| *is_posted != 0);
        Ok(ids.iter().filter(|id| !is_posted(id)).cloned().collect())
    }

    /// Whether this collector, and for `time` no other, may post the finding.
    pub(crate) async fn claim_finding(&self, id: &str, time: Duration) -> Result<bool, StoreError> {
        let now_ms = self.database.now_ms();
        let until_ms = now_ms + time.as_millis() as i64;
        let claim = "UPDATE posted_findings SET claimed_until_ms = ? \
                     WHERE id = ? AND is_posted = 0 AND claimed_until_ms <= ?";
        Ok(self.update(claim, || vec![until_ms.into(), id.into(), now_ms.into()]).await? > 0)
    }

    pub(crate) async fn release_finding(
        &self,
        id: &str,
        is_posted: bool,
    ) -> Result<(), StoreError> {
        let release = "UPDATE posted_findings SET claimed_until_ms = 0, is_posted = ? \
                       WHERE id = ? AND is_posted = 0";
        self.update(release, || vec![is_posted.into(), id.into()]).await.map(drop)
    }
}
