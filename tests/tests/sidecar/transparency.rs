//! The engine cannot tell that the sidecar is there, and runs whatever becomes of telemetry.

use std::ffi::OsStr;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use anyhow::Result;
use hushbeat_tests::{Capture, Process, wait_for};
use rustix::process::{Signal, kill_process, kill_process_group};

use crate::support::{child_of, hushbeat, pid, spawn, wait_for_output};

#[test]
fn arguments_streams_and_the_exit_code_pass_through() -> Result<()> {
    let capture = Capture::start()?;
    let script = r#"printf '<%s>' "$@"; cat; echo oops >&2; exit 7"#;
    let mut command =
        hushbeat(&capture.url, &["run", "--engine", "vllm", "--", "sh", "-c", script])?;
    command.args(["-", "--help", "--", "", "--engine", "a b"]).arg(OsStr::from_bytes(b"\xff"));
    let piped = Stdio::piped;
    let mut sidecar = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn()?;
    sidecar.stdin.take().expect("a pipe").write_all(b"typed")?;
    let output = sidecar.wait_with_output()?;
    assert_eq!(output.stdout, b"<--help><--><><--engine><a b><\xff>typed");
    assert!(String::from_utf8(output.stderr)?.contains("oops\n"));
    assert_eq!(output.status.code(), Some(7));
    Ok(())
}

#[test]
fn the_engine_runs_whatever_becomes_of_telemetry() -> Result<()> {
    let never_answers = TcpListener::bind("127.0.0.1:0")?;
    let hanging = format!("http://{}", never_answers.local_addr()?);
    for (variable, value, said) in [
        ("HUSHBEAT_ENDPOINT", Some(hanging.as_str()), "usage telemetry is on"),
        ("HUSHBEAT_ENDPOINT", Some("not a URL"), "HUSHBEAT_ENDPOINT is not"),
        ("HUSHBEAT_ENDPOINT", None, "no collector is set"),
        ("HUSHBEAT_ENGINE_API_KEY", Some("two\nlines"), "a character that a header cannot"),
        ("TMPDIR", Some("/nonexistent"), "usage telemetry is on"),
        ("DO_NOT_TRACK", Some("1"), ""),
    ] {
        let script = "echo ran; sleep 1; exit 3";
        let mut command = hushbeat(&hanging, &["run", "--engine", "tgi", "--url", &hanging, "sh"])?;
        command.args(["-c", script]);
        match value {
            Some(value) => command.env(variable, value),
            None => command.env_remove(variable),
        };
        let mut sidecar = Process::spawn(&mut command)?;
        assert_eq!(sidecar.wait()?.code(), Some(3), "{variable}");
        let output = sidecar.output();
        assert!(output.contains("ran\n") && output.contains(said), "{variable}: {output}");
        assert_eq!(said.is_empty(), output == "ran\n", "{variable}: {output}");
    }
    Ok(())
}

#[test]
fn a_command_that_cannot_run_gets_a_shells_code_and_no_session() -> Result<()> {
    let capture = Capture::start()?;
    for (program, code) in [("/nonexistent/vllm", 127), ("/etc/passwd", 126)] {
        let mut sidecar = spawn(&capture.url, &["run", "--engine", "vllm", program, "serve"])?;
        assert_eq!(sidecar.wait()?.code(), Some(code));
        assert!(sidecar.output().contains(&format!("cannot run {program}: ")));
    }
    assert_eq!(capture.connections()?, [""; 0]);
    Ok(())
}

#[test]
fn each_signal_is_passed_on_once_even_if_the_whole_group_gets_it() -> Result<()> {
    let capture = Capture::start()?;
    let script = r#"for s in HUP USR1 QUIT WINCH TERM; do trap "echo got $s" $s; done
        trap 'exit 0' USR2; echo ready; while :; do sleep 0.02; done"#;
    // In a session of its own it has no terminal, as under a service manager.
    let plain = hushbeat(&capture.url, &["run", "--engine", "vllm", "--", "sh", "-c", script])?;
    // A shell's background job ignores QUIT, and so would the engine.
    let mut command = wrapped(&["env", "--default-signal", "setsid"], &plain);
    let mut sidecar = Process::spawn(&mut command)?;
    wait_for_output(&sidecar, "ready")?;
    for (name, signal) in [
        ("HUP", Signal::HUP),
        ("USR1", Signal::USR1),
        ("QUIT", Signal::QUIT),
        ("WINCH", Signal::WINCH),
        ("TERM", Signal::TERM),
    ] {
        kill_process_group(pid(&sidecar), signal)?;
        wait_for_output(&sidecar, &format!("got {name}"))?;
    }
    kill_process(pid(&sidecar), Signal::USR2)?;
    assert_eq!(sidecar.wait()?.code(), Some(0));
    assert_eq!(sidecar.output().matches("got ").count(), 5, "{}", sidecar.output());
    Ok(())
}

#[test]
fn the_engine_inherits_what_is_ignored_and_has_nothing_blocked() -> Result<()> {
    let capture = Capture::start()?;
    let show = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"];
    let mut under_sidecar = hushbeat(&capture.url, &["run", "--"])?;
    let mut alone = Command::new("env");
    let [under_sidecar, alone] = [under_sidecar.args(show), alone.args(show)]
        .map(|command| wrapped(&["nohup"], command).output().map(|out| out.stdout));
    let (under_sidecar, alone) = (String::from_utf8(under_sidecar?)?, String::from_utf8(alone?)?);
    assert!(alone.contains("SigIgn"));
    assert_eq!(under_sidecar, alone);
    Ok(())
}

#[test]
fn killing_the_sidecar_leaves_no_engine_behind() -> Result<()> {
    let capture = Capture::start()?;
    let scratch = tempfile::tempdir()?;
    let mut command = hushbeat(&capture.url, &["run", "sh", "-c", "echo ready; exec sleep 1000"])?;
    let mut sidecar = Process::spawn(command.env("TMPDIR", scratch.path()))?;
    wait_for_output(&sidecar, "ready")?;
    let status = format!("/proc/{}/status", child_of(&sidecar)?.as_raw_nonzero());
    sidecar.kill()?;
    let is_gone = || std::fs::read_to_string(&status).map_or(true, |text| text.contains("zombie"));
    wait_for("the engine to die", || Ok(is_gone().then_some(())))
}

#[test]
fn an_opt_out_reaches_the_engine_and_a_missing_endpoint_is_none() -> Result<()> {
    let show = ["sh", "-c", "echo ${HUSHBEAT_DISABLED:-unset}"];
    let declined =
        hushbeat("http://127.0.0.1:9", &["run", "--no-telemetry"])?.args(show).output()?;
    assert_eq!(declined.stdout, b"1\n");
    let mut no_endpoint = hushbeat("", &["run"])?;
    assert_eq!(no_endpoint.env_remove("HUSHBEAT_ENDPOINT").args(show).output()?.stdout, b"unset\n");
    Ok(())
}

/// `command` as the arguments of `wrapper`, which must `exec` it.
fn wrapped(wrapper: &[&str], command: &Command) -> Command {
    let mut outer = Command::new(wrapper[0]);
    outer.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    outer
}
