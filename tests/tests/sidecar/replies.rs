//! A bad reply is skipped: it adds nothing, takes nothing away, and is not taken for a restart.

use anyhow::Result;
use hushbeat_tests::Collector;

use crate::stand_in::{Answer, StandIn};
use crate::support::{generated, only_session, spawn, wait_for_output, wait_for_tokens};

/// Serves 10 tokens, then each of `answers` until the sidecar has said its cause, then 15 tokens.
fn survives(answers: impl IntoIterator<Item = (Answer, &'static str)>) -> Result<()> {
    let collector = Collector::start()?;
    let server = StandIn::serving("/metrics", &generated(10))?;
    let args = ["run", "--engine", "llama.cpp", "--url", &server.url(), "sleep", "1000"];
    let sidecar = spawn(&collector.url, &args)?;
    wait_for_tokens(&collector, 10)?;
    for (answer, cause) in answers {
        server.set_answer("/metrics", answer);
        server.wait_for_reads("/metrics", 1)?;
        wait_for_output(&sidecar, cause)?;
    }
    server.set("/metrics", &generated(15));
    let tokens = |session: &serde_json::Value| session["llm"]["metrics"]["generatedTokens"].clone();
    collector.wait_for_session(|session| tokens(session) != 10)?;
    assert_eq!(tokens(&only_session(&collector)?), 15);
    assert!(!sidecar.output().contains("CANARY"));
    Ok(())
}

#[test]
fn garbled_replies() -> Result<()> {
    let tainted = |rest: &str| Answer::Body(generated(900) + rest);
    let head = "HTTP/1.1 200 -\r\nconnection: close\r\n\r\n".to_owned() + &generated(900);
    let answers = [
        tainted("<html>CANARY</html>\n"),
        tainted("llamacpp:requests_deferred{model=\"CANARY} 1\n"),
        tainted("llamacpp:prompt_tokens_total NaN\n"),
        tainted("llamacpp:prompt_tokens_total -4\n"),
        tainted("llamacpp:prompt_tokens_total 1e300\n"),
        tainted("llamacpp:prompt_tokens_total 1"),
        Answer::Raw([head.as_bytes(), b"a{b=\"\xff\"} 1\n"].concat()),
    ];
    survives(answers.map(|answer| (answer, "not in the expected format")))
}

#[test]
fn replies_that_lack_the_counters() -> Result<()> {
    let short = format!("HTTP/1.1 200 -\r\ncontent-length: 9999\r\n\r\n{}", generated(900));
    let answers = [
        (Answer::Body(String::new()), ""),
        (Answer::Body("llamacpp:prompt_tokens_total 1\n".to_owned()), ""),
        (Answer::Raw(short.into()), "broke off"),
        (Answer::Status(500), "it answers 500"),
        (Answer::Status(404), ""),
    ];
    survives(answers)
}

#[test]
fn one_reply_with_lower_counts() -> Result<()> {
    let collector = Collector::start()?;
    let server = StandIn::serving("/metrics", &generated(10))?;
    let args = ["run", "--engine", "llama.cpp", "--url", &server.url(), "sleep", "1000"];
    let _sidecar = spawn(&collector.url, &args)?;
    wait_for_tokens(&collector, 10)?;
    server.set_answer("/metrics", Answer::Once(generated(2), generated(15)));
    let session = collector.wait_for_session(|s| s["llm"]["metrics"]["generatedTokens"] != 10)?;
    assert_eq!(session["llm"]["metrics"]["generatedTokens"], 15);
    Ok(())
}

#[test]
fn a_reply_that_stalls() -> Result<()> {
    survives([(Answer::Stalled, "took over 5 s")])
}

#[test]
fn endless_replies() -> Result<()> {
    let comment =
        "# A comment of some length, so that the limit on size comes before that on time.\n";
    for text in ["no newline", comment, "llamacpp:tokens_predicted_total 900\n"] {
        // A loaded machine may run out of time first.
        survives([(Answer::Endless(text), "skipped a scrape")])?;
    }
    Ok(())
}
