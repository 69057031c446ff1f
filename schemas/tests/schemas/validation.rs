//! What refuses an envelope, and how the refusal names its cause.

use hushbeat_schemas::*;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn what_is_written_is_read_back_whole() {
    let parsed = parse(&wire()).unwrap();
    assert_eq!(parsed.envelope, envelope());
    assert_eq!(parsed.notes, []);
}

#[test]
fn each_event_has_the_number_of_fields_that_the_schema_gives_it() {
    let mut wire = wire();
    let counts = [LLM_INITIAL, LLM_HEARTBEAT, VISUAL_INITIAL, VISUAL_HEARTBEAT, EXIT]
        .map(|event| parameters(&mut wire, event).len());
    assert_eq!(counts, [31, 9, 59, 14, 25]);
    assert_eq!(wire.as_object().unwrap().len(), 29 + 1);
    assert_eq!(wire["sentTs"], "2026-09-21T14:13:20.120Z");
}

#[test]
fn every_field_of_schema_0_8_is_required_and_named() {
    for event in [LLM_INITIAL, LLM_HEARTBEAT, VISUAL_INITIAL, VISUAL_HEARTBEAT, EXIT] {
        for name in parameters(&mut wire(), event).keys() {
            let mut wire = wire();
            parameters(&mut wire, event).remove(name);
            let violation = parse(&wire).unwrap_err();
            assert_eq!((&violation.field, violation.rule), (name, Rule::Missing));
            assert_eq!(violation.event, wire["events"][event]["name"].as_str());

            let violation = parse(&wire_with(event, name, Value::Null)).unwrap_err();
            assert!(matches!(violation.rule, Rule::WrongType(_)), "{violation}");
            assert_eq!(&violation.field, name);
        }
    }
    for name in wire().as_object().unwrap().keys() {
        let mut wire = wire();
        wire.as_object_mut().unwrap().remove(name);
        assert_eq!(parse(&wire).unwrap_err().to_string(), format!("`{name}` is missing"));
    }
}

#[test]
fn a_group_that_0_8_adds_is_all_or_nothing() {
    let mut wire = wire();
    wire["events"][EXIT]["parameters"] = serde_json::to_value(ExitReport::default()).unwrap();
    assert_eq!(parameters(&mut wire, EXIT).len(), 15);
    assert!(parse(&wire).is_ok());

    let startup = [
        ("errorCategory", json!("resource"), Some("priorStartupFailures")),
        ("priorStartupFailures", json!(3), Some("startupStateStatus")),
        ("startupStateStatus", json!("persisted"), None),
    ];
    for (name, value, still_missing) in startup {
        parameters(&mut wire, EXIT).insert(name.to_owned(), value);
        assert_eq!(parse(&wire).err().map(|violation| violation.field).as_deref(), still_missing);
    }
}

#[test]
fn a_bad_value_is_refused_with_its_field_and_rule() {
    let range = Rule::OutOfRange(u32::MAX.into());
    let whole = Rule::WrongType("a whole number");
    let metrics = "visualGenMetricsJson";
    for (event, name, value, field, rule) in [
        (LLM_HEARTBEAT, "seq", json!(-1), "seq", range),
        (LLM_HEARTBEAT, "seq", json!(4_294_967_296_u64), "seq", range),
        (LLM_HEARTBEAT, "seq", json!(1.5), "seq", whole),
        (LLM_HEARTBEAT, "seq", json!("1"), "seq", whole),
        (LLM_HEARTBEAT, "deploymentId", json!("é".repeat(129)), "deploymentId", Rule::TooLong(128)),
        (LLM_INITIAL, "gpuName", json!("x".repeat(257)), "gpuName", Rule::TooLong(256)),
        (LLM_INITIAL, "featuresJson", json!("{"), "featuresJson", Rule::NotJsonText),
        (
            LLM_INITIAL,
            "llmApiConfigJson",
            json!("[]"),
            "llmApiConfigJson",
            Rule::WrongType("an object"),
        ),
        (EXIT, metrics, json!(""), metrics, Rule::NotJsonText),
        (VISUAL_INITIAL, "warmupDurationSec", json!(-0.5), "warmupDurationSec", range),
        (EXIT, metrics, json!(format!("{{{}}}", " ".repeat(8191))), metrics, Rule::TooLong(8192)),
        (
            EXIT,
            metrics,
            json!(r#"{"errors":{"client":-2}}"#),
            "visualGenMetricsJson.errors.client",
            range,
        ),
    ] {
        let violation = parse(&wire_with(event, name, value)).unwrap_err();
        assert_eq!((violation.field.as_str(), violation.rule), (field, rule));
        assert_eq!(violation.version.as_str(), "2.1.0rc1");
    }
}

#[test]
fn values_at_the_bounds_are_accepted() {
    for (event, name, value) in [
        (LLM_HEARTBEAT, "seq", json!(u32::MAX)),
        (LLM_HEARTBEAT, "seq", json!(7.0)),
        (LLM_HEARTBEAT, "deploymentId", json!("é".repeat(128))),
        (LLM_INITIAL, "featuresJson", json!("{}")),
        (VISUAL_INITIAL, "warmupDurationSec", json!(12)),
        (EXIT, "visualGenMetricsJson", json!("{}")),
    ] {
        assert_eq!(parse(&wire_with(event, name, value)).unwrap().notes, [], "{name}");
    }
}

#[test]
fn an_empty_string_is_accepted_wherever_a_string_may_be_unknown() {
    for event in [LLM_INITIAL, LLM_HEARTBEAT, VISUAL_INITIAL, VISUAL_HEARTBEAT, EXIT] {
        for (name, value) in parameters(&mut wire(), event).iter() {
            if value.is_string() && name != "visualGenMetricsJson" {
                assert_eq!(parse(&wire_with(event, name, json!(""))).err(), None, "{name}");
            }
        }
    }
    for (event, name) in [(LLM_INITIAL, "featuresJson"), (VISUAL_INITIAL, "featuresJson")] {
        let parsed = |text| parse(&wire_with(event, name, json!(text))).unwrap().envelope;
        assert_eq!(parsed(""), parsed("{}"));
    }
}

#[test]
fn malformed_bins_are_refused() {
    for bins in [json!([[181, 1]]), json!([[3, 1], [3, 1]]), json!([[3]]), json!({"3": 1})] {
        let mut wire = wire();
        parameters(&mut wire, USAGE)["visualGen"]["bins"]["denoise"] = bins;
        assert_eq!(parse(&wire).unwrap_err().field, "visualGen.bins");
    }
}

#[test]
fn an_old_schema_is_told_the_supported_versions_before_all_else() {
    let violation = parse(&json!({"eventSchemaVer": "0.2"})).unwrap_err();
    assert_eq!(
        violation.to_string(),
        "`eventSchemaVer` must be a supported schema version: 0.7 or 0.8"
    );
}

#[test]
fn a_body_that_is_no_envelope_is_refused() {
    let with_events = |count| {
        let mut wire = wire();
        wire["events"] = vec![wire["events"][LLM_HEARTBEAT].clone(); count].into();
        wire.to_string().into_bytes()
    };
    for (body, rule) in [
        (b"".to_vec(), Rule::NotJson),
        (b"\"\xff\"".to_vec(), Rule::NotJson),
        (b"[]".to_vec(), Rule::WrongType("an object")),
        (b"[".repeat(100_000), Rule::TooDeep),
        (with_events(0), Rule::EventCount),
        (with_events(limits::EVENTS_PER_ENVELOPE + 1), Rule::EventCount),
    ] {
        assert_eq!(parse_bytes(&body).unwrap_err().rule, rule);
    }
}
