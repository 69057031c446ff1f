//! A session's story: its starts, its heartbeats and how it ends.

use std::thread;

use hushbeat_client::{
    Backend, Cause, Component, DisaggRole, ErrorKind, IngressPoint, LifecyclePhase, LlmEndpoint,
    Modality, ModelComponent, ReportingSource, Session, VisualEndpoint,
};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_initial_report_then_heartbeats_then_an_exit() {
    let host = Host::new(|_| serve(beating_fast().ingress(IngressPoint::CliServe)));
    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(4);
    running.finish();

    let story = server.story();
    let [initial, heartbeats @ .., exit] = &story[..] else { panic!() };
    assert_eq!([initial.kind(), exit.kind()], ["initial_report", "exit_report"]);
    for (seq, heartbeat) in heartbeats.iter().enumerate() {
        let expected = json!({"seq": seq, "ingressPoint": "cli_serve", "activeLlmInstances": 1});
        assert_holds(heartbeat.first(), expected);
        assert_eq!(heartbeat.usage()["ordinal"], seq + 1);
    }
    assert!(story.iter().all(|report| report.0["sessionId"] == initial.0["sessionId"]));
    assert_holds(
        exit.exit(),
        json!({"runtimeKind": "llm", "visualGenMetricsJson": r#"{"latencySec":{}}"#}),
    );
}

/// `kind code signal phase component source`, with `?` for an unknown code.
fn ending(exit: &Value) -> String {
    let known = exit["exitCodeKnown"] == true;
    assert!(known || exit["exitCode"] == 0);
    let fields = "terminationKind exitCode signalNumber lifecyclePhase component reportingSource";
    let word = |name| match name {
        "exitCode" if !known => "?".to_owned(),
        _ => exit[name].to_string().replace('"', ""),
    };
    fields.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_ending_is_told_and_the_first_cause_wins() {
    let host = Host::new(|steps| {
        let session = Session::start(config());
        let recorder = session.recorder();
        let _model = load_llm(&recorder);
        let worker = Cause::worker_failure;
        for step in steps.split(' ') {
            recorder.note_cause(match step {
                "term" => Cause::signal(15),
                "timeout" => Cause::timeout().component(Component::VisualGen),
                "error" => Cause::exception(),
                "killed" => worker(ReportingSource::Supervisor, None, Some(9)),
                "exited" => worker(ReportingSource::Supervisor, Some(3), None)
                    .component(Component::DisaggWorker),
                "lost" => worker(ReportingSource::ExecutorProxy, None, None),
                "drop" => return,
                code if let Ok(code) = code.parse() => {
                    session.close(code);
                    return;
                }
                thread_name => {
                    let thread = thread::Builder::new().name(thread_name.into()).spawn(|| {
                        let _owned = session;
                        panic!("on purpose");
                    });
                    return assert!(thread.unwrap().join().is_err());
                }
            });
        }
    });
    for (steps, expected) in [
        ("0", "clean 0 0 serving llm self"),
        ("2", "exception 2 0 serving llm self"),
        ("drop", "unknown ? 0 serving llm self"),
        ("main", "exception 101 0 serving llm self"),
        ("worker-thread", "exception ? 0 serving llm self"),
        ("term 143", "signal 143 15 serving llm self"),
        ("term 0", "signal 0 15 serving llm self"),
        ("term drop", "signal ? 15 serving llm self"),
        ("term killed error 143", "signal 143 15 serving llm self"),
        ("error term 1", "exception 1 0 serving llm self"),
        ("timeout 1", "timeout 1 0 serving visual_gen self"),
        ("killed term 1", "worker_failure 137 9 serving engine_worker supervisor"),
        ("exited 1", "worker_failure 3 0 serving disagg_worker supervisor"),
        ("lost 1", "worker_failure ? 0 serving engine_worker executor_proxy"),
    ] {
        assert_eq!(ending(host.launch().case(steps).last_report().exit()), expected, "{steps}");
    }
}

#[test]
fn a_server_with_a_worker_role_is_a_disagg_worker() {
    let host = Host::new(|_| serve(config().component(Component::Server)));
    for (role, sent, component) in [
        ("", "", "server"),
        ("ctx0", "context", "disagg_worker"),
        ("generation", "generation", "disagg_worker"),
        ("coordinator", "coordinator", "server"),
    ] {
        let report = host.launch().env("TRTLLM_DISAGG_ROLE", role).last_report();
        assert_holds(report.exit(), json!({"disaggRole": sent, "component": component}));
    }
}

#[test]
fn help_sends_nothing_and_a_bad_flag_the_exit_alone() {
    let host = Host::new(|code| {
        let session = Session::start(config());
        session.recorder().enter(LifecyclePhase::CliParsing);
        session.close(code.parse().unwrap());
    });
    let server = Server::accepting();
    host.reporting_to(&server).case("0").run();
    server.assert_connections(0, "help");

    let story = host.launch().case("2").story();
    assert_eq!(kinds(&story), ["exit_report"]);
    assert_eq!(ending(story[0].exit()), "exception 2 0 cli_parsing unknown self");
    assert_eq!(story[0].exit()["runtimeKind"], "unknown");
    assert_eq!(story[0].usage()["system"]["trtllmVersion"], "1.2.3");
}

#[test]
fn attempts_failures_and_live_instances_are_counted() {
    let host = Host::new(|_| {
        serve_with(config(), |recorder| {
            let others = [recorder.llm_load().succeed(), recorder.llm_load().succeed()];
            drop(others);
            recorder.llm_load().fail(ModelComponent::Tokenizer);
            drop(recorder.llm_load());
        });
    });
    let story = host.launch().story();
    assert_eq!(kinds(&story), ["initial_report", "exit_report"]);
    assert_eq!(story[0].first()["architectureClassName"], "LlamaForCausalLM");
    assert_eq!(story[1].usage()["failedModelComponent"], "tokenizer");
    let counters = json!({
        "llmInitializationAttempts": 5, "llmInstancesCreated": 3, "llmInitializationFailures": 2,
        "activeLlmInstances": 1, "maxConcurrentLlmInstances": 3,
    });
    assert_holds(story[1].exit(), counters);
}

#[test]
fn a_failed_llm_start_sends_what_was_known_with_its_exit() {
    let host = Host::new(|case| {
        let session = Session::start(config());
        let recorder = session.recorder();
        recorder.intend_llm();
        let attempts = match case {
            "config" => 0,
            "twice" => 2,
            _ => 1,
        };
        for _ in 0..attempts {
            let mut load = recorder.llm_load();
            load.architecture("LlamaForCausalLM");
            if case != "early" {
                load.setup(|setup| {
                    (setup.backend, setup.tensor_parallel_size) = (Backend::Candle, 2)
                });
                load.settings(&Settings { max_batch_size: 4 });
            }
            if case == "interrupted" {
                recorder.note_cause(Cause::signal(2));
                session.close(130);
                return;
            }
            load.fail(ModelComponent::Weights);
        }
        session.close(1);
    });
    let (llama, loading) = ("LlamaForCausalLM", "model_initialization");
    for (case, architecture, size, phase, source, attribution) in [
        ("once", llama, 2, loading, "validated_pre_initialization", "sole_attempt"),
        ("interrupted", llama, 2, loading, "validated_pre_initialization", "sole_attempt"),
        ("early", llama, 0, loading, "requested_pre_initialization", "sole_attempt"),
        ("twice", "", 0, loading, "unavailable", "unavailable"),
        ("config", "", 0, "config_validation", "unavailable", "unavailable"),
    ] {
        let story = host.launch().case(case).story();
        assert_eq!(kinds(&story), ["initial_report+exit_report"], "{case}");
        assert_holds(story[0].exit(), json!({"lifecyclePhase": phase, "runtimeKind": "llm"}));
        let is_validated = source.starts_with("validated");
        let partial = json!({
            "architectureClassName": architecture, "tensorParallelSize": size,
            "platform": "", "featuresJson": "{}", "llmInstancesCreated": 0,
            "llmApiConfigJson": if is_validated { r#"{"max_batch_size":4}"# } else { "{}" },
        });
        assert_holds(story[0].first(), partial);

        let meta = embedded(&story[0].first()["llmApiConfigMetaJson"]);
        let expected = json!({
            "report_context": "pre_initialization_exit", "capture_phase": phase,
            "source": source, "attempt_attribution": attribution,
        });
        assert_holds(&meta, expected);
        assert_eq!(meta.get("schema_digest").is_some(), is_validated, "{case}");
        let knows = |field| meta["known_fields"].as_array().unwrap().contains(&json!(field));
        let known = ["cpuCount", "architectureClassName", "tensorParallelSize", "dtype"].map(knows);
        assert_eq!(known, [true, architecture == llama, size > 0, false], "{case}");
    }
}

#[test]
fn a_failed_pipeline_sends_the_exit_alone_and_names_the_component() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        session.recorder().visual_load().fail(ModelComponent::Vae);
        session.close(1);
    });
    let story = host.launch().story();
    assert_eq!(kinds(&story), ["exit_report"]);
    assert_eq!(ending(story[0].exit()), "exception 1 0 model_initialization visual_gen self");
    let summary = json!({
        "runtimeKind": "visual_gen", "failedComponent": "unclassified", "visualGenInstancesCreated": 0,
        "visualGenInitializationAttempts": 1, "visualGenInitializationFailures": 1,
    });
    assert_holds(story[0].exit(), summary);
    assert_eq!(story[0].usage()["failedModelComponent"], "vae");
}

#[test]
fn both_runtimes_show_in_every_heartbeat_whichever_came_first() {
    let host = Host::new(|first| {
        let session = Session::start(beating_fast());
        let recorder = session.recorder();
        let mut loads = [load_llm, load_pipeline];
        loads.rotate_left(usize::from(first == "pipeline"));
        let (mut text, mut image) = (recorder.llm_request(None), recorder.visual_request(None));
        text.queued();
        image.queued(Modality::Image);
        let _models = loads.map(|load| load(&recorder));
        say("loaded");
        pause();
        session.close(0);
    });
    for (first, prefix, second, name) in [
        ("llm", "", "visualGen", json!({"modelId": "open/painter"})),
        ("pipeline", "visual_gen_", "llm", json!({"llmApiConfigJson": r#"{"max_batch_size":8}"#})),
    ] {
        let server = Server::accepting();
        let running = host.reporting_to(&server).case(first).start();
        wait_until("both are loaded", || !running.said().is_empty());
        let settled = server.requests().len() + 1;
        server.wait_for(settled + 2);
        running.finish();

        let story = server.story();
        assert_eq!(story[0].kind(), format!("{prefix}initial_report"));
        assert_eq!(story[settled].kind(), format!("{prefix}heartbeat"));
        assert_eq!(story.last().unwrap().exit()["runtimeKind"], "mixed");
        for usage in story[settled..].iter().map(Report::usage) {
            assert_holds(
                usage,
                json!({"runtimeKind": "mixed", "llm": {"metrics": {"requests": 1}}}),
            );
            assert_holds(&usage[second]["config"], name.clone());
            let metrics = embedded(&usage["visualGen"]["summary"]["visualGenMetricsJson"]);
            assert_eq!(metrics["requestsByModality"], json!({"image": 1}));
        }
    }
}

#[test]
fn a_stray_call_to_an_absent_runtime_does_not_make_a_session_mixed() {
    let host = Host::new(|case| {
        let session = Session::start(config());
        let recorder = session.recorder();
        let _model = if case == "llm" { load_llm(&recorder) } else { load_pipeline(&recorder) };
        recorder.visual_request(VisualEndpoint::Videos).fail(ErrorKind::Client);
        recorder.llm_request(LlmEndpoint::Completions).fail(ErrorKind::Client);
        session.close(0);
    });
    for kind in ["llm", "visual_gen"] {
        assert_eq!(host.launch().case(kind).last_report().exit()["runtimeKind"], kind);
    }
}

#[test]
fn a_coordinator_shows_at_once_though_it_has_no_model() {
    let host = Host::new(|_| {
        let session = Session::start(config().role(DisaggRole::Coordinator));
        session.recorder().enter(LifecyclePhase::Serving);
        pause();
        session.recorder().llm_request(None).fail(ErrorKind::Unclassified);
        session.close(0);
    });
    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(1);
    running.finish();

    let story = server.story();
    assert_eq!(kinds(&story), ["heartbeat", "exit_report"]);
    assert_eq!(story[0].usage()["system"]["trtllmVersion"], "1.2.3");
    let metrics = json!({"requests": 0, "endpointRequests": {}, "errors": {"unclassified": 1}});
    assert_holds(&story[1].usage()["llm"]["metrics"], metrics);
}
