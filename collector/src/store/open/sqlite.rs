//! Opens a SQLite file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection as _, SqliteConnection};

use super::{KEPT_STATEMENTS, READERS, migrations};
use crate::store::StoreOptions;
use crate::store::connection::{Pool, Pools};
use crate::store::error::OpenError;

/// How long a write waits for another process's, such as an import's.
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// Enough for the inner pages of the indexes of some millions of sessions.
const WRITER_CACHE_KIB: u32 = 4096;

/// Pages in SQLite's log between two checkpoints. Each page that repeats is copied once.
const CHECKPOINT_PAGES: u32 = 8000;

/// A batch's rows, so that SQLite's thread need not wait for each to be taken.
const BUFFERED_ROWS: usize = 256;

pub(super) async fn open(path: &Path, settings: &StoreOptions) -> Result<Pools, OpenError> {
    let shown = path.display().to_string();
    let options = SqliteConnectOptions::new()
        .filename(path)
        .row_buffer_size(BUFFERED_ROWS)
        .busy_timeout(LOCK_WAIT)
        .statement_cache_capacity(KEPT_STATEMENTS)
        .disable_statement_logging();
    let opened = match settings.read_only {
        true if matches!(fs::exists(path), Ok(false)) => return Err(OpenError::Missing(shown)),
        true => open_to_read(path, options).await,
        false => open_to_write(path, options).await,
    };
    let located = |cause| match settings.read_only {
        true => OpenError::Unreadable { path: shown, cause },
        false => OpenError::File { path: shown, cause },
    };
    opened.map_err(|error| migrations::explain(error, located))
}

async fn open_to_write(path: &Path, options: SqliteConnectOptions) -> Result<Pools, MigrateError> {
    create_privately(path).map_err(sqlx::Error::Io)?;
    let options = options
        .synchronous(SqliteSynchronous::Full)
        .pragma("secure_delete", "on")
        .pragma("journal_size_limit", "67108864");

    let mut first = SqliteConnection::connect_with(&options).await?;
    migrations::retry(async || {
        migrations::migrator().run_direct(None, &mut first, false).await?;
        // Only now, since it changes the file: a refused database stays as it was.
        let use_log = sqlx::query("PRAGMA journal_mode = WAL");
        use_log.execute(&mut first).await?;
        Ok(())
    })
    .await?;
    first.close().await?;

    // An insert of several rows keeps their old pages, by default in a file.
    let writing = options
        .clone()
        .pragma("temp_store", "memory")
        .pragma("cache_size", format!("-{WRITER_CACHE_KIB}"))
        .pragma("wal_autocheckpoint", CHECKPOINT_PAGES.to_string());
    let reading = options.pragma("query_only", "on");
    Ok(Pools { writers: pool(1, writing), readers: pool(READERS, reading) })
}

async fn open_to_read(path: &Path, options: SqliteConnectOptions) -> Result<Pools, MigrateError> {
    let has_log = log_bytes(path).is_some();
    let options = options
        // SQLite's read-only mode would leave a new, empty log behind. Its other mode removes
        // that one, but would copy an old log into the file.
        .read_only(has_log)
        // In a folder that this user cannot write, SQLite cannot make a log at all.
        .immutable(!has_log && !can_write(path))
        .pragma("query_only", "on")
        // These two make SQLite read what it can of a damaged file, and check what it reads.
        .pragma("writable_schema", "on")
        .pragma("cell_size_check", "on");
    let mut first = SqliteConnection::connect_with(&options).await?;
    let verified = migrations::verify(&mut first).await;
    first.close().await?;
    verified?;
    Ok(Pools { writers: pool(1, options.clone()), readers: pool(READERS, options) })
}

fn pool(size: u32, options: SqliteConnectOptions) -> Pool {
    let pool = SqlitePoolOptions::new()
        .max_connections(size)
        .acquire_timeout(LOCK_WAIT)
        .test_before_acquire(false);
    Pool::Sqlite(pool.connect_lazy_with(options))
}

/// The size of the file's write-ahead log, which it has while in use and after a crash.
fn log_bytes(path: &Path) -> Option<u64> {
    let mut log = fs::canonicalize(path).ok()?.into_os_string();
    log.push("-wal");
    Some(fs::metadata(log).ok()?.len())
}

/// Whether this user may write the file and make others beside it.
#[cfg(unix)]
fn can_write(path: &Path) -> bool {
    let writable = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    fs::canonicalize(path).is_ok_and(|path| writable(&path) && path.parent().is_some_and(writable))
}

#[cfg(windows)]
fn can_write(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| !file.permissions().readonly())
}

/// Compares the file's length with the page size and page count in its header.
pub(super) fn is_cut_short(path: &Path) -> bool {
    let mut header = [0; 32];
    let read = File::open(path).and_then(|mut file| {
        file.read_exact(&mut header)?;
        Ok(file.metadata()?.len())
    });
    let Some(length) = read.ok().filter(|_| header.starts_with(b"SQLite format 3\0")) else {
        return false;
    };
    let page_bytes = match u16::from_be_bytes([header[16], header[17]]) {
        0 | 1 => 65_536,
        bytes => u64::from(bytes),
    };
    let pages = u32::from_be_bytes([header[28], header[29], header[30], header[31]]);
    // While a log is copied into the file, the header may be ahead of the rest.
    log_bytes(path).unwrap_or(0) == 0 && length < u64::from(pages) * page_bytes
}

/// The file holds the hashing secret, so it is its owner's alone.
fn create_privately(path: &Path) -> io::Result<()> {
    // Closing a descriptor would release the locks of every connection in this process.
    if path.is_file() {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    file.create(true).append(true).open(path).map(drop)
}
