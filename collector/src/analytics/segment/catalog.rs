//! How segments lie in the `segments` and `segment_columns` tables.

use std::ops::Range;

use foldhash::HashMap;

use super::{Header, Keys, Kind, NewSegment};
use crate::store::{Connection, Param, Row, Sql, StoreError};

const SEGMENTS_PER_STATEMENT: usize = 256;

/// A partition's segments of one kind that a query from `needed_from` on may need, and whose own
/// day is among `days`. They come by day, and then newest first.
pub(crate) async fn headers(
    connection: &mut Connection,
    (partition, kind): (i64, Kind),
    needed_from: i64,
    days: Range<i64>,
) -> Result<Vec<Header>, StoreError> {
    let found = select(connection, (partition, kind), needed_from, days, "").await?;
    Ok(found.into_iter().map(|(header, _)| header).collect())
}

/// The same as `headers`, each with its keys.
pub(crate) async fn with_keys(
    connection: &mut Connection,
    (partition, kind): (i64, Kind),
    needed_from: i64,
    days: Range<i64>,
) -> Result<Vec<(Header, Keys)>, StoreError> {
    let found = select(connection, (partition, kind), needed_from, days, ", row_keys").await?;
    found.into_iter().map(|(header, mut row)| Ok((header, take_keys(&mut row)?))).collect()
}

async fn select(
    connection: &mut Connection,
    (partition, kind): (i64, Kind),
    needed_from: i64,
    days: Range<i64>,
    more_columns: &str,
) -> Result<Vec<(Header, Row)>, StoreError> {
    let select = format!(
        "SELECT id, generation, day, until_day, row_count{more_columns} FROM segments \
         WHERE partition_id = ? AND kind = ? AND until_day >= ? AND day >= ? AND day < ?"
    );
    let values = Param::integers([partition, kind as i64, needed_from, days.start, days.end]);
    let mut found = Vec::new();
    for mut row in connection.fetch(Sql::new(select, values)).await? {
        let header = Header {
            id: row.take()?,
            kind,
            generation: row.take()?,
            day: row.take()?,
            until_day: row.take()?,
            rows: row.take::<i64>()? as usize,
        };
        found.push((header, row));
    }
    found.sort_by_key(|(header, _)| (header.day, std::cmp::Reverse(header.generation)));
    Ok(found)
}

fn take_keys(row: &mut Row) -> Result<Keys, StoreError> {
    Ok(Keys::decode(&row.take::<Vec<u8>>()?)?)
}

pub(crate) async fn read_keys(connection: &mut Connection, id: i64) -> Result<Keys, StoreError> {
    let select = Sql::new("SELECT row_keys FROM segments WHERE id = ?", [id.into()]);
    take_keys(&mut connection.fetch_one(select).await?)
}

/// One column of several segments, by the ids of those that have it.
pub(crate) async fn read_column(
    connection: &mut Connection,
    segments: &[i64],
    name: &str,
) -> Result<HashMap<i64, Vec<u8>>, StoreError> {
    let mut found = HashMap::default();
    for ids in segments.chunks(SEGMENTS_PER_STATEMENT) {
        let select = "SELECT segment, data FROM segment_columns WHERE name = ?";
        let mut select = Sql::new(select, [name.into()]);
        select.append(Sql::any_of("AND segment", Param::integers(ids.iter().copied()), ""));
        for mut row in connection.fetch(select).await? {
            found.insert(row.take()?, row.take()?);
        }
    }
    Ok(found)
}

/// Every column of a segment, with its name.
pub(crate) async fn read_whole(
    connection: &mut Connection,
    id: i64,
) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
    let select = Sql::new("SELECT name, data FROM segment_columns WHERE segment = ?", [id.into()]);
    connection.fetch_as(select, |row| Ok((row.take()?, row.take()?))).await
}

pub(crate) async fn insert(
    transaction: &mut Connection,
    (partition, generation): (i64, i64),
    segments: &[NewSegment],
) -> Result<(), StoreError> {
    let mut headers = Vec::new();
    for segment in segments {
        let (id, rows) = (rand::random::<i64>(), segment.keys.slots.len() as i64);
        let NewSegment { kind, day, until_day, .. } = *segment;
        let mut header =
            Param::integers([id, partition, kind as i64, generation, day, until_day, rows]);
        header.push(segment.keys.encode()?.into());
        headers.push(header);
        let column = |(name, bytes): &(String, Vec<u8>)| {
            vec![id.into(), name.as_str().into(), bytes.clone().into()]
        };
        let columns = segment.columns.iter().map(column).collect();
        transaction.insert("segment_columns (segment, name, data)", columns, "").await?;
    }
    let table =
        "segments (id, partition_id, kind, generation, day, until_day, row_count, row_keys)";
    transaction.insert(table, headers, "").await.map(drop)
}

pub(crate) async fn delete(transaction: &mut Connection, ids: &[i64]) -> Result<(), StoreError> {
    for ids in ids.chunks(SEGMENTS_PER_STATEMENT) {
        for delete in ["DELETE FROM segments WHERE id", "DELETE FROM segment_columns WHERE segment"]
        {
            let ids = Param::integers(ids.iter().copied());
            transaction.execute(Sql::any_of(delete, ids, "")).await?;
        }
    }
    Ok(())
}
