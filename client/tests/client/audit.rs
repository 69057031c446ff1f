//! `HUSHBEAT_COPY` keeps what was sent, and `explain` says what it means.

use std::fs;

use hushbeat_client::{FinishReason, Level, LlmEndpoint, Recorder, Session, Tokens};
use serde_json::{Value, json};

use crate::support::*;

fn answer_one(recorder: &Recorder) {
    recorder.llm_request(LlmEndpoint::Completions).succeed(Tokens::new(49, 23), FinishReason::Stop);
    recorder.counter("tool_calls").add(1);
}

/// The sentences, and any complaint.
fn explained(content: impl AsRef<[u8]>) -> (String, String) {
    let (file, mut text) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    fs::write(&file, content).unwrap();
    let complaint = config().explain(file.path(), &mut text).err().map(|error| error.to_string());
    (String::from_utf8(text).unwrap(), complaint.unwrap_or_default())
}

fn sample(level: Level) -> String {
    let load = |recorder: &Recorder| (load_llm(recorder), load_pipeline(recorder));
    Session::preview_with_sample(config().level(level), load)
}

#[test]
fn the_copy_has_the_very_bytes_of_all_that_was_sent_and_explains_them() {
    let host = Host::new(|_| {
        say(config().check());
        serve_with(config(), |recorder| {
            pause();
            answer_one(recorder);
        });
    });
    let server = Server::accepting();
    let running = host.reporting_to(&server).envs("HUSHBEAT_COPY=sent.jsonl").start();
    server.wait_for(2);
    assert!(running.finish().stderr.contains("sent.jsonl gets a copy."));
    server.wait_for(3);
    let copy = fs::read_to_string(host.path("sent.jsonl")).unwrap();
    assert_eq!(copy, String::from_iter(server.requests().iter().map(|r| r.body.clone() + "\n")));

    let (text, complaint) = explained(copy);
    assert_eq!(complaint, "");
    for sentence in [
        "of test-engine tries the way to its collector.",
        "of test-engine says how it ended. Its level is full",
        "  Python's version: empty (as it is for an engine without it). [pythonVersion]",
        "  The setting max_batch_size: 8. [llmApiConfigJson]",
        "  Tokens in all prompts: 49, which is 49 more. [promptTokens]",
        "  Requests, by tokens generated: up to 32 = 1. [outputLength]",
        "  The metric tool_calls (Requests that called a tool): 1. [metrics]",
    ] {
        assert_eq!(text.matches(sentence).count(), 1, "{sentence} in {text}");
    }
    assert!(!text.contains("does not know"), "{text}");
}

#[test]
fn nothing_is_sent_without_its_copy() {
    let host = Host::new(|_| {
        say(config().status());
        serve(config());
    });
    for (place, cause) in [("", "HUSHBEAT_COPY is empty"), ("no/folder", "cannot be written")] {
        let server = Server::accepting();
        let said = host.reporting_to(&server).env("HUSHBEAT_COPY", place).run().said;
        assert!(said[0].starts_with("off") && said[0].contains(cause), "{said:?}");
        server.assert_connections(0, place);
    }
    // Only the writing itself fails here.
    make_fifo(&host.path("unread"));
    let server = Server::accepting();
    assert!(
        host.reporting_to(&server).envs("HUSHBEAT_COPY=unread").run().said[0].starts_with("on")
    );
    server.assert_connections(0, "a copy that fails");
}

#[test]
fn a_sample_is_marked_and_shows_what_each_level_lets_through() {
    for (level, tokens) in [(Level::Full, "57603"), (Level::Coarse, "57000")] {
        let preview = sample(level);
        assert!(preview.starts_with(r#"{"sample":"The usage in this report is made up"#));
        let (text, complaint) = explained(preview);
        assert!(text.lines().next().unwrap().ends_with("its usage is made up."), "{complaint}");
        assert!(text.contains(&format!("Tokens in all prompts: {tokens}.")), "{text}");
        assert!(text.contains("The metric kernel (The attention kernel): flash."), "{text}");
        assert!(text.contains("generation has 46 at about 4.3"), "{text}");
        assert!(!text.contains("does not know"), "{text}");
    }
    assert!(!sample(Level::Inventory).contains("137,"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let line = sample(Level::Full);
    let report: Value = serde_json::from_str(&line).unwrap();
    let expected = explained(format!("{line}\n{line}\n"));
    assert_eq!((expected.0.matches("\nReport 2. ").count(), &*expected.1), (1, ""));
    for saved in [
        format!("\u{feff}{line}\r\n\r\n{line}"),
        format!("{line}{line}"),
        format!("{report:#}\n{report:#}\n"),
        format!("{:#}", json!([report, report])),
    ] {
        assert_eq!(explained(saved), expected);
    }
    let (text, complaint) = explained(format!("{line}\n{}\nINFO ready\n{line}\n", &line[..25]));
    assert_eq!(text, expected.0);
    assert!(complaint.contains("2 lines, from line 2 on, are not whole reports, and are left out"));
}

#[test]
fn what_is_no_file_of_reports_is_refused_with_its_cause() {
    let utf16 = Vec::from_iter("\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes));
    for (content, cause) in [
        (Vec::new(), "holds no whole report"),
        (MANIFEST.into(), "holds no whole report"),
        (b"\n{\"events\": [\n1,]}".into(), "(line 3: trailing comma)"),
        (utf16, "not UTF-8"),
        (vec![0x1F, 0x8B, 8], "compressed"),
        (format!("\n{{\"a\": \"{}", "x".repeat(3 << 20)).into(), "line 2 runs past 2 MiB"),
    ] {
        let (text, complaint) = explained(content);
        assert!(text.is_empty() && complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn what_the_dictionary_lacks_is_shown_and_stays_text() {
    let mut report: Value = serde_json::from_str(&sample(Level::Full)).unwrap();
    report["userId"] = "ann".into();
    report["events"][1]["parameters"]["llm"]["prompt"] = "hello".into();
    report["events"][0]["parameters"]["gpuName"] = "\u{1b}[2J\nReport 9.".into();
    let (text, _) = explained(report.to_string());
    assert!(text.contains(r#"The field userId, which this release does not know: "ann"."#));
    assert!(text.contains(r#"The field llm.prompt, which this release does not know: "hello"."#));
    assert!(text.contains(r"\u{1b}[2J\nReport 9.") && !text.contains('\u{1b}'), "{text}");
}
