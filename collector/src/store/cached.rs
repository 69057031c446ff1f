//! The results of costly queries, kept in the database. So several collectors give the same answer,
//! and only one of them pays for it.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sql::{Row, Sql};
use super::{Store, StoreError};
use crate::session::Damaged;

/// A result that would be kept for less is cheap enough to compute for each caller.
const WORTH_KEEPING: Duration = Duration::from_secs(10);

/// How long a caller waits for a new result, before it makes do with the last.
const PATIENCE: Duration = Duration::from_secs(3);

/// A result this many lifetimes old is not given: all tries at renewing it have failed.
const LIFETIMES_UNTIL_USELESS: u64 = 4;

impl Store {
    /// At least the number of stored sessions, at the cost of two look-ups in an index.
    pub(crate) async fn sessions_at_most(&self) -> Result<u32, StoreError> {
        let select =
            "SELECT (SELECT max(number) FROM sessions) - (SELECT min(number) FROM sessions) + 1";
        let span = self.database.query(Sql::new(select, []), Row::take::<Option<i64>>).await?;
        Ok(span.into_iter().flatten().sum::<i64>().try_into().unwrap_or(u32::MAX))
    }

    /// What `query` gave at most about `lifetime` ago. `None` while there is no such result yet.
    pub(crate) async fn cached<T: Serialize + DeserializeOwned + Send + 'static>(
        &self,
        name: &'static str,
        lifetime: Duration,
        query: impl Future<Output = Result<T, StoreError>> + Send + 'static,
    ) -> Result<Option<T>, StoreError> {
        if lifetime < WORTH_KEEPING {
            return query.await.map(Some);
        }
        let (now_ms, lifetime_ms) = (self.database.now_ms(), lifetime.as_millis() as u64);
        let select = "SELECT claimed_ms, made_ms, result FROM cached_results WHERE name = ?";
        let read = |row: &mut Row| Ok((row.take()?, row.take()?, row.take::<Vec<u8>>()?));
        let stored = self.database.query(Sql::new(select, [name.into()]), read).await?.pop();
        let (claimed_ms, made_ms, result) = stored.unwrap_or_default();

        if now_ms.abs_diff(claimed_ms) >= lifetime_ms
            && self.claim(name, claimed_ms, now_ms).await?
        {
            // A task of its own, so that it goes on when the caller has left.
            let renewal = tokio::spawn(self.clone().renew(name, query));
            if let Ok(Ok(Some(renewed))) = tokio::time::timeout(PATIENCE, renewal).await {
                return Ok(Some(renewed));
            }
        }
        let is_usable = now_ms.abs_diff(made_ms) < LIFETIMES_UNTIL_USELESS * lifetime_ms;
        Ok(postcard::from_bytes(&result).ok().filter(|_| is_usable))
    }

    /// Whether no other collector has claimed the renewal since `last_claim_ms`.
    async fn claim(&self, name: &str, last_claim_ms: i64, now_ms: i64) -> Result<bool, StoreError> {
        let claim = "INSERT INTO cached_results (name, claimed_ms, made_ms, result) \
                     VALUES (?, ?, 0, ?) ON CONFLICT (name) DO UPDATE \
                     SET claimed_ms = excluded.claimed_ms WHERE cached_results.claimed_ms = ?";
        let values = || vec![name.into(), now_ms.into(), Vec::new().into(), last_claim_ms.into()];
        Ok(self.update(claim, values).await? > 0)
    }

    async fn renew<T: Serialize>(
        self,
        name: &str,
        query: impl Future<Output = Result<T, StoreError>>,
    ) -> Option<T> {
        let renewing = async {
            let result = query.await?;
            let bytes = postcard::to_allocvec(&result).map_err(Damaged::from)?;
            let update = "UPDATE cached_results SET made_ms = ?, result = ? WHERE name = ?";
            let values = || vec![self.database.now_ms().into(), bytes.clone().into(), name.into()];
            self.update(update, values).await.map(|_| result)
        };
        let failed = |cause: &StoreError| tracing::warn!(name, %cause, "a cached query failed");
        renewing.await.inspect_err(failed).ok()
    }
}
