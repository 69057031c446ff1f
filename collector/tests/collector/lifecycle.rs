//! Starting, stopping, and what the operator is told when a start fails.

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::reports::*;
use crate::support::{Collector, Database, command, eventually, read_head, run};

#[tokio::test]
async fn a_report_in_flight_at_sigterm_is_stored() {
    let mut collector = Collector::start().await;
    assert_eq!(collector.get("/healthz").await.status, 200);
    assert_eq!(collector.get("/readyz").await.status, 200);
    let body = envelope(1, [llm_initial(json!({}))]).to_string();
    let headers = format!("Content-Length: {}\r\nExpect: 100-continue", body.len());
    let mut stream = collector.begin_report(&headers).await;
    assert!(read_head(&mut stream).await.starts_with("HTTP/1.1 100"));

    collector.terminate();
    eventually("it stops listening", async || {
        TcpStream::connect(collector.address()).await.is_err()
    })
    .await;
    stream.write_all(body.as_bytes()).await.unwrap();
    assert!(read_head(&mut stream).await.starts_with("HTTP/1.1 204"));
    assert!(collector.stop().await.success());

    let collector = Collector::on(&collector.database).start().await;
    assert_eq!(collector.session(1).await["product"], "tensorrt-llm");
}

#[tokio::test]
async fn a_failed_start_is_one_line_with_its_cause() {
    let database = Database::sqlite();
    let busy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let busy = busy.local_addr().unwrap().to_string();
    database.file("misspelt.json", r#"{"name": "a", "clientId": "1", "setings": {}}"#);
    database.file("empty", "\n");
    for (variable, value, want) in [
        ("HUSHBEAT_LISTEN", busy.as_str(), "give another with --listen"),
        ("HUSHBEAT_LISTEN", "0.0.0.0:0", "HUSHBEAT_READ_TOKEN"),
        ("HUSHBEAT_DATABASE", "mysql://me:hunter2@127.0.0.1/x", "sqlite://PATH"),
        ("HUSHBEAT_DATABASE", "postgres://me:hunter2@127.0.0.1:port/x", "postgres://"),
        ("HUSHBEAT_DATABASE", "sqlite://empty/below-a-file.db", "--database"),
        ("HUSHBEAT_DATABASE", "sqlite://new.db?password=hunter2", "no options"),
        ("HUSHBEAT_DATABASE", "", "HUSHBEAT_DATABASE"),
        ("HUSHBEAT_MANIFEST", "absent.json", "absent.json"),
        ("HUSHBEAT_MANIFEST", "misspelt.json", "setings"),
        ("HUSHBEAT_READ_TOKEN_FILE", "hunter2", "HUSHBEAT_READ_TOKEN_FILE"),
        ("HUSHBEAT_INGEST_TOKEN_FILE", "empty", "holds no token"),
        ("HUSHBEAT_INGEST_TOKEN", "a=hunter2,b=hunter2", "another name"),
        ("HUSHBEAT_INGEST_TOKEN", "a=hunter2,b=", "entry 2"),
        ("HUSHBEAT_INGEST_TOKEN", "prod-EU=", "a name has no token"),
        ("HUSHBEAT_INGEST_TOKEN", "prod=\"\"", "only quotation marks"),
        ("HUSHBEAT_READ_TOKEN", "${READ_TOKEN}", "nothing expanded"),
        ("HUSHBEAT_ADMIN_TOKEN", "hunter2 hunter3", "commas"),
    ] {
        let mut serve = command(&database);
        serve.arg("serve").env("HUSHBEAT_LISTEN", "127.0.0.1:0");
        let output = run(serve.env(variable, value)).await;
        assert_eq!((output.code, output.stderr.lines().count()), (Some(1), 1), "{output:?}");
        assert!(output.stderr.contains(want) && !output.stderr.contains("hunter2"), "{output:?}");
    }
}

#[tokio::test]
async fn an_empty_variable_is_an_unset_one() {
    let database = Database::sqlite();
    let mut launch = Collector::on(&database).args(["--listen", "127.0.0.1:0"]);
    let names = "LISTEN MANIFEST RETENTION SILENT_AFTER NO_AUTH RATE_LIMIT TRUSTED_PROXY \
                 MAX_CONNECTIONS READ_TOKEN READ_TOKEN_FILE";
    for name in names.split(' ') {
        launch = launch.env(&format!("HUSHBEAT_{name}"), "");
    }
    assert_eq!(launch.start().await.get("/api/v1/summary").await.status, 200);

    let lists = Collector::on(&database).env("HUSHBEAT_TRUSTED_PROXY", "10.0.0.0/8,");
    lists.env("HUSHBEAT_MANIFEST", ",").start().await;
    let export = run(command(&database).arg("export").env("HUSHBEAT_FORMAT", "")).await;
    assert_eq!(export.code, Some(0), "{export:?}");
}

#[tokio::test]
async fn an_export_of_a_mistyped_path_fails_and_creates_nothing() {
    let database = Database::sqlite();
    let output = run(command(&database).arg("export")).await;
    assert_eq!((output.code, output.stdout.as_str()), (Some(1), ""), "{output:?}");
    assert!(output.stderr.contains("there is no database at"), "{output:?}");
    assert!(!database.folder().join("hushbeat.db").exists());
}

#[tokio::test]
async fn a_duration_needs_its_unit() {
    for value in ["400", "0d", "soon", "9999y"] {
        let output = run(command(&Database::sqlite()).args(["serve", "--retention", value])).await;
        assert_eq!(output.code, Some(2), "{output:?}");
        assert!(output.stderr.contains("400d"), "{output:?}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_default_database_is_in_the_data_folder() {
    let scratch = Database::sqlite();
    let mut import = command(&scratch);
    import.env_remove("HUSHBEAT_DATABASE").env("XDG_DATA_HOME", scratch.folder());
    let output = run(import.arg("import").arg(scratch.file("none.jsonl", ""))).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    assert!(scratch.folder().join("hushbeat/hushbeat.db").exists());
}
