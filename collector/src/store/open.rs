//! From a URL to a migrated database, with one pool for writes and one for reads.

use std::path::Path;
use std::time::Duration;

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, PgConnection, SqliteConnection};

use super::StoreOptions;
use super::connection::Pool;
use super::error::{OpenError, cause};

/// Queries that run at once. More would only share the same cores.
pub(crate) const READERS: u32 = 4;

/// On a server: for reports, for retention, and for a deletion or a readiness probe.
const SERVER_WRITERS: u32 = 3;

/// How long to keep trying for a connection. A caller is better served by a quick 503.
const CONNECTION_WAIT: Duration = Duration::from_secs(5);

/// How long a write waits for another process's, such as an import's.
const SQLITE_LOCK_WAIT: Duration = Duration::from_secs(10);

/// Time for a server to answer at start-up.
const CONNECT_TIME: Duration = Duration::from_secs(15);

/// Room for each length of each batched statement.
const KEPT_STATEMENTS: usize = 256;

/// Enough for the inner pages of the indexes of some millions of sessions.
const WRITER_CACHE_KIB: u32 = 4096;

/// Pages in SQLite's log between two checkpoints. Each page that repeats is copied once.
const CHECKPOINT_PAGES: u32 = 8000;

/// A batch's rows, so that SQLite's thread need not wait for each to be taken.
const BUFFERED_ROWS: usize = 256;

/// Tries at migrating, for processes that start together on a store with no lock for it.
const MIGRATION_ATTEMPTS: u32 = 5;

/// Apart, so that no number of slow queries keeps a report from its connection.
pub(crate) struct Pools {
    pub(crate) writers: Pool,
    pub(crate) readers: Pool,
}

pub(crate) async fn open(url: &str, settings: &StoreOptions) -> Result<Pools, OpenError> {
    match url.split_once("://") {
        Some(("sqlite", "" | ":memory:")) => Err(OpenError::Url),
        Some(("sqlite", path)) => {
            // What other programs need in order to create the file.
            let path = path.strip_suffix("?mode=rwc").unwrap_or(path);
            if !settings.creates_file && matches!(std::fs::exists(path), Ok(false)) {
                return Err(OpenError::Missing(path.to_owned()));
            }
            let opened = open_file(Path::new(path)).await;
            opened.map_err(|error| {
                explain(error, |cause| OpenError::File { path: path.to_owned(), cause })
            })
        }
        Some(("postgres" | "postgresql", _)) => {
            let options: PgConnectOptions = url.parse().map_err(|_| OpenError::Url)?;
            let server = format!("{}:{}", options.get_host(), options.get_port());
            let opened = open_server(options, settings.query_timeout).await;
            opened.map_err(|error| explain(error, |cause| OpenError::Server { server, cause }))
        }
        _ => Err(OpenError::Url),
    }
}

fn explain(error: MigrateError, located: impl FnOnce(String) -> OpenError) -> OpenError {
    match error {
        MigrateError::VersionMissing(version) | MigrateError::VersionMismatch(version) => {
            OpenError::Newer(version)
        }
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => {
            located(cause(&error))
        }
        other => located(other.to_string()),
    }
}

fn migrator() -> Migrator {
    sqlx::migrate!()
}

async fn migrate(
    mut attempt: impl AsyncFnMut() -> Result<(), MigrateError>,
) -> Result<(), MigrateError> {
    for _ in 1..MIGRATION_ATTEMPTS {
        match attempt().await {
            Err(MigrateError::Execute(_) | MigrateError::ExecuteMigration(..)) => {
                tokio::time::sleep(Duration::from_millis(rand::random_range(20..200))).await;
            }
            outcome => return outcome,
        }
    }
    attempt().await
}

async fn open_file(path: &Path) -> Result<Pools, MigrateError> {
    create_privately(path).map_err(sqlx::Error::Io)?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .synchronous(SqliteSynchronous::Full)
        .row_buffer_size(BUFFERED_ROWS)
        .busy_timeout(SQLITE_LOCK_WAIT)
        .pragma("secure_delete", "on")
        .pragma("journal_size_limit", "67108864")
        .statement_cache_capacity(KEPT_STATEMENTS)
        .disable_statement_logging();

    let mut first = SqliteConnection::connect_with(&options).await?;
    migrate(async || {
        migrator().run_direct(None, &mut first, false).await?;
        // Only now, since it changes the file: a refused database stays as it was.
        let use_log = sqlx::query("PRAGMA journal_mode = WAL");
        use_log.execute(&mut first).await?;
        Ok(())
    })
    .await?;
    first.close().await?;

    let pool = |size| {
        SqlitePoolOptions::new()
            .max_connections(size)
            .acquire_timeout(SQLITE_LOCK_WAIT)
            .test_before_acquire(false)
    };
    // An insert of several rows keeps their old pages, by default in a file.
    let writing = options
        .clone()
        .pragma("temp_store", "memory")
        .pragma("cache_size", format!("-{WRITER_CACHE_KIB}"))
        .pragma("wal_autocheckpoint", CHECKPOINT_PAGES.to_string());
    let writers = pool(1).connect_lazy_with(writing);
    let reading = options.pragma("query_only", "on");
    Ok(Pools {
        writers: Pool::Sqlite(writers),
        readers: Pool::Sqlite(pool(READERS).connect_lazy_with(reading)),
    })
}

/// The file holds the hashing secret, so it is its owner's alone.
fn create_privately(path: &Path) -> std::io::Result<()> {
    // Closing a descriptor would release the locks of every connection in this process.
    if path.is_file() {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut file = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    file.create(true).append(true).open(path).map(drop)
}

async fn open_server(
    options: PgConnectOptions,
    query_timeout: Duration,
) -> Result<Pools, MigrateError> {
    let options = options.statement_cache_capacity(KEPT_STATEMENTS).disable_statement_logging();
    let connecting = tokio::time::timeout(CONNECT_TIME, PgConnection::connect_with(&options));
    let mut first = connecting.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
    let version = sqlx::query_scalar::<_, String>("SELECT version()");
    let is_cockroach = version.fetch_one(&mut first).await?.contains("CockroachDB");
    if !is_cockroach {
        let quiet = sqlx::query("SET client_min_messages = warning");
        quiet.execute(&mut first).await?;
    }
    let mut migrator = migrator();
    migrator.set_locking(!is_cockroach);
    migrate(async || migrator.run_direct(None, &mut first, false).await).await?;
    first.close().await?;

    let pool = |size, statement_time: Duration| {
        let mut settings = format!("SET statement_timeout = {};", statement_time.as_millis());
        if !is_cockroach {
            // A plan made while the tables were empty is ten times slower once they are not.
            settings += "SET plan_cache_mode = force_custom_plan; SET jit = off;";
            // A collector that is cut off must not hold its sessions' locks for ever.
            settings += "SET idle_in_transaction_session_timeout = '60s'";
        }
        let pool = PgPoolOptions::new()
            .max_connections(size)
            .acquire_timeout(CONNECTION_WAIT)
            .after_connect(move |connection, _| {
                let settings = sqlx::raw_sql(AssertSqlSafe(settings.clone()));
                Box::pin(async move { settings.execute(connection).await.map(drop) })
            });
        Pool::Postgres(pool.connect_lazy_with(options.clone()))
    };
    Ok(Pools {
        writers: pool(SERVER_WRITERS, super::WRITE_TIME),
        readers: pool(READERS, query_timeout),
    })
}
