//! `publish`: what the site shows, and that a week is drawn once.

mod folder;
mod neighbours;

use std::collections::BTreeMap;
use std::path::Path;

use super::*;
use crate::support::{Output, eventually};

const DAY_SEC: i64 = 86_400;

/// `hours` after the Monday that began `weeks` before this week did.
fn moment(weeks: i64, hours: f64) -> String {
    // Fixed once, so that every report of a test has the same Monday.
    static MONDAY: std::sync::LazyLock<i64> = std::sync::LazyLock::new(|| {
        let today = Timestamp::now().as_second() / DAY_SEC;
        today - (today + 3) % 7
    });
    let second = (*MONDAY - 7 * weeks) * DAY_SEC + (hours * 3600.0) as i64;
    format!("{:.3}", Timestamp::from_second(second).unwrap())
}

/// A session that runs from one moment to another.
fn session(number: u64, [from, to]: &[String; 2], changes: Value) -> [Value; 2] {
    let origin = json!({ "deploymentId": changes.get("deploymentId").unwrap_or(&json!("")) });
    [
        envelope_at(from, number, [llm_initial(changes)]),
        envelope_at(to, number, [llm_heartbeat(1, origin)]),
    ]
}

/// From some Mondays ago to the start of this week.
fn last_weeks(weeks: i64) -> [String; 2] {
    [moment(weeks, 0.0), moment(0, 0.0)]
}

/// Engines that are all alike, and ran through the last `weeks`.
fn fleet(engines: u64, weeks: i64) -> Vec<Value> {
    (0..engines).flat_map(|number| session(number, &last_weeks(weeks), json!({}))).collect()
}

async fn database_of(reports: &[Value]) -> Database {
    let database = Database::new().await;
    import(&database, reports).await;
    database
}

/// Each file's text, by its name.
#[derive(Debug, PartialEq)]
struct Site(BTreeMap<String, String>);

impl Site {
    fn read(folder: &Path) -> Self {
        let files = folder.read_dir().unwrap().map(|entry| entry.unwrap());
        let files = files.map(|file| (file.file_name().into_string().unwrap(), file.path()));
        Self(files.map(|(name, path)| (name, std::fs::read_to_string(path).unwrap())).collect())
    }

    fn products(&self) -> Vec<Value> {
        let data: Value = serde_json::from_str(&self.0["data.json"]).unwrap();
        data["products"].as_array().unwrap().clone()
    }

    /// The first product's.
    fn weeks(&self) -> Vec<Value> {
        self.products()[0]["weeks"].as_array().unwrap().clone()
    }

    fn mentions(&self, text: &str) -> bool {
        self.0.values().any(|file| file.contains(text))
    }
}

async fn try_publish(database: &Database, folder: &str, args: &[&str]) -> Output {
    run(command(database).args(["publish", "--output", folder]).args(args)).await
}

async fn publish(database: &Database, folder: &str, args: &[&str]) -> Site {
    let output = try_publish(database, folder, args).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    Site::read(&database.folder().join(folder))
}

async fn backup(database: &Database) -> Vec<Value> {
    records(&run(command(database).arg("export")).await.stdout)
}

/// Fails unless the value has this share, give or take eight deviations of its noise.
#[track_caller]
fn assert_share(week: &Value, table: &str, value: &str, exact: f64) {
    let rows = week["tables"][table]["rows"].as_array().unwrap_or_else(|| panic!("no {table}"));
    let row = rows.iter().find(|row| row["value"] == value).unwrap_or_else(|| panic!("{rows:?}"));
    let [share, margin] = ["share", "margin"].map(|key| row[key].as_f64().unwrap());
    assert!((share - exact).abs() < 4.0 * margin, "{table}: {row}");
}

#[tokio::test]
async fn shares_are_of_finished_weeks_and_unknown_is_not_off() {
    let running = [moment(2, 0.0), hours_ago(0)];
    let reports = (0..400).flat_map(|number| {
        let changes = match number % 2 {
            0 => json!({ "featuresJson": "{}", "gpuName": "", "quantizationAlgo": "" }),
            _ => json!({}),
        };
        session(number, &running, changes)
    });
    let weeks = publish(&database_of(&Vec::from_iter(reports)).await, "site", &[]).await.weeks();
    let mondays = Vec::from_iter(weeks.iter().map(|week| week["week"].as_str().unwrap()));
    assert_eq!(mondays, [&moment(2, 0.0)[..10], &moment(1, 0.0)[..10]]);
    for (table, value, exact) in [
        ("version", "1.5.0", 1.0),
        ("model", "Qwen3ForCausalLM", 1.0),
        ("gpu", "NVIDIA L40S", 0.5),
        ("gpu", "unknown", 0.5),
        ("quantization", "none", 0.5),
        ("feature.prefix_caching", "on", 1.0),
        ("feature.lora", "on", 0.0),
    ] {
        assert_share(&weeks[1], table, value, exact);
    }
}

#[tokio::test]
async fn choices_show_as_text_and_no_id_label_or_peak_does() {
    let database = database_of(&fleet(200, 1)).await;
    let model = "=1+1<script>alert(\"x\")</script>";
    let manifest = json!({"name": "Kettle", "clientId": "kettle", "modelIds": [model], "metrics": {
        "cups": {"kind": "peak", "edges": [1, 4], "description": "Cups at once."},
        "spout": {"kind": "choice", "labels": ["short", "long"], "description": "The spout."},
    }});
    let deployment = |number| format!("00000000-0000-4000-8000-c0ffee{number:06}");
    let mut lines = String::new();
    for number in 1000..1400 {
        let metrics =
            if number % 2 == 0 { json!({ "spout": "long", "cups": "le_4" }) } else { json!({}) };
        let parameters = json!({
            "ordinal": 1, "sessionDurationSec": 60, "metrics": metrics,
            "labels": { "team": "canary" }, "deploymentId": deployment(number),
        });
        let first =
            envelope_at(&moment(1, 0.0), number, [visual_gen_initial(json!({ "modelId": model }))]);
        let last = with(plain_envelope(number, 1, parameters), json!({ "sentTs": moment(0, 0.0) }));
        lines += &format!("{}\n{last}\n", with(first, json!({ "clientId": "kettle" })));
    }
    database.file("kettle.json", manifest.to_string());
    database.file("kettles.jsonl", lines);
    let import = "import --manifest kettle.json --label team=canary kettles.jsonl";
    let output = run(command(&database).args(import.split(' '))).await;
    assert_eq!(output.code, Some(0), "{output:?}");

    let one = publish(&database, "one", &["--product", "Kettle"]).await;
    assert_share(&one.weeks()[0], "choice.spout", "long", 1.0);
    assert_share(&one.weeks()[0], "model", model, 1.0);
    assert!(
        one.0["index.html"].contains("=1+1&lt;script&gt;")
            && !one.0["index.html"].contains("<script")
    );
    assert!(one.0["shares.csv"].contains(",\"'=1+1<script>alert(\"\"x\"\")"));
    for secret in ["canary", "c0ffee", &session_id(1000), "cups", "tensorrt-llm"] {
        assert!(!one.mentions(secret), "{secret}");
    }

    // The other product was drawn with the first, and no choice of products draws again.
    let kept = backup(&database).await;
    let all = publish(&database, "all", &[]).await;
    let other = publish(&database, "other", &["--product", "tensorrt-llm"]).await;
    assert_eq!(all.products(), [one.products(), other.products()].concat());
    assert!(all.0.contains_key("product-tensorrt-llm.html") && backup(&database).await == kept);
    assert!(publish(&database, "all", &["--product", "Kettle"]).await == one);
}

#[tokio::test]
async fn a_week_is_the_same_after_a_race_a_deletion_retention_and_a_restore() {
    let database = database_of(&fleet(200, 3)).await;
    let (site, rival) = tokio::join!(publish(&database, "a", &[]), publish(&database, "b", &[]));
    assert!(site.weeks().len() == 3 && site == rival);

    let mut collector = serve(&database).await;
    assert_eq!(collector.delete(&format!("/api/v1/sessions/{}", session_id(0))).await.status, 204);
    assert!(publish(&database, "a", &[]).await == site);
    collector.stop().await;

    let _collector = Collector::on(&database).args(["--retention", "1s"]).start().await;
    let is_empty = async || database.number("SELECT count(*) FROM sessions").await == 0;
    eventually("retention has erased every session", is_empty).await;
    assert!(publish(&database, "c", &[]).await == site);

    // Even into a database that has the sessions again, and could draw the weeks anew.
    let restored = Database::sqlite();
    import(&restored, &[backup(&database).await, fleet(200, 3)].concat()).await;
    assert!(publish(&restored, "d", &[]).await == site);
}

#[tokio::test]
async fn a_restore_replaces_a_week_without_figures_and_no_other() {
    let (original, other) = (database_of(&fleet(200, 1)).await, database_of(&fleet(200, 1)).await);
    let site = publish(&original, "site", &[]).await;
    let saved: String = backup(&original).await.iter().map(|line| format!("{line}\n")).collect();
    let restore = async |into: &Database| {
        run(command(into).arg("import").arg(into.file("backup.jsonl", &saved))).await.stderr
    };

    let own = publish(&other, "site", &[]).await;
    assert!(restore(&other).await.contains("budget twice"));
    assert!(own != site && publish(&other, "site", &[]).await == own);

    let small = database_of(&fleet(1, 1)).await;
    assert!(publish(&small, "site", &[]).await.products().is_empty());
    assert!(!restore(&small).await.contains("warning"));
    assert!(publish(&small, "site", &[]).await == site);

    for (document, cause) in [("{\"format\":2,\"week\":0}", "newer release"), ("{", "damaged")] {
        original.execute(&format!("UPDATE published_weeks SET document = '{document}'")).await;
        let output = try_publish(&original, "site", &[]).await;
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output:?}");
    }
    assert!(run(command(&original).arg("check")).await.stdout.contains("published week"));
    restore(&original).await;
    assert!(publish(&original, "site", &[]).await == site);
}

#[tokio::test]
async fn a_small_fleet_gets_the_same_page_as_none_and_stays_small() {
    let database = database_of(&[]).await;
    let none = publish(&database, "site", &[]).await;
    assert!(none.0["index.html"].contains("too small") && none.products().is_empty());
    assert_eq!(database.number("SELECT count(*) FROM published_weeks").await, 0);

    import(&database, &fleet(20, 2)).await;
    assert!(publish(&database, "site", &[]).await == none);
    assert!(publish(&database, "site", &["--product", "tensorrt-llm"]).await == none);
    // Neither the weeks that had a few engines nor those that had none are drawn again.
    import(&database, &fleet(200, 4)).await;
    assert!(publish(&database, "site", &[]).await == none);
}
