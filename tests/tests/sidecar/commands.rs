//! The operator's commands, and through `preview` what is read from an engine's command line.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use hushbeat_tests::{Capture, Collector};
use serde_json::{Value, json};

use crate::stand_in::StandIn;
use crate::support::{assert_has, hushbeat};

/// What `hushbeat` prints on both streams, and whether it succeeded.
fn said(endpoint: &str, home: &Path, args: &[&str]) -> Result<(String, bool)> {
    let mut command = hushbeat(endpoint, args)?;
    let output = command.env("HOME", home).env("HF_HOME", home).current_dir(home).output()?;
    Ok((String::from_utf8([output.stdout, output.stderr].concat())?, output.status.success()))
}

/// The initial report's parameters for a command, which is split at its spaces.
fn preview(home: &Path, command: &str) -> Result<Value> {
    let capture = Capture::start()?;
    let args: Vec<&str> = ["preview", "--"].into_iter().chain(command.split(' ')).collect();
    let (text, _) = said(&capture.url, home, &args)?;
    assert!(!text.contains("CANARY"), "{text}");
    assert_eq!(capture.connections()?, [""; 0]);
    let envelope: Value = serde_json::from_str(&text).context(text)?;
    let mut report = envelope["events"][0]["parameters"].clone();
    for name in ["llmApiConfigJson", "featuresJson"] {
        report[name] = serde_json::from_str(report[name].as_str().unwrap_or_default())?;
    }
    report["clientId"] = envelope["clientId"].clone();
    Ok(report)
}

#[test]
fn settings_are_read_from_each_engines_command_through_its_manifest() -> Result<()> {
    let home = tempfile::tempdir()?;
    for (command, settings) in [
        (
            "vllm serve --enforce-eager /CANARY -tp 2 --max-model-len=32K --no-enable-prefix-caching \
             --api-key CANARY --kv_cache_dtype fp8 --quantization CANARY --gpu-memory-utilization .85 \
             --speculative-config {\"method\":\"ngram\",\"model\":\"CANARY\"}",
            json!({
                "enforce_eager": true, "tensor_parallel_size": 2, "max_model_len": 32768,
                "enable_prefix_caching": false, "kv_cache_dtype": "fp8",
                "gpu_memory_utilization": 0.85, "spec_decode_method": "ngram",
            }),
        ),
        (
            "conda run -n vllm python -m sglang.launch_server --model CANARY --dp 2 --chunked-prefill-size -1",
            json!({"data_parallel_size": 2, "chunked_prefill_size": -1}),
        ),
        (
            "env TRTLLM_NO_USAGE_STATS=1 trtllm-serve CANARY --tp_size 8 --kv_cache_free_gpu_memory_fraction 0.5",
            json!({"tensor_parallel_size": 8, "kv_cache_config.free_gpu_memory_fraction": 0.5}),
        ),
        (
            "env NUM_SHARD=4 text-generation-launcher --model-id CANARY --quantize awq",
            json!({"num_shard": 4, "quantize": "awq"}),
        ),
        (
            "/opt/llama-server -m CANARY.gguf -ngl 99 -fa on -c 4096 --no-mmap -ctk q8_0",
            json!({"gpu_layers": 99, "flash_attn": "on", "ctx_size": 4096, "mmap": false, "cache_type_k": "q8_0"}),
        ),
    ] {
        assert_eq!(preview(home.path(), command)?["llmApiConfigJson"], settings, "{command}");
    }
    Ok(())
}

#[test]
fn a_config_file_gives_settings_and_the_command_line_overrides_it() -> Result<()> {
    let home = tempfile::tempdir()?;
    let yaml = "\u{feff}tensor_parallel_size: 2\r\nmax_batch_size: 8\r\nkv_cache_config:\r\n  dtype: fp8\r\n";
    fs::write(home.path().join("llm.yml"), yaml)?;
    let report =
        preview(home.path(), "trtllm-serve m --extra_llm_api_options llm.yml --tp_size 4")?;
    let settings =
        json!({"tensor_parallel_size": 4, "max_batch_size": 8, "kv_cache_config.dtype": "fp8"});
    assert_has(
        &report,
        &json!({"llmApiConfigJson": settings, "kvCacheDtype": "fp8", "pipelineParallelSize": 1}),
    );
    // A file that cannot be read may set anything, so no default is assumed.
    assert_eq!(
        preview(home.path(), "trtllm-serve m --config lost.yml")?["pipelineParallelSize"],
        0
    );
    Ok(())
}

#[test]
fn the_architecture_comes_from_a_folder_or_the_cache_and_only_if_it_is_public() -> Result<()> {
    let home = tempfile::tempdir()?;
    let write = |path: &str, text: &str| {
        let file = home.path().join(path);
        fs::create_dir_all(file.parent().context("a folder")?)?;
        anyhow::Ok(fs::write(file, text)?)
    };
    write(
        "public/config.json",
        r#"{"architectures": ["LlamaForCausalLM"], "torch_dtype": "bfloat16"}"#,
    )?;
    write("private/config.json", r#"{"architectures": ["CANARYForCausalLM"]}"#)?;
    write("hub/models--acme--CANARY/refs/main", "abc")?;
    let quantized = r#"{"architectures": ["Qwen2ForCausalLM"], "quantization_config": {"quant_method": "fp8"}}"#;
    write("hub/models--acme--CANARY/snapshots/abc/config.json", quantized)?;
    for (model, architecture, dtype, quantization) in [
        ("public", "LlamaForCausalLM", "bfloat16", ""),
        ("private", "", "auto", ""),
        ("acme/CANARY", "Qwen2ForCausalLM", "auto", "FP8"),
        ("acme/not-here", "", "auto", "unknown"),
    ] {
        let expected = json!({"architectureClassName": architecture, "dtype": dtype, "quantizationAlgo": quantization});
        assert_has(&preview(home.path(), &format!("vllm serve {model}"))?, &expected);
    }
    Ok(())
}

#[test]
fn off_and_on_hold_for_all_engines_or_for_one() -> Result<()> {
    let home = tempfile::tempdir()?;
    let say =
        |args: &[&str]| Ok::<_, anyhow::Error>(said("http://127.0.0.1:9", home.path(), args)?.0);
    let on = "on (no opt-out is set), level: full, endpoint: http://127.0.0.1:9\n";
    assert_eq!(say(&["status"])?, on);
    assert!(say(&["off"])?.starts_with("off ("));
    assert!(say(&["status", "--engine", "tgi"])?.starts_with("off ("));
    assert_eq!(say(&["on"])?, on);
    assert!(say(&["off", "--engine", "vllm"])?.starts_with("off ("));
    let each = say(&["status"])?;
    assert!(each.contains("vllm: off (") && each.contains(&format!("tgi: {on}")), "{each}");
    Ok(())
}

#[test]
fn check_tells_a_collector_that_works_from_one_that_does_not() -> Result<()> {
    let (collector, home) = (Collector::start()?, tempfile::tempdir()?);
    let (text, works) = said(&collector.url, home.path(), &["check"])?;
    assert!(works && text.starts_with("ok: "), "{text}");
    assert_eq!(collector.sessions("")?.len(), 0);
    let (text, works) = said(&StandIn::closed().url(), home.path(), &["check"])?;
    assert!(!works && text.starts_with("failed: "), "{text}");
    Ok(())
}

#[test]
fn a_mistake_is_named_without_repeating_a_password() -> Result<()> {
    let home = tempfile::tempdir()?;
    for (args, cause) in [
        (&["watch", "http://me:CANARY@127.0.0.1:9"][..], "may hold no user"),
        (&["watch", "ftp://127.0.0.1"], "must be like"),
        (&["run", "--engine", "ollama", "true"], "vllm, sglang, tensorrt-llm, tgi, llama.cpp"),
        (&["preview", "./start.sh"], "name it with --engine"),
    ] {
        let (text, succeeded) = said("http://127.0.0.1:9", home.path(), args)?;
        assert!(!succeeded && text.contains(cause) && !text.contains("CANARY"), "{text}");
    }
    Ok(())
}
