//! How a session lies in the `sessions` and `days` tables.

use foldhash::HashMap;

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Row, Sql};
use crate::analytics::pack::{LOOSE, Place};
use crate::session::{Day, Session, State, Usage};

/// Sessions that are held with their days at once. Each may have a few KiB for each day.
pub(crate) const WHOLE_SESSIONS: usize = 64;

/// The table and columns of `session_row`.
pub(crate) const SESSIONS: &str =
    "sessions (id, revision, pack, last_day, last_seen_ms, product, version, requests, record)";

/// The table and columns of `day_rows`.
pub(crate) const DAYS: &str = "days (session, day, usage)";

/// What follows an insert of `session_row`s. It changes no row that another writer has created or
/// changed since it was read.
///
/// SQLite rewrites an index whenever its column is set, even to the same value, so those columns
/// are set only when they change.
pub(crate) fn on_conflict(is_reindexed: bool) -> String {
    let indexed =
        if is_reindexed { "pack = excluded.pack, last_day = excluded.last_day," } else { "" };
    format!(
        "ON CONFLICT (id) DO UPDATE SET {indexed} revision = excluded.revision, \
         last_seen_ms = excluded.last_seen_ms, product = excluded.product, \
         version = excluded.version, requests = excluded.requests, record = excluded.record \
         WHERE sessions.revision + 1 = excluded.revision"
    )
}

pub(crate) fn session_row(session: &Session, revision: i64) -> Result<Vec<Param>, StoreError> {
    let state = &session.state;
    Ok(vec![
        session.id.as_str().into(),
        revision.into(),
        LOOSE.into(),
        Day::of(state.last_seen_ms).0.into(),
        state.last_seen_ms.into(),
        state.product().into(),
        state.version().into(),
        session.usage().amounts().requests.into(),
        session.to_record()?.into(),
    ])
}

/// Every day but the last.
pub(crate) fn day_rows(session: &Session) -> Result<Vec<Vec<Param>>, StoreError> {
    let row = |(day, usage): (Day, &Usage)| {
        Ok(vec![session.id.as_str().into(), day.0.into(), usage.to_record()?.into()])
    };
    session.history.days().rev().skip(1).map(row).collect()
}

/// A row of `sessions`.
pub(crate) struct Stored {
    /// Without its parts, and with its last day only until `load_days` adds the rest.
    pub(crate) session: Session,
    pub(crate) revision: i64,
    pub(crate) is_loose: bool,
    pub(crate) place: Option<Place>,
}

/// Those of `ids` that are there, in the order of their ids.
pub(crate) async fn load(
    connection: &mut Connection,
    ids: impl IntoIterator<Item = &String>,
    for_update: bool,
) -> Result<Vec<Stored>, StoreError> {
    let ids = Param::all(ids);
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let locking = if for_update { connection.dialect().for_update() } else { "" };
    let select = "SELECT id, record, revision, pack, place FROM sessions WHERE id";
    let read = |row: &mut Row| {
        Ok(Stored {
            session: Session::from_record(row.take()?, &row.take::<Vec<u8>>()?)?,
            revision: row.take()?,
            is_loose: row.take::<i64>()? == LOOSE,
            place: row.take::<Option<_>>()?.map(Place),
        })
    };
    connection.fetch_as(Sql::any_of(select, ids, &format!("ORDER BY id {locking}")), read).await
}

/// Which of a session's earlier days to read.
#[derive(Clone, Copy)]
pub(crate) enum EarlierDays {
    All,
    /// From the one to the other, inclusive.
    Within(i64, i64),
    LastUpTo(i64),
}

impl EarlierDays {
    fn may_exist(self, state: &State) -> bool {
        let (first, last) = (Day::of(state.first_seen_ms).0, Day::of(state.last_seen_ms).0);
        first < last
            && match self {
                Self::All => true,
                Self::Within(from, to) => from < last && first <= to,
                Self::LastUpTo(day) => (Day::BASELINE.0..last).contains(&day),
            }
    }

    fn select(self, ids: Vec<Param>) -> Sql {
        let mut of_sessions = Sql::any_of("FROM days WHERE session", ids, "");
        match self {
            Self::All => {}
            Self::Within(from, to) => {
                of_sessions.append(Sql::new("AND day BETWEEN ? AND ?", [from.into(), to.into()]));
            }
            Self::LastUpTo(day) => {
                of_sessions.append(Sql::new("AND day <= ?", [day.into()]));
                of_sessions = of_sessions.between(
                    "FROM (SELECT session, max(day) AS day",
                    "GROUP BY session) AS latest JOIN days USING (session, day)",
                );
            }
        }
        of_sessions.between("SELECT session, day, usage", "")
    }
}

/// Adds `wanted` to each session's history.
pub(crate) async fn load_days(
    connection: &mut Connection,
    sessions: &mut [&mut Session],
    wanted: EarlierDays,
) -> Result<(), StoreError> {
    let with_days = sessions.iter_mut().filter(|session| wanted.may_exist(&session.state));
    let mut by_id = HashMap::from_iter(with_days.map(|session| (session.id.clone(), session)));
    if by_id.is_empty() {
        return Ok(());
    }
    for mut row in connection.fetch(wanted.select(Param::all(by_id.keys()))).await? {
        if let Some(session) = by_id.get_mut(&row.take::<String>()?) {
            let (day, usage) = (Day(row.take()?), row.take::<Vec<u8>>()?);
            session.history.restore(day, Usage::from_record(&usage)?);
        }
    }
    Ok(())
}

/// A session, as the index of packs knows it.
#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) last_day: i64,
    pub(crate) id: String,
}

/// Up to `limit` sessions of `packs`, longest silent first.
pub(crate) async fn members(
    connection: &mut Connection,
    packs: &[i64],
    after: Option<&Member>,
    limit: usize,
) -> Result<Vec<Member>, StoreError> {
    let packs = packs.iter().map(|pack| Param::from(*pack)).collect();
    let mut select = Sql::any_of("SELECT last_day, id FROM sessions WHERE pack", packs, "");
    if let Some(Member { last_day, id }) = after {
        let place = [(*last_day).into(), id.as_str().into()];
        select.append(Sql::new("AND (last_day, id) > (?, ?)", place));
    }
    let select = select.between("", &format!("ORDER BY last_day, id LIMIT {limit}"));
    connection.fetch_as(select, |row| Ok(Member { last_day: row.take()?, id: row.take()? })).await
}
