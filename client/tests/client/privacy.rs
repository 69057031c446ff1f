//! A canary in every string that a host can hand over reaches no byte that is sent.

use hushbeat_client::{
    Backend, Config, DisaggRole, Dtype, ErrorKind, IngressPoint, Modality, ModelComponent,
    QuantizationAlgo, Session, VisualShape,
};
use hushbeat_schemas::Digest;
use serde_json::json;

use crate::support::*;

const CANARY: &str = "canary";

/// Its name is a string too, and it puts text where the manifest permits a number.
#[derive(serde::Serialize, schemars::JsonSchema)]
struct CanaryConfig {
    max_batch_size: &'static str,
    canary: u32,
}

fn hand_over_canaries(case: &str) {
    let config = Config::new(MANIFEST, "1.2.3+canary")
        .interval(std::time::Duration::from_millis(20))
        .args(["/opt/canary/engine", "--model=canary"])
        .config_file(Some(&json!({CANARY: CANARY})))
        .ingress(IngressPoint::from_text(CANARY))
        .deployment(CANARY)
        .cuda_version(CANARY)
        .opt_out_variable(CANARY)
        .privacy_url(CANARY)
        .token(CANARY);
    let session = Session::start(match case {
        "pipeline first" => config.role(DisaggRole::from_text(CANARY)),
        _ => config,
    });
    let recorder = session.recorder();

    let mut llm = recorder.llm_load();
    llm.architecture(CANARY);
    llm.settings(&CanaryConfig { max_batch_size: CANARY, canary: 1 });
    llm.setup(|setup| {
        (setup.backend, setup.dtype) = (Backend::from_text(CANARY), Dtype::from_text(CANARY))
    });
    let mut pipeline = recorder.visual_load();
    pipeline.identity("/home/canary/model", CANARY, CANARY);
    pipeline.setup(|setup| setup.transformers = vec![QuantizationAlgo::from_text(CANARY)]);
    let _models = match case {
        "llm first" => [llm.succeed(), pipeline.succeed()],
        "pipeline first" => [pipeline.succeed(), llm.succeed()],
        _ => {
            llm.fail(ModelComponent::from_text(CANARY));
            panic!("an error that quotes {CANARY}");
        }
    };
    for succeeds in [true, false] {
        let mut request = recorder.visual_request(None);
        request.queued(Modality::from_text(CANARY));
        request.resolved(VisualShape::default());
        request.extra_key(CANARY);
        request.extra_key("stg_scale=canary");
        if succeeds { request.succeed() } else { request.fail(ErrorKind::Client) }
    }
    pause();
    session.close(0);
}

#[test]
fn no_canary_is_sent_in_a_body_or_a_header() {
    let host = Host::new(hand_over_canaries);
    let variables =
        "TRTLLM_DISAGG_ROLE=ctx-canary USER=canary HOSTNAME=canary CUDA_VISIBLE_DEVICES=canary";
    for (case, reports, exit_code) in
        [("llm first", 3, 0), ("pipeline first", 3, 0), ("fails", 1, 101)]
    {
        let server = Server::accepting();
        let mut launch = host.reporting_to(&server).case(case).envs(variables);
        if case == "llm first" {
            launch = launch.envs("HUSHBEAT_DEPLOYMENT_ID=canary");
        }
        let running = launch.start();
        server.wait_for(reports);
        running.finish_with(exit_code);

        for report in server.story() {
            assert_eq!(report.usage()["deploymentId"], "");
            assert!(report.first().get("architectureClassHash").is_none_or(|hash| hash == ""));
        }
        for request in server.requests() {
            let sent = format!("{}{}", request.head, request.body).to_lowercase();
            assert!(!sent.contains(CANARY), "{sent}");
            assert!(!sent.contains(Digest::of(CANARY.as_bytes()).as_str()), "{sent}");
        }
    }
}

#[test]
fn a_request_has_these_headers_and_no_others() {
    let host = Host::new(|_| serve(config()));
    let server = Server::accepting();
    host.reporting_to(&server).run();
    server.wait_for(1);

    let request = server.requests().remove(0);
    let mut lines: Vec<_> = request.head.trim_end().lines().collect();
    lines.sort_unstable();
    let expected = [
        "POST /v1.1/events/json HTTP/1.1",
        "accept: application/json",
        &format!("content-length: {}", request.body.len()),
        "content-type: application/json",
        &format!("host: {}", server.address),
    ];
    assert_eq!(lines, expected);
}

#[test]
fn debug_output_holds_no_token() {
    let config = config().endpoint("http://127.0.0.1:1").token(CANARY);
    assert!(!format!("{config:?} {:?} {}", config.status(), config.status()).contains(CANARY));
}

#[test]
fn no_digest_depends_on_a_default_that_is_found_at_run_time() {
    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct WithCache {
        max_batch_size: u32,
        #[serde(default = "std::env::home_dir")]
        cache: Option<std::path::PathBuf>,
    }
    let host = Host::new(|_| {
        let session = Session::start(config());
        let mut load = session.recorder().llm_load();
        load.settings(&WithCache { max_batch_size: 8, cache: None });
        let _model = load.succeed();
        session.close(0);
    });
    let [one, other] = ["one", "other"].map(|home| {
        embedded(
            &host.launch().env("HOME", host.path(home)).story()[0].first()["llmApiConfigMetaJson"],
        )
    });
    assert_eq!(one["schema_digest"].as_str().unwrap().len(), 64);
    assert_eq!(one, other);
}
