//! An engine that has the client built in, and its wrapper, make one session.

use std::process::Command;

use anyhow::Result;
use hushbeat_tests::engine::{self, SPEECH_MODEL};
use hushbeat_tests::{Capture, Collector, Process, binaries};
use rustix::process::Signal;
use serde_json::json;

use crate::stand_in::{Answer, StandIn};
use crate::support::{assert_has, hushbeat, kill_child, only_session, wait_for_output};

fn wrapped_engine(endpoint: &str, own_args: &[&str], model: &str) -> Result<Command> {
    let mut command = hushbeat(endpoint, &[&["run"], own_args, &["--"]].concat())?;
    command.arg(binaries::folder()?.join("hushbeat-engine")).args(["serve", model]);
    Ok(command)
}

#[test]
fn usage_comes_from_the_engine_and_a_kill_from_the_wrapper() -> Result<()> {
    let collector = Collector::start()?;
    let mut engine = engine::start(&mut wrapped_engine(&collector.url, &[], SPEECH_MODEL)?)?;
    assert_eq!(engine.post("/v1/audio/transcriptions", &json!({}))?.status / 100, 4);
    collector.wait_for_session(|session| session["llm"]["metrics"]["errors"]["client"] == 1)?;
    kill_child(&engine.process, Signal::KILL)?;
    assert_eq!(engine.process.wait()?.code(), Some(137));

    collector.wait_for_session(|session| session["status"] == "exited")?;
    let expected = json!({
        "product": "hushbeat-engine", "version": env!("CARGO_PKG_VERSION"), "ingressPoint": "cli_serve",
        "llm": {"metrics": {"errors": {"client": 1}}, "counters": {"llmInstancesCreated": 1}},
        "exit": {"signalNumber": 9, "lifecyclePhase": "serving", "reportingSource": "supervisor"},
    });
    assert_has(&only_session(&collector)?, &expected);
    assert_eq!(engine.process.output().matches("hushbeat: ").count(), 0);
    Ok(())
}

#[test]
fn an_engine_that_can_report_its_ending_does_and_takes_over_the_wrappers_session() -> Result<()> {
    let collector = Collector::start()?;
    let own_args = ["--engine", "vllm", "--url", &StandIn::closed().url()];
    let mut engine = engine::start(&mut wrapped_engine(&collector.url, &own_args, SPEECH_MODEL)?)?;
    assert_eq!(engine.process.stop()?.code(), Some(143));
    let session = collector.wait_for_session(|session| session["status"] == "exited")?;
    let exit = json!({"terminationKind": "signal", "reportingSource": "self"});
    assert_has(&only_session(&collector)?, &json!({"product": "hushbeat-engine", "exit": exit}));
    let output = engine.process.output();
    let mut notices = output.lines().filter(|line| line.contains("telemetry is on"));
    assert!(notices.all(|line| line.contains(session["sessionId"].as_str().unwrap_or("?"))));
    Ok(())
}

#[test]
fn a_kill_while_it_loads_is_a_failed_start() -> Result<()> {
    let collector = Collector::start()?;
    let mut hub = StandIn::closed();
    hub.set_answer("*", Answer::Silent);
    hub.open()?;
    let cache = tempfile::tempdir()?;
    let mut command = wrapped_engine(&collector.url, &[], "acme/model")?;
    command.args(["--listen", "127.0.0.1:0"]).env("HF_ENDPOINT", hub.url());
    let mut sidecar = Process::spawn(command.env("HF_HOME", cache.path()).env_remove("HF_TOKEN"))?;
    hushbeat_tests::wait_for("a download", || Ok(hub.requests().pop()))?;
    kill_child(&sidecar, Signal::KILL)?;
    sidecar.wait()?;
    collector.wait_for_session(|session| session["status"] == "exited")?;
    assert_eq!(only_session(&collector)?["exit"]["signalNumber"], 9);
    assert_eq!(collector.sessions("outcome=startup_failure&product=hushbeat-engine")?.len(), 1);
    Ok(())
}

#[test]
fn an_opt_out_of_either_holds_for_both() -> Result<()> {
    let url = StandIn::closed().url();
    for (own_flags, engine_flags) in
        [(&["--no-telemetry"][..], &[][..]), (&[], &["--no-telemetry"])]
    {
        let capture = Capture::start()?;
        let own_args = [&["--engine", "vllm", "--url", &url], own_flags].concat();
        let mut command = wrapped_engine(&capture.url, &own_args, SPEECH_MODEL)?;
        let mut sidecar =
            Process::spawn(command.args(engine_flags).args(["--listen", "127.0.0.1:0"]))?;
        wait_for_output(&sidecar, "listening on")?;
        kill_child(&sidecar, Signal::KILL)?;
        sidecar.wait()?;
        assert_eq!(capture.connections()?, [""; 0]);
    }
    Ok(())
}
