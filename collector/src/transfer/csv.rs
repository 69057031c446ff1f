//! A session as a row of CSV, for spreadsheets. Only JSON Lines can be imported again.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::analytics::Dimension;
use crate::session::{Liveness, PartKind, Pipeline, Session};

const SESSION_COLUMNS: [&str; 20] = [
    "sessionId",
    "product",
    "version",
    "schemaVersion",
    "runtimeKind",
    "status",
    "firstSeen",
    "lastSeen",
    "initialReport",
    "seq",
    "sessionDurationSec",
    "source",
    "ingressPoint",
    "disaggRole",
    "deployment",
    "requests",
    "errors",
    "promptTokens",
    "generatedTokens",
    "reusedTokens",
];

/// Columns that are not a part's dimension, with where a session's JSON has them.
const NESTED_COLUMNS: [(&str, &str); 5] = [
    (Pipeline::LOAD_FIELD, "/visualGen/config/pipelineLoadDurationSec"),
    (Pipeline::WARMUP_FIELD, "/visualGen/config/warmupDurationSec"),
    ("settings", "/llm/config/settings"),
    ("llm.metrics", "/llm/metrics"),
    ("visualGen.metrics", "/visualGen/metrics"),
];

/// Each is the column of the same name, or zero where another session counts the same requests.
/// So these add up to the summary's totals.
const COUNTED_COLUMNS: [(&str, &str); 5] = [
    ("countedRequests", "requests"),
    ("countedErrors", "errors"),
    ("countedPromptTokens", "promptTokens"),
    ("countedGeneratedTokens", "generatedTokens"),
    ("countedReusedTokens", "reusedTokens"),
];

/// New columns go at the end, since a script may count them.
fn columns() -> &'static [&'static str] {
    static COLUMNS: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let mut columns = SESSION_COLUMNS.to_vec();
        let released = PartKind::ALL.into_iter().filter(|kind| *kind != PartKind::Details);
        for field in released.flat_map(|kind| kind.fields()) {
            if !columns.contains(&field.dimension.as_str()) {
                columns.push(&field.dimension);
            }
        }
        columns.extend(NESTED_COLUMNS.map(|(name, _)| name));
        columns.extend(COUNTED_COLUMNS.map(|(name, _)| name));
        for dimension in Dimension::fixed() {
            if !columns.contains(&dimension.name.as_str()) {
                columns.push(&dimension.name);
            }
        }
        columns.extend(["metrics", "labels"]);
        columns
    });
    &COLUMNS
}

pub(super) fn header() -> Vec<u8> {
    line(columns())
}

pub(super) fn row(session: &Session, liveness: Liveness) -> Vec<u8> {
    let view = json!(session.view(liveness));
    let amounts = json!(session.usage().amounts());
    let mut facts = HashMap::new();
    session.for_each_fact(|name, json| {
        facts.insert(name.to_owned(), serde_json::from_str(json).unwrap_or_default());
    });
    for dimension in Dimension::fixed() {
        if let Some(value) = dimension.label_of(session) {
            facts.insert(dimension.name.clone(), value);
        }
    }
    for (counted, name) in COUNTED_COLUMNS {
        let counts = match name {
            "errors" => session.state.counts_errors(),
            _ => session.state.counts_requests(),
        };
        let amount = amounts[name].as_i64().map(|amount| if counts { amount } else { 0 });
        facts.insert(counted.to_owned(), amount.into());
    }
    let value = |name: &str| match NESTED_COLUMNS.iter().find(|(nested, _)| *nested == name) {
        Some((_, pointer)) => view.pointer(pointer),
        None => view.get(name).or(amounts.get(name)).or(facts.get(name)),
    };
    line(columns().iter().map(|name| cell(value(name))))
}

pub(crate) fn line(cells: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells).expect("a Vec takes any write");
    writer.into_inner().expect("a Vec takes any write")
}

/// A spreadsheet runs text that begins like a formula, unless an apostrophe goes first.
pub(crate) fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}
