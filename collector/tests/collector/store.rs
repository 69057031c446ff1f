//! What the store keeps and answers. Every test here runs on each kind of database.

mod backup;
mod batch;
mod cluster;
mod csv_export;
mod damage;
mod days;
mod declared;
mod filters;
mod fleet_metrics;
mod gpus;
mod levels;
mod merge;
mod parquet_export;
mod publish;
mod removal;
mod segments;
mod sessions;
mod traps;
mod unknowns;
mod verdicts;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::reports::*;
use crate::support::{Collector, Database, command, run};

/// A collector that keeps reports of any age.
async fn serve(database: &Database) -> Collector {
    Collector::on(database).args(["--retention", "100y"]).start().await
}

async fn import(database: &Database, reports: &[Value]) {
    let lines: String = reports.iter().map(|report| format!("{report}\n")).collect();
    let file = database.file("reports.jsonl", lines);
    let output = run(command(database).arg("import").arg(file)).await;
    assert_eq!(output.code, Some(0), "{output:?}");
}

/// A collector that has these reports, each dated by its own timestamp.
async fn imported(reports: &[Value]) -> Collector {
    let database = Database::new().await;
    import(&database, reports).await;
    serve(&database).await
}

/// A collector that has just received these reports, in this order.
async fn received(reports: &[Value]) -> Collector {
    let collector = Collector::start().await;
    for report in reports {
        collector.report(report).await;
    }
    collector
}

/// JSON Lines.
fn records(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

async fn api(collector: &Collector, route: &str) -> Value {
    collector.json(&format!("/api/v1/{route}")).await
}

/// Some members of an object, as an array.
fn pick(object: &Value, keys: &str) -> Value {
    let member = |key| object.get(key).unwrap_or_else(|| panic!("no {key} in {object}"));
    keys.split(' ').map(member).cloned().collect()
}

/// The same members of each of an answer's rows.
async fn rows(collector: &Collector, route: &str, keys: &str) -> Value {
    let answer = api(collector, route).await;
    let rows = answer["rows"].as_array().unwrap();
    rows.iter().map(|row| pick(row, keys)).collect()
}

async fn summary(collector: &Collector, query: &str, keys: &str) -> Value {
    pick(&api(collector, &format!("summary?{query}")).await, keys)
}

/// Noon of a day in March 2026, whose 9th is a Monday.
fn march(day: u32) -> String {
    format!("2026-03-{day:02}T12:00:00.000Z")
}

fn hours_ago(hours: i64) -> String {
    format!("{:.3}", Timestamp::now() - SignedDuration::from_hours(hours))
}

/// A VisualGen heartbeat whose requests have reached `images`.
fn images_at(time: &str, session: u64, seq: u32, images: u32) -> Value {
    envelope_at(time, session, [visual_gen_heartbeat(seq, images, json!({}))])
}

/// Changes that give a VisualGen event these metrics.
fn with_metrics(metrics: Value) -> Value {
    json!({ "visualGenMetricsJson": metrics.to_string() })
}

/// The usage event of an LLM alone.
fn llm_usage(ordinal: u32, metrics: Value, changes: Value) -> Value {
    let mut event = usage();
    let counters = event["parameters"]["llm"]["counters"].clone();
    let own = json!({
        "ordinal": ordinal, "runtimeKind": "llm", "system": null, "visualGen": null,
        "llm": { "counters": counters, "metrics": metrics },
    });
    event["parameters"] = [own, changes].into_iter().fold(event["parameters"].take(), with);
    event
}

/// The usage event of VisualGen alone, with `[index, count]` pairs for the phase `generation`.
fn visual_gen_usage(ordinal: u32, bins: Value) -> Value {
    let mut event = usage();
    let summary = event["parameters"]["visualGen"]["summary"].clone();
    let own = json!({
        "ordinal": ordinal, "runtimeKind": "visual_gen", "system": null, "llm": null,
        "visualGen": { "summary": summary, "bins": { "generation": bins } },
    });
    event["parameters"] = with(event["parameters"].take(), own);
    event
}
