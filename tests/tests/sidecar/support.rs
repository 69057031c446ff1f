//! What the tests of the sidecar share.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use hushbeat_tests::{Collector, Process, binaries, wait_for};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// `hushbeat` with `args`, which scrapes and reports to `endpoint` every second.
pub(crate) fn hushbeat(endpoint: &str, args: &[&str]) -> Result<Command> {
    let mut command = binaries::command("hushbeat")?;
    command.args(args).env("HUSHBEAT_ENDPOINT", endpoint).env("HUSHBEAT_INTERVAL", "1");
    Ok(command)
}

pub(crate) fn spawn(endpoint: &str, args: &[&str]) -> Result<Process> {
    Process::spawn(&mut hushbeat(endpoint, args)?)
}

pub(crate) fn fixture(name: &str) -> Result<String> {
    let file = binaries::repository().join(format!("tests/fixtures/metrics/{name}.txt"));
    Ok(fs::read_to_string(file)?)
}

/// The metrics of a llama-server that has generated so many tokens.
pub(crate) fn generated(tokens: u32) -> String {
    format!("llamacpp:prompt_tokens_total 1\nllamacpp:tokens_predicted_total {tokens}\n")
}

/// Writes a shell script, which then stands in for the program of that name.
pub(crate) fn program(folder: &Path, name: &str, script: &str) -> Result<PathBuf> {
    let file = folder.join(name);
    fs::create_dir_all(file.parent().context("a folder")?)?;
    fs::write(&file, format!("#!/bin/sh\n{script}\n"))?;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o755))?;
    Ok(file)
}

pub(crate) fn wait_for_output(process: &Process, text: &str) -> Result<()> {
    wait_for(text, || Ok(process.output().contains(text).then_some(())))
}

pub(crate) fn wait_for_tokens(collector: &Collector, tokens: u32) -> Result<Value> {
    collector.wait_for_session(|session| session["llm"]["metrics"]["generatedTokens"] == tokens)
}

pub(crate) fn pid(process: &Process) -> Pid {
    Pid::from_raw(process.id().cast_signed()).expect("a process id")
}

/// The process that the sidecar started.
pub(crate) fn child_of(sidecar: &Process) -> Result<Pid> {
    let children = format!("/proc/{0}/task/{0}/children", sidecar.id());
    wait_for("a child", || {
        Ok(fs::read_to_string(&children)?.trim().parse().ok().and_then(Pid::from_raw))
    })
}

pub(crate) fn kill_child(sidecar: &Process, signal: Signal) -> Result<()> {
    Ok(kill_process(child_of(sidecar)?, signal)?)
}

pub(crate) fn only_session(collector: &Collector) -> Result<Value> {
    let sessions = <[Value; 1]>::try_from(collector.sessions("")?);
    sessions.map(|[only]| only).map_err(|all| anyhow::anyhow!("not one session: {all:#?}"))
}

/// Asserts that `actual` has each member of `expected`. Other members of an object may differ.
#[track_caller]
pub(crate) fn assert_has(actual: &Value, expected: &Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match expected.as_object().filter(|members| !members.is_empty()) {
            Some(members) => members.iter().all(|(name, member)| has(&actual[name], member)),
            None => actual == expected,
        }
    }
    assert!(has(actual, expected), "expected {expected}\n  within {actual}");
}
