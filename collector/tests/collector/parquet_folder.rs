//! What a Parquet export does to its folder. `store/parquet_export.rs` tests what the tables hold.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::json;

use crate::support::reports::*;
use crate::support::tables::{self, export_tables, files};
use crate::support::{Collector, Database, Output, command, eventually, run};

struct Warehouse {
    database: Database,
    folder: PathBuf,
}

impl Warehouse {
    /// Exported once: the first session has three days, and the second has the last and one more.
    async fn new() -> Self {
        let database = Database::sqlite();
        let warehouse = Self { folder: database.folder().join("fleet"), database };
        warehouse.import([(1, 1, 10), (1, 2, 20), (1, 3, 30), (2, 3, 5), (2, 4, 6)]).await;
        assert!(warehouse.export("").await.stdout.contains("sessions written: 2; days: 4"));
        warehouse
    }

    /// A report for each session, day of March and total of requests.
    async fn import(&self, totals: impl IntoIterator<Item = (u64, u32, u32)>) {
        let line = |(session, day, images)| {
            let heartbeat = visual_gen_heartbeat(day, images, json!({}));
            format!(
                "{}\n",
                envelope_at(&format!("2026-03-{day:02}T12:00:00Z"), session, [heartbeat])
            )
        };
        let file = self.database.file("in.jsonl", totals.into_iter().map(line).collect::<String>());
        assert_eq!(run(command(&self.database).arg("import").arg(file)).await.code, Some(0));
    }

    async fn export(&self, flags: &str) -> Output {
        run(&mut export_tables(&self.database, &self.folder, flags)).await
    }

    /// Each row of a table, as its day of March and the value in `column`.
    fn daily(&self, table: &str, column: &str) -> String {
        let rows = tables::read(&self.folder, table).into_iter();
        let rows =
            rows.map(|row| format!("{}:{}", &row["day"].as_str().unwrap()[9..], row[column]));
        Vec::from_iter(rows).join(" ")
    }
}

#[tokio::test]
async fn a_deleted_session_leaves_sessions_at_once_and_each_day_as_it_is_rewritten() {
    let warehouse = Warehouse::new().await;
    let collector = Collector::on(&warehouse.database).args(["--retention", "100y"]).start().await;
    assert_eq!(collector.delete(&format!("/api/v1/sessions/{}", session_id(1))).await.status, 204);

    assert_eq!(warehouse.export("--from 2026-03-02 --to 2026-03-03").await.code, Some(0));
    assert_eq!(tables::read(&warehouse.folder, "sessions").len(), 1);
    assert_eq!(warehouse.daily("days", "requests"), "1:10 3:5 4:1");
    assert_eq!(warehouse.daily("counts", "count"), "1:10 3:5 4:1");
    assert!(!warehouse.folder.join("bins/day=2026-03-02").exists());

    let own =
        ["notes.txt", "days/day=2026-03-01/notes.txt"].map(|name| warehouse.folder.join(name));
    own.iter().for_each(|path| fs::write(path, "mine").unwrap());
    assert_eq!(warehouse.export("").await.code, Some(0));
    own.iter()
        .for_each(|path| fs::remove_file(path).expect("a file that is not the export's stays"));
    assert_eq!(warehouse.daily("days", "requests"), "3:5 4:1");
}

#[tokio::test]
async fn a_mistake_is_named_and_changes_nothing() {
    let warehouse = Warehouse::new().await;
    let Warehouse { database, folder } = &warehouse;
    let theirs = database.folder().join("theirs");
    fs::create_dir_all(theirs.join("days/day=2026-03-01")).unwrap();
    fs::write(theirs.join("days/day=2026-03-01/data.parquet"), "theirs").unwrap();
    let before = (files(folder), files(&theirs));

    let mut without_output = command(database);
    without_output.args(["export", "--format", "parquet"]);
    let mut days_of_a_backup = command(database);
    days_of_a_backup.args(["export", "--to", "2026-03-01"]);
    let running = File::open(folder.join(".hushbeat-export")).unwrap();
    running.lock().unwrap();
    for (mut export, cause) in [
        (without_output, "give --output FOLDER"),
        (days_of_a_backup, "need --format parquet"),
        (export_tables(database, &theirs, ""), "it holds other files"),
        (export_tables(database, "hushbeat.db".as_ref(), ""), "it is a file"),
        (
            export_tables(database, folder, "--from 2026-03-02 --to 2026-03-01"),
            "--from is after --to",
        ),
        (export_tables(database, folder, "--from 03/02/2026"), "such as 2026-11-04"),
        (export_tables(database, folder, ""), "another export is writing"),
    ] {
        let output = run(&mut export).await;
        assert!(output.code > Some(0) && output.stderr.contains(cause), "{output:?}");
    }
    assert!((files(folder), files(&theirs)) == before);
}

#[tokio::test]
async fn a_damaged_session_is_named_and_the_rest_goes_beside_the_last_good_export() {
    let warehouse = Warehouse::new().await;
    let before = files(&warehouse.folder);
    let damage = format!("UPDATE days SET usage = x'ff' WHERE session = '{}'", session_id(1));
    warehouse.database.execute(&damage).await;

    let output = warehouse.export("").await;
    assert!(output.code == Some(1) && output.stderr.contains(&session_id(1)), "{output:?}");
    assert!(files(&warehouse.folder) == before);
    let partial = Warehouse { folder: warehouse.folder.with_extension("partial"), ..warehouse };
    assert_eq!(partial.daily("days", "requests"), "3:5 4:1");
}

#[tokio::test]
async fn an_export_that_is_killed_or_fills_the_disk_replaces_nothing() {
    let warehouse = Warehouse::new().await;
    warehouse.import((3..1500).map(|session| (session, 1, 1))).await;
    let before = files(&warehouse.folder);
    let export = export_tables(&warehouse.database, &warehouse.folder, "");
    let mut limited = tokio::process::Command::new("sh");
    limited.args(["-c", "ulimit -f 80 && exec \"$@\"", "sh"]).arg(export.as_std().get_program());
    limited.args(export.as_std().get_args()).args(["--database", &warehouse.database.url]);
    let output = run(&mut limited).await;
    assert!(output.code == Some(1) && output.stderr.contains("was not written"), "{output:?}");
    assert!(files(&warehouse.folder) == before);

    // On a loaded machine the export may win the race, so either outcome is right, but no other.
    let mut killed = export_tables(&warehouse.database, &warehouse.folder, "").spawn().unwrap();
    let begun = warehouse.folder.join(".hushbeat-staging/0.sessions");
    eventually("it writes", async || begun.exists() || killed.try_wait().unwrap().is_some()).await;
    let _ = killed.kill().await;
    assert!([5, 1502].contains(&tables::read(&warehouse.folder, "days").len()));

    assert_eq!(warehouse.export("").await.code, Some(0));
    assert!(files(&warehouse.folder).keys().eq(before.keys()));
    assert_eq!(tables::read(&warehouse.folder, "days").len(), 1502);
}

#[tokio::test]
async fn the_next_export_finishes_one_that_ended_between_two_files() {
    let warehouse = Warehouse::new().await;
    warehouse.import([(3, 1, 100), (3, 2, 300)]).await;
    let obstacle = warehouse.folder.join("days/day=2026-03-02/data.parquet");
    fs::remove_file(&obstacle).and_then(|()| fs::create_dir(&obstacle)).unwrap();
    let output = warehouse.export("").await;
    assert!(output.code == Some(1) && output.stderr.contains("export again"), "{output:?}");

    fs::remove_dir(obstacle).unwrap();
    assert_eq!(warehouse.export("--from 2026-03-04").await.code, Some(0));
    assert_eq!(warehouse.daily("days", "requests"), "1:10 1:100 2:10 2:200 3:10 3:5 4:1");
}
