//! Transcription on the real model, of sentences that the Flite synthesizer spoke.

use std::thread;

use anyhow::{Context, Result};
use hushbeat_tests::engine::{self, SPEECH_MODEL};
use hushbeat_tests::{Capture, Collector, Process, Reply, Server};
use serde_json::json;

use crate::form::Form;
use crate::visual::serve;

const WAV: &[u8] = include_bytes!("../../fixtures/speech/home.wav");
const FLAC: &[u8] = include_bytes!("../../fixtures/speech/morning.flac");
const MP3: &[u8] = include_bytes!("../../fixtures/speech/train.mp3");
const VORBIS: &[u8] = include_bytes!("../../fixtures/speech/apples.ogg");
const OPUS: &[u8] = include_bytes!("../../fixtures/speech/book.opus");

const CANARY: &str = "canary7f3a";

fn transcribe(engine: &Server, file: &[u8], form: Form) -> Result<Reply> {
    form.file("file", &format!("{CANARY}.wav"), file).post(engine, "/v1/audio/transcriptions")
}

fn words(engine: &Server, file: &[u8]) -> Result<String> {
    let reply = transcribe(engine, file, Form::default())?.success()?.json()?;
    let text = reply["text"].as_str().context("no text")?;
    Ok(text.to_lowercase().replace(|letter: char| letter.is_ascii_punctuation(), ""))
}

#[test]
fn clips_in_one_batch_keep_their_own_words_and_are_counted() -> Result<()> {
    let collector = Collector::start()?;
    // With blocks this small, the prompt that all clips have in common fills whole ones.
    let config = json!({"kv_cache_config": {"tokens_per_block": 1}});
    let mut engine = serve(SPEECH_MODEL, &config, &collector.url, |command| command)?;
    let spoken = [
        (WAV, "we are going home"),
        (FLAC, "good morning"),
        (MP3, "the train is late"),
        (VORBIS, "i like green apples"),
        (OPUS, "where is my book"),
    ];
    thread::scope(|scope| {
        for (file, sentence) in spoken {
            let engine = &engine;
            scope.spawn(move || assert_eq!(words(engine, file).unwrap(), sentence));
        }
    });
    let form = Form::default().text("language", "en-GB").text("response_format", "text");
    let alone = transcribe(&engine, MP3, form.text("prompt", CANARY))?.success()?;
    assert_eq!(alone.text(), "The train is late.\n");
    assert_eq!(transcribe(&engine, CANARY.as_bytes(), Form::default())?.status, 400);
    engine.process.stop()?;

    let session = collector.wait_for_session(|session| session["status"] == "exited")?;
    let (config, metrics) = (&session["llm"]["config"], &session["llm"]["metrics"]);
    assert_eq!(config["architectureClassName"], "WhisperForConditionalGeneration");
    assert_eq!(metrics["endpointRequests"], json!({"/v1/audio/transcriptions": 7}));
    assert_eq!(metrics["errors"], json!({"client": 1}));
    assert_eq!(metrics["finishReason"], json!({"stop": 6}));
    let totals = ["requests", "promptTokens", "reusedTokens"].map(|name| metrics[name].as_u64());
    assert_eq!(totals, [6, 6 * 4, 0].map(Some));
    let lengths = metrics["audioSeconds"].as_object().context("no audioSeconds")?;
    assert_eq!(Vec::from_iter(lengths.values()), [&json!(6)]);
    assert_eq!(metrics["latencySec"]["firstToken"]["count"], 6);
    assert!(!engine.process.output().contains(CANARY));
    Ok(())
}

#[test]
fn a_refusal_names_its_cause() -> Result<()> {
    let config = json!({"speech": {"max_audio_sec": 2, "max_upload_bytes": 100_000}});
    let engine = serve(SPEECH_MODEL, &config, &Capture::sink()?, |command| command)?;
    let text = |name, value| Form::default().text(name, value);
    for (file, form, cause) in [
        (&b""[..], Form::default(), "`file` is an empty file"),
        (b"plain text", Form::default(), "send WAV, FLAC, MP3 or Ogg"),
        (&WAV[..WAV.len() / 2], Form::default(), "cut short"),
        (&FLAC[..FLAC.len() * 3 / 4], Form::default(), "cut short"),
        (&[VORBIS, OPUS].concat(), Form::default(), "speech.max_audio_sec"),
        (&[0; 100_001], Form::default(), "speech.max_upload_bytes"),
        (WAV, text("language", "Klingon"), "`language` must be one of: af, am"),
        (WAV, text("languages[]", "Klingon").text("languages[]", "en"), "`languages` must be"),
        (WAV, text("languages[]", "de").text("language", "en"), "cannot be given with"),
        (WAV, text("timestamp_granularities[]", "word"), "`timestamp_granularities` is not"),
        (WAV, text("response_format", "srt"), "`json` or `text`"),
    ] {
        let reply = transcribe(&engine, file, form)?;
        assert!(reply.status == 400 && reply.text().contains(cause), "{cause}: {}", reply.text());
    }
    let log = engine.process.output();
    assert!(!log.contains("ERROR"), "bad files reached the log: {log}");
    Ok(())
}

#[test]
fn a_cross_attention_pool_too_small_for_one_clip_is_refused_at_start() -> Result<()> {
    let config = tempfile::NamedTempFile::new()?;
    std::fs::write(&config, "kv_cache_config: {max_cross_tokens: 1024}")?;
    let args = ["serve", SPEECH_MODEL, "--listen", "127.0.0.1:0", "--config"];
    let mut command = engine::command(&args, &Capture::sink()?)?;
    let mut engine = Process::spawn(command.arg(config.path()))?;
    assert_eq!(engine.wait()?.code(), Some(1));
    let output = engine.output();
    assert!(output.contains("holds 1024 positions, and one request needs 1500"), "{output}");
    Ok(())
}
