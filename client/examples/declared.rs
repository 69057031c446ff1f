//! A host with one declared metric of each kind. It reports where `HUSHBEAT_ENDPOINT` says.

use std::process::ExitCode;

use hushbeat_client::{Config, Session};

fn main() -> ExitCode {
    let session = Session::start(Config::new(include_str!("declared.manifest.json"), "1.0.0"));
    let recorder = session.recorder();
    let _model = recorder.llm_load().succeed();

    // A real host resolves each handle once, and keeps it.
    recorder.counter("tool_calls").add(1);
    recorder.counter("deprecated_option").label("swap_space").add(2);
    recorder.histogram("draft_acceptance").observe(0.7);
    recorder.peak("lora_adapters").observe(3.0);
    recorder.choice("attention_kernel").choose("flash");

    session.close(0)
}
