//! The last release's own programs, beside today's. `tests/suites/compatibility` builds them.

use std::path::PathBuf;

use serde_json::{Value, json};
use tokio::process::Command;

use super::{assert_holds, check};
use crate::support::{Collector, Database, command_of, eventually, run};

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/examples/host.manifest.json");

fn variable(name: &str) -> PathBuf {
    std::env::var_os(name).expect(name).into()
}

fn old(program: &str) -> PathBuf {
    variable("HUSHBEAT_TEST_RELEASED_BINARIES").join(program)
}

fn new(program: &str) -> PathBuf {
    variable("HUSHBEAT_TEST_BINARIES").join(program)
}

async fn serve(program: PathBuf, database: &Database) -> Collector {
    Collector::of(program, database).args(["--manifest", MANIFEST]).start().await
}

/// Runs `tests/examples/host.rs`, and returns its session once that has ended.
async fn session_of(host: PathBuf, variables: &[(&str, &str)], collector: &Collector) -> Value {
    let mut host = Command::new(host);
    host.env_clear().env("HOME", collector.database.folder()).envs(variables.iter().copied());
    let output = run(host.env("HUSHBEAT_ENDPOINT", &collector.url)).await;
    assert_eq!(output.code, Some(3), "{output:?}");
    let ended =
        async || collector.json("/api/v1/sessions?status=exited").await["sessions"][0].clone();
    eventually("the session has ended", async || ended().await.is_object()).await;
    collector
        .json(&format!("/api/v1/sessions/{}", ended().await["sessionId"].as_str().unwrap()))
        .await
}

/// What that host did.
fn expected() -> Value {
    json!({
        "product": "test-host", "version": "1.2.3",
        "llm": {
            "config": { "architectureClassName": "LlamaForCausalLM", "tensorParallelSize": 2 },
            "metrics": {
                "requests": 2, "promptTokens": 24, "generatedTokens": 42, "errors": { "capacity": 1 },
                "latencySec": { "firstToken": { "count": 2 } },
            },
        },
        "visualGen": {
            "config": { "modelId": "open/painter" },
            "metrics": { "requestsByModality": { "image": 1 }, "resolution": { "le_512": 1 } },
        },
        "exit": { "exitCode": 3, "terminationKind": "exception" },
    })
}

#[tokio::test]
#[ignore = "needs the last release's programs: tests/suites/compatibility"]
async fn the_old_client_reports_to_the_new_collector_with_nothing_dropped() {
    let collector = serve(new("hushbeat-collector"), &Database::new().await).await;
    assert_holds(&session_of(old("examples/host"), &[], &collector).await, &expected(), "session");
    assert_eq!(collector.json("/api/v1/quality").await["rows"], json!([]));
}

#[tokio::test]
#[ignore = "needs the last release's programs: tests/suites/compatibility"]
async fn the_new_client_reports_to_the_old_collector_and_the_session_outlives_an_upgrade() {
    for database in [Database::sqlite(), Database::new().await] {
        let mut collector = serve(old("hushbeat-collector"), &database).await;
        let labels = [("HUSHBEAT_LABELS", "team=search")];
        let session = session_of(new("examples/host"), &labels, &collector).await;
        assert_holds(&session, &expected(), "session");
        assert_eq!(collector.json("/api/v1/quality").await["refused"], 0);
        assert!(collector.stop().await.success());

        let upgraded = serve(new("hushbeat-collector"), &database).await;
        let route = format!("/api/v1/sessions/{}", session["sessionId"].as_str().unwrap());
        assert_holds(&upgraded.json(&route).await, &session, "upgraded");
    }
}

#[tokio::test]
#[ignore = "needs the last release's programs: tests/suites/compatibility"]
async fn the_old_collector_takes_the_new_clients_reports_at_every_level() {
    for level in ["coarse", "inventory"] {
        let collector = serve(old("hushbeat-collector"), &Database::sqlite()).await;
        let level = [("HUSHBEAT_LEVEL", level)];
        let session = session_of(new("examples/host"), &level, &collector).await;
        assert_eq!(session["product"], "test-host", "{level:?}");
        assert_eq!(collector.json("/api/v1/quality").await["refused"], 0, "{level:?}");
    }
}

#[tokio::test]
#[ignore = "needs the last release's programs: tests/suites/compatibility"]
async fn a_postgres_database_that_the_old_collector_filled_opens_whole() {
    let (database, program) = (Database::new().await, old("hushbeat-collector"));
    assert!(database.url.starts_with("postgres"), "HUSHBEAT_TEST_DATABASE names no server");
    let version = run(command_of(&program, &database).arg("--version")).await.stdout;
    let release = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("tests/released")
        .join(version.split_whitespace().last().unwrap());
    let backup = release.join("backup.jsonl.gz");
    let output = run(command_of(&program, &database).arg("import").arg(backup)).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    // A collector that has served has written more than an import does.
    let mut old = Collector::of(&program, &database).args(["--retention", "100y"]).start().await;
    old.json("/api/v1/summary").await;
    assert!(old.stop().await.success());
    check(&release, &database, &["quality"]).await;
}
