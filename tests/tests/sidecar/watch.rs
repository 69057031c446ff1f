//! `watch`: where counting starts, and what becomes of a session when its engine goes away.

use anyhow::Result;
use hushbeat_tests::{Collector, wait_for};
use serde_json::{Value, json};

use crate::stand_in::{Answer, StandIn};
use crate::support::{assert_has, fixture, generated, only_session, spawn, wait_for_tokens};

fn tokens_of_each(collector: &Collector) -> Result<Vec<u64>> {
    let tokens = |session: &Value| session["llm"]["metrics"]["generatedTokens"].as_u64();
    let mut tokens: Vec<u64> = collector.sessions("")?.iter().filter_map(tokens).collect();
    tokens.sort_unstable();
    Ok(tokens)
}

#[test]
fn it_counts_what_happens_after_it_attaches_so_its_restart_doubles_nothing() -> Result<()> {
    let collector = Collector::start()?;
    let server = StandIn::serving("/metrics", &generated(1000))?;
    for (before, after) in [(1000, 1007), (1007, 1010)] {
        let mut sidecar =
            spawn(&collector.url, &["watch", &format!("{}/metrics", server.address)])?;
        wait_for_tokens(&collector, 0)?;
        server.set("/metrics", &generated(after));
        assert!(sidecar.stop()?.success());
        wait_for_tokens(&collector, after - before)?;
    }
    assert_eq!(tokens_of_each(&collector)?, [3, 7]);
    for session in collector.sessions("")? {
        // A container of its own would not see the engine's GPUs.
        assert_has(&session, &json!({"exit": null, "system": {"gpuCount": null}}));
        assert!(session["system"]["cpuCount"].as_u64() > Some(0));
    }
    Ok(())
}

#[test]
fn if_it_was_there_first_it_counts_from_zero() -> Result<()> {
    let collector = Collector::start()?;
    let mut server = StandIn::closed();
    server.set_answer("/metrics", Answer::Status(503));
    server.set_answer("/prometheus/metrics", Answer::Status(503));
    server.open()?;
    let _sidecar = spawn(&collector.url, &["watch", &server.url()])?;
    server.wait_for_reads("/prometheus/metrics", 2)?;
    server.set("/metrics", &generated(12));
    server.set_answer("/prometheus/metrics", Answer::Status(404));
    let session = collector.wait_for_session(|_| true)?;
    assert_eq!(session["llm"]["metrics"]["generatedTokens"], 12);
    Ok(())
}

#[test]
fn an_engine_that_restarts_is_a_new_session() -> Result<()> {
    let collector = Collector::start()?;
    let server = StandIn::serving("/metrics", &generated(100))?;
    let _sidecar = spawn(&collector.url, &["watch", &server.url()])?;
    wait_for_tokens(&collector, 0)?;
    server.set("/metrics", &generated(130));
    wait_for_tokens(&collector, 30)?;
    server.set("/metrics", &generated(4));
    wait_for_tokens(&collector, 4)?;
    assert_eq!(tokens_of_each(&collector)?, [4, 30]);
    assert_eq!(collector.sessions("status=exited")?.len(), 0);
    Ok(())
}

#[test]
fn a_later_start_time_is_a_restart_even_if_no_count_fell() -> Result<()> {
    let collector = Collector::start()?;
    let first = fixture("vllm")?;
    let server = StandIn::serving("/metrics", &first)?;
    let _sidecar = spawn(&collector.url, &["watch", &server.url()])?;
    wait_for_tokens(&collector, 0)?;
    server.set("/metrics", &first.replace("seconds 1.8e+09", "seconds 1.9e+09"));
    wait_for_tokens(&collector, 250)?;
    // A process that is older again is another replica, whose past must not be counted.
    server.set("/metrics", &first);
    wait_for("a third session", || Ok((collector.sessions("")?.len() == 3).then_some(())))?;
    assert_eq!(tokens_of_each(&collector)?, [0, 0, 250]);
    Ok(())
}

#[test]
fn an_engine_that_stops_answering_goes_silent_and_may_come_back() -> Result<()> {
    let collector = Collector::start()?;
    let mut server = StandIn::serving("/metrics", &generated(100))?;
    let _sidecar = spawn(&collector.url, &["watch", &server.url()])?;
    wait_for_tokens(&collector, 0)?;
    server.close();
    let session = collector.wait_for_session(|session| session["status"] == "silent")?;
    assert_eq!(session["exit"], Value::Null);

    server.set("/metrics", &generated(106));
    server.open()?;
    wait_for_tokens(&collector, 6)?;
    assert_eq!(only_session(&collector)?["sessionId"], session["sessionId"]);
    Ok(())
}
