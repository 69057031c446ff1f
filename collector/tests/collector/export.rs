//! The `export` command's file, and what it saves of a damaged database.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use sqlx::{Connection, SqliteConnection};

use crate::support::reports::*;
use crate::support::{Database, Output, command, run};

const SESSIONS: u64 = 600;

async fn filled() -> Database {
    let database = Database::sqlite();
    let line = |session| format!("{}\n", vllm_first(session, json!({})));
    let file = database.file("in.jsonl", (0..SESSIONS).map(line).collect::<String>());
    assert_eq!(run(command(&database).arg("import").arg(&file)).await.code, Some(0));
    fs::remove_file(file).unwrap();
    database
}

async fn export(database: &Database, path: &str) -> Output {
    run(command(database).args(["export", "--output", path])).await
}

async fn restore(database: &Database, name: &str) -> Output {
    run(command(&Database::sqlite()).arg("import").arg(database.folder().join(name))).await
}

fn file_names(database: &Database) -> Vec<String> {
    let files = fs::read_dir(database.folder()).unwrap();
    let mut names =
        Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[tokio::test]
async fn the_output_is_whole_and_private_or_is_left_as_it_was() {
    let database = filled().await;
    let path = database.file("backup.gz", "yesterday's");

    let mut limited = tokio::process::Command::new("sh");
    limited.args([
        "-c",
        "ulimit -f 80 && exec \"$@\"",
        "sh",
        env!("CARGO_BIN_EXE_hushbeat-collector"),
    ]);
    limited.args(["export", "--database", &database.url, "--output"]);
    let output = run(limited.arg(database.file("plain", "yesterday's"))).await;
    assert!(
        output.code == Some(1) && output.stderr.contains("plain was not written"),
        "{output:?}"
    );
    assert_eq!(fs::read(database.folder().join("plain")).unwrap(), b"yesterday's");
    for refused in ["hushbeat.db", "absent/backup", "."] {
        assert_eq!(export(&database, refused).await.code, Some(1), "{refused}");
    }

    let output = export(&database, "backup.gz").await;
    assert_eq!((output.code, output.stdout.as_str()), (Some(0), ""), "{output:?}");
    assert!(fs::read(&path).unwrap().starts_with(b"\x1f\x8b"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(file_names(&database), ["backup.gz", "hushbeat.db", "plain"]);
    let output = restore(&database, "backup.gz").await;
    assert!(output.code == Some(0) && output.stdout.contains("600 imported"), "{output:?}");
}

#[tokio::test]
async fn a_damaged_session_is_named_and_the_rest_is_saved_beside_the_last_good_backup() {
    let database = filled().await;
    let mut file = SqliteConnection::connect(&database.url).await.unwrap();
    let damage = sqlx::query("UPDATE sessions SET record = x'ff' WHERE id = ?");
    damage.bind(session_id(70)).execute(&mut file).await.unwrap();
    file.close().await.unwrap();

    let good = database.file("backup", "yesterday's");
    let output = export(&database, "backup").await;
    assert!(output.code == Some(1) && output.stderr.contains(&session_id(70)), "{output:?}");
    assert_eq!(fs::read(good).unwrap(), b"yesterday's");
    let output = restore(&database, "backup.partial").await;
    assert!(output.code == Some(1) && output.stderr.contains("was damaged"), "{output:?}");
    assert!(output.stdout.contains("599 imported"), "{output:?}");
}

#[tokio::test]
async fn a_file_that_is_cut_short_or_has_a_broken_page_gives_what_it_can() {
    const PAGE: usize = 4096;
    let database = filled().await;
    let whole = fs::read(database.folder().join("hushbeat.db")).unwrap();
    let index_leaf = "SELECT pageno FROM dbstat WHERE name = 'sqlite_autoindex_sessions_1' \
                      AND pagetype = 'leaf' ORDER BY path LIMIT 1 OFFSET 1";
    let rows_leaf = "SELECT pageno FROM dbstat WHERE name = 'sessions' AND pagetype = 'leaf' \
                     ORDER BY path LIMIT 1 OFFSET 1";
    let mut cases = vec![whole[..whole.len() - 100].to_vec(), whole[..whole.len() - PAGE].to_vec()];
    for select in [index_leaf, rows_leaf] {
        let mut broken = whole.clone();
        broken[(database.number(select).await as usize - 1) * PAGE..][..PAGE].fill(0);
        cases.push(broken);
    }
    for (case, bytes) in cases.into_iter().enumerate() {
        let damaged = Database::sqlite();
        damaged.file("hushbeat.db", bytes);
        let Output { code, stdout, stderr } = run(command(&damaged).arg("export")).await;
        assert!(code == Some(1) && stderr.contains("the database is damaged"), "{case}: {stderr}");
        assert!(!stderr.contains("panicked"), "{case}: {stderr}");
        // A page of the index lists about a hundred.
        assert!(stdout.matches("sessionId").count() >= 480, "{case}: {stderr}");
    }
}
