//! What the HTTP API cannot bring about or observe. `tests/collector/store` has the rest.

#[path = "../../tests/collector/support/database.rs"]
#[expect(dead_code, reason = "the other tests use more of it")]
pub(crate) mod database;

use std::time::Duration;

use futures_util::future::join_all;
use hushbeat_schemas::SessionId;
use jiff::Timestamp;
use serde_json::json;

use self::database::Database;
use super::sql::{Dialect, Row, Sql};
use super::{Store, StoreError, StoreOptions};
use crate::session::{Arrival, Description, Report};

const ENDLESS_IN_SQLITE: &str =
    "(WITH n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n)";

fn report(session: u8, gpu_count: u32) -> Report {
    report_at(Timestamp::now(), session, gpu_count)
}

fn report_at(at: Timestamp, session: u8, gpu_count: u32) -> Report {
    let description = Description {
        version: None,
        ingress_point: None,
        system: json!({ "gpuCount": gpu_count }),
        llm_config: json!({ "dtype": "auto" }),
    };
    let id = SessionId::from_bytes([session; 16]);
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
        assert_eq!(store.delete(&[session.repeat(16)]).await.unwrap(), 1);
    }
    let after_retention = async || {
        store.remove_unused_parts().await.unwrap();
        count(&store, "parts").await.unwrap()
    };
    assert_eq!(after_retention().await, 3);
    store.database.execute("UPDATE parts SET used_day = used_day - 2").await.unwrap();
    assert_eq!(after_retention().await, 2);
}

#[tokio::test]
async fn an_upgrade_brings_a_session_back_from_the_future() {
    let database = Database::new().await;
    let store = Store::open(&database.url, StoreOptions::default()).await.unwrap();
    for at in ["2026-03-01T00:00:00Z", "2999-01-01T00:00:00Z", "9999-01-01T00:00:00Z"] {
        store.ingest(report_at(at.parse().unwrap(), 1, 4)).await.unwrap();
    }
    for as_migrated in
        ["UPDATE sessions SET number = NULL, oldest_day = NULL", "DELETE FROM changes"]
    {
        store.database.execute(as_migrated).await.unwrap();
    }
    let store = Store::open(&database.url, StoreOptions::default()).await.unwrap();
    let session = store.whole_sessions(&["01".repeat(16)]).await.unwrap().sessions.remove(0);
    assert!(session.state.last_seen_ms <= store.now().as_millisecond() && session.has_its_parts());
    let days = Vec::from_iter(session.history.days().map(|(day, _)| day.to_string()));
    assert_eq!(days, ["2026-03-01".to_owned(), session.last_day().to_string()]);
}
