//! Starting, failing to start, consent, signals, and the `telemetry` subcommands.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use anyhow::{Context, Result};
use hushbeat_tests::{Process, engine};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::toy::{OpenRequest, ROOM_FOR_ONE, Toy, complete};

/// The exit code and the output of a command that ends by itself.
pub(super) fn run(command: &mut Command) -> Result<(i32, String)> {
    let mut process = Process::spawn(command)?;
    Ok((process.wait()?.code().context("it was killed")?, process.output()))
}

/// The one line that a failed start prints, beside the telemetry notice.
pub(super) fn failure(command: &mut Command) -> Result<String> {
    let (code, output) = run(command.env("RUST_BACKTRACE", "1"))?;
    let lines = Vec::from_iter(output.lines().filter(|line| !line.contains("telemetry is on")));
    assert_eq!((code, lines.len()), (1, 1), "{output}");
    Ok(lines[0].to_owned())
}

fn exit_report(toy: &Toy, fields: &[&str]) -> Result<Value> {
    let report = toy.reported("trtllm_exit_report")?.context("no exit report")?;
    Ok(fields.iter().map(|field| report[field].clone()).collect())
}

#[test]
fn an_invalid_config_gets_one_line_with_the_cure_and_a_failure_report() -> Result<()> {
    for (config, cure) in [
        ("max_batch_sise: 4", "did you mean `max_batch_size`?"),
        ("enable_block_reuse: no", "`enable_block_reuse`, under `kv_cache_config`?"),
        ("max_batch_size: 0", "expected a whole number above zero"),
        ("kv_cache_config: 4", "is a section"),
    ] {
        let toy = Toy::new()?;
        let line = failure(&mut toy.serve_command(config, &[])?)?;
        assert!(line.contains("engine.yaml") && line.contains(cure), "{line}");
        let report = exit_report(&toy, &["terminationKind", "exitCode", "lifecyclePhase"])?;
        assert_eq!(report, json!(["exception", 1, "config_validation"]));
        assert!(toy.reported("trtllm_initial_report")?.is_some());
    }
    Ok(())
}

#[test]
fn a_bad_model_gets_one_line_and_a_report_of_the_part_that_failed() -> Result<()> {
    let other_size = |toy: &Toy| -> Result<String> {
        let config = fs::read_to_string(format!("{}/config.json", toy.path()))?;
        Ok(config.replace("95", "96"))
    };
    for (file, content, cause, part) in [
        ("config.json", r#"{"architectures": ["GPT2LMHeadModel"]}"#, "LlamaForCausalLM", "config"),
        ("config.json", &other_size(&Toy::new()?)?, "do not match", "weights"),
        ("tokenizer.json", "{", "tokenizer.json", "tokenizer"),
        ("model.safetensors", "version 1", "model.safetensors is damaged", "weights"),
        ("engine.yaml", "kv_cache_config: {max_tokens: 9000000000000000}", "MiB", "kv_cache"),
    ] {
        let toy = Toy::new()?;
        let mut command = toy.serve_command("", &["--listen", "127.0.0.1:0"])?;
        toy.write(file, content)?;
        let line = failure(&mut command)?;
        assert!(line.contains(cause), "{line}");
        let report = exit_report(&toy, &["lifecyclePhase", "llmInitializationFailures"])?;
        assert_eq!(report, json!(["model_initialization", 1]));
        assert_eq!(
            toy.reported("hushbeat_usage")?.context("no usage")?["failedModelComponent"],
            part
        );
        assert!(!toy.capture.connections()?.concat().contains(toy.path()));
    }
    Ok(())
}

#[test]
fn a_model_of_no_known_kind_sends_the_exit_report_alone() -> Result<()> {
    let toy = Toy::new()?;
    toy.write("config.json", r#"{"architectures": ["BertModel"]}"#)?;
    assert!(failure(&mut toy.serve_command("", &[])?)?.contains("no known kind"));
    assert_eq!(exit_report(&toy, &["runtimeKind", "exitCode"])?, json!(["unknown", 1]));
    assert_eq!(toy.reported("trtllm_initial_report")?, None);
    Ok(())
}

#[test]
fn a_busy_port_gets_one_line_with_the_cure() -> Result<()> {
    let (toy, busy) = (Toy::new()?, TcpListener::bind("127.0.0.1:0")?);
    let line =
        failure(&mut toy.serve_command("", &["--listen", &busy.local_addr()?.to_string()])?)?;
    assert!(line.contains("in use") && line.contains("--listen"), "{line}");
    Ok(())
}

#[test]
fn a_wrong_url_or_address_is_bad_usage_with_an_example() -> Result<()> {
    let toy = Toy::new()?;
    for (args, example) in [
        (&["disagg", "--context", "localhost:8001"][..], "such as http://10.0.0.1:8000"),
        (&["serve", toy.path(), "--listen", "8000"], "such as 127.0.0.1:8000"),
    ] {
        let (code, output) = run(&mut toy.command(args)?)?;
        let line = output.lines().next().unwrap_or_default();
        assert!(code == 2 && line.contains(example), "{output}");
    }
    Ok(())
}

#[test]
fn consent_is_read_before_anything_is_validated() -> Result<()> {
    const OPT_OUT: &str = "telemetry_config: {disabled: yes}\nmax_batch_size: many";
    for (config, args, code, sends) in [
        ("", &["--bad-flag"][..], 2, true),
        ("", &["--bad-flag", "--no-telemetry"], 2, false),
        ("", &["--no-telemtry"], 2, false),
        ("", &["--help"], 0, false),
        (OPT_OUT, &[], 1, false),
        (OPT_OUT, &["--bad-flag"], 2, false),
        (OPT_OUT, &["--telemetry"], 1, true),
        (OPT_OUT, &["--telemetry", "--no-telemetry"], 1, false),
        ("telemetry_config: {disable: true}", &[], 1, false),
        ("telemetry: {disabled: true}", &[], 1, false),
        ("telemetry_config:\ndisabled: true", &[], 1, false),
        ("max_batch_size: [", &[], 1, false),
    ] {
        let toy = Toy::new()?;
        let (exited, output) = run(&mut toy.serve_command(config, args)?)?;
        let sent = !toy.capture.connections()?.is_empty();
        assert_eq!((exited, sent), (code, sends), "{config:?} {args:?}: {output}");
    }
    Ok(())
}

#[test]
fn a_signal_ends_even_an_endless_reply_and_is_reported() -> Result<()> {
    let toy = Toy::new()?;
    let mut engine = toy.serve(ROOM_FOR_ONE, &[])?;
    let _open = OpenRequest::send(&engine, true)?.started()?;
    assert_eq!(engine.process.stop()?.code(), Some(143));
    let fields =
        ["terminationKind", "signalNumber", "exitCode", "lifecyclePhase", "activeLlmInstances"];
    assert_eq!(exit_report(&toy, &fields)?, json!(["signal", 15, 143, "serving", 0]));
    assert_eq!(toy.metrics()?["finishReason"], json!({"cancelled": 1}));
    Ok(())
}

#[test]
fn a_hangup_is_reported_and_nohup_still_holds() -> Result<()> {
    for (disposition, want) in
        [("--default-signal=HUP", [1, 129]), ("--ignore-signal=HUP", [15, 143])]
    {
        let toy = Toy::new()?;
        let serve = toy.serve_command("", &[])?;
        let mut command = Command::new("env");
        command.arg(disposition).arg(serve.get_program()).args(serve.get_args());
        for (name, value) in serve.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let mut engine = engine::start(&mut command)?;
        engine.process.signal(Signal::HUP)?;
        if disposition.contains("ignore") {
            complete(&engine, json!({"prompt": "Still there?"}))?;
            engine.process.signal(Signal::TERM)?;
        }
        assert_eq!(engine.process.wait()?.code(), Some(want[1]));
        assert_eq!(exit_report(&toy, &["signalNumber", "exitCode"])?, json!(want));
    }
    Ok(())
}

#[test]
fn off_and_on_change_the_status() -> Result<()> {
    let toy = Toy::new()?;
    let telemetry = |subcommand| -> Result<String> {
        let mut command = toy.command(&["telemetry", subcommand])?;
        let (code, output) = run(command.env("XDG_CONFIG_HOME", toy.path()))?;
        assert_eq!(code, 0, "{output}");
        Ok(output)
    };
    for (subcommand, word) in
        [("status", "on "), ("off", "off "), ("status", "off "), ("on", "on ")]
    {
        let output = telemetry(subcommand)?;
        assert!(output.starts_with(word) && output.contains(&toy.capture.url), "{output}");
    }
    let manifest: Value = serde_json::from_str(&telemetry("manifest")?)?;
    assert!(manifest["settings"]["kv_cache_config.enable_block_reuse"].is_object());
    assert!(telemetry("preview")?.contains("trtllm_initial_report"));
    assert_eq!(toy.capture.connections()?, [""; 0]);
    Ok(())
}

#[test]
fn the_preview_is_what_serve_sends_however_the_config_file_was_saved() -> Result<()> {
    const CONFIG: &str = "max_batch_size: 3\nkv_cache_config:\n  enable_block_reuse: false\n";
    let toy = Toy::new()?;
    toy.serve(CONFIG, &[])?.process.stop()?;
    let sent = toy.reported("trtllm_initial_report")?.context("no initial report")?;
    let settings: Value =
        serde_json::from_str(sent["llmApiConfigJson"].as_str().context("no settings")?)?;
    assert_eq!(settings["max_batch_size"], 3);
    assert_eq!(sent["architectureClassName"], "LlamaForCausalLM");

    let utf16 = format!("\u{feff}{CONFIG}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        format!("\u{feff}{}", CONFIG.replace('\n', "\r\n")).into_bytes(),
        format!("---\n{}telemetry_config:\n# disabled: true", CONFIG.replace("false", "No"))
            .into_bytes(),
        CONFIG.replace("false", "False").into_bytes(),
        CONFIG.replace("false", "'no'").replace('3', "'3'").into_bytes(),
        utf16,
    ] {
        let mut command = toy.command(&["telemetry", "preview", toy.path(), "--config"])?;
        let (_, output) = run(command.arg(toy.write("saved.yaml", saved)?))?;
        let preview: Value = serde_json::from_str(&output).context(output)?;
        assert_eq!(preview["events"][0]["parameters"], sent);
    }
    Ok(())
}
