//! How an opt-out may be written. Whatever is in doubt opts out.

use std::ffi::OsStr;

use hushbeat_schemas::{Level, Vocabulary};
use serde_json::Value;

const DECLINES_TO_OPT_OUT: [&str; 5] = ["", "0", "false", "no", "off"];

pub(super) fn opts_out(value: &OsStr) -> bool {
    let value = value.as_encoded_bytes().trim_ascii();
    !DECLINES_TO_OPT_OUT.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn level(value: &OsStr) -> Option<Level> {
    Level::from_spelling(value.to_str()?.trim())
}

/// Whether the last telemetry flag turns it on, if there is one.
pub(crate) fn last_flag(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Option<bool> {
    let mut flag = None;
    let mut past_options = false;
    for arg in args {
        let arg = arg.as_ref().as_encoded_bytes();
        past_options |= arg == b"--";
        // A parser refuses `--no_telemetry` and `--telemetry=false`, but their meaning is plain.
        let refusals: [&[u8]; 3] = [b"--no-telemetry", b"--no_telemetry", b"--telemetry="];
        if refusals.iter().any(|start| arg.starts_with(start)) {
            flag = Some(false);
        } else if arg == b"--telemetry" && !past_options {
            flag = Some(true);
        }
    }
    flag
}

pub(crate) fn document_opts_out(document: &Value) -> bool {
    match &document["telemetry_config"] {
        Value::Null => false,
        Value::Object(section) => {
            section.iter().any(|(key, value)| key != "disabled" || value_opts_out(value))
        }
        _ => true,
    }
}

fn value_opts_out(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => opts_out(text.as_ref()),
        other => opts_out(other.to_string().as_ref()),
    }
}
