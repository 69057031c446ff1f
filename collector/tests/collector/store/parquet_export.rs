//! The Parquet export's tables add up to the API's answers.

use std::collections::BTreeMap;

use super::*;
use crate::support::eventually;
use crate::support::tables::{self, export_tables};

const AMOUNTS: &str = "requests errors promptTokens generatedTokens reusedTokens";

async fn exported<const N: usize>(
    database: &Database,
    flags: &str,
    names: [&str; N],
) -> [Vec<Value>; N] {
    let folder = tempfile::tempdir().unwrap();
    let output = run(&mut export_tables(database, folder.path(), flags)).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    names.map(|name| tables::read(folder.path(), name))
}

/// As SQL adds: null if there is nothing else.
fn sums<'a>(rows: impl IntoIterator<Item = &'a Value> + Clone, columns: &str) -> Value {
    let sum = |column| {
        let cells = rows.clone().into_iter().filter_map(|row| pick(row, column)[0].as_i64());
        cells.reduce(|sum, more| sum + more)
    };
    columns.split(' ').map(sum).collect()
}

/// The sum of `count` for each value of the columns `by`, without zeros.
fn counts_by<'a>(rows: impl IntoIterator<Item = &'a Value>, by: &str) -> BTreeMap<String, i64> {
    let mut counts = BTreeMap::new();
    for row in rows.into_iter().filter(|row| row["count"] != 0) {
        *counts.entry(pick(row, by).to_string()).or_default() += row["count"].as_i64().unwrap();
    }
    counts
}

fn list(answer: &Value) -> &[Value] {
    answer.as_array().unwrap()
}

/// A session for each way in which adding up snapshots goes wrong.
fn awkward_fleet() -> Vec<Value> {
    let llm = |session, day, n: u32, role: &str| {
        let queue = Vec::from_iter((1..=day).map(|since: u32| [20 + since, 1 + day - since]));
        let metrics = json!({
            "requests": n, "generatedTokens": u64::from(n) * 2, "errors": { "client": day },
            "finishReason": { "stop": n }, "peakNumQueuedRequests": day,
            "latencySec": { "queue": queue, "total": [[200, day]] },
        });
        envelope_at(&march(day), session, [llm_usage(day, metrics, json!({ "disaggRole": role }))])
    };
    let once =
        |session, metrics| envelope_at(&march(2), session, [llm_usage(1, metrics, json!({}))]);
    let mut reports = Vec::new();
    for day in 1..=4 {
        let roles = (1..).zip(["generation", "context", "coordinator"]);
        reports.extend(roles.map(|(session, role)| llm(session, day, day * 10, role)));
    }
    let crash = visual_gen_exit(9, json!({ "terminationKind": "exception" }));
    let failed_start =
        json!({ "terminationKind": "exception", "lifecyclePhase": "model_initialization" });
    reports.extend([
        // A gap, and a counter at its limit.
        llm(4, 1, 20, ""),
        llm(4, 4, 60, ""),
        llm(5, 3, u32::MAX, ""),
        once(
            6,
            json!({ "requests": 0, "generatedTokens": 40, "unobserved": ["requests", "errors"] }),
        ),
        once(
            7,
            json!({
                "requests": 5,
                "latencySec": { "queue": [[30, 5]] }, "latencyFloorSec": { "queue": [[25, 5]] },
            }),
        ),
        envelope_at(&march(1), 8, [visual_gen_initial(json!({}))]),
        images_at(&march(2), 8, 0, 4),
        envelope_at(&march(3), 8, [crash]),
        envelope_at(&march(2), 9, [llm_exit(failed_start)]),
        envelope_at(&march(2), 10, [visual_gen_usage(1, json!([[70, 2], [180, 1]]))]),
        envelope_at(&march(2), 11, [usage()]),
        envelope_at(&march(1), 1, [llm_initial(json!({ "disaggRole": "generation" }))]),
        vllm_first(12, json!({})),
    ]);
    reports
}

#[tokio::test]
async fn each_days_rows_add_up_to_the_series_the_usage_and_the_latency() {
    let collector = imported(&awkward_fleet()).await;
    let [days, counts, bins] = exported(&collector.database, "", ["days", "counts", "bins"]).await;

    let columns = format!("{AMOUNTS} newSessions starts startupFailures failedExits");
    let series = api(&collector, "series").await;
    assert_eq!(list(&series["rows"]).len(), 5);
    for total in list(&series["rows"]) {
        let of_day = Vec::from_iter(days.iter().filter(|row| row["day"] == total["day"]));
        assert_eq!(sums(of_day.iter().copied(), &columns), pick(total, &columns), "{total}");
        let gap = sums(of_day.iter().copied(), "gapRequests")[0].as_i64();
        assert_eq!(gap, total["requests"].as_i64().and(total["gapRequests"].as_i64()));
        let saturated = of_day.iter().filter(|row| row["saturated"] == true).count();
        assert_eq!(json!([of_day.len(), saturated]), pick(total, "sessions saturatedSessions"));
    }
    for metric in ["llm.errors", "llm.finishReason", "visualGen.requestsByModality"] {
        let answer = api(&collector, &format!("usage?of={metric}&daily=true")).await;
        let ours = counts_by(counts.iter().filter(|row| row["metric"] == metric), "day label");
        assert!(!ours.is_empty());
        assert_eq!(ours, counts_by(list(&answer["rows"]), "day label"), "{metric}");
    }
    for (phase, from) in [("queue", "01"), ("total", "03"), ("generation", "02"), ("denoise", "02")]
    {
        let from = format!("2026-03-{from}");
        let answer = api(&collector, &format!("latency?phase={phase}&from={from}")).await;
        let ours =
            bins.iter().filter(|row| row["phase"] == phase && row["day"].as_str() >= Some(&from));
        assert_eq!(
            counts_by(ours, "le"),
            counts_by(list(&answer["rows"][0]["bins"]), "le"),
            "{phase}"
        );
    }

    let of_session = |rows: &[Value], session, columns| -> Value {
        let own = rows.iter().filter(|row| row["sessionId"] == session_id(session));
        own.map(|row| pick(row, columns)).collect()
    };
    assert_eq!(
        of_session(&days, 4, "requests gapRequests peakQueuedRequests"),
        json!([[20, 0, 1], [40, 40, 4]])
    );
    assert_eq!(of_session(&days, 6, "requests errors generatedTokens"), json!([[null, null, 40]]));
    assert_eq!(of_session(&bins, 7, "count floorCount"), json!([[0, 5], [5, 0]]));
    assert_eq!(of_session(&bins, 10, "count floorCount"), json!([[2, 2], [1, 1]]));
}

#[tokio::test]
async fn any_days_are_written_as_the_whole_export_has_them() {
    let database = Database::new().await;
    import(&database, &awkward_fleet()).await;
    let names = ["sessions", "days", "counts", "bins"];
    let whole = exported(&database, "", names).await;
    for (from, to) in [(1, 1), (2, 2), (2, 3), (3, 9), (4, 4), (5, 9)] {
        let [from, to] = [from, to].map(|day| format!("2026-03-0{day}"));
        let mut expected = whole.clone();
        for rows in &mut expected[1..] {
            rows.retain(|row| (&*from..=&*to).contains(&row["day"].as_str().unwrap()));
        }
        let flags = format!("--from {from} --to {to}");
        assert_eq!(exported(&database, &flags, names).await, expected, "{flags}");
    }
}

#[tokio::test]
async fn each_dimension_is_a_column_that_groups_as_the_api_does() {
    let collector = imported(&awkward_fleet()).await;
    let [sessions] = exported(&collector.database, "", ["sessions"]).await;
    let fields = api(&collector, "fields").await;
    let names = list(&fields["dimensions"]).iter().map(|known| known["name"].as_str().unwrap());
    let is_listed = |name: &str| name.starts_with("setting.") || name.starts_with("metric.");
    let names = Vec::from_iter(names.filter(|name| !is_listed(name)));
    for names in names.chunks(64) {
        let queries =
            Vec::from_iter(names.iter().map(|name| format!("/api/v1/breakdown?by={name}")));
        let batch = collector.post("/api/v1/batch", &json!({ "queries": queries })).await.json();
        for (name, answer) in names.iter().zip(list(&batch["answers"])) {
            for row in list(&answer["body"]["rows"]) {
                let key = &row["key"][0];
                let has_key = |session: &&Value| match &pick(session, name)[0] {
                    Value::Number(number) => number.as_f64() == key.as_f64(),
                    Value::String(text) if key.is_array() => *text == format!("{key}"),
                    other => other == key,
                };
                assert_eq!(
                    row["sessions"],
                    sessions.iter().filter(has_key).count(),
                    "{name}={key}"
                );
            }
        }
    }

    let lifetime = "lifetimeRequests lifetimeErrors lifetimePromptTokens \
                    lifetimeGeneratedTokens lifetimeReusedTokens";
    assert_eq!(sums(&sessions, lifetime), summary(&collector, "", AMOUNTS).await);
    let columns = "firstSeen lastSeen gpuCount features.lora setting.max_batch_size plausible";
    let first = json!(["2026-03-01T12:00:00Z", "2026-03-04T12:00:00Z", 2, false, "64", true]);
    assert_eq!(pick(&sessions[0], columns), first);
    assert_eq!(pick(&sessions[4], "plausible unobserved.requests"), json!([false, false]));
    assert_eq!(pick(&sessions[5], "unobserved.requests unobserved.tokens"), json!([true, false]));
}

#[tokio::test]
async fn declared_metrics_and_labels_need_no_manifest() {
    let collector = declared::serve_kettles(&Database::new().await, &declared::kettles()).await;
    let [sessions, counts] = exported(&collector.database, "", ["sessions", "counts"]).await;
    let described =
        Value::from_iter(sessions.iter().map(|row| pick(row, "label.team metric.cups")));
    assert_eq!(described, json!([["search", "le_4"], ["ads", null], [null, null]]));
    for metric in ["metric.boils", "metric.teas", "metric.fill"] {
        let answer = api(&collector, &format!("usage?of={metric}&daily=true")).await;
        let ours = counts_by(counts.iter().filter(|row| row["metric"] == metric), "day label");
        assert!(!ours.is_empty());
        assert_eq!(ours, counts_by(list(&answer["rows"]), "day label"), "{metric}");
    }
}

#[tokio::test]
async fn the_first_day_after_retention_counts_from_the_baseline() {
    let database = Database::new().await;
    let totals = (0..).zip([(40, 300), (20, 1000), (2, 1010), (1, 1015)]);
    let reports =
        totals.map(|(seq, (days, images))| images_at(&hours_ago(days * 24), 1, seq, images));
    import(&database, &Vec::from_iter(reports)).await;
    let collector = Collector::on(&database).args(["--retention", "10d"]).start().await;
    let has_expired = async || rows(&collector, "series", "requests").await == json!([[10], [5]]);
    eventually("only the last two days are left", has_expired).await;

    for flags in ["", "--from 1969-12-31", &format!("--from {}", &hours_ago(30 * 24)[..10])] {
        let [sessions, days] = exported(&database, flags, ["sessions", "days"]).await;
        let daily = Value::from_iter(days.iter().map(|row| pick(row, "requests gapRequests")));
        assert_eq!(daily, json!([[10, 0], [5, 0]]), "{flags}");
        assert_eq!(sessions[0]["lifetimeRequests"], 1015);
    }
}
