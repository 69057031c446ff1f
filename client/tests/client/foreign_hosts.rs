//! What a host in another language needs: its own timings and facts, and guards that a garbage
//! collector may drop.

use std::thread;
use std::time::Duration;

use hushbeat_client::{
    Accelerators, Backend, FinishReason, LlmEndpoint, LlmFeature, LlmMeasure, LlmPhase, LlmResult,
    LlmSetup, Modality, Session, regenerate_manifest_from_schema,
};
use serde_json::json;

use crate::support::*;

#[test]
fn a_finished_request_adds_only_what_the_host_measured() {
    let host = Host::new(|_| {
        serve_with(config(), |recorder| {
            let mut result = LlmResult::default();
            (result.prompt_tokens, result.generated_tokens) = (Some(12), Some(3));
            result.finish_reason = Some(FinishReason::ToolCalls);
            result.first_token = Some(Duration::from_micros(10));
            result.total = Some(Duration::from_micros(30));
            recorder.record_llm(LlmEndpoint::Responses, &result);
            result.is_further_choice = true;
            recorder.record_llm(LlmEndpoint::Responses, &result);
            recorder.record_llm(None, &LlmResult::default());
            recorder.llm_timing(LlmPhase::FirstToken, Duration::from_micros(20));
            recorder.unobserved([LlmMeasure::Errors]);
        });
    });
    let report = host.launch().last_report();
    let metrics = &report.usage()["llm"]["metrics"];
    let latencies =
        json!({"firstToken": [[10, 1], [20, 1]], "interToken": [[10, 1]], "total": [[30, 1]]});
    assert_eq!(metrics["latencySec"], latencies);
    assert_holds(
        metrics,
        json!({
            "requests": 2, "promptTokens": 12, "generatedTokens": 6,
            "endpointRequests": {"/v1/responses": 1}, "finishReason": {"tool_calls": 1},
            "unobserved": ["errors", "reusedTokens", "tokens"],
        }),
    );
}

#[test]
fn a_pipelines_load_takes_the_hosts_times() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let mut load = session.recorder().visual_load();
        load.took(Some(Duration::from_millis(2500)), None);
        let _model = load.succeed();
        session.close(0);
    });
    let times = json!({"pipelineLoadDurationSec": 2.5, "warmupDurationSec": 0.0});
    assert_holds(host.launch().story()[0].first(), times);
}

#[test]
fn a_host_states_its_own_facts_and_claims_no_others() {
    let host = Host::new(|_| {
        let session = Session::start(config().python_version("3.12.4+acme").backend(Backend::Jax));
        session.recorder().accelerators(Accelerators::new(4, Some("TPU v5e"), None));
        let mut load = session.recorder().llm_load();
        load.setup(|setup| {
            *setup = LlmSetup::unknown();
            setup.feature(LlmFeature::Lora, false);
        });
        load.settings_json(&json!({"max_batch_size": 4, "model": "/models/acme"}));
        let _model = load.succeed();
        session.close(0);
    });
    assert_holds(
        host.launch().story()[0].first(),
        json!({
            "pythonVersion": "3.12.4", "backend": "jax", "gpuCount": 4, "gpuName": "TPU v5e",
            "tensorParallelSize": 0, "quantizationAlgo": "unknown",
            "featuresJson": r#"{"lora":false}"#, "llmApiConfigJson": r#"{"max_batch_size":4}"#,
        }),
    );
}

#[test]
fn a_json_schema_gives_a_manifests_settings() {
    let schema = json!({"properties": {"seats": {"type": "integer"}, "path": {"type": "string"}}});
    let fresh = regenerate_manifest_from_schema(MANIFEST, &schema).unwrap();
    let fresh: serde_json::Value = serde_json::from_str(&fresh).unwrap();
    assert_eq!(fresh["settings"], json!({"seats": {"kinds": ["integer"]}}));
}

#[test]
fn discarded_guards_invent_nothing() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let recorder = session.recorder();
        recorder.visual_load().discard();
        recorder.llm_load().discard();
        load_llm(&recorder).discard();
        let (mut text, mut image) = (recorder.llm_request(None), recorder.visual_request(None));
        text.queued();
        image.queued(Modality::Image);
        text.discard();
        image.discard();
        session.close(0);
    });
    let report = host.launch().last_report();
    let starts = json!({
        "llmInitializationFailures": 0, "visualGenInitializationFailures": 0, "activeLlmInstances": 1,
    });
    assert_holds(report.exit(), starts);
    assert_holds(&report.usage()["llm"]["metrics"], json!({"finishReason": {}, "errors": {}}));
    assert_eq!(embedded(&report.exit()["visualGenMetricsJson"]).get("errors"), None);
}

#[test]
fn only_the_first_of_many_closes_counts() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let _model = load_llm(&session.recorder());
        thread::scope(|scope| {
            scope.spawn(|| session.finish(Some(300)));
            session.finish(Some(300));
        });
        session.finish(None);
        assert!(session.worker_env().is_empty());
        session.close(0);
    });
    let reports = host.launch().story();
    assert_eq!(kinds(&reports), ["initial_report", "exit_report"]);
    assert_eq!(reports[1].exit()["exitCode"], 300);
}

#[test]
fn a_host_takes_the_notice_and_reads_its_id_and_why_it_is_off() {
    let host = Host::new(|_| {
        let session = Session::start(config().host_logs_notice().opt_out_file("stop"));
        say(session.id().unwrap_or_default());
        say(session.notice().unwrap_or_default());
        std::fs::write("stop", "").unwrap();
        session.reread_opt_outs();
        say(session.status().causes().concat());
    });
    let server = Server::accepting();
    let opted_out = format!("{} exists", host.path("stop").display());
    let first = host.reporting_to(&server).run();
    assert_eq!((first.said[0].len(), &first.said[2], &first.stderr[..]), (32, &opted_out, ""));
    assert!(first.said[1].contains(&format!("as session {}", first.said[0])));

    assert_eq!(host.reporting_to(&server).run().said, ["", "", &opted_out]);
    server.assert_connections(0, "the host's own opt-out file");
}
