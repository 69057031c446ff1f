//! An empty database for one test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushbeat_test_support::collector::sqlite_url;
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use url::Url;

/// A PostgreSQL or CockroachDB server on which the tests may create databases.
const SERVER_VARIABLE: &str = "HUSHBEAT_TEST_DATABASE";

/// A pooler in front of that server, for the collector to use.
const POOLER_VARIABLE: &str = "HUSHBEAT_TEST_POOLER";

/// An empty database, and a scratch folder that lives as long as any clone.
#[derive(Clone)]
pub(crate) struct Database {
    pub(crate) url: String,
    /// For a test's own SQL, past any pooler.
    pub(crate) direct_url: String,
    folder: Arc<TempDir>,
}

impl Database {
    /// On the server that `HUSHBEAT_TEST_DATABASE` names, or else a SQLite file.
    pub(crate) async fn new() -> Self {
        let mut database = Self::sqlite();
        if let Ok(server) = std::env::var(SERVER_VARIABLE) {
            let name = format!("test_{}", uuid::Uuid::new_v4().simple());
            let mut admin = PgConnection::connect(&server).await.expect(SERVER_VARIABLE);
            let create = AssertSqlSafe(format!("CREATE DATABASE {name}"));
            sqlx::raw_sql(create).execute(&mut admin).await.unwrap();
            let named = |server: &str| {
                let mut url = Url::parse(server).unwrap();
                url.set_path(&name);
                String::from(url)
            };
            database.direct_url = named(&server);
            database.url = named(&std::env::var(POOLER_VARIABLE).unwrap_or(server));
        }
        database
    }

    /// A SQLite file in `folder()`, whatever the environment says.
    pub(crate) fn sqlite() -> Self {
        let folder = Arc::new(TempDir::new().unwrap());
        let url = sqlite_url(&folder.path().join("hushbeat.db"));
        Self { direct_url: url.clone(), url, folder }
    }

    /// The one number that a query gives.
    pub(crate) async fn number(&self, select: &'static str) -> i64 {
        if self.url.starts_with("sqlite") {
            let mut file = SqliteConnection::connect(&self.url).await.unwrap();
            sqlx::query_scalar(select).fetch_one(&mut file).await.unwrap()
        } else {
            let mut server = PgConnection::connect(&self.direct_url).await.unwrap();
            sqlx::query_scalar(select).fetch_one(&mut server).await.unwrap()
        }
    }

    /// Changes the database behind the collector's back.
    pub(crate) async fn execute(&self, statement: &str) {
        let statement = sqlx::raw_sql(AssertSqlSafe(statement.to_owned()));
        if self.url.starts_with("sqlite") {
            let mut file = SqliteConnection::connect(&self.url).await.unwrap();
            statement.execute(&mut file).await.unwrap();
            file.close().await.unwrap();
        } else {
            let mut server = PgConnection::connect(&self.direct_url).await.unwrap();
            statement.execute(&mut server).await.unwrap();
        }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a scratch file.
    pub(crate) fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder().join(name);
        std::fs::write(&path, content).unwrap();
        path
    }
}
