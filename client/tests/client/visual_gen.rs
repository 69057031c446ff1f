//! What is recorded of image and video work.

use std::thread;
use std::time::Duration;

use hushbeat_client::{
    AttentionBackend, AttentionDtype, CacheBackend, CheckpointFormat, Config, ErrorKind,
    LaunchMode, Modality, QuantizationAlgo, ReferenceKind, Session, SparseAttention, SplitDim,
    VisualEndpoint, VisualPhase, VisualSetup, VisualShape,
};
use serde_json::json;

use crate::support::*;

fn everything_on(setup: &mut VisualSetup) {
    (setup.modality, setup.checkpoint_format) = (Modality::VideoAudio, CheckpointFormat::Diffusers);
    (setup.launch_mode, setup.node_count, setup.n_workers) = (LaunchMode::Slurm, 2, 16);
    (setup.cfg_size, setup.ulysses_size, setup.ring_size) = (3, 4, 5);
    (setup.attn2d_row_size, setup.attn2d_col_size, setup.tensor_parallel_size) = (6, 7, 8);
    (setup.parallel_vae_size, setup.parallel_vae_split_dim) = (9, SplitDim::Height);
    (setup.transformers, setup.dynamic_weight_quant) = (vec![QuantizationAlgo::Fp8], true);
    (setup.has_vae, setup.has_text_encoder_2, setup.has_vocoder) = (true, true, true);
    (setup.attention_backend, setup.cache_backend) =
        (AttentionBackend::Fa4, CacheBackend::TeaCache);
    setup.sparse_attention_algorithm = SparseAttention::Vsa;
    (setup.vsa_sparsity, setup.target_sparsity) = (Some(0.75), Some(0.0));
    setup.quant_attention_enabled = true;
    (setup.qk_dtype, setup.v_dtype) = (AttentionDtype::Int8, AttentionDtype::Fp8);
    (setup.q_block_size, setup.k_block_size, setup.v_block_size) = (10, 11, 12);
    (setup.cuda_graph_enable, setup.enable_fullgraph) = (true, true);
}

#[test]
fn the_initial_report_holds_the_first_pipelines_whole_configuration() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let mut load = session.recorder().visual_load();
        load.identity("open/painter", "PainterPipeline", "PainterTwoStagePipeline");
        load.setup(everything_on);
        thread::sleep(Duration::from_millis(30));
        load.warming_up();
        thread::sleep(Duration::from_millis(10));
        let _models = [load.succeed(), load_pipeline(&session.recorder())];
        session.close(0);
    });
    let story = host.launch().story();
    assert_eq!(kinds(&story), ["visual_gen_initial_report", "exit_report"]);
    let initial = story[0].first();
    let expected = json!({
        "modelId": "open/painter", "pipelineClassName": "PainterPipeline",
        "resolvedPipelineClass": "PainterTwoStagePipeline", "modality": "video_audio",
        "checkpointFormat": "diffusers", "launchMode": "slurm", "nodeCount": 2, "nWorkers": 16,
        "cfgSize": 3, "ulyssesSize": 4, "ringSize": 5, "attn2dRowSize": 6, "attn2dColSize": 7,
        "tensorParallelSize": 8, "parallelVaeSize": 9, "parallelVaeSplitDim": "height",
    });
    assert_holds(initial, expected);
    let expected = json!({
        "dynamicWeightQuant": true, "attentionBackend": "FA4", "cacheBackend": "teacache",
        "sparseAttentionAlgorithm": "vsa", "vsaSparsity": "le_0.75", "targetSparsity": "le_0.25",
        "quantAttentionEnabled": true, "qkDtype": "int8", "vDtype": "fp8",
        "qBlockSize": 10, "kBlockSize": 11, "vBlockSize": 12, "cudaGraphEnable": true,
        "torchCompileEnable": false, "enableFullgraph": true, "enableAutotune": false,
    });
    assert_holds(initial, expected);
    let components = json!({
        "vae": true, "textEncoder": false, "textEncoder2": true, "textEncoder3": false,
        "audioVae": false, "vocoder": true,
    });
    assert_eq!(embedded(&initial["componentsPresentJson"]), components);
    let features = json!({
        "parallelVae": true, "sparseAttention": true, "quantAttention": true, "quantizedWeights": true,
    });
    assert_eq!(embedded(&initial["featuresJson"]), features);
    assert!(initial["pipelineLoadDurationSec"].as_f64() >= Some(0.03));
    assert!(initial["warmupDurationSec"].as_f64() >= Some(0.01));
    assert_eq!(story[1].exit()["activeVisualGenInstances"], 2);
}

#[test]
fn a_private_pipeline_is_other_and_its_modality_unknown() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let mut load = session.recorder().visual_load();
        load.identity("/models/open/painter", "painterpipeline", "Mine");
        load.setup(|setup| {
            (setup.modality, setup.launch_mode) = (Modality::Video, LaunchMode::LocalSpawn)
        });
        let _model = load.succeed();
    });
    let expected = json!({
        "modelId": "other", "pipelineClassName": "other", "resolvedPipelineClass": "other",
        "modality": "unknown", "nodeCount": 1, "nWorkers": 1, "ringSize": 1,
        "vsaSparsity": "unknown", "warmupDurationSec": 0.0,
    });
    assert_holds(host.launch().story()[0].first(), expected);
}

#[test]
fn quantization_is_mixed_when_the_transformers_differ() {
    let host = Host::new(|algos| {
        let session = Session::start(config());
        let mut load = session.recorder().visual_load();
        load.setup(|setup| {
            setup.transformers = algos.split(',').map(QuantizationAlgo::from_text).collect()
        });
        let _model = load.succeed();
    });
    for (algos, algo, components) in [
        ("none", "", json!([])),
        ("NO_QUANT,none", "", json!([])),
        ("fp8,FP8", "FP8", json!(["transformer", "transformer_2"])),
        ("FP8,NVFP4", "mixed", json!(["transformer", "transformer_2"])),
        ("none,FP8", "mixed", json!(["transformer_2"])),
        ("ours", "other", json!(["transformer"])),
    ] {
        let expected = json!({
            "quantizationAlgo": algo,
            "quantizedComponentsJson": components.to_string(),
            "transformerCount": algos.split(',').count(),
        });
        assert_holds(host.launch().case(algos).story()[0].first(), expected);
    }
}

#[test]
fn each_outcome_counts_as_the_contract_says() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let recorder = session.recorder();
        let _model = load_pipeline(&recorder);
        let resolved = |height| {
            let mut request = recorder.visual_request(VisualEndpoint::ImageEdits);
            request.queued(Modality::Image);
            let shape = VisualShape::default().size(0, height).steps(11).batch(9);
            request.resolved(shape.reference(ReferenceKind::Image));
            ["stg_scale", "eta", "eta", "private"]
                .into_iter()
                .for_each(|key| request.extra_key(key));
            request.timing(VisualPhase::Generation, 1.0);
            request.timing(VisualPhase::Denoise, 1e9);
            request.timing(VisualPhase::PreDenoise, f64::NAN);
            request
        };
        resolved(1024).succeed();
        resolved(512).fail(ErrorKind::Capacity);
        resolved(4097).fail(ErrorKind::Timeout);
        drop(resolved(4097));

        recorder.visual_request(VisualEndpoint::Videos).fail(ErrorKind::Client);
        let mut shapeless = recorder.visual_request(None);
        shapeless.queued(Modality::Video);
        shapeless.fail(ErrorKind::Unclassified);

        recorder.visual_queue(6, 1);
        recorder.visual_queue(0, 2);
        session.close(0);
    });
    let report = host.launch().last_report();
    let metrics = concat!(
        r#"{"batchSize":{"gt_8":2,"unknown":1},"#,
        r#""endpointRequests":{"/v1/images/edits":4,"/v1/videos":1},"#,
        r#""errors":{"capacity":1,"client":1,"timeout":2,"unclassified":1},"#,
        r#""extraParamsKeysUsed":{"stg_scale":2},"inputReferenceKind":{"image":2},"#,
        r#""latencySec":{"denoise":{"count":1,"p50":25662.008,"p50Overflow":true,"#,
        r#""p95":25662.008,"p95Overflow":true},"generation":{"count":1,"p50":1.051,"p95":1.051}},"#,
        r#""numFrames":{"unknown":3},"numInferenceSteps":{"le_30":2,"unknown":1},"#,
        r#""requestsByModality":{"image":4,"video":1},"#,
        r#""resolution":{"le_1024":1,"le_512":1,"unknown":1}}"#,
    );
    let summary = json!({"visualGenMetricsJson": metrics, "peakNumQueuedRequests": 6, "peakNumActiveRequests": 2});
    assert_holds(report.exit(), summary);
    let usage = &report.usage()["visualGen"];
    assert_eq!(usage["extraParamsKeysUsed"], json!({"eta": 2}));
    assert_eq!(usage["bins"], json!({"denoise": [[180, 1]], "generation": [[73, 1]]}));
}

#[test]
fn every_extra_key_that_a_manifest_can_list_is_counted() {
    fn listing(keys: usize) -> Config {
        let keys: Vec<_> = (0..keys).map(|key| format!("key{key:03}")).collect();
        let manifest = json!({"name": "many", "clientId": "1", "extraParamKeys": keys});
        Config::new(&manifest.to_string(), "1.0")
    }
    let host = Host::new(|_| {
        let session = Session::start(listing(128));
        let mut request = session.recorder().visual_request(None);
        request.resolved(VisualShape::default());
        request.extra_key("key000");
        request.extra_key("key127");
        request.succeed();
    });
    let used = &host.launch().last_report().usage()["visualGen"]["extraParamsKeysUsed"].clone();
    assert_eq!(used, &json!({"key000": 1, "key127": 1}));
    assert!(listing(129).status().to_string().contains("at most 128 keys"));
}
