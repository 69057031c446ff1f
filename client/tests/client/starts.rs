//! Starts that take long, and starts with more than one load.

use hushbeat_client::{LifecyclePhase, ModelComponent, Session};
use serde_json::json;

use crate::support::*;

#[test]
fn a_slow_load_sends_one_early_report_with_what_is_known() {
    let host = Host::new(|_| {
        let session = Session::start(beating_fast());
        let mut load = session.recorder().llm_load();
        load.architecture("LlamaForCausalLM");
        pause();
        let _model = load.succeed();
        pause();
        session.close(0);
    });
    let server = Server::accepting();
    let mut running = host.reporting_to(&server).start();
    server.wait_for(1);
    running.resume();
    server.wait_for(3);
    running.finish();

    let reports = server.story();
    assert_eq!(kinds(&reports[..3]), ["", "initial_report", "heartbeat"]);
    let early = reports[0].usage();
    assert!(early["sessionDurationSec"].as_u64() >= Some(5));
    assert!(early["system"]["cpuCount"].as_u64() > Some(0));
    let llm = json!({
        "config": {"architectureClassName": "LlamaForCausalLM"},
        "counters": {"llmInitializationAttempts": 1, "llmInstancesCreated": 0},
    });
    assert_holds(early, json!({"lifecyclePhase": "model_initialization", "llm": llm}));
}

#[test]
fn a_later_load_fails_the_start_only_if_the_host_says_that_it_is_still_starting() {
    let host = Host::new(|case| {
        let session = Session::start(config());
        let recorder = session.recorder();
        let beside_the_first = (case == "beside").then(|| recorder.visual_load());
        let _model = load_llm(&recorder);
        if case == "still starting" {
            recorder.enter(LifecyclePhase::ModelInitialization);
        }
        let second = beside_the_first.unwrap_or_else(|| recorder.visual_load());
        if case != "under way" {
            second.fail(ModelComponent::Vae);
        }
        session.close(1);
    });
    for (case, phase) in [
        ("after", "serving"),
        ("beside", "serving"),
        ("under way", "serving"),
        ("still starting", "model_initialization"),
    ] {
        assert_eq!(
            host.launch().case(case).last_report().exit()["lifecyclePhase"],
            phase,
            "{case}"
        );
    }
}
