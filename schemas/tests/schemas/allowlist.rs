//! What an accepted envelope loses, and how each loss is counted.

use hushbeat_schemas::*;
use serde_json::{Value, json};

use crate::support::*;

const CANARY: &str = "canary";

/// Every copy of `value` with the canary in one place: as a string, after one, or as a new key.
fn with_canary(value: &Value) -> Vec<Value> {
    let replacing = |slot: &dyn Fn(&mut Value) -> &mut Value, inner: &Value| -> Vec<Value> {
        let replace = |bent| {
            let mut copy = value.clone();
            *slot(&mut copy) = bent;
            copy
        };
        with_canary(inner).into_iter().map(replace).collect()
    };
    match value {
        Value::String(text) if text.starts_with(['{', '[']) => {
            let bent = with_canary(&serde_json::from_str(text).unwrap());
            bent.iter().map(|inner| inner.to_string().into()).collect()
        }
        Value::String(text) => ["", " ", "+", "-", "."]
            .map(|joint| format!("{text}{joint}{CANARY}").into())
            .into_iter()
            .chain([CANARY.into()])
            .collect(),
        Value::Array(items) => {
            let each = items.iter().enumerate();
            each.flat_map(|(at, item)| replacing(&|copy| &mut copy[at], item)).collect()
        }
        Value::Object(members) => {
            let mut extended = value.clone();
            extended[CANARY] = CANARY.into();
            let each =
                members.iter().flat_map(|(key, member)| replacing(&|copy| &mut copy[key], member));
            each.chain([extended]).collect()
        }
        _ => vec![CANARY.into()],
    }
}

#[test]
fn no_text_survives_in_an_envelope_a_note_or_a_violation() {
    let (mut accepted, mut refused) = (0, 0);
    for wire in with_canary(&wire()) {
        let outcome = parse(&wire);
        *(if outcome.is_ok() { &mut accepted } else { &mut refused }) += 1;
        assert!(!format!("{outcome:?}").contains(CANARY), "{outcome:?}");
    }
    assert!(accepted > 500 && refused > 100, "{accepted} accepted, {refused} refused");
}

fn notes(parsed: &Parsed<'_>) -> Vec<(&'static str, String, u32)> {
    parsed.notes.iter().map(|note| (note.reason.label(), note.field.clone(), note.count)).collect()
}

#[test]
fn unknown_values_fall_back_and_are_counted() {
    for (event, name, sent, kept, reason) in [
        (EXIT, "terminationKind", "evicted", "unknown", Some("unknown_value")),
        (VISUAL_INITIAL, "attentionBackend", "SAGE", "other", Some("unknown_value")),
        (VISUAL_INITIAL, "modelId", "/srv/tuned", "other", Some("not_in_manifest")),
        (VISUAL_INITIAL, "modelId", "other", "other", None),
        (
            LLM_INITIAL,
            "architectureClassName",
            "llamaforcausallm",
            "other",
            Some("not_in_manifest"),
        ),
        (LLM_INITIAL, "gpuName", "Prototype Z9", "other", Some("unknown_value")),
        (LLM_INITIAL, "quantizationAlgo", "fp8", "FP8", None),
        (LLM_INITIAL, "disaggRole", "ctx0", "context", None),
        (LLM_INITIAL, "disaggRole", "gen_eu_7", "generation", None),
        (LLM_INITIAL, "disaggRole", "éé", "other", Some("unknown_value")),
    ] {
        let parsed = parse(&wire_with(event, name, sent.into())).unwrap();
        let written = serde_json::to_value(&parsed.envelope.events[event]).unwrap();
        assert_eq!(written[name], kept, "{sent}");
        let expected = reason.map(|reason| (reason, name.to_owned(), 1));
        assert_eq!(notes(&parsed), Vec::from_iter(expected), "{sent}");
    }
}

#[test]
fn unknown_fields_labels_and_events_are_dropped_and_counted() {
    let metrics = json!({"resolution": {"le_512": 2, "le_640": 1, "le_720": 1}});
    let mut wire = wire_with(EXIT, "visualGenMetricsJson", metrics.to_string().into());
    parameters(&mut wire, EXIT).insert("uptime".into(), 5.into());
    wire["events"][LLM_HEARTBEAT]["name"] = "trtllm_gossip".into();
    parameters(&mut wire, USAGE)["version"] = (Usage::VERSION + 1).into();

    let parsed = parse(&wire).unwrap();
    assert_eq!(parsed.envelope.events.len(), 4);
    assert_eq!(
        notes(&parsed),
        [
            ("unknown_event", "events".to_owned(), 2),
            ("unknown_label", "visualGenMetricsJson.resolution".to_owned(), 2),
            ("unknown_field", "trtllm_exit_report".to_owned(), 1),
        ]
    );
}

#[test]
fn an_unknown_product_keeps_nothing_that_needs_a_manifest() {
    let mut wire = wire();
    wire["clientId"] = "stranger".into();
    let parsed = parse(&wire).unwrap();
    assert!(parsed.manifest.is_none());
    assert_eq!(parsed.envelope.client_id, "other");
    let Event::Usage(usage) = &parsed.envelope.events[USAGE] else { panic!("usage is last") };
    let usage = usage.to_plain();
    assert_eq!(usage["llm"]["config"]["architectureClassName"], "other");
    assert_eq!(usage["llm"]["config"]["llmApiConfig"], json!({}));
    assert_eq!(usage["visualGen"]["config"]["modelId"], "other");
    assert_eq!(usage["visualGen"]["extraParamsKeysUsed"], json!({}));
    assert_eq!(usage["system"]["gpuName"], "NVIDIA A10G");
}

#[test]
fn a_setting_is_kept_only_as_its_manifest_permits() {
    let long = Value::from(vec![1; 300]);
    for (path, value, capture, kept) in [
        ("batch", json!(-5_000_000_000_i64), Capture::Kept, Some(json!(-5_000_000_000_i64))),
        ("batch", json!(null), Capture::Kept, Some(json!(null))),
        ("batch", json!(1.5), Capture::Refused, None),
        ("batch", json!([1]), Capture::Refused, None),
        ("cache.share", json!(1), Capture::Kept, Some(json!(1.0))),
        ("cache.share", json!(null), Capture::Refused, None),
        ("cache.reuse", json!(true), Capture::Kept, Some(json!(true))),
        ("cache.reuse", json!("auto"), Capture::Kept, Some(json!("auto"))),
        ("cache.reuse", json!("AUTO"), Capture::Refused, None),
        ("residual", json!(64), Capture::Kept, Some(json!(64))),
        ("residual", json!(32), Capture::Refused, None),
        ("shapes", json!([[2, "tokens"]]), Capture::Kept, Some(json!([[2, "tokens"]]))),
        ("shapes", json!([[2], ["mine"]]), Capture::Refused, None),
        ("shapes", json!([long]), Capture::Truncated, Some(json!([vec![1; 256]]))),
        ("model_dir", json!(true), Capture::Unlisted, None),
    ] {
        let mut settings = Settings::default();
        assert_eq!(settings.insert(&manifest(), path, &value), capture, "{path} = {value}");
        assert_eq!(settings.get(path), kept.as_ref(), "{path} = {value}");
    }
}

#[test]
fn settings_over_the_size_limit_keep_their_leading_paths() {
    // Each entry is `"pNNNNN":true` and a comma, so 1,170 of them leave three bytes spare.
    let paths: Vec<_> = (0..1200).map(|number| format!("p{number:05}")).collect();
    let flag = Setting { kinds: [SettingKind::Boolean].into(), ..Setting::default() };
    let manifest = Manifest {
        settings: paths.iter().map(|path| (path.clone(), flag.clone())).collect(),
        ..Manifest::default()
    };
    let mut settings = Settings::default();
    for path in &paths {
        settings.insert(&manifest, path, &json!(true));
    }
    assert!(settings.truncate_to_limit());
    assert_eq!(serde_json::to_string(&settings).unwrap().len(), 16_381);
    assert_eq!(settings.iter().last().unwrap().0, "p01169");
    assert!(!settings.truncate_to_limit());
}
