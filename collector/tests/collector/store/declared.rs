//! The metrics that a manifest declares, operators' labels, and the plain envelope.

use rustix::process::{Signal, kill_process};

use super::*;
use crate::support::eventually;

fn manifest() -> Value {
    json!({"name": "kettle", "clientId": "kettle", "metrics": {
        "boils": {"kind": "counter", "description": "Boils."},
        "teas": {"kind": "counter", "labels": ["green", "black"], "description": "Teas."},
        "fill": {"kind": "histogram", "edges": [0.5, 1], "description": "How full it was."},
        "cups": {"kind": "peak", "edges": [1, 4], "description": "Cups at once."},
        "spout": {"kind": "choice", "labels": ["short", "long"], "description": "The spout."},
    }})
}

pub(super) async fn serve_kettles(database: &Database, reports: &[Value]) -> Collector {
    let file = database.file("kettle.json", manifest().to_string());
    let lists = ["--manifest", file.to_str().unwrap(), "--label", "team=search,team=ads"];
    let lines: String = reports.iter().map(|report| format!("{report}\n")).collect();
    let reports = database.file("reports.jsonl", lines);
    let output = run(command(database).arg("import").args(lists).arg(reports)).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    Collector::on(database).args(["--retention", "100y"]).args(lists).start().await
}

pub(super) fn kettles() -> [Value; 4] {
    let report = |session, day, team, metrics| {
        plain_envelope(session, day, json!({ "labels": { "team": team }, "metrics": metrics }))
    };
    [
        report(
            1,
            2,
            "search",
            json!({"boils": 9, "teas": {"green": 2, "black": 4}, "cups": "le_4"}),
        ),
        report(1, 1, "search", json!({"boils": 5, "teas": {"green": 2}, "cups": "le_1"})),
        report(2, 2, "ads", json!({"boils": 0, "teas": {"green": 1}, "spout": "long"})),
        report(3, 2, "canary", json!({"fill": {"le_1": 3}, "teas": {"canary": 7}, "canary": 1})),
    ]
}

async fn rows(collector: &Collector, route: &str, members: &str) -> Value {
    let answer = api(collector, route).await;
    let row = |row: &Value| Value::from_iter(members.split(' ').map(|name| row[name].clone()));
    answer["rows"].as_array().unwrap().iter().map(row).collect()
}

#[tokio::test]
async fn counts_add_up_by_day_and_lead_to_their_sessions() {
    let collector = serve_kettles(&Database::new().await, &kettles()).await;
    let usage = async |query| rows(&collector, query, "label count sessions").await;
    let teas = json!([["green", 3, 2], ["black", 4, 1], ["other", 7, 1]]);
    assert_eq!(usage("usage?of=metric.teas").await, teas);
    assert_eq!(usage("usage?of=metric.fill").await, json!([["le_1", 3, 1]]));
    assert_eq!(usage("usage?of=metric.teas&label.team=ads").await, json!([["green", 1, 1]]));
    let daily = rows(&collector, "usage?of=metric.boils&daily=true&by=version", "day key count");
    assert_eq!(daily.await, json!([["2026-03-01", ["1.1.0"], 5], ["2026-03-02", ["1.1.0"], 4]]));

    for (filter, sessions) in [
        ("metric.teas:green", &[1, 2][..]),
        ("metric.teas:green&from=2026-03-02", &[2]),
        ("metric.boils", &[1]),
        ("metric.teas&counted=metric.fill", &[3]),
    ] {
        let list = api(&collector, &format!("sessions?counted={filter}")).await;
        let listed = list["sessions"].as_array().unwrap().iter();
        let mut ids = Vec::from_iter(listed.map(|session| session["sessionId"].as_str().unwrap()));
        ids.sort();
        assert_eq!(ids, Vec::from_iter(sessions.iter().copied().map(session_id)), "{filter}");
    }
}

#[tokio::test]
async fn peaks_choices_and_listed_labels_are_dimensions_and_survive_a_backup() {
    let database = Database::new().await;
    let first = serve_kettles(&database, &kettles()).await;
    let backup = run(command(&database).arg("export")).await.stdout;
    assert!(!backup.contains("canary"));
    let restored = serve_kettles(&Database::new().await, &records(&backup)).await;

    for collector in [first, restored] {
        let known = "breakdown?by=label.team,metric.cups&label.team=search&label.team=ads";
        let mut keys = rows(&collector, known, "key").await.as_array().unwrap().clone();
        keys.sort_by_key(Value::to_string);
        assert_eq!(keys, [json!([["ads", null]]), json!([["search", "le_4"]])]);
        let session = collector.session(2).await;
        assert_eq!(session["metrics"], json!({"boils": 0, "teas": {"green": 1}, "spout": "long"}));
        assert_eq!(session["labels"], json!({"team": "ads"}));
        assert_eq!(
            rows(&collector, "usage?of=metric.boils&from=2026-03-02", "count").await,
            json!([[4]])
        );
    }
}

#[tokio::test]
async fn a_plain_sender_starts_and_ends_in_any_order() {
    let collector = serve_kettles(&Database::new().await, &kettles()).await;
    let system = json!({"gpuCount": 8, "gpuName": "AMD Instinct MI300X", "cudaVersion": "rocm6.2"});
    let start = json!({"system": system, "llm": {"metrics": {"requests": 1}}});
    let ending = json!({"terminationKind": "exception", "exitCode": 3});
    let end = json!({"llm": {"metrics": {"requests": 6}}, "ending": ending});
    for (day, parameters) in [(2, end), (1, start)] {
        let mut envelope = plain_envelope(4, day, parameters);
        envelope.as_object_mut().unwrap().remove("sentTs");
        collector.report(&envelope).await;
    }
    let session = collector.session(4).await;
    assert_eq!([&session["status"], &session["initialReport"]], ["exited", "full"]);
    assert_eq!([&session["exit"]["exitCode"], &session["llm"]["metrics"]["requests"]], [3, 6]);
    assert_eq!(session["schemaVersion"], Value::Null);
    let hardware =
        "breakdown?by=acceleratorVendor,acceleratorRuntimeVersion&acceleratorRuntime=rocm";
    assert_eq!(rows(&collector, hardware, "key failedExits").await, json!([[["amd", "6.2"], 1]]));
}

#[tokio::test]
async fn a_hangup_takes_up_a_good_manifest_and_refuses_a_bad_one() {
    let database = Database::new().await;
    let collector = serve_kettles(&database, &kettles()).await;
    let reload = async |description, logged| {
        let mut changed = manifest();
        changed["metrics"]["descales"] = json!({"kind": "counter", "description": description});
        database.file("kettle.json", changed.to_string());
        kill_process(collector.pid(), Signal::HUP).unwrap();
        eventually(logged, async || collector.log().contains(logged)).await;
    };
    reload("", "stay as they were").await;
    assert!(collector.log().contains("`description` must be"));
    assert_eq!(collector.get("/api/v1/usage?of=metric.descales").await.status, 400);
    assert_eq!(rows(&collector, "usage?of=metric.boils", "count").await, json!([[9]]));

    reload("Descalings.", "read again").await;
    collector.report(&plain_envelope(5, 1, json!({"metrics": {"descales": 2}}))).await;
    assert_eq!(rows(&collector, "usage?of=metric.descales", "count").await, json!([[2]]));
    assert!(api(&collector, "fields").await["metrics"].to_string().contains("Descalings."));
}
