//! The retention that the database was last served with, and what another would erase.

use super::sql::{Row, Sql};
use super::{Store, StoreError};
use crate::session::Day;

impl Store {
    pub(crate) async fn last_retention(&self) -> Result<Option<String>, StoreError> {
        let select = Sql::new("SELECT value FROM meta WHERE name = 'retention'", []);
        Ok(self.database.query(select, Row::take).await?.pop())
    }

    pub(crate) async fn set_last_retention(&self, retention: &str) -> Result<(), StoreError> {
        let setting = self.database.write(|| async {
            let mut transaction = self.database.begin_write().await?;
            let row = vec!["retention".into(), retention.into()];
            let replace = "ON CONFLICT (name) DO UPDATE SET value = excluded.value";
            transaction.insert("meta (name, value)", vec![row], replace).await?;
            transaction.commit().await
        });
        setting.await
    }

    /// Whether erasing what is older than `cutoff_ms` would erase anything of a day before today.
    pub(crate) async fn has_earlier_days_before(&self, cutoff_ms: i64) -> Result<bool, StoreError> {
        let moment_ms = cutoff_ms.min(self.database.today().start_ms());
        for (select, before) in [
            ("SELECT id FROM sessions WHERE last_seen_ms < ? LIMIT 1", moment_ms),
            ("SELECT session FROM days WHERE day >= 0 AND day < ? LIMIT 1", Day::of(cutoff_ms).0),
        ] {
            let found = self.database.query(Sql::new(select, [before.into()]), |_| Ok(()));
            if !found.await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
