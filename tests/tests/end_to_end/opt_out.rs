//! An engine that is opted out makes no connection.

use std::net::TcpListener;

use anyhow::Result;
use hushbeat_tests::engine::{self, CHAT_MODEL};
use hushbeat_tests::{Capture, Collector, Process};
use serde_json::json;

/// The connections that a whole life of the engine makes, with `DO_NOT_TRACK` set to `value`.
fn connections_with_do_not_track(value: &str) -> Result<Vec<String>> {
    let capture = Capture::start()?;
    let mut command = engine::command(&["serve", CHAT_MODEL], &capture.url)?;
    let mut engine = engine::start(command.env("DO_NOT_TRACK", value))?;
    engine.post("/v1/completions", &json!({"prompt": "One", "max_tokens": 1}))?.success()?;
    engine.process.stop()?;
    capture.connections()
}

#[test]
fn do_not_track_means_no_connection() -> Result<()> {
    assert_eq!(connections_with_do_not_track("1")?, [""; 0]);
    assert!(
        !connections_with_do_not_track("0")?.is_empty(),
        "the listener must be able to see one"
    );
    Ok(())
}

#[test]
fn check_obeys_an_opt_out_and_succeeds_only_if_reports_would_arrive() -> Result<()> {
    let (collector, capture) = (Collector::start()?, Capture::start()?);
    let closed_port = format!("http://{}", TcpListener::bind("127.0.0.1:0")?.local_addr()?);
    for (endpoint, do_not_track, code, verdict) in [
        (&collector.url, "0", 0, "ok"),
        (&closed_port, "0", 1, "failed"),
        (&capture.url, "1", 1, "off"),
    ] {
        let mut command = engine::command(&["telemetry", "check"], endpoint)?;
        let mut check = Process::spawn(command.env("DO_NOT_TRACK", do_not_track))?;
        assert_eq!(check.wait()?.code(), Some(code));
        assert!(check.output().starts_with(verdict), "{}", check.output());
    }
    assert!(collector.sessions("")?.is_empty() && capture.connections()?.is_empty());
    Ok(())
}
