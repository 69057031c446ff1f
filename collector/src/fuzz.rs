//! What the targets under `fuzz/` run. Beyond not panicking, no text of the input may get through.

use std::sync::LazyLock;

use hushbeat_schemas::Manifests;

use crate::intake::Format;
use crate::session::Arrival;

/// The fuzzers' dictionary has this word, and no vocabulary, manifest or safe shape does.
const CANARY: &str = "zqcanary";

static MANIFESTS: LazyLock<Manifests> = LazyLock::new(Manifests::built_in);

/// Takes `body` as `/v1.1/events/json` would.
pub fn envelope(body: &[u8]) {
    report(Format::Envelope, body);
}

/// Takes `body` as `/ingest/vllm` would.
pub fn vllm(body: &[u8]) {
    report(Format::Vllm, body);
}

/// Reads `file` as `import` would.
pub fn import(file: &[u8]) {
    let mut last_line = 1;
    for (line, record) in crate::transfer::records(file, &MANIFESTS) {
        assert!(line >= last_line, "lines run backwards");
        last_line = line;
        match record {
            Ok(record) => assert_clean(&format!("{record:?}")),
            Err(cause) => assert_clean(&cause.to_string()),
        }
    }
}

fn report(format: Format, body: &[u8]) {
    match format.parse(body, &MANIFESTS, |at| Arrival { at, source: None }) {
        Ok(kept) => assert_clean(&format!("{:?} {:?} {}", kept.report, kept.notes, kept.version)),
        Err(violation) => assert_clean(&format!("{violation} {}", violation.version)),
    }
}

fn assert_clean(kept: &str) {
    assert!(!kept.contains(CANARY), "a sender's text got through: {kept}");
}
