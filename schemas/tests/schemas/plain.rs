//! The plain envelope, and that it loosens nothing for schema 0.8.

use hushbeat_schemas::*;
use serde_json::{Value, json};

use crate::support::*;

fn plain(parameters: Value) -> Value {
    json!({
        "clientId": "kettle-1", "clientVer": "2.1.0", "sessionId": "ab".repeat(16),
        "events": [{"name": "hushbeat_usage", "parameters": parameters}],
    })
}

#[test]
fn what_it_leaves_out_is_unknown() {
    let parsed = parse(&plain(json!({
        "ordinal": 2, "sessionDurationSec": 60, "system": {"gpuCount": 1},
        "llm": {"config": {"architectureClassName": "LlamaForCausalLM"}, "metrics": {"requests": 3}},
        "ending": {"terminationKind": "signal", "signalNumber": 15},
    })))
    .unwrap();
    assert_eq!((parsed.is_plain, parsed.is_dated, parsed.notes), (true, false, vec![]));
    let [Event::Usage(usage)] = &parsed.envelope.events[..] else { panic!("not one event") };
    let (llm, ending) = (usage.llm.as_ref().unwrap(), usage.ending.as_ref().unwrap());
    assert_eq!(json!(llm.metrics.unobserved), json!(["errors", "reusedTokens", "tokens"]));
    assert_eq!(llm.config.as_ref().unwrap().quantization_algo, QuantizationAlgo::Unknown);
    assert_eq!(
        (usage.runtime_kind, usage.lifecycle_phase),
        (RuntimeKind::Llm, Some(LifecyclePhase::Serving))
    );
    assert_eq!((ending.exit_code_known, ending.signal_number), (false, 15));
}

#[test]
fn what_it_does_say_is_validated_as_ever() {
    let with =
        |name: &str, value| plain(json!({"ordinal": 0, "sessionDurationSec": 0, name: value}));
    for (wire, field) in [
        (plain(json!({"sessionDurationSec": 0})), "ordinal"),
        (plain(json!([])), "events.parameters"),
        (with("system", json!({})), "system.gpuCount"),
        (with("llm", json!(7)), "llm"),
        (with("llm", json!({"metrics": {"requests": -1}})), "llm.metrics.requests"),
        (with("ending", json!({"exitCode": 1})), "ending.terminationKind"),
    ] {
        assert_eq!(parse(&wire).unwrap_err().field, field);
    }
}

#[test]
fn anything_of_schema_0_8_makes_it_an_envelope_of_that_schema() {
    let least = || plain(json!({"ordinal": 0, "sessionDurationSec": 0}));
    assert!(parse(&least()).is_ok());
    for (name, value) in [
        ("eventSchemaVer", json!("0.8")),
        ("deviceId", json!("undefined")),
        ("events", json!([least()["events"][0], wire()["events"][LLM_HEARTBEAT]])),
    ] {
        let mut wire = least();
        wire[name] = value;
        assert_eq!(parse(&wire).unwrap_err().rule, Rule::Missing, "{name}");
    }
}
