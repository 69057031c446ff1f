//! Connects to PostgreSQL or CockroachDB.
//!
//! A pooler such as PgBouncer may give each transaction another of PostgreSQL's connections, and
//! cannot be told from the server itself. So nothing there outlasts a transaction: no setting, no
//! lock and no prepared statement.

use std::time::{Duration, Instant};

use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, PgConnection, Row as _};

use super::postgres_url::Server;
use super::{KEPT_STATEMENTS, READERS, migrations};
use crate::store::connection::{Pool, Pools};
use crate::store::error::OpenError;
use crate::store::{StoreOptions, WRITE_TIME};

/// For reports, for retention, and for a deletion or a readiness probe.
const WRITERS: u32 = 3;

/// How long to keep trying for a connection. A caller is better served by a quick 503.
const CONNECTION_WAIT: Duration = Duration::from_secs(5);

/// For each try at migrating.
const SCHEMA_CHANGE_WAIT: Duration = Duration::from_secs(10);

/// Collectors that start together migrate in turn. The lock's key is "hushbeat" in ASCII.
const BEGIN_MIGRATION: &str = "BEGIN; SET LOCAL client_min_messages = warning; \
                               SELECT pg_advisory_xact_lock(7527049244384256372)";

pub(super) async fn open(server: &Server, settings: &StoreOptions) -> Result<Pools, OpenError> {
    connect(server, settings).await.map_err(|error| {
        migrations::explain(error, |cause| match certificate_cure(&cause) {
            Some(cure) => OpenError::Certificate { server: server.address(), cause, cure },
            None => OpenError::Server { server: server.address(), cause },
        })
    })
}

async fn connect(server: &Server, settings: &StoreOptions) -> Result<Pools, MigrateError> {
    let options = (server.options.clone())
        // PgBouncer refuses this parameter, and no column holds a float.
        .extra_float_digits(None)
        .statement_cache_capacity(0)
        .disable_statement_logging();
    let connecting = tokio::time::timeout(server.connect_time, options.connect());
    let mut first = connecting.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
    let version = sqlx::raw_sql("SELECT version()").fetch_one(&mut first).await?;
    let is_cockroach = version.try_get::<String, _>(0)?.contains("CockroachDB");
    if settings.read_only {
        let mut transaction = first.begin().await?;
        migrations::verify(&mut *transaction).await?;
        transaction.rollback().await?;
    } else {
        migrations::retry(async || migrate(&mut first, is_cockroach).await).await?;
    }
    first.close().await?;

    let pool = if is_cockroach { cockroach_pool } else { postgres_pool };
    Ok(Pools {
        writers: pool(options.clone(), WRITERS, WRITE_TIME),
        readers: pool(options, READERS, settings.query_timeout),
    })
}

async fn migrate(connection: &mut PgConnection, is_cockroach: bool) -> Result<(), MigrateError> {
    let migrator = migrations::migrator();
    // CockroachDB has neither advisory locks nor nested transactions.
    if is_cockroach {
        migrator.run_direct(None, &mut *connection, false).await?;
        return Ok(wait_for_schema_changes(connection).await?);
    }
    let mut transaction = connection.begin_with(BEGIN_MIGRATION).await?;
    migrator.run_direct(None, &mut *transaction, false).await?;
    Ok(transaction.commit().await?)
}

/// CockroachDB alters a table after the commit, so a migration that another collector has recorded
/// may still be under way. It makes the changes in order, and this index is the last of them.
async fn wait_for_schema_changes(connection: &mut PgConnection) -> Result<(), sqlx::Error> {
    const PROBE: &str = "SELECT number FROM sessions@sessions_by_oldest_day LIMIT 0";
    let deadline = Instant::now() + SCHEMA_CHANGE_WAIT;
    loop {
        match sqlx::raw_sql(PROBE).execute(&mut *connection).await {
            Err(sqlx::Error::Database(_)) if Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            outcome => return outcome.map(drop),
        }
    }
}

fn pool_of(size: u32) -> PgPoolOptions {
    PgPoolOptions::new().max_connections(size).acquire_timeout(CONNECTION_WAIT)
}

fn postgres_pool(options: PgConnectOptions, size: u32, statement_time: Duration) -> Pool {
    // The last keeps a collector that is cut off from holding its locks for ever.
    let settings = format!(
        "SET LOCAL statement_timeout = {}; SET LOCAL jit = off; \
         SET LOCAL idle_in_transaction_session_timeout = '60s'",
        statement_time.as_millis()
    );
    Pool::Postgres(pool_of(size).connect_lazy_with(options), Some(settings.into()))
}

/// CockroachDB has no `SET LOCAL` before 21.2, and needs no pooler.
fn cockroach_pool(options: PgConnectOptions, size: u32, statement_time: Duration) -> Pool {
    let pool = pool_of(size).after_connect(move |connection, _| {
        let limit = format!("SET statement_timeout = {}", statement_time.as_millis());
        Box::pin(
            async move { sqlx::raw_sql(AssertSqlSafe(limit)).execute(connection).await.map(drop) },
        )
    });
    Pool::Postgres(pool.connect_lazy_with(options.statement_cache_capacity(KEPT_STATEMENTS)), None)
}

/// What to do about a certificate that was refused. sqlx gives the cause only as text.
fn certificate_cure(cause: &str) -> Option<&'static str> {
    let has = |words| cause.contains(words);
    has("invalid peer certificate").then(|| {
        if has("CaUsedAsEndEntity") || has("UnsupportedCertVersion") {
            "the server's certificate is an authority's, as `openssl req -x509` makes by default, \
             or of version 1; make it again with `-addext basicConstraints=critical,CA:FALSE \
             -addext subjectAltName=DNS:HOST`"
        } else if has("not valid for name") || has("NotValidForName") {
            "connect by a name in its subjectAltName, or make it again with `-addext \
             subjectAltName=DNS:HOST`; its common name does not count"
        } else if has("UnknownIssuer") || has("BadSignature") {
            "give the authority that signed it as sslrootcert=FILE"
        } else {
            "give the server a valid one"
        }
    })
}
