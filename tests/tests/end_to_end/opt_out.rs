//! An engine that is opted out makes no connection.

use anyhow::Result;
use hushbeat_tests::Capture;
use hushbeat_tests::engine::{self, CHAT_MODEL};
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
