//! What is recorded of language and speech work.

use std::thread;
use std::time::Duration;

use hushbeat_client::{
    Backend, Dtype, ErrorKind, FinishReason, LlmEndpoint, QuantizationAlgo, Recorder, Session,
    Tokens,
};
use hushbeat_schemas::LlmScale;
use serde_json::{Value, json};

use crate::support::*;

fn metrics(host: &Host) -> Value {
    host.launch().last_report().usage()["llm"]["metrics"].clone()
}

fn complete(recorder: &Recorder, endpoint: LlmEndpoint, tokens: Tokens, reason: FinishReason) {
    let mut request = recorder.llm_request(endpoint);
    request.queued();
    request.queued();
    request.started();
    request.first_token();
    request.succeed(tokens, reason);
}

fn samples(bins: &Value) -> u64 {
    bins.as_array().map_or(0, |bins| bins.iter().map(|bin| bin[1].as_u64().unwrap()).sum())
}

#[test]
fn the_initial_report_says_how_the_model_is_run() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let mut load = session.recorder().llm_load();
        load.setup(|setup| {
            (setup.backend, setup.dtype, setup.kv_cache_dtype) =
                (Backend::Candle, Dtype::BFloat16, Dtype::Fp8);
            (
                setup.tensor_parallel_size,
                setup.pipeline_parallel_size,
                setup.context_parallel_size,
            ) = (2, 3, 4);
            (setup.moe_expert_parallel_size, setup.moe_tensor_parallel_size) = (5, 6);
        });
        load.setup(|setup| {
            setup.quantization_algo = QuantizationAlgo::Nvfp4;
            (setup.prefix_caching, setup.chunked_context) = (true, true);
        });
        let _model = load.succeed();
    });
    let initial = host.launch().story().remove(0);
    let expected = json!({
        "backend": "candle", "dtype": "bfloat16", "kvCacheDtype": "fp8", "quantizationAlgo": "NVFP4",
        "tensorParallelSize": 2, "pipelineParallelSize": 3, "contextParallelSize": 4,
        "moeExpertParallelSize": 5, "moeTensorParallelSize": 6,
    });
    assert_holds(initial.first(), expected);
    let features = json!({
        "lora": false, "speculative_decoding": false, "prefix_caching": true, "cuda_graphs": false,
        "chunked_context": true, "data_parallel_size": 1, "checkpoint_format": "HF", "load_format": "AUTO",
    });
    assert_eq!(embedded(&initial.first()["featuresJson"]), features);
}

#[test]
fn each_outcome_counts_where_it_should() {
    let host = Host::new(|_| {
        serve_with(config(), |recorder| {
            let chat = LlmEndpoint::ChatCompletions;
            complete(recorder, chat, Tokens::new(33, 5).reused(16), FinishReason::Stop);
            complete(recorder, chat, Tokens::new(32, 1), FinishReason::Length);

            let mut speech = recorder.llm_request(LlmEndpoint::AudioTranscriptions);
            speech.audio(Duration::from_secs(31));
            speech.succeed(Tokens::new(4, 200), FinishReason::Stop);

            let queued = || {
                let mut request = recorder.llm_request(LlmEndpoint::Completions);
                request.queued();
                request
            };
            recorder.llm_request(LlmEndpoint::Completions).fail(ErrorKind::Client);
            drop(recorder.llm_request(LlmEndpoint::Completions));
            queued().fail(ErrorKind::Capacity);
            drop(queued());
            let doomed = queued();
            let worker = thread::spawn(|| {
                let _request = doomed;
                panic!("on purpose");
            });
            assert!(worker.join().is_err());

            recorder.llm_queue(7, 1);
            recorder.llm_queue(2, 3);
        });
    });
    let mut metrics = metrics(&host);
    let latency = metrics.as_object_mut().unwrap().remove("latencySec").unwrap();
    let phases = ["queue", "firstToken", "interToken", "total", "kvTransfer"];
    assert_eq!(phases.map(|phase| samples(&latency[phase])), [2, 2, 1, 3, 0]);
    let expected = json!({
        "requests": 6,
        "endpointRequests": {"/v1/chat/completions": 2, "/v1/audio/transcriptions": 1, "/v1/completions": 5},
        "errors": {"client": 1, "capacity": 1, "unclassified": 1},
        "finishReason": {"stop": 2, "length": 1, "cancelled": 1},
        "promptTokens": 69, "generatedTokens": 206, "reusedTokens": 16,
        "promptLength": {"le_32": 2, "le_128": 1},
        "outputLength": {"le_32": 2, "le_512": 1},
        "audioSeconds": {"le_120": 1},
        "peakNumQueuedRequests": 7, "peakNumActiveRequests": 3,
    });
    assert_eq!(metrics, expected);
}

#[test]
fn a_sample_on_either_side_of_each_edge_lands_in_its_own_bin() {
    let host = Host::new(|_| {
        serve_with(config(), |recorder| {
            let edges = (0..528).map(LlmScale::upper_edge_micros);
            for micros in edges.flat_map(|edge| [edge, edge + 1]).chain([0, u64::MAX]) {
                let mut request = recorder.llm_request(None);
                request.kv_transfer(Duration::from_micros(micros));
                request.succeed(Tokens::default(), FinishReason::Stop);
            }
        });
    });
    let twice_each: Vec<_> = (0..=528).map(|index| [index, 2]).collect();
    assert_eq!(metrics(&host)["latencySec"]["kvTransfer"], json!(twice_each));
}

#[test]
fn phases_are_measured_between_their_marks() {
    const STEP: Duration = Duration::from_millis(10);
    let host = Host::new(|_| {
        serve_with(config(), |recorder| {
            let mut request = recorder.llm_request(None);
            thread::sleep(STEP);
            request.started();
            thread::sleep(STEP);
            request.first_token();
            thread::sleep(STEP * 4);
            request.first_token();
            request.succeed(Tokens::new(0, 5), FinishReason::Stop);
        });
    });
    let latency = &metrics(&host)["latencySec"];
    let [queue, first_token, inter_token, total] = ["queue", "firstToken", "interToken", "total"]
        .map(|phase| LlmScale::upper_edge_micros(latency[phase][0][0].as_u64().unwrap() as u16))
        .map(Duration::from_micros);
    assert!(queue >= STEP && first_token >= STEP * 2 && inter_token >= STEP && total >= STEP * 6);
    assert!(queue <= first_token && first_token <= total && inter_token * 3 < total, "{latency}");
}

#[test]
fn many_threads_lose_no_request() {
    let host = Host::new(|_| {
        serve_with(beating_fast(), |recorder| {
            let tokens = Tokens::new(3, 2).reused(1);
            let work = || {
                (0..2000).for_each(|_| {
                    complete(recorder, LlmEndpoint::Completions, tokens, FinishReason::Stop)
                })
            };
            thread::scope(|scope| (0..32).for_each(|_| drop(scope.spawn(work))));
        });
    });
    let metrics = metrics(&host);
    assert_holds(&metrics, json!({"requests": 64_000, "promptTokens": 192_000}));
    assert_eq!(samples(&metrics["latencySec"]["interToken"]), 64_000);
}
