//! Reads the `sessions` table. A row that cannot be read is reported, and never stops the others.

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Row, Sql};
use crate::session::{Day, Session};

const SESSIONS_PER_STATEMENT: usize = 256;

/// What a row of `sessions` says of itself, whether or not its record can be read.
pub(crate) struct RowKey {
    pub(crate) id: String,
    pub(crate) number: i64,
    pub(crate) oldest_day: i64,
    pub(crate) last_seen_ms: i64,
}

impl RowKey {
    pub(super) const COLUMNS: &str = "id, number, oldest_day, last_seen_ms";

    pub(super) fn read(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: read_id(row),
            number: row.take()?,
            oldest_day: row.take()?,
            last_seen_ms: row.take()?,
        })
    }

    pub(crate) fn last_day(&self) -> i64 {
        Day::of(self.last_seen_ms).0
    }
}

/// A row that is locked for a write.
pub(super) struct Locked {
    pub(super) key: RowKey,
    pub(super) revision: i64,
    pub(super) record: Vec<u8>,
}

/// Those of `ids` that are there. Writers lock them in one order, so that none deadlocks.
pub(super) async fn lock(
    transaction: &mut Connection,
    ids: impl IntoIterator<Item = &String>,
) -> Result<Vec<Locked>, StoreError> {
    let ids = Param::all(ids);
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let select = format!("SELECT {}, revision, record FROM sessions WHERE id", RowKey::COLUMNS);
    let locking = format!("ORDER BY id {}", transaction.dialect().for_update());
    let read = |row: &mut Row| {
        let (key, revision) = (RowKey::read(row)?, row.take()?);
        Ok(Locked { key, revision, record: row.take().unwrap_or_default() })
    };
    transaction.fetch_as(Sql::any_of(&select, ids, &locking), read).await
}

/// A session without its parts and its earlier days, or the id of one that cannot be read.
pub(crate) type Head = Result<Session, String>;

/// Those of `ids` that are there, in no order. It also reads a database of release 0.1.0.
pub(crate) async fn heads_by_id(
    connection: &mut Connection,
    ids: &[String],
) -> Result<Vec<Head>, StoreError> {
    let mut heads = Vec::new();
    for ids in ids.chunks(SESSIONS_PER_STATEMENT) {
        let select = Sql::any_of("SELECT id, record FROM sessions WHERE id", Param::all(ids), "");
        heads.extend(connection.fetch(select).await?.iter_mut().map(read_head));
    }
    Ok(heads)
}

/// Those of `numbers` that are there, in no order.
pub(crate) async fn heads_by_number(
    connection: &mut Connection,
    numbers: &[i64],
) -> Result<Vec<(i64, Head)>, StoreError> {
    let read = |row: &mut Row| Ok((row.take()?, read_head(row)));
    by_number(connection, "number, id, record", numbers, read).await
}

/// Those of `numbers` that are there, in no order.
pub(crate) async fn keys_by_number(
    connection: &mut Connection,
    numbers: &[i64],
) -> Result<Vec<RowKey>, StoreError> {
    by_number(connection, RowKey::COLUMNS, numbers, RowKey::read).await
}

async fn by_number<T>(
    connection: &mut Connection,
    columns: &str,
    numbers: &[i64],
    read: impl Fn(&mut Row) -> Result<T, StoreError>,
) -> Result<Vec<T>, StoreError> {
    let (select, mut found) = (format!("SELECT {columns} FROM sessions WHERE number"), Vec::new());
    for numbers in numbers.chunks(SESSIONS_PER_STATEMENT) {
        let select = Sql::any_of(&select, Param::integers(numbers.iter().copied()), "");
        found.extend(connection.fetch_as(select, &read).await?);
    }
    Ok(found)
}

pub(super) fn read_head(row: &mut Row) -> Head {
    let (id, record) = (read_id(row), row.take::<Vec<u8>>().unwrap_or_default());
    Session::from_record(id.clone(), &record).map_err(|_| id)
}

/// SQLite can hold bytes that are not text.
fn read_id(row: &mut Row) -> String {
    row.take().unwrap_or_default()
}

/// Takes `count` session numbers, and returns the first. Other writers of new sessions wait for
/// this transaction, so it is done last.
pub(super) async fn take_numbers(
    transaction: &mut Connection,
    count: usize,
) -> Result<i64, StoreError> {
    let raise = "INSERT INTO counters (name, value) VALUES ('sessions', ?) ON CONFLICT (name) \
                 DO UPDATE SET value = counters.value + excluded.value RETURNING value";
    let mut row = transaction.fetch_one(Sql::new(raise, [(count as i64).into()])).await?;
    Ok(row.take::<i64>()? - count as i64)
}
