//! Declared metrics and operators' labels: what a manifest may declare, and what a collector keeps.

use hushbeat_schemas::limits::*;
use hushbeat_schemas::*;
use serde_json::{Value, json};

use crate::support::*;

/// What is kept of one parameter of `hushbeat_usage`, and each note as its field and count.
fn kept(name: &str, sent: Value) -> (Value, Vec<(String, u32)>) {
    let parsed = parse(&wire_with(USAGE, name, sent)).unwrap();
    let notes = parsed.notes.into_iter().map(|note| (note.field, note.count)).collect();
    (json!(parsed.envelope.events[USAGE])[name].take(), notes)
}

#[test]
fn what_the_manifest_declares_is_kept_as_it_is() {
    let sent = json!({
        "boils": 3, "teas": {"green": 2, "other": 1}, "fill": {"le_0.5": 1, "gt_1": 2},
        "cups": "le_4", "spout": "long",
    });
    assert_eq!(kept("metrics", sent.clone()), (sent, vec![]));
}

#[test]
fn what_it_does_not_is_other_or_dropped_and_is_counted() {
    for (sent, expected, field) in [
        (json!({"canary": 1}), Value::Null, "metrics"),
        (json!({"teas": {"canary": 2, "other": 1}}), json!({"teas": {"other": 3}}), "metric.teas"),
        (json!({"spout": "canary"}), json!({"spout": "other"}), "metric.spout"),
        (json!({"fill": {"le_0.7": 1, "le_1": 2}}), json!({"fill": {"le_1": 2}}), "metric.fill"),
        (json!({"cups": "canary"}), Value::Null, "metric.cups"),
        (json!({"boils": "canary"}), Value::Null, "metric.boils"),
        (json!({"boils": {"canary": 1}}), Value::Null, "metric.boils"),
        (json!({"teas": 3}), Value::Null, "metric.teas"),
    ] {
        assert_eq!(kept("metrics", sent), (expected, vec![(field.to_owned(), 1)]));
    }
    assert!(parse(&wire_with(USAGE, "metrics", json!({"boils": -1}))).is_err());
}

#[test]
fn only_the_listed_pairs_of_an_operators_labels_are_kept() {
    let notes = |count| vec![("labels".to_owned(), count)];
    let sent = json!({"team": "search", "cluster": "canary", "canary": "search"});
    assert_eq!(kept("labels", sent), (json!({"team": "search"}), notes(2)));
    assert_eq!(kept("labels", json!({"team": "canary"})), (Value::Null, notes(1)));
}

#[test]
fn a_bad_declaration_is_refused_with_its_cause() {
    let many: Vec<_> = (0..=METRIC_LABELS).collect();
    for (name, mut metric, cause) in [
        ("Boils", json!({"kind": "counter"}), "its name must be"),
        ("boils", json!({"kind": "counter", "description": " "}), "`description` must be"),
        ("boils", json!({"kind": "gauge"}), "unknown variant `gauge`"),
        ("boils", json!({"kind": "counter", "expires": "soon"}), "`expires` must be a version"),
        ("boils", json!({"kind": "counter", "edges": [1]}), "a counter has no `edges`"),
        ("teas", json!({"kind": "counter", "labels": ["a", "a"]}), "each once"),
        ("teas", json!({"kind": "counter", "labels": ["other"]}), "not `other`"),
        ("teas", json!({"kind": "counter", "labels": ["earl grey"]}), "\"earl grey\""),
        ("spout", json!({"kind": "choice"}), "a choice needs `labels`"),
        ("cups", json!({"kind": "peak"}), "a peak needs `edges`"),
        ("fill", json!({"kind": "histogram", "edges": [1, 1.0]}), "each above the last"),
        ("fill", json!({"kind": "histogram", "edges": many}), "up to 32 `edges`"),
        ("fill", json!({"kind": "histogram", "edges": [1e300]}), "too many digits"),
    ] {
        metric.as_object_mut().unwrap().entry("description").or_insert("Words.".into());
        let manifest = json!({"name": "kettle", "clientId": "1", "metrics": {name: metric}});
        let error = Manifest::from_json(&manifest.to_string()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_fullest_envelope_fits_the_limit_of_a_body() {
    let word = |number: usize, chars: usize| format!("w{number:0width$}", width = chars - 1);
    let words = |count, chars| (0..count).map(move |number| word(number, chars));
    let full = |word| (word, json!(TOKEN_TOTAL));
    let counts: Value = words(METRIC_LABELS + 1, METRIC_WORD_CHARS).map(full).collect();
    let bins = |overflow: u16| Value::from_iter((0..=overflow).map(|bin| json!([bin, u32::MAX])));

    // It has every event, and so the settings twice, which no real envelope has.
    let mut wire = wire();
    let settings = json!("\"x".repeat(SETTINGS_JSON_BYTES / 2));
    parameters(&mut wire, LLM_INITIAL)["llmApiConfigJson"] = settings.clone();
    let usage = &mut wire["events"][USAGE]["parameters"];
    usage["llm"]["config"]["llmApiConfigJson"] = settings;
    usage["metrics"] =
        words(DECLARED_METRICS, METRIC_WORD_CHARS).map(|name| (name, counts.clone())).collect();
    usage["labels"] = words(OPERATOR_LABELS, LABEL_KEY_CHARS)
        .map(|key| (key, word(0, LABEL_VALUE_CHARS)))
        .collect();
    usage["llm"]["metrics"]["latencySec"] =
        LlmPhase::ALL.iter().map(|phase| (phase.label(), bins(LlmScale::OVERFLOW))).collect();
    usage["visualGen"]["bins"] = VisualPhase::ALL
        .iter()
        .map(|phase| (phase.label(), bins(VisualGenScale::OVERFLOW)))
        .collect();
    usage["visualGen"]["extraParamsKeysUsed"] =
        words(EXTRA_PARAM_KEYS, SHORT_TEXT_CHARS).map(|key| (key, u32::MAX)).collect();
    let bytes = wire.to_string().len();
    assert!(bytes < 256 << 10, "{bytes}");
}
