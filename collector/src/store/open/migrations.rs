//! Brings a database's tables up to date, or only checks that this release can read them.

use std::time::Duration;

use sqlx::migrate::{Migrate, MigrateError, Migrator};

use crate::store::error::{OpenError, cause};

/// Tries at migrating, for processes that start together on a database with no lock for it.
const ATTEMPTS: u32 = 10;

pub(super) fn migrator() -> Migrator {
    let mut migrator = sqlx::migrate!();
    // Its lock belongs to a session, which a connection pooler may hand to anyone.
    migrator.set_locking(false);
    migrator
}

pub(super) async fn retry(
    mut attempt: impl AsyncFnMut() -> Result<(), MigrateError>,
) -> Result<(), MigrateError> {
    for _ in 1..ATTEMPTS {
        match attempt().await {
            Err(MigrateError::Execute(_) | MigrateError::ExecuteMigration(..)) => {
                tokio::time::sleep(Duration::from_millis(rand::random_range(20..200))).await;
            }
            outcome => return outcome,
        }
    }
    attempt().await
}

/// Checks, without writing, that this release or an older one made the database.
pub(super) async fn verify(connection: &mut impl Migrate) -> Result<(), MigrateError> {
    let migrator = migrator();
    let applied = match connection.list_applied_migrations(&migrator.table_name).await {
        Err(MigrateError::Execute(error)) if lacks_table(&error) => Vec::new(),
        applied => applied?,
    };
    for made in &applied {
        let mut known = migrator.iter();
        if !known.any(|ours| ours.version == made.version && ours.checksum == made.checksum) {
            return Err(MigrateError::VersionMissing(made.version));
        }
    }
    if applied.is_empty() { Err(MigrateError::VersionNotPresent(1)) } else { Ok(()) }
}

fn lacks_table(error: &sqlx::Error) -> bool {
    error.as_database_error().is_some_and(|error| {
        error.code().as_deref() == Some("42P01") || error.message().starts_with("no such table")
    })
}

/// `located` adds the database's place to any other cause.
pub(super) fn explain(error: MigrateError, located: impl FnOnce(String) -> OpenError) -> OpenError {
    match error {
        MigrateError::VersionNotPresent(_) => OpenError::Foreign,
        MigrateError::VersionMissing(version) | MigrateError::VersionMismatch(version) => {
            OpenError::Newer(version)
        }
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => {
            located(cause(&error))
        }
        other => located(other.to_string()),
    }
}
