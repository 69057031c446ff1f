//! How a store fails, and which failures are worth another try.

use std::time::Duration;

use crate::session::Damaged;

/// A failure of an open store. Its text is safe to log.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error("too many reports are waiting to be stored")]
    Busy,
    #[error("the query ran past its time limit")]
    TimedOut,
    #[error("the answer has too many rows; add a filter, or group by something coarser")]
    TooManyRows,
    #[error("another writer kept changing the same sessions")]
    Conflict,
    #[error("the database is damaged: {0}")]
    Corrupt(String),
    #[error("stored data is damaged, or from a newer release")]
    Damaged,
    #[error("the database failed: {0}")]
    Unavailable(String),
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code());
        match code.as_deref() {
            // Serialization failure and deadlock.
            Some("40001" | "40P01") => Self::Conflict,
            // `query_canceled`, and `SQLITE_INTERRUPT`.
            Some("57014" | "9") => Self::TimedOut,
            // `data_corrupted` and `index_corrupted`, and the kinds of `SQLITE_CORRUPT`.
            Some("XX001" | "XX002" | "11" | "267" | "779") => Self::Corrupt(cause(&error)),
            _ if matches!(error, sqlx::Error::ColumnDecode { .. }) => Self::Corrupt(cause(&error)),
            _ => Self::Unavailable(cause(&error)),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(_: serde_json::Error) -> Self {
        Damaged.into()
    }
}

impl From<Damaged> for StoreError {
    fn from(_: Damaged) -> Self {
        Self::Damaged
    }
}

/// What went wrong, without sqlx's preamble.
pub(crate) fn cause(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(error) => error.message().to_owned(),
        sqlx::Error::Io(error) => error.to_string(),
        sqlx::Error::PoolTimedOut => "no connection could be had in time".to_owned(),
        other => other.to_string(),
    }
}

/// Why a store did not open: the cause and the cure, never the password.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OpenError {
    #[error("the database URL is not usable; write sqlite://PATH or postgres://USER@HOST/NAME")]
    Url,
    #[error(
        "the database URL is not usable: escape each of # / ? @ & in its password (as %23 %2F %3F \
         %40 %26), or give the password in PGPASSWORD; the form is postgres://USER@HOST:PORT/NAME"
    )]
    Unescaped,
    #[error("a SQLite URL takes no options; write sqlite://PATH")]
    FileOptions,
    #[error("the database option `{name}` {problem}")]
    Option { name: String, problem: &'static str },
    #[error("cannot trust the database at {server}: {cause}; {cure}")]
    Certificate { server: String, cause: String, cure: &'static str },
    #[error("this is not a hushbeat database; give --database the URL that `serve` has")]
    Foreign,
    #[error(
        "cannot open the database {path}: {cause}; give --database the path of a hushbeat \
         database, or of a new file, in a folder that this user can write"
    )]
    File { path: String, cause: String },
    #[error(
        "cannot read the database {path}: {cause}; give --database the URL that `serve` has, as a \
         user who may read the file"
    )]
    Unreadable { path: String, cause: String },
    #[error("there is no database at {0}; give --database the URL that `serve` has")]
    Missing(String),
    #[error(
        "cannot use the database at {server}: {cause}; check --database, and that the server \
         runs and lets this user read, or for `serve` and `import` create, its tables"
    )]
    Server { server: String, cause: String },
    #[error(
        "the database was written by a newer release of hushbeat, or by another program \
         (migration {0}), and was left untouched; upgrade the collector, or name another database"
    )]
    Newer(i64),
    #[error("cannot finish upgrading the database: {0}; start again to go on from there")]
    Upgrade(StoreError),
}

/// Runs a transaction again, a little later each time, while it loses to other writers.
pub(crate) async fn retry_conflicts<T, F>(transaction: impl Fn() -> F) -> Result<T, StoreError>
where
    F: Future<Output = Result<T, StoreError>>,
{
    const ATTEMPTS: u32 = 20;
    for attempt in 1..ATTEMPTS {
        match transaction().await {
            Err(StoreError::Conflict) => {
                let longest_ms = 2_u64.pow(attempt.min(9));
                tokio::time::sleep(Duration::from_millis(rand::random_range(0..longest_ms))).await;
            }
            outcome => return outcome,
        }
    }
    transaction().await
}
