//! The metrics that a manifest declares.

use hushbeat_client::{Config, Recorder};
use serde_json::{Value, json};

use crate::support::*;

fn record_each_kind(recorder: &Recorder) {
    let (calls, options) = (recorder.counter("tool_calls"), recorder.counter("old_option"));
    let (acceptance, adapters) = (recorder.histogram("acceptance"), recorder.peak("adapters"));
    let kernel = recorder.choice("kernel");
    let recording = allocation_counter::measure(|| {
        calls.add(1);
        options.label("swap").add(2);
        options.label("/home/canary").add(3);
        options.add(4);
        [0.75, 0.7, f64::NAN, -1.0, 1.5].into_iter().for_each(|share| acceptance.observe(share));
        [1.0, 3.0, f64::NAN, 0.0].into_iter().for_each(|loaded| adapters.observe(loaded));
        ["canary", "flash"].into_iter().for_each(|label| kernel.choose(label));
    });
    assert_eq!(recording.count_total, 0);
}

#[test]
fn each_kind_is_reported_and_allocates_nothing() {
    let host = Host::new(|_| serve_with(config(), record_each_kind));
    let expected = json!({
        "tool_calls": 1, "old_option": {"swap": 2, "other": 7}, "adapters": "le_4", "kernel": "flash",
        "acceptance": {"le_0.25": 1, "le_0.75": 2, "gt_1": 1},
    });
    assert_eq!(host.launch().last_report().usage()["metrics"], expected);
}

#[test]
fn what_was_never_recorded_is_unknown_and_what_is_not_declared_is_only_counted() {
    let host = Host::new(|_| {
        serve_with(config(), |recorder| {
            recorder.counter("tool_calls").add(0);
            let _unused = (recorder.counter("old_option"), recorder.peak("adapters"));
            recorder.counter("canary").add(1);
            recorder.histogram("kernel").observe(1.0);
        });
    });
    let report = host.launch().last_report();
    assert_eq!(report.usage()["metrics"], json!({"tool_calls": 0}));
    assert_eq!(report.usage()["unlistedMetrics"], 2);
    assert!(!report.0.to_string().contains("canary"));
}

#[test]
fn a_metric_stops_at_the_version_that_it_expires_in() {
    let host = Host::new(|version| serve_with(Config::new(MANIFEST, version), record_each_kind));
    for (version, is_recorded) in [
        ("1.99.0", true),
        ("2.0.0rc1", false),
        ("2.0", false),
        ("10.0.0", false),
        ("nightly", false),
    ] {
        let report = host.launch().case(version).last_report();
        assert_eq!(report.usage()["metrics"].get("old_option").is_some(), is_recorded, "{version}");
        assert_eq!(report.usage()["unlistedMetrics"], Value::Null);
    }
}
