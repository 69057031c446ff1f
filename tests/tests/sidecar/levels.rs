//! The lower levels on scraped totals, and between a wrapper and an engine that has the client.

use std::fs;

use anyhow::Result;
use hushbeat_tests::engine::{self, SPEECH_MODEL};
use hushbeat_tests::{Collector, Process, binaries};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::stand_in::StandIn;
use crate::support::{assert_has, generated, hushbeat, kill_child, only_session};

fn served(requests: u32) -> String {
    let tokens = requests * 23;
    format!(
        "vllm:request_success_total{{finished_reason=\"stop\"}} {requests}\n\
         vllm:generation_tokens_total {tokens}\n\
         vllm:spec_decode_num_draft_tokens_total {tokens}\n"
    )
}

/// The session of an engine whose metrics are `first` at its first report, and then `last`.
fn coarse_session(engine: &str, first: &str, last: &str) -> Result<Value> {
    let (collector, server) = (Collector::start()?, StandIn::serving("/metrics", first)?);
    let args = ["run", "--engine", engine, "--url", &server.url(), "sleep", "1000"];
    let mut sidecar =
        Process::spawn(hushbeat(&collector.url, &args)?.env("HUSHBEAT_LEVEL", "coarse"))?;
    collector.wait_for_session(|session| session["initialReport"] == "full")?;
    server.set("/metrics", last);
    server.wait_for_reads("/metrics", 2)?;
    sidecar.stop()?;
    collector.wait_for_session(|session| session["status"] == "exited")
}

#[test]
fn scraped_totals_move_in_batches_and_the_rest_is_never_sent() -> Result<()> {
    let session = coarse_session("vllm", &served(57), &served(106))?;
    let expected = json!({
        "level": "coarse",
        "llm": {"metrics": {"requests": 57, "generatedTokens": 1300}},
        "metrics": {"draft_tokens": {"rejected": 1300}},
    });
    assert_has(&session, &expected);
    Ok(())
}

#[test]
fn an_engine_that_counts_no_requests_sends_no_usage() -> Result<()> {
    let session = coarse_session("llama.cpp", &generated(1), &generated(1_000_000))?;
    assert_has(&session, &json!({"level": "coarse", "llm": {"metrics": null}}));
    Ok(())
}

#[test]
fn the_lower_level_of_either_holds_for_both_and_one_copy_has_it_all() -> Result<()> {
    let url = StandIn::closed().url();
    for product in ["vllm", "hushbeat-engine"] {
        let collector = Collector::start()?;
        let (config, copy) = (collector.scratch(), collector.scratch().join("sent.jsonl"));
        let saved = config.join("hushbeat/products").join(product);
        fs::create_dir_all(&saved)?;
        fs::write(saved.join("level_inventory"), "")?;
        let args = ["run", "--engine", "vllm", "--url", &url, "--"];
        let mut command = hushbeat(&collector.url, &args)?;
        command.arg(binaries::folder()?.join("hushbeat-engine")).args(["serve", SPEECH_MODEL]);
        let mut engine =
            engine::start(command.env("XDG_CONFIG_HOME", config).env("HUSHBEAT_COPY", &copy))?;
        collector.wait_for_session(|session| session["product"] == "hushbeat-engine")?;
        kill_child(&engine.process, Signal::KILL)?;
        engine.process.wait()?;

        collector.wait_for_session(|session| session["status"] == "exited")?;
        let exit = json!({"reportingSource": "supervisor"});
        assert_has(&only_session(&collector)?, &json!({"level": "inventory", "exit": exit}));
        let sent = fs::read_to_string(&copy)?;
        let since_loaded = sent.lines().skip_while(|line| !line.contains("trtllm_initial_report"));
        let reports = Vec::from_iter(since_loaded);
        assert!(reports.len() > 1 && reports[reports.len() - 1].contains("supervisor"), "{sent}");
        let is_lowered = |line: &&str| line.contains("inventory") && line.contains(":00.000Z");
        assert!(reports.iter().all(is_lowered), "{sent}");
    }
    Ok(())
}

#[test]
fn both_programs_save_a_level_preview_a_sample_and_explain_it() -> Result<()> {
    for (program, prefix) in [("hushbeat", &[][..]), ("hushbeat-engine", &["telemetry"])] {
        let home = tempfile::tempdir()?;
        let said = |args: &[&str]| -> Result<String> {
            let mut command = binaries::command(program)?;
            command.env("HOME", home.path()).env("XDG_CONFIG_HOME", home.path());
            let output = command.current_dir(home.path()).args(prefix).args(args).output()?;
            anyhow::ensure!(output.status.success(), "{}", String::from_utf8(output.stderr)?);
            Ok(String::from_utf8(output.stdout)?)
        };
        assert!(said(&["level", "coarse"])?.contains("level: coarse"));
        fs::write(home.path().join("sample.json"), said(&["preview", "--sample"])?)?;
        let text = said(&["explain", "sample.json"])?;
        for words in ["Its level is coarse", "usage is made up", "that were queued: 137."] {
            assert!(text.contains(words), "{words} in {text}");
        }
        let failure = said(&["explain", "absent.json"]).unwrap_err().to_string();
        assert!(failure.contains("absent.json: No such file"), "{failure}");
    }
    Ok(())
}
