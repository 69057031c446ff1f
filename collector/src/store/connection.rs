//! One connection to any store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::pool::PoolConnection;
use sqlx::query::Query;
use sqlx::{AssertSqlSafe, Database, Encode, PgPool, Postgres, Sqlite, SqlitePool, Type};
use tokio::sync::OwnedSemaphorePermit;

use super::StoreError;
use super::sql::{Dialect, Param, Row, Sql, number_placeholders, tuple};

/// Rows in one `INSERT`. Longer statements gain nothing, and each length is prepared and kept.
const ROWS_PER_INSERT: usize = 64;

/// SQLite's steps between two looks at the clock: about a millisecond.
const STEPS_PER_DEADLINE_CHECK: i32 = 10_000;

/// Apart, so that no number of slow queries keeps a report from its connection.
pub(crate) struct Pools {
    pub(crate) writers: Pool,
    pub(crate) readers: Pool,
}

pub(crate) enum Pool {
    Sqlite(SqlitePool),
    /// With the settings that begin each transaction, if a pooler may be in between.
    Postgres(PgPool, Option<Arc<str>>),
}

impl Pool {
    pub(crate) async fn acquire(&self) -> Result<Connection, StoreError> {
        let (link, settings) = match self {
            Self::Sqlite(pool) => (Link::Sqlite(pool.acquire().await?), None),
            Self::Postgres(pool, settings) => {
                (Link::Postgres(pool.acquire().await?), settings.clone())
            }
        };
        Ok(Connection { link, settings, in_transaction: false, query_turn: None })
    }

    pub(crate) async fn close(&self) {
        match self {
            Self::Sqlite(pool) => pool.close().await,
            Self::Postgres(pool, _) => pool.close().await,
        }
    }
}

enum Link {
    Sqlite(PoolConnection<Sqlite>),
    Postgres(PoolConnection<Postgres>),
}

/// Dropped inside a transaction, it closes. That rolls back whatever state a full disk or a
/// cancelled request left it in, where a `ROLLBACK` can itself fail.
pub(crate) struct Connection {
    link: Link,
    /// Run at the start of each transaction. With these, no statement runs outside one.
    settings: Option<Arc<str>>,
    in_transaction: bool,
    /// Held by a reader. SQLite stops a query once this is dropped.
    query_turn: Option<Arc<OwnedSemaphorePermit>>,
}

impl Connection {
    pub(crate) fn dialect(&self) -> Dialect {
        match self.link {
            Link::Sqlite(_) => Dialect::Sqlite,
            Link::Postgres(_) => Dialect::Postgres,
        }
    }

    /// Readies it for queries, which may run for `limit` at most.
    pub(crate) async fn for_queries(
        mut self,
        turn: OwnedSemaphorePermit,
        limit: Duration,
    ) -> Result<Self, StoreError> {
        let turn = Arc::downgrade(self.query_turn.insert(Arc::new(turn)));
        // A server has its limit in its settings.
        if let Link::Sqlite(link) = &mut self.link {
            let deadline = Instant::now() + limit;
            let is_awaited = move || turn.strong_count() > 0 && Instant::now() < deadline;
            let mut handle = link.lock_handle().await?;
            handle.set_progress_handler(STEPS_PER_DEADLINE_CHECK, is_awaited);
        }
        Ok(self)
    }

    pub(crate) async fn begin(mut self, statement: &'static str) -> Result<Self, StoreError> {
        self.start_transaction(statement).await.map(|()| self)
    }

    pub(crate) async fn commit(mut self) -> Result<(), StoreError> {
        self.end_transaction().await
    }

    async fn start_transaction(&mut self, begin: &'static str) -> Result<(), StoreError> {
        self.in_transaction = true;
        match &self.settings {
            Some(settings) => self.run_script(format!("{begin}; {settings}")).await,
            None => self.run_script(begin.to_owned()).await,
        }
    }

    async fn end_transaction(&mut self) -> Result<(), StoreError> {
        self.run_script("COMMIT".to_owned()).await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Statements without values, in one exchange.
    async fn run_script(&mut self, text: String) -> Result<(), StoreError> {
        let text = AssertSqlSafe(text);
        match &mut self.link {
            Link::Sqlite(link) => _ = sqlx::query(text).execute(&mut **link).await?,
            Link::Postgres(link) => _ = sqlx::raw_sql(text).execute(&mut **link).await?,
        }
        Ok(())
    }

    /// Starts a transaction for a single statement if it needs one, and says whether it did.
    /// Outside one, a pooler could prepare the statement on one server and run it on another.
    async fn start_if_needed(&mut self) -> Result<bool, StoreError> {
        let is_needed = self.settings.is_some() && !self.in_transaction;
        if is_needed {
            self.start_transaction("BEGIN").await?;
        }
        Ok(is_needed)
    }

    pub(crate) async fn fetch(&mut self, sql: Sql) -> Result<Vec<Row>, StoreError> {
        let is_alone = self.start_if_needed().await?;
        let rows = match &mut self.link {
            Link::Sqlite(link) => {
                let query = bound(sql.text, sql.params);
                let rows = query.fetch_all(&mut **link).await?;
                rows.into_iter().map(Row::from).collect()
            }
            Link::Postgres(link) => {
                let query = bound(number_placeholders(&sql.text), sql.params);
                let rows = query.fetch_all(&mut **link).await?;
                rows.into_iter().map(Row::from).collect()
            }
        };
        if is_alone {
            self.end_transaction().await?;
        }
        Ok(rows)
    }

    /// Each row, as `read` makes it.
    pub(crate) async fn fetch_as<T>(
        &mut self,
        sql: Sql,
        read: impl FnMut(&mut Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        self.fetch(sql).await?.iter_mut().map(read).collect()
    }

    /// The row of a query that always has one.
    pub(crate) async fn fetch_one(&mut self, sql: Sql) -> Result<Row, StoreError> {
        let row = self.fetch(sql).await?.pop();
        Ok(row.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Returns how many rows changed.
    pub(crate) async fn execute(&mut self, sql: Sql) -> Result<u64, StoreError> {
        let is_alone = self.start_if_needed().await?;
        let changed = match &mut self.link {
            Link::Sqlite(link) => {
                let query = bound::<Sqlite>(sql.text, sql.params);
                query.execute(&mut **link).await?.rows_affected()
            }
            Link::Postgres(link) => {
                let query = bound::<Postgres>(number_placeholders(&sql.text), sql.params);
                query.execute(&mut **link).await?.rows_affected()
            }
        };
        if is_alone {
            self.end_transaction().await?;
        }
        Ok(changed)
    }

    /// `INSERT INTO {table} VALUES {rows} {on_conflict}`. Returns how many rows changed.
    pub(crate) async fn insert(
        &mut self,
        table: &str,
        rows: Vec<Vec<Param>>,
        on_conflict: &str,
    ) -> Result<u64, StoreError> {
        let mut changed = 0;
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            let count = ROWS_PER_INSERT.min(rows.len());
            let params: Vec<Param> = rows.by_ref().take(count).flatten().collect();
            let values = vec![tuple(params.len() / count); count].join(",");
            let text = format!("INSERT INTO {table} VALUES {values} {on_conflict}");
            changed += self.execute(Sql::new(text, params)).await?;
        }
        Ok(changed)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        match &mut self.link {
            Link::Sqlite(link) if self.in_transaction => link.close_on_drop(),
            Link::Postgres(link) if self.in_transaction => link.close_on_drop(),
            _ => {}
        }
    }
}

fn bound<DB: Database>(text: String, params: Vec<Param>) -> Query<'static, DB, DB::Arguments>
where
    Option<i64>: for<'q> Encode<'q, DB> + Type<DB>,
    Option<String>: for<'q> Encode<'q, DB> + Type<DB>,
    Option<Vec<u8>>: for<'q> Encode<'q, DB> + Type<DB>,
{
    let query = sqlx::query(AssertSqlSafe(text));
    params.into_iter().fold(query, |query, param| match param {
        Param::Integer(value) => query.bind(value),
        Param::Text(value) => query.bind(value),
        Param::Bytes(value) => query.bind(value),
    })
}
