//! A real engine, with real weights.

use std::process::Command;

use anyhow::Result;

use crate::{Process, Server, binaries};

/// The chat model of the tests and the demo.
pub const CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
/// Their diffusion model.
pub const IMAGE_MODEL: &str = "google/ddpm-cifar10-32";
/// Their speech model.
pub const SPEECH_MODEL: &str = "openai/whisper-tiny";

/// A command for the engine with `args`, which reports to `endpoint` every second.
pub fn command(args: &[&str], endpoint: &str) -> Result<Command> {
    let mut command = binaries::command("hushbeat-engine")?;
    command.args(args).env("HUSHBEAT_ENDPOINT", endpoint).env("HUSHBEAT_INTERVAL", "1");
    Ok(command)
}

/// Starts a `serve` or `disagg` command on a free port, and waits until it is ready.
pub fn start(command: &mut Command) -> Result<Server> {
    Server::when_ready(Process::spawn(command.args(["--listen", "127.0.0.1:0"]))?, "/health")
}
