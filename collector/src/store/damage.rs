//! Sessions whose rows cannot be read: who found one says so, and everything else goes on.

use std::time::Duration;

use super::changes::{self, Change};
use super::connection::Connection;
use super::error::retry_conflicts;
use super::sql::{Dialect, Param, Row, Sql};
use super::{Database, Store, StoreError, bulk, rows};

/// Sessions that one statement marks, and that one line of the log names.
const IDS_AT_ONCE: usize = 64;

const RECHECK_PERIOD: Duration = Duration::from_secs(3600);
const RECHECKS_PER_SEARCH: u32 = 24;

/// A search takes a million sessions in under half an hour, at well under 1% of a core.
const RECORDS_AT_ONCE: usize = 512;
const SEARCH_PAUSE: Duration = Duration::from_millis(750);

impl Database {
    /// Names these sessions in the log, and takes them out of every aggregate.
    pub(crate) async fn mark_damaged(&self, ids: &[String]) -> Result<(), StoreError> {
        for ids in ids.chunks(IDS_AT_ONCE) {
            let marking = self.write(|| async {
                let mut transaction = self.begin_write().await?;
                let insert = Sql::any_of(
                    "INSERT INTO damaged_sessions (id, number) \
                     SELECT id, number FROM sessions WHERE id",
                    Param::all(ids),
                    "ON CONFLICT (id) DO NOTHING RETURNING id",
                );
                let marked: Vec<String> = transaction.fetch_as(insert, Row::take).await?;
                transaction.commit().await.map(|()| marked)
            });
            let marked = marking.await;
            log(marked.as_deref().unwrap_or(ids));
            marked?;
        }
        Ok(())
    }

    /// Takes a session back into the aggregates if its rows can now be read. Returns whether so.
    async fn clear_if_repaired(&self, id: &String) -> Result<bool, StoreError> {
        let ids = std::slice::from_ref(id);
        let mut transaction = self.begin_write().await?;
        let row = rows::lock(&mut transaction, ids).await?.pop();
        let is_repaired = bulk::read_whole(&mut transaction, ids).await?.damaged.is_empty();
        if is_repaired {
            let clear = "DELETE FROM damaged_sessions WHERE id = ?";
            transaction.execute(Sql::new(clear, [id.as_str().into()])).await?;
            let copy_again = row.map(|rows::Locked { key, .. }| {
                let mut change = Change::removal(key.oldest_day, key.last_day());
                change.merge(Change::whole(key.oldest_day, key.last_day()));
                (key.number, change)
            });
            changes::append(&mut transaction, Vec::from_iter(copy_again), self.now_ms()).await?;
        }
        transaction.commit().await.map(|()| is_repaired)
    }
}

fn log(ids: &[String]) {
    if !ids.is_empty() {
        let sessions = Vec::from_iter(ids.iter().map(|id| printable_id(id))).join(" ");
        tracing::error!(
            %sessions,
            "damaged, or from a newer release, and left out of every answer; \
             `hushbeat-collector check` lists all damage"
        );
    }
}

/// A damaged id can hold anything.
pub(crate) fn printable_id(id: &str) -> String {
    id.chars().take(32).map(|digit| if digit.is_ascii_hexdigit() { digit } else { '?' }).collect()
}

/// The numbers of the sessions that are known to be damaged.
pub(crate) async fn damaged_numbers(snapshot: &mut Connection) -> Result<Vec<i64>, StoreError> {
    snapshot.fetch_as(Sql::new("SELECT number FROM damaged_sessions", []), Row::take).await
}

impl Store {
    /// Looks for damaged records, and for repaired ones, from time to time. It never returns.
    pub(crate) async fn keep_checking(&self) {
        for round in (0..RECHECKS_PER_SEARCH).cycle() {
            let mut outcome = self.recheck_damaged().await;
            if round == 0 && outcome.is_ok() {
                outcome = self.find_damaged_records().await;
            }
            if let Err(cause) = outcome {
                tracing::warn!(%cause, "checking for damage failed, and will be tried again");
            }
            tokio::time::sleep(RECHECK_PERIOD).await;
        }
    }

    /// Reads every session's record, slowly. Otherwise only its next use would show its damage.
    async fn find_damaged_records(&self) -> Result<(), StoreError> {
        let mut after = i64::MIN;
        loop {
            let select = format!(
                "SELECT number, id, record FROM sessions WHERE number > {after} \
                 ORDER BY number LIMIT {RECORDS_AT_ONCE}"
            );
            let read = |row: &mut Row| Ok((row.take()?, rows::read_head(row).err()));
            let found: Vec<(i64, _)> = self.database.query(Sql::new(select, []), read).await?;
            let Some((last, _)) = found.last() else { return Ok(()) };
            after = *last;
            let damaged = Vec::from_iter(found.into_iter().filter_map(|(_, id)| id));
            self.database.mark_damaged(&damaged).await?;
            tokio::time::sleep(SEARCH_PAUSE).await;
        }
    }

    /// Reads the sessions that are marked as damaged again, and logs those that still are.
    pub(crate) async fn recheck_damaged(&self) -> Result<(), StoreError> {
        let database = &self.database;
        let select = Sql::new("SELECT id FROM damaged_sessions", []);
        let marked: Vec<String> = database.query(select, Row::take).await?;
        for ids in marked.chunks(IDS_AT_ONCE) {
            let mut damaged = Vec::new();
            for id in ids {
                if !database.write(|| database.clear_if_repaired(id)).await? {
                    damaged.push(id.clone());
                }
            }
            log(&damaged);
        }
        Ok(())
    }

    /// What SQLite finds wrong with its own file. A server looks after its own.
    pub(crate) async fn file_damage(&self) -> Result<Vec<String>, StoreError> {
        let checking = retry_conflicts(|| async {
            let mut reader = self.database.reader().await?;
            match reader.dialect() {
                Dialect::Sqlite => {
                    reader.fetch_as(Sql::new("PRAGMA quick_check", []), Row::take::<String>).await
                }
                Dialect::Postgres => Ok(Vec::new()),
            }
        });
        Ok(checking.await?.into_iter().filter(|line| line != "ok").collect())
    }
}
