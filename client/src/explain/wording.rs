//! A report's values in words.

use hushbeat_schemas::{LlmScale, Scale, VisualGenScale};
use serde_json::Value;

/// The first sentence of a field's description, ready for a colon and the value.
pub(super) fn subject(description: &str) -> String {
    let first = description.split(". ").next().unwrap_or(description).trim_end_matches('.');
    first.replace(", as `[index, count]` pairs", "").replace('`', "")
}

/// What the description says that a zero or an empty value stands for, in brackets.
pub(super) fn gloss(description: &str, value: &Value) -> String {
    let is_about_value = |sentence: &&str| {
        (*value == 0 && sentence.starts_with("0 is "))
            || (value == "" && sentence.starts_with("Empty "))
    };
    let sentence = description.split(". ").find(is_about_value);
    sentence.map_or(String::new(), |text| {
        format!(" ({})", text.trim_end_matches('.').replace("Empty", "as it is"))
    })
}

/// The value of the field at `path`.
pub(super) fn value(path: &str, value: &Value) -> String {
    let histograms = match path {
        "llm.metrics.latencySec" | "llm.metrics.latencyFloorSec" => phases::<LlmScale>(value),
        "visualGen.bins" => phases::<VisualGenScale>(value),
        _ => None,
    };
    histograms.filter(|text| !text.is_empty()).unwrap_or_else(|| plain(value))
}

pub(super) fn plain(value: &Value) -> String {
    let listed = |items: Vec<String>| match items.is_empty() {
        true => "none".to_owned(),
        false => items.join(", "),
    };
    let inner = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) => format!("({})", plain(value)),
        _ => plain(value),
    };
    match value {
        Value::Null => "not set".to_owned(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) if text.is_empty() => "empty".to_owned(),
        Value::String(text) => label(text),
        Value::Array(items) => listed(items.iter().map(inner).collect()),
        Value::Object(members) => listed(
            members
                .iter()
                .map(|(key, value)| format!("{} = {}", label(key), inner(value)))
                .collect(),
        ),
    }
}

/// A file's text must neither steer the terminal nor pass for a line of the explanation.
pub(super) fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        ' '..='~' => c.to_string(),
        _ => c.escape_debug().to_string(),
    };
    text.chars().map(escape).collect()
}

/// Spells out the name of a bucket, such as `le_512`.
fn label(text: &str) -> String {
    match text.split_once('_').filter(|(_, edge)| edge.parse::<f64>().is_ok()) {
        Some(("le", edge)) => format!("up to {edge}"),
        Some(("gt", edge)) => format!("over {edge}"),
        _ => escaped(text),
    }
}

/// `None` unless it is a histogram for each phase.
fn phases<S: Scale>(value: &Value) -> Option<String> {
    let bin = |(index, count): (u16, u64)| {
        let side = if index < S::OVERFLOW { "about" } else { "over" };
        format!("{count} at {side} {} s", S::upper_edge_sec(index))
    };
    let phase = |(phase, bins): (&String, &Value)| {
        let bins: Vec<(u16, u64)> = serde_json::from_value(bins.clone()).ok()?;
        Some(format!("{phase} has {}", Vec::from_iter(bins.into_iter().map(bin)).join(", ")))
    };
    Some(value.as_object()?.iter().map(phase).collect::<Option<Vec<_>>>()?.join("; "))
}
