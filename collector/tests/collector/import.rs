//! The `import` command.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::reports::*;
use crate::support::{Collector, Database, Output, command, gzip, run, utf16};

fn records() -> Vec<Value> {
    vec![
        envelope_at("2026-03-10T23:50:00.000Z", 1, [visual_gen_initial(json!({}))]),
        envelope_at("2026-03-10T23:55:00.000Z", 1, [visual_gen_heartbeat(0, 100, json!({}))]),
        vllm_first(2, json!({})),
        envelope_at("2026-03-11T00:05:00.000Z", 1, [visual_gen_exit(130, json!({}))]),
        vllm_heartbeat(2, 600),
    ]
}

fn joined(records: &[Value], write: fn(&Value) -> String, between: &str) -> String {
    records.iter().map(write).collect::<Vec<_>>().join(between)
}

fn lines(records: &[Value]) -> String {
    joined(records, Value::to_string, "\n") + "\n"
}

async fn import(database: &Database, content: impl AsRef<[u8]>) -> Output {
    database.file("in.json", content);
    without_database(run(command(database).args(["import", "in.json"])).await)
}

/// Takes off the first line of standard error, which names the database.
fn without_database(mut output: Output) -> Output {
    let (first, rest) = output.stderr.split_once('\n').unwrap();
    assert!(first.starts_with("importing into "), "{output:?}");
    // These reports will one day be older than the default retention.
    let rest = rest.split_inclusive('\n').filter(|line| !line.contains("--retention"));
    output.stderr = rest.collect();
    output
}

/// The exported sessions with their history, without the database's own secret.
async fn contents(database: &Database) -> String {
    let output = run(command(database).arg("export")).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout.lines().filter(|line| line.contains("sessionId")).collect()
}

async fn serve(database: &Database) -> Collector {
    Collector::on(database).args(["--retention", "100y"]).start().await
}

#[tokio::test]
async fn reports_are_dated_by_their_own_clock_and_a_second_import_changes_nothing() {
    let database = Database::new().await;
    let output = import(&database, lines(&records())).await;
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (Some(0), "in.json: 5 imported, 0 refused\n")
    );
    let once = contents(&database).await;
    import(&database, lines(&records())).await;
    assert_eq!(contents(&database).await, once);

    let collector = serve(&database).await;
    let (ours, vllm) = (collector.session(1).await, collector.session(2).await);
    assert_eq!(ours["firstSeen"], "2026-03-10T23:50:00Z");
    assert_eq!(ours["lastSeen"], "2026-03-11T00:05:00Z");
    assert_eq!(vllm["lastSeen"], "2026-03-10T12:10:00Z");
    assert_eq!(vllm["status"], "silent");
}

#[tokio::test]
async fn a_file_gives_the_same_sessions_however_it_was_saved() {
    let records = records();
    let clean = Database::sqlite();
    import(&clean, lines(&records)).await;
    let want = contents(&clean).await;
    assert!(want.contains(&session_id(1)) && want.contains(&session_id(2)));

    let pretty = joined(&records, |record| format!("{record:#}"), "\n");
    let (head, tail) = records.split_at(2);
    for (form, content) in [
        (
            "BOM, CRLF and blank lines",
            format!("\u{feff}{}", joined(&records, Value::to_string, "\r\n\r\n")).into_bytes(),
        ),
        ("UTF-16", utf16(&lines(&records))),
        ("pretty-printed", pretty.clone().into_bytes()),
        ("an array", json!(records).to_string().into_bytes()),
        ("a pretty array", format!("{:#}", json!(records)).into_bytes()),
        ("gzip of UTF-16", gzip(utf16(&pretty))),
        ("two gzip files joined", [gzip(lines(head)), gzip(lines(tail))].concat()),
    ] {
        let database = Database::sqlite();
        let stdin = File::open(database.file("in", content)).unwrap();
        let output =
            without_database(run(command(&database).args(["import", "-"]).stdin(stdin)).await);
        assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""), "{form}");
        assert_eq!(contents(&database).await, want, "{form}");
    }
}

#[tokio::test]
async fn bad_lines_are_named_and_good_ones_kept() {
    let database = Database::new().await;
    let good = |session| envelope(session, [llm_initial(json!({}))]).to_string();
    let mistyped = envelope(9, [llm_heartbeat(0, json!({ "seq": -1 }))]).to_string();
    let content = [&good(1), &good(8)[..300], "", &good(2), &mistyped, "{\"a\":1}", &good(3)];
    database.file("in.json", content.join("\n"));
    let output =
        without_database(run(command(&database).args(["import", "absent.json", "in.json"])).await);
    assert_eq!(output.code, Some(1));
    let want = [
        "absent.json: cannot read",
        "in.json:2: not JSON",
        "in.json:5: `seq`",
        "in.json:6: not an envelope",
    ];
    assert_eq!(output.stderr.lines().count(), want.len(), "{output:?}");
    for (line, want) in output.stderr.lines().zip(want) {
        assert!(line.starts_with(want), "{line}");
    }
    assert_eq!(serve(&database).await.json("/api/v1/sessions").await["total"], 3);
}

#[tokio::test]
async fn an_unknown_product_is_kept_with_one_warning() {
    let of_stranger =
        |session| with(envelope(session, [llm_initial(json!({}))]), json!({ "clientId": "42" }));
    let output = import(&Database::sqlite(), lines(&[of_stranger(1), of_stranger(2)])).await;
    assert_eq!(
        (output.code, output.stderr.matches("--manifest").count()),
        (Some(0), 1),
        "{output:?}"
    );
    assert!(output.stdout.contains("2 imported"));
}

#[tokio::test]
async fn a_file_of_several_batches_is_imported_whole() {
    let database = Database::new().await;
    let records: Vec<_> = (0..1001).map(|session| vllm_heartbeat(session, 0)).collect();
    assert_eq!(import(&database, lines(&records)).await.code, Some(0));
    assert_eq!(serve(&database).await.json("/api/v1/sessions").await["total"], 1001);
}

#[tokio::test]
async fn a_cut_gzip_file_gives_what_it_has_and_fails() {
    let whole = gzip(lines(&records()));
    let output = import(&Database::sqlite(), &whole[..whole.len() - 4]).await;
    assert_eq!(output.code, Some(1));
    assert!(
        output.stdout.contains("5 imported") && output.stderr.contains("cannot read further"),
        "{output:?}"
    );
}

#[tokio::test]
async fn senders_go_on_after_a_restore() {
    let of_deployment =
        |session| envelope(session, [llm_initial(json!({ "deploymentId": "blue" }))]);
    let old = Database::sqlite();
    import(&old, lines(&records())).await;
    let collector = serve(&old).await;
    collector.report(&of_deployment(3)).await;
    collector.report(&of_deployment(4)).await;
    collector.delete(&format!("/api/v1/sessions/{}", session_id(4))).await;
    let backup = run(command(&old).arg("export")).await.stdout;

    let new = Database::new().await;
    let output = import(&new, gzip(backup)).await;
    assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""));
    assert_eq!(contents(&new).await, contents(&old).await);

    let restored = serve(&new).await;
    restored.report(&of_deployment(4)).await;
    restored.report(&of_deployment(5)).await;
    assert_eq!(restored.get(&format!("/api/v1/sessions/{}", session_id(4))).await.status, 404);
    let deployment = collector.session(3).await["deployment"].clone();
    assert!(deployment.is_string());
    assert_eq!(restored.session(5).await["deployment"], deployment);
}

#[tokio::test]
async fn it_names_its_database_and_warns_of_empty_input() {
    let mut database = Database::new().await;
    let name = database.url.split('?').next().unwrap().rsplit('/').next().unwrap().to_owned();
    database.url = database.url.replace("postgres@", "postgres:hunter2@");
    let output = run(command(&database).arg("import").arg(database.file("blank", "\n"))).await;
    assert_eq!(output.code, Some(0));
    assert!(output.stderr.contains(&format!("/{name}\n")), "{output:?}");
    assert!(output.stderr.contains("blank is empty") && !output.stderr.contains("hunter2"));
}

#[tokio::test]
async fn a_report_from_the_future_is_refused_past_a_days_slack() {
    let in_hours =
        |hours| format!("{:.3}", jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours));
    let heartbeat = |at: &str, session| envelope_at(at, session, [llm_heartbeat(0, json!({}))]);
    let records = [
        heartbeat(&in_hours(23), 1),
        heartbeat(&in_hours(25), 2),
        heartbeat("9999-12-31T23:59:59.999Z", 3),
        vllm_heartbeat(4, 7_000_000_000),
    ];
    let output = import(&Database::sqlite(), lines(&records)).await;
    assert_eq!((output.code, &*output.stdout), (Some(1), "in.json: 1 imported, 3 refused\n"));
    for want in ["in.json:2: `sentTs`", "in.json:3: `sentTs`", "in.json:4: `log_time`"] {
        assert!(output.stderr.contains(&format!("{want} is more than a day in the")), "{output:?}");
    }
}
