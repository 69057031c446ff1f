//! Comparing two manifests.

use hushbeat_schemas::Manifest;
use serde_json::{Value, json};

use crate::support::manifest;

const BREAKING: &str = "Would change what old data means:";
const COLLECTED: &str = "Newly collected:";
const NOTHING_NEW: &str = "Nothing new is collected.";

#[test]
fn each_change_is_put_in_words_under_its_heading() {
    let retries =
        json!({"kind": "counter", "labels": ["oom"], "description": "Retries, by cause."});
    for (path, value, heading, words) in [
        ("name", json!("kettle"), NOTHING_NEW, ""),
        ("metrics/fill/edges", json!([0.5, 1.0]), NOTHING_NEW, ""),
        ("metrics/teas/labels", json!(["black", "green"]), NOTHING_NEW, ""),
        ("metrics/boils/expires", json!("3.0"), NOTHING_NEW, "`boils` is now recorded until 3.0"),
        ("metrics/boils/description", json!("Ends."), NOTHING_NEW, "now described as: Ends."),
        ("settings/batch", Value::Null, NOTHING_NEW, "`batch` is no longer collected"),
        ("modelIds", json!(["kettle/sketch", "a/b"]), COLLECTED, "The model `a/b`, by name."),
        (
            "settings/seed",
            json!({"kinds": ["integer"]}),
            COLLECTED,
            "`seed`: an exact whole number.",
        ),
        ("settings/residual/values", json!([0, 64, 9]), COLLECTED, "is now one of 0, 64, 9."),
        ("metrics/retries", retries, COLLECTED, "each of `oom`, `other`: Retries, by cause."),
        ("metrics/spout/labels", json!(["short", "long", "none"]), COLLECTED, "The label `none`"),
        ("clientId", json!("kettle-2"), BREAKING, "two products"),
        ("metrics/fill/kind", json!("peak"), BREAKING, "`fill` was a histogram"),
        ("metrics/fill/edges", json!([0.25, 0.5, 1]), BREAKING, "the edges 0.25, 0.5, 1"),
        ("metrics/boils/labels", json!(["full"]), BREAKING, "`boils` was a count, and"),
        ("metrics/teas/labels", json!(["green"]), BREAKING, "The label `black` of `teas` is gone"),
        ("metrics/cups", Value::Null, BREAKING, "Give it `expires` instead"),
    ] {
        let mut new = json!(manifest());
        let (parent, key) =
            path.rsplit_once('/').map_or((String::new(), path), |(p, k)| (format!("/{p}"), k));
        let parent = new.pointer_mut(&parent).unwrap().as_object_mut().unwrap();
        match value {
            Value::Null => parent.remove(key),
            value => parent.insert(key.to_owned(), value),
        };
        let changes = Manifest::from_json(&new.to_string()).unwrap().changes_since(&manifest());
        let report = changes.to_string();
        assert!(report.starts_with(heading) && report.contains(words), "{path}: {report}");
        assert_eq!(changes.is_breaking(), heading == BREAKING, "{path}");
    }
}
