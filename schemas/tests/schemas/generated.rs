//! The committed files that are generated from the declarations.
//!
//! `HUSHBEAT_BLESS=1` rewrites them.

use std::fmt::Write;

use hushbeat_schemas::*;
use hushbeat_test_support::assert_current;

#[test]
fn the_json_schemas_are_current() {
    for (name, schema) in json_schemas() {
        assert_current(format!("json/{name}.schema.json"), &format!("{schema:#}\n"));
    }
}

#[test]
fn the_built_in_manifests_are_in_their_reviewable_layout() {
    for manifest in Manifests::built_in().iter() {
        assert_current(format!("manifests/{}.json", manifest.name), &manifest.to_json());
    }
}

const FIELD_REFERENCE_HEAD: &str = "\
# Field reference

Every field that an engine can send. Nothing else is sent but 23 constant strings in the envelope.
A dotted name is a field inside another, and an `object` maps the listed labels to counts or
timings. [The wire format](../schemas/README.md) says which event carries what.

This page is generated from the declarations in `schemas/src/events/`, by
`HUSHBEAT_BLESS=1 cargo test -p hushbeat-schemas`.
";

#[test]
fn the_field_reference_is_current() {
    let sections = [
        ("The software and the machine", fields_of::<System>()),
        ("The envelope", fields_of::<Envelope>()),
        ("How the process was started", fields_of::<Origin>()),
        ("LLM starts", fields_of::<LlmCounters>()),
        ("The LLM and its settings", fields_of::<LlmConfig>()),
        ("The pipeline and its settings", fields_of::<VisualGenConfig>()),
        ("VisualGen totals", fields_of::<VisualGenSummary>()),
        ("Heartbeats", fields_of::<VisualGenHeartbeat>()),
        ("How the process ended", fields_of::<ExitReport>()),
        ("LLM totals and histograms", fields_of::<Usage>()),
    ];
    let mut page = FIELD_REFERENCE_HEAD.to_owned();
    let mut unplaced = dictionary();
    for (title, members) in sections {
        let is_member = |field: &mut FieldDoc| {
            members.iter().any(|member| {
                (&member.name, &member.description) == (&field.name, &field.description)
            })
        };
        writeln!(page, "\n## {title}\n").unwrap();
        page.push_str("| field | type | meaning | values |\n| --- | --- | --- | --- |\n");
        for field in unplaced.extract_if(.., is_member) {
            let FieldDoc { name, kind, description, values, .. } = field;
            writeln!(page, "| `{name}` | {kind} | {description} | {} |", code_list(&values))
                .unwrap();
        }
    }
    assert_eq!(unplaced, [], "these fields need a section");
    assert_current("../docs/fields.md", &page);
}

fn code_list(words: &[String]) -> String {
    words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}
