//! What a real collector learns of the diffusion runtime, and what it never does.

use std::fs;

use anyhow::{Context, Result};
use hushbeat_tests::engine::{self, CHAT_MODEL, IMAGE_MODEL};
use hushbeat_tests::{Capture, Collector, Process, wait_for};
use serde_json::{Value, json};

use crate::form::Form;
use crate::visual::{EDITS, GENERATIONS, ended, gradient, png, serve};

const CANARY: &str = "canary7f3a";

fn tiny(more: Value) -> Value {
    let mut body = json!({"prompt": CANARY, "size": "8x8", "num_inference_steps": 1});
    for (key, value) in more.as_object().into_iter().flatten() {
        body[key] = value.clone();
    }
    body
}

#[test]
fn a_scripted_mix_gives_exactly_its_counts() -> Result<()> {
    let collector = Collector::start()?;
    // The requests that should succeed take well under a second, and the other takes hours.
    let config = json!({"visual_gen": {"max_queue_size": 0, "request_timeout_sec": 15}});
    let path = tempfile::tempdir()?;
    let mut engine =
        serve(IMAGE_MODEL, &config, &collector.url, |command| command.env("PATH", path.path()))?;
    let image = png(gradient())?;
    let upload = |name| Form::default().file(name, "a.png", &image).text("size", "8x8");

    // An ffmpeg that cannot be run fails a clip once its frames are made.
    let ffmpeg = path.path().join("ffmpeg");
    fs::write(&ffmpeg, "")?;
    let failed = engine.post("/v1/videos/sync", &tiny(json!({"num_frames": 1})))?;
    assert!(failed.status == 500 && failed.text().contains("ffmpeg"));
    fs::remove_file(ffmpeg)?;

    let extra = json!({"stg_scale": 1, "eta": 0.5, "unlisted": 1});
    engine.post(GENERATIONS, &tiny(json!({"n": 3, "extra_params": extra})))?.success()?;
    engine.post(GENERATIONS, &tiny(json!({"size": null})))?.success()?;
    // Of the 40 steps that this names, 2 run.
    let edit = upload("image").text("num_inference_steps", "40").text("strength", "0.05");
    edit.post(&engine, EDITS)?.success()?;
    engine.post("/v1/videos/generations", &tiny(json!({"num_frames": 2})))?.success()?;
    let clip = upload("input_reference").text("num_frames", "2").text("num_inference_steps", "2");
    clip.post(&engine, "/v1/videos/sync")?.success()?;
    let job = engine.post("/v1/videos", &tiny(json!({"num_frames": 1})))?.json()?;
    assert_eq!(ended(&engine, &job)?["status"], "completed");
    assert_eq!(engine.post(GENERATIONS, &tiny(json!({"n": 99})))?.status, 400);
    let endless = tiny(json!({"num_frames": 128, "num_inference_steps": 1000}));
    let endless = engine.post("/v1/videos", &endless)?.json()?;
    assert_eq!(engine.post(GENERATIONS, &tiny(json!({})))?.status, 503);
    assert_eq!(ended(&engine, &endless)?["error"]["code"], "timeout");
    engine.process.stop()?;

    let session = collector.wait_for_session(|session| session["status"] == "exited")?;
    let visual = &session["visualGen"];
    let mut metrics = visual["metrics"].as_object().context("no metrics")?.clone();
    let latency = metrics.remove("latencySec").context("no latency")?;
    let expected = json!({
        "endpointRequests": {
            GENERATIONS: 4, EDITS: 1, "/v1/videos": 2, "/v1/videos/generations": 3,
        },
        "requestsByModality": {"image": 8},
        "errors": {"client": 1, "capacity": 1, "timeout": 1, "unclassified": 1},
        "resolution": {"le_512": 7},
        "numFrames": {"le_16": 4, "unknown": 3},
        "numInferenceSteps": {"le_10": 7},
        "batchSize": {"le_1": 6, "le_4": 1},
        "inputReferenceKind": {"none": 5, "image": 2},
        "extraParamsKeysUsed": {"eta": 1, "stg_scale": 1},
    });
    assert_eq!(Value::Object(metrics), expected);
    for phase in ["generation", "pre_denoise", "denoise", "post_denoise"] {
        assert_eq!(latency[phase]["count"], 6, "{phase}");
    }
    assert_eq!(visual["counters"]["peakNumActiveRequests"], 1);
    assert_eq!(visual["counters"]["peakNumQueuedRequests"], 1);
    let config = &visual["config"];
    assert_eq!(config["modelId"], IMAGE_MODEL);
    assert_eq!(config["pipelineClassName"], "DDPMPipeline");
    assert_eq!(config["resolvedPipelineClass"], "DDIMPipeline");
    assert_eq!(config["componentsPresent"]["textEncoder"], false);
    for time in ["pipelineLoadDurationSec", "warmupDurationSec"] {
        assert!(config[time].as_f64() > Some(0.0), "{time}");
    }
    Ok(())
}

#[test]
fn a_canary_is_in_no_report_and_no_log() -> Result<()> {
    let capture = Capture::start()?;
    let mut engine =
        serve(IMAGE_MODEL, &json!({}), &capture.url, |command| command.env("RUST_LOG", "trace"))?;
    let extra = json!({CANARY: CANARY, "stg_scale": CANARY, "eta": 0});
    engine.post(GENERATIONS, &tiny(json!({"extra_params": extra})))?.success()?;
    for (file, status) in [(png(gradient())?, 200), (CANARY.into(), 400)] {
        let form = Form::default().file("image", &format!("{CANARY}.png"), &file);
        let form = form.text("prompt", CANARY).text("extra_params", &extra.to_string());
        let form = form.text("size", "8x8").text("num_inference_steps", "1");
        assert_eq!(form.post(&engine, EDITS)?.status, status);
    }
    for key in ["model", "size", "seed", "extra_params"] {
        assert!(engine.post("/v1/videos", &tiny(json!({key: CANARY})))?.status >= 400);
    }
    engine.process.stop()?;

    let sent = capture.connections()?.concat();
    assert!(sent.contains("trtllm_exit_report") && sent.contains("stg_scale"));
    assert!(!sent.contains(CANARY) && !engine.process.output().contains(CANARY));
    // The standard events know only `stg_scale`.
    for envelope in capture.envelopes()? {
        for event in envelope["events"].as_array().context("no events")? {
            let metrics = event["parameters"]["visualGenMetricsJson"].as_str();
            assert!(!metrics.is_some_and(|metrics| metrics.contains("\"eta\"")));
        }
    }
    Ok(())
}

#[test]
fn one_process_shows_both_runtimes_while_it_lives() -> Result<()> {
    for models in [[CHAT_MODEL, IMAGE_MODEL], [IMAGE_MODEL, CHAT_MODEL]] {
        let collector = Collector::start()?;
        let mut command = engine::command(&["serve"], &collector.url)?;
        let engine = engine::start(command.args(models))?;
        engine.post(GENERATIONS, &tiny(json!({})))?.success()?;
        engine.post("/v1/completions", &json!({"prompt": "Hi", "max_tokens": 1}))?.success()?;
        let session = collector.wait_for_session(|session| {
            session["llm"]["metrics"]["requests"] == 1
                && session["visualGen"]["metrics"]["requestsByModality"]["image"] == 1
        })?;
        assert_eq!(
            (&session["runtimeKind"], &session["status"]),
            (&json!("mixed"), &json!("live"))
        );
        assert_eq!(session["visualGen"]["config"]["modelId"], IMAGE_MODEL);
        assert_eq!(session["llm"]["config"]["architectureClassName"], "LlamaForCausalLM");
    }
    Ok(())
}

#[test]
fn a_folder_has_no_model_id_whatever_it_is_called() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join(IMAGE_MODEL);
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("config.json"), r#"{"_class_name": "UNet2DModel"}"#)?;
    fs::write(folder.join("scheduler_config.json"), "{}")?;
    let mut preview = engine::command(&["telemetry", "preview", IMAGE_MODEL], "")?;
    let envelope: Value = serde_json::from_slice(&preview.current_dir(&scratch).output()?.stdout)?;
    let report = &envelope["events"][0]["parameters"];
    assert_eq!(report["pipelineClassName"], "DDPMPipeline");
    assert_eq!(report["modelId"], "other");
    Ok(())
}

#[test]
fn a_broken_checkpoint_names_its_component() -> Result<()> {
    const WEIGHTS: &str = "unet/diffusion_pytorch_model.safetensors";
    const SCHEDULER: &str = "scheduler/scheduler_config.json";
    let files = [
        ("model_index.json", r#"{"_class_name": "DDPMPipeline"}"#),
        ("unet/config.json", r#"{"sample_size": 32}"#),
        (SCHEDULER, "{}"),
        (WEIGHTS, "not weights"),
    ];
    for (file, content, component, cause) in [
        (WEIGHTS, None, "transformer", "has no unet/diffusion_pytorch_model"),
        (WEIGHTS, Some("not weights"), "transformer", "is damaged"),
        ("unet/config.json", Some(r#"{"down_block_types": ["X"]}"#), "transformer", "DownBlock2D"),
        (SCHEDULER, None, "scheduler", "scheduler_config.json"),
        (SCHEDULER, Some(r#"{"beta_end": 7}"#), "scheduler", "beta between 0 and 1"),
        ("model_index.json", Some(r#"{"_class_name": "X"}"#), "config", "is not supported"),
    ] {
        let folder = tempfile::Builder::new().prefix(CANARY).tempdir()?;
        for (name, usual) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().context("no parent")?)?;
            if let Some(content) = if name == file { content } else { Some(usual) } {
                fs::write(path, content)?;
            }
        }
        let capture = Capture::start()?;
        let mut command = engine::command(&["serve", "--listen", "127.0.0.1:0"], &capture.url)?;
        let mut engine = Process::spawn(command.arg(folder.path()))?;
        assert_eq!(engine.wait()?.code(), Some(1));
        assert!(engine.output().contains(cause), "{}", engine.output());

        let envelope = wait_for("the exit report", || Ok(capture.envelopes()?.pop()))?;
        let [exit, usage] = [0, 1].map(|index| &envelope["events"][index]["parameters"]);
        assert_eq!(exit["runtimeKind"], "visual_gen");
        assert_eq!(exit["visualGenInitializationFailures"], 1);
        assert_eq!(usage["failedModelComponent"], component, "{cause}");
        assert!(!envelope.to_string().contains(CANARY));
    }
    Ok(())
}
