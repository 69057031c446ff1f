//! The store's hashing secret. It is made only when first needed, so a store that has hashed
//! nothing can still take a backup's.

use super::sql::Sql;
use super::{Database, StoreError};
use crate::session::{Report, Secret, Session};

const SELECT: &str = "SELECT value FROM meta WHERE name = 'secret'";

impl Database {
    /// What a report says, with its guessable identifiers hashed.
    pub(crate) async fn session_of(&self, report: &Report) -> Result<Option<Session>, StoreError> {
        Ok(match report.needs_secret() {
            // Boxed, or every report would carry room for a transaction.
            true => report.to_session(Box::pin(self.secret_or(Secret::random)).await?),
            false => report.to_session(&Secret(String::new())),
        })
    }

    /// The secret, which becomes the one on `offer` if there is none yet.
    pub(crate) async fn secret_or(
        &self,
        offer: impl Fn() -> Secret,
    ) -> Result<&Secret, StoreError> {
        let settle = || async {
            let mut transaction = self.begin_write().await?;
            let row = vec!["secret".into(), offer().0.into()];
            let keep = "ON CONFLICT (name) DO NOTHING";
            transaction.insert("meta (name, value)", vec![row], keep).await?;
            let secret = transaction.fetch_one(Sql::new(SELECT, [])).await?.take()?;
            transaction.commit().await.map(|()| Secret(secret))
        };
        self.secret.get_or_try_init(|| self.write(settle)).await
    }

    pub(crate) async fn secret_if_made(&self) -> Result<Option<Secret>, StoreError> {
        let found = self.query(Sql::new(SELECT, []), |row| row.take().map(Secret));
        Ok(found.await?.pop())
    }
}
