//! Reads the `days` table: each session's cumulative usage at the end of every day but its last.
//!
//! Callers name the days that they need, so that an old session costs no more than a new one.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Row, Sql};
use crate::session::{Damaged, Day, Usage};

/// Every day that a session can have, its baseline included.
pub(crate) const ALL: Range<i64> = Day::BASELINE.0..i32::MAX as i64;

const SESSIONS_PER_STATEMENT: usize = 256;

pub(crate) struct DayRow {
    /// The position of its session among those asked for.
    pub(crate) session: usize,
    pub(crate) day: Day,
    record: Vec<u8>,
}

impl DayRow {
    pub(crate) fn usage(&self) -> Result<Box<Usage>, Damaged> {
        Usage::from_record(&self.record)
    }
}

/// The rows of each session on its range of days, by session and then by day.
pub(crate) async fn read(
    connection: &mut Connection,
    wanted: &[(&str, Range<i64>)],
) -> Result<Vec<DayRow>, StoreError> {
    let mut rows = Vec::new();
    for (session, mut row) in select(connection, wanted, "day, usage", "").await? {
        let day = Day(row.take()?);
        rows.push(DayRow { session, day, record: row.take().unwrap_or_default() });
    }
    rows.sort_unstable_by_key(|row| (row.session, row.day));
    Ok(rows)
}

#[derive(Clone, Copy)]
pub(crate) enum Edge {
    First,
    Last,
}

/// Each session's first or last day within its range.
pub(crate) async fn edges(
    connection: &mut Connection,
    wanted: &[(&str, Range<i64>)],
    edge: Edge,
) -> Result<Vec<Option<i64>>, StoreError> {
    // The database reads a whole range to find its edge. Most sessions report every day, so a
    // look at the one day at that end of the range nearly always spares it that.
    let one_day = |days: &Range<i64>| match edge {
        Edge::First => days.start..days.end.min(days.start + 1),
        Edge::Last => days.start.max(days.end - 1)..days.end,
    };
    let column = match edge {
        Edge::First => "min(day)",
        Edge::Last => "max(day)",
    };
    let mut found = vec![None; wanted.len()];
    for is_first_look in [true, false] {
        let ranges = wanted.iter().zip(&found).map(|((id, days), found)| match found {
            None if is_first_look => (*id, one_day(days)),
            None if one_day(days) != *days => (*id, days.clone()),
            _ => (*id, 0..0),
        });
        let ranges = Vec::from_iter(ranges);
        for (session, mut row) in select(connection, &ranges, column, "GROUP BY session").await? {
            found[session] = row.take()?;
        }
    }
    Ok(found)
}

/// Each session's first or last row within its range.
pub(crate) async fn read_edges(
    connection: &mut Connection,
    wanted: &[(&str, Range<i64>)],
    edge: Edge,
) -> Result<Vec<DayRow>, StoreError> {
    let found = edges(connection, wanted, edge).await?;
    let single = |((id, _), day): (&(_, _), Option<i64>)| (*id, day.map_or(0..0, |d| d..d + 1));
    let days: Vec<(&str, _)> = wanted.iter().zip(found).map(single).collect();
    read(connection, &days).await
}

/// How many rows these sessions have on each of `days`, oldest first.
pub(crate) async fn count_by_day(
    connection: &mut Connection,
    ids: Vec<Param>,
    days: Range<i64>,
) -> Result<Vec<(i64, i64)>, StoreError> {
    let mut select = Sql::any_of("SELECT day, count(*) FROM days WHERE session", ids, "");
    select.append(within(&days, "GROUP BY day ORDER BY day"));
    connection.fetch_as(select, |row| Ok((row.take()?, row.take()?))).await
}

/// One statement for the sessions that share a range. Each row comes with its session's position.
async fn select(
    connection: &mut Connection,
    wanted: &[(&str, Range<i64>)],
    columns: &str,
    grouping: &str,
) -> Result<Vec<(usize, Row)>, StoreError> {
    let mut by_range = BTreeMap::<_, Vec<_>>::new();
    for (position, (id, days)) in wanted.iter().enumerate().filter(|(_, (_, d))| !d.is_empty()) {
        by_range.entry((days.start, days.end)).or_default().push((*id, position));
    }
    let (from, mut rows) = (format!("SELECT session, {columns} FROM days WHERE session"), vec![]);
    for ((start, end), sessions) in by_range {
        for sessions in sessions.chunks(SESSIONS_PER_STATEMENT) {
            let positions = HashMap::from_iter(sessions.iter().copied());
            let ids = sessions.iter().map(|(id, _)| Param::from(*id)).collect();
            let mut select = Sql::any_of(&from, ids, "");
            select.append(within(&(start..end), grouping));
            for mut row in connection.fetch(select).await? {
                let position = positions.get(row.take::<String>()?.as_str());
                rows.extend(position.map(|position| (*position, row)));
            }
        }
    }
    Ok(rows)
}

fn within(days: &Range<i64>, then: &str) -> Sql {
    Sql::new(format!("AND day >= ? AND day < ? {then}"), [days.start.into(), days.end.into()])
}
