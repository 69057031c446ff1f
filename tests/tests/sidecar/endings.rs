//! How an engine's end is told, in service and while it loads.

use anyhow::Result;
use hushbeat_tests::Collector;
use rustix::process::Signal;
use serde_json::json;

use crate::stand_in::{Answer, StandIn};
use crate::support::{
    assert_has, generated, kill_child, only_session, program, spawn, wait_for_output,
    wait_for_tokens,
};

#[test]
fn each_exit_status_is_its_true_ending() -> Result<()> {
    let collector = Collector::start()?;
    let server = StandIn::serving("/metrics", &generated(5))?;
    for (engine, last_words, kind, code, signal, outcome) in [
        ("llama.cpp", "kill -KILL $$", "worker_failure", 137, 9, "failed"),
        ("llama.cpp", "kill -ABRT $$", "worker_failure", 134, 6, "failed"),
        ("llama.cpp", "kill -SEGV $$", "worker_failure", 139, 11, "failed"),
        ("llama.cpp", "exit 137", "worker_failure", 137, 9, "failed"),
        ("llama.cpp", "kill -TERM $$", "signal", 143, 15, "signal"),
        ("llama.cpp", "exit 1", "exception", 1, 0, "failed"),
        ("llama.cpp", "exit 0", "clean", 0, 0, "clean"),
        ("vllm", "exit 0", "unknown", 0, 0, "unknown"),
    ] {
        let script = format!(
            "ulimit -c 0; trap '{last_words}' USR1; echo ready; while :; do sleep 0.02; done"
        );
        let args = ["run", "--engine", engine, "--url", &server.url(), "sh", "-c", &script];
        let mut sidecar = spawn(&collector.url, &args)?;
        wait_for_output(&sidecar, "ready")?;
        let live = collector.wait_for_session(|session| session["status"] == "live")?;
        kill_child(&sidecar, Signal::USR1)?;
        assert_eq!(sidecar.wait()?.code(), Some(code), "{last_words}");
        let is_it = |session: &serde_json::Value| session["sessionId"] == live["sessionId"];
        collector.wait_for_session(|session| is_it(session) && session["status"] == "exited")?;
        let ended = collector.sessions(&format!("outcome={outcome}"))?.into_iter().find(is_it);
        let exit = json!({
            "terminationKind": kind, "exitCode": code, "signalNumber": signal,
            "lifecyclePhase": "serving", "reportingSource": "supervisor",
        });
        assert_has(&ended.unwrap_or_default()["exit"], &exit);
    }
    Ok(())
}

#[test]
fn a_stop_that_was_asked_for_is_no_failure_and_loses_no_request() -> Result<()> {
    let collector = Collector::start()?;
    let server = StandIn::serving("/metrics", &generated(5))?;
    let script = "trap 'kill -KILL $$' TERM; echo ready; while :; do sleep 0.02; done";
    let args = ["run", "--engine", "llama.cpp", "--url", &server.url(), "sh", "-c", script];
    let mut sidecar = spawn(&collector.url, &args)?;
    wait_for_output(&sidecar, "ready")?;
    wait_for_tokens(&collector, 5)?;
    server.set("/metrics", &generated(8));
    assert_eq!(sidecar.stop()?.code(), Some(137));
    let session = collector.wait_for_session(|session| session["status"] == "exited")?;
    assert_has(&session["exit"], &json!({"terminationKind": "signal", "signalNumber": 15}));
    assert_eq!(session["llm"]["metrics"]["generatedTokens"], 8);
    Ok(())
}

#[test]
fn a_death_while_loading_is_a_failed_start_with_its_version_and_settings() -> Result<()> {
    let collector = Collector::start()?;
    let environment = tempfile::tempdir()?;
    program(
        environment.path(),
        "lib/python3.12/site-packages/sglang-0.5.2.dist-info/METADATA",
        "",
    )?;
    let python = program(environment.path(), "bin/python", "exec sleep 1000")?;
    let mut server = StandIn::closed();
    server.set("/metrics", "sglang:num_running_reqs 0\n");
    server.set_answer("/ready", Answer::Status(503));
    let (host, port) = (server.address.ip().to_string(), server.address.port().to_string());
    let args = ["-m", "sglang.launch_server", "--tp", "4", "--host", &host, "--port", &port];
    let python = python.to_string_lossy();
    let mut sidecar = spawn(&collector.url, &[&["run", "--", &python], &args[..]].concat())?;
    wait_for_output(&sidecar, "telemetry is on")?;
    server.open()?;
    server.wait_for_reads("/ready", 2)?;
    kill_child(&sidecar, Signal::KILL)?;
    assert_eq!(sidecar.wait()?.code(), Some(137));

    let session = collector.wait_for_session(|session| session["status"] == "exited")?;
    let expected = json!({
        "product": "sglang", "version": "0.5.2", "initialReport": "partial",
        "exit": {"signalNumber": 9, "lifecyclePhase": "model_initialization", "reportingSource": "supervisor"},
        "llm": {"config": {"tensorParallelSize": 4, "quantizationAlgo": null}, "metrics": {"requests": null}},
    });
    assert_has(&session, &expected);
    assert_eq!(collector.sessions("outcome=startup_failure")?.len(), 1);
    Ok(())
}

#[test]
fn a_stop_while_loading_is_no_failed_start() -> Result<()> {
    let collector = Collector::start()?;
    let url = StandIn::closed().url();
    let mut sidecar =
        spawn(&collector.url, &["run", "--engine", "vllm", "--url", &url, "sleep", "1000"])?;
    wait_for_output(&sidecar, "telemetry is on")?;
    assert_eq!(sidecar.stop()?.code(), Some(143));
    collector.wait_for_session(|session| session["status"] == "exited")?;
    assert_eq!(collector.sessions("outcome=startup_stopped")?.len(), 1);
    Ok(())
}

#[test]
fn another_server_on_the_engines_port_is_not_taken_for_it() -> Result<()> {
    let collector = Collector::start()?;
    let other = StandIn::serving("/metrics", &generated(500))?;
    let (host, port) = (other.address.ip(), other.address.port());
    let folder = tempfile::tempdir()?;
    let engine = program(folder.path(), "llama-server", "exec sleep 1000")?;
    let script = format!("exec {} --host {host} --port={port}", engine.display());
    let mut sidecar = spawn(&collector.url, &["run", "sh", "-c", &script])?;
    other.wait_for_reads("/version", 2)?;
    kill_child(&sidecar, Signal::KILL)?;
    sidecar.wait()?;
    collector.wait_for_session(|session| session["status"] == "exited")?;
    let expected = json!({
        "exit": {"lifecyclePhase": "model_initialization"},
        "llm": {"metrics": {"generatedTokens": null}},
    });
    assert_has(&only_session(&collector)?, &expected);
    Ok(())
}

#[test]
fn help_and_a_worker_node_are_no_sessions() -> Result<()> {
    let collector = Collector::start()?;
    let folder = tempfile::tempdir()?;
    let vllm = program(folder.path(), "vllm", "exit 0")?;
    for flag in ["--help", "--version", "--headless", "--node-rank=1"] {
        let mut sidecar = spawn(&collector.url, &["run", &vllm.to_string_lossy(), "serve", flag])?;
        assert!(sidecar.wait()?.success());
        assert_eq!(sidecar.output(), "");
    }
    assert_eq!(collector.sessions("")?.len(), 0);
    Ok(())
}
