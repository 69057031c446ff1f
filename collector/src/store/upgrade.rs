//! The part of migration 0002 that SQL cannot do: it numbers the sessions of release 0.1.0.
//!
//! Each batch is a transaction, and what is left to do is the rows without a number. So it can be
//! stopped at any time, and several collectors can run it at once.

use super::connection::Connection;
use super::days::{self, Edge};
use super::sql::{Param, Row, Sql};
use super::write::Writes;
use super::{Database, StoreError, bulk, rows};
use crate::session::{Day, is_future};

const SESSIONS_PER_BATCH: usize = 1024;

const SESSIONS_PER_STATEMENT: usize = 64;

/// 1 December 2026. A clock that reads earlier is wrong, and must not redate anything.
const EARLIEST_NOW_MS: i64 = 1_796_083_200_000;

impl Database {
    pub(super) async fn number_old_sessions(&self) -> Result<(), StoreError> {
        let any = Sql::new("SELECT 1 FROM sessions WHERE number IS NULL LIMIT 1", []);
        if self.query(any, |_| Ok(())).await?.is_empty() {
            return Ok(());
        }
        tracing::info!("upgrading the database; it is safe to stop, and goes on at the next start");
        while self.write(|| self.number_batch()).await? > 0 {}
        Ok(())
    }

    async fn number_batch(&self) -> Result<u64, StoreError> {
        let mut transaction = self.begin_write().await?;
        // Takes the counter's lock, so that no other collector picks the same rows.
        rows::take_numbers(&mut transaction, 0).await?;
        let select = format!(
            "SELECT id, last_seen_ms FROM sessions WHERE number IS NULL LIMIT {SESSIONS_PER_BATCH}"
        );
        let read = |row: &mut Row| Ok((row.take().unwrap_or_default(), row.take()?));
        let sessions: Vec<(String, i64)> = transaction.fetch_as(Sql::new(select, []), read).await?;
        let first_number = rows::take_numbers(&mut transaction, sessions.len()).await?;

        let dated = Vec::from_iter(sessions.iter().map(|(id, _)| (&**id, 0..days::ALL.end)));
        let first_days = days::edges(&mut transaction, &dated, Edge::First).await?;
        let mut numbered = Vec::new();
        for (((id, last_seen_ms), first), number) in
            sessions.iter().zip(first_days).zip(first_number..)
        {
            numbered.push((id, number, first.unwrap_or(Day::of(*last_seen_ms).0)));
        }
        let mut changed = 0;
        for some in numbered.chunks(SESSIONS_PER_STATEMENT) {
            changed += transaction.execute(set_numbers(some)).await?;
        }

        let (now_ms, sessions) = (self.now_ms(), sessions.iter().zip(first_number..));
        for ((id, last_seen_ms), number) in sessions {
            if is_future(*last_seen_ms, now_ms) && now_ms > EARLIEST_NOW_MS {
                redate(&mut transaction, id, number, now_ms).await?;
            }
        }
        transaction.commit().await.map(|()| changed)
    }
}

/// Each session has its id, its number and its oldest day.
fn set_numbers(sessions: &[(&String, i64, i64)]) -> Sql {
    let case = |value: fn(&(&String, i64, i64)) -> i64| {
        let mut case = Sql::new("CASE id", []);
        for session in sessions {
            let pair = [session.0.as_str().into(), value(session).into()];
            case.append(Sql::new("WHEN ? THEN CAST(? AS BIGINT)", pair));
        }
        case
    };
    let mut update = case(|(_, number, _)| *number).between("UPDATE sessions SET number =", "END,");
    update.append(case(|(.., oldest_day)| *oldest_day).between("oldest_day =", "END"));
    update.append(Sql::any_of("WHERE id", Param::all(sessions.iter().map(|(id, ..)| *id)), ""));
    update
}

/// Release 0.1.0 imported reports that were dated in the future. Such a session would stay live
/// and never expire, so what it reported after now is dated now.
async fn redate(
    transaction: &mut Connection,
    id: &str,
    number: i64,
    now_ms: i64,
) -> Result<(), StoreError> {
    let Some(mut session) = bulk::read_whole(transaction, &[id.to_owned()]).await?.sessions.pop()
    else {
        return Ok(());
    };
    session.pull_back_to(now_ms);
    for delete in ["DELETE FROM sessions WHERE id = ?", "DELETE FROM days WHERE session = ?"] {
        transaction.execute(Sql::new(delete, [id.into()])).await?;
    }
    let mut writes = Writes::default();
    writes.create(number, &session)?;
    writes.store(transaction, now_ms).await
}
