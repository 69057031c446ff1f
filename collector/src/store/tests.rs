//! What the HTTP API cannot bring about or observe. `tests/collector/store` has the rest.

#[path = "../../tests/collector/support/database.rs"]
#[expect(dead_code, reason = "the other tests use more of it")]
mod database;

use std::time::Duration;

use futures_util::future::join_all;
use hushbeat_schemas::SessionId;
use jiff::Timestamp;
use serde_json::json;

use self::database::Database;
use super::sql::{Dialect, Row, Sql};
use super::{Store, StoreError, StoreOptions};
use crate::analytics::pack::LOOSE;
use crate::analytics::{Dimension, Filter};
use crate::session::{Arrival, Description, Report};

const ENDLESS_IN_SQLITE: &str =
    "(WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n)";

fn report(session: u8, gpu_count: u32) -> Report {
    let description = Description {
        version: None,
        ingress_point: None,
        system: json!({ "gpuCount": gpu_count }),
        llm_config: json!({ "dtype": "auto" }),
    };
    let (id, at) = (SessionId::from_bytes([session; 16]), Timestamp::now());
    Report::from_vllm(id, at, Some(description), Arrival { at, source: None })
}

async fn count(store: &Store, rows: &str) -> Result<i64, StoreError> {
    let select = Sql::new(format!("SELECT count(*) FROM {rows}"), []);
    Ok(store.database.query(select, Row::take).await?[0])
}

#[tokio::test]
async fn a_query_is_stopped_at_its_time_limit() {
    let database = Database::new().await;
    let options = StoreOptions { query_timeout: Duration::from_secs(1), ..StoreOptions::default() };
    let store = Store::open(&database.url, options).await.unwrap();
    let endless = match store.database.reader().await.unwrap().dialect() {
        Dialect::Sqlite => ENDLESS_IN_SQLITE,
        Dialect::Postgres => "(SELECT pg_sleep(600) AS slept) n WHERE slept IS NOT NULL",
    };
    let outcome = count(&store, endless).await;
    assert!(matches!(outcome, Err(StoreError::TimedOut)), "{outcome:?}");
}

#[tokio::test]
async fn an_abandoned_query_gives_up_its_sqlite_connection() {
    let database = Database::sqlite();
    let store = Store::open(&database.url, StoreOptions::default()).await.unwrap();
    for _ in 0..super::open::READERS {
        let patience = Duration::from_millis(100);
        let abandoned = tokio::time::timeout(patience, count(&store, ENDLESS_IN_SQLITE));
        assert!(abandoned.await.is_err());
    }
    assert_eq!(count(&store, "sessions").await.unwrap(), 0);
}

#[tokio::test]
async fn reports_are_stored_while_every_reader_is_busy() {
    let database = Database::new().await;
    let store = Store::open(&database.url, StoreOptions::default()).await.unwrap();
    let readers = (0..super::open::READERS).map(|_| store.database.begin_snapshot());
    let readers = join_all(readers).await;
    assert!(readers.iter().all(Result::is_ok));
    store.ingest(report(1, 1)).await.unwrap();
    store.check().await.unwrap();
}

#[tokio::test]
async fn a_part_is_stored_once_and_goes_after_its_last_session() {
    let database = Database::new().await;
    let store = Store::open(&database.url, StoreOptions::default()).await.unwrap();
    for (session, gpu_count) in [(1, 4), (2, 4), (3, 8)] {
        store.ingest(report(session, gpu_count)).await.unwrap();
    }
    for session in ["02", "03"] {
        assert!(store.delete(&session.repeat(16)).await.unwrap());
    }
    let after_retention = async || {
        store.database.expire_parts().await.unwrap();
        count(&store, "parts").await.unwrap()
    };
    assert_eq!(after_retention().await, 3);
    store.database.execute("UPDATE parts SET used_day = used_day - 2").await.unwrap();
    assert_eq!(after_retention().await, 2);
}

/// Each count of GPUs, with its sessions.
async fn by_gpu_count(store: &Store) -> Vec<(u64, i64)> {
    let by = Dimension::fixed().iter().filter(|known| known.name == "gpuCount").cloned();
    let rows = store.breakdown(&Filter::default(), &Vec::from_iter(by)).await.unwrap();
    let rows = rows.iter().map(|(key, row)| (key[0].as_u64().unwrap(), row.totals.sessions));
    Vec::from_iter(std::collections::BTreeSet::from_iter(rows))
}

async fn pack_loose(store: &Store) {
    let draft = store.database.draft(&[LOOSE]).await.unwrap().unwrap();
    store.database.adopt(&draft).await.unwrap();
}

#[tokio::test]
async fn a_session_that_changes_while_it_is_packed_counts_once_and_as_it_is() {
    let database = Database::new().await;
    let store = Store::open(&database.url, StoreOptions::default()).await.unwrap();
    for session in 1..=4 {
        store.ingest(report(session, 1)).await.unwrap();
    }
    let draft = async || store.database.draft(&[LOOSE]).await.unwrap().unwrap();
    let (ours, another_collectors) = (draft().await, draft().await);
    store.ingest(report(1, 8)).await.unwrap();
    assert!(store.delete(&"02".repeat(16)).await.unwrap());
    for draft in [ours, another_collectors] {
        store.database.adopt(&draft).await.unwrap();
        assert_eq!(by_gpu_count(&store).await, [(1, 2), (8, 1)]);
    }
    assert_eq!(count(&store, "packs").await.unwrap(), 1);
}

#[tokio::test]
async fn tidying_merges_packs_and_erases_a_deleted_sessions_copies() {
    let database = Database::new().await;
    let store = Store::open(&database.url, StoreOptions::default()).await.unwrap();
    for (session, gpu_count) in [(1, 4), (2, 777), (3, 4), (2, 777), (1, 8)] {
        store.ingest(report(session, gpu_count)).await.unwrap();
        pack_loose(&store).await;
    }
    assert!(store.delete(&"02".repeat(16)).await.unwrap());
    store.database.execute("UPDATE parts SET used_day = used_day - 2").await.unwrap();
    let copies = async || {
        let select = Sql::new("SELECT data FROM pack_columns WHERE name = 'ids'", []);
        let ids: Vec<Vec<u8>> = store.database.query(select, Row::take).await.unwrap();
        ids.iter().filter(|ids| ids.windows(16).any(|id| id == [2; 16])).count()
    };
    assert_eq!((count(&store, "packs").await.unwrap(), copies().await), (5, 2));

    store.database.tidy(i64::MAX).await.unwrap();
    store.database.expire_parts().await.unwrap();
    assert_eq!((count(&store, "packs").await.unwrap(), copies().await), (1, 0));
    assert_eq!(count(&store, "parts").await.unwrap(), 3);
    assert_eq!(by_gpu_count(&store).await, [(4, 1), (8, 1)]);
}
