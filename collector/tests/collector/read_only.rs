//! `export` reads a database, and changes nothing in it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use flate2::read::GzDecoder;
use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::support::reports::*;
use crate::support::tables::{self, export_tables};
use crate::support::{Collector, Database, command, run};

fn files(database: &Database) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(database.folder()).unwrap().map(|file| file.unwrap().path());
    // SQLite's readers note their positions in the shared index of the log.
    let paths = paths.filter(|path| !path.to_string_lossy().ends_with("-shm"));
    paths.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

#[tokio::test]
async fn another_programs_database_is_refused_untouched() {
    let database = Database::new().await;
    database.file("hushbeat.db", "");
    let output = run(command(&database).arg("export")).await;
    assert_eq!((output.code, output.stdout.as_str()), (Some(1), ""), "{output:?}");
    assert!(output.stderr.contains("not a hushbeat database"), "{output:?}");
    let tables = match database.url.starts_with("sqlite") {
        true => "SELECT count(*) FROM sqlite_schema",
        false => "SELECT count(*) FROM information_schema.tables WHERE table_schema = 'public'",
    };
    assert_eq!(database.number(tables).await, 0);
}

#[tokio::test]
async fn a_released_database_is_exported_without_being_upgraded() {
    let database = Database::sqlite();
    let mut released = Vec::new();
    let zipped = include_bytes!("../released/0.1.0/hushbeat.db.gz");
    std::io::copy(&mut GzDecoder::new(&zipped[..]), &mut released).unwrap();
    database.file("hushbeat.db", released);
    let before = files(&database);
    for (format, others) in [("csv", 1), ("jsonl", 4)] {
        let output = run(command(&database).args(["export", "--format", format])).await;
        assert_eq!((output.code, output.stdout.lines().count()), (Some(0), 158 + others));
    }
    let folder = tempfile::tempdir().unwrap();
    let output = run(&mut export_tables(&database, folder.path(), "--from 2026-03-01")).await;
    assert_eq!((output.code, tables::read(folder.path(), "sessions").len()), (Some(0), 158));
    assert!(files(&database) == before);
}

#[tokio::test]
async fn the_log_of_a_killed_collector_is_read_and_left_as_it_is() {
    let database = Database::sqlite();
    let mut collector = Collector::on(&database).start().await;
    collector.report(&envelope(1, [llm_initial(json!({}))])).await;
    collector.kill().await;
    let before = files(&database);
    assert!(run(command(&database).arg("export")).await.stdout.contains(&session_id(1)));
    assert!(files(&database) == before);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: tests/suites/postgres"]
async fn a_role_that_may_only_read_can_export() {
    let database = Database::new().await;
    Collector::on(&database).start().await.report(&envelope(1, [llm_initial(json!({}))])).await;
    let role = format!("reader_{}", uuid::Uuid::new_v4().simple());
    let grant = format!(
        "CREATE ROLE {role} LOGIN; ALTER ROLE {role} SET default_transaction_read_only = on; \
         GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}"
    );
    let mut owner = PgConnection::connect(&database.direct_url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(grant)).execute(&mut owner).await.unwrap();
    let url = format!("{}?user={role}", database.url);
    let output = run(command(&database).args(["export", "--database", &url])).await;
    assert!(output.code == Some(0) && output.stdout.contains(&session_id(1)), "{output:?}");
    let folder = database.folder().join("fleet");
    let output = run(&mut export_tables(&database, &folder, &format!("--database {url}"))).await;
    assert_eq!((output.code, tables::read(&folder, "days").len()), (Some(0), 1), "{output:?}");
}
