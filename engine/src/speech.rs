//! The speech runtime: loads Whisper into an executor, and serves transcriptions with it.

mod audio;
mod codec;
mod mel;
mod picker;
mod resample;
mod routes;
mod transcribe;
mod vocabulary;
mod whisper;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tokenizers::Tokenizer;

pub(crate) use routes::routes;

use crate::config::Config;
use crate::executor::Executor;
use crate::source::ModelSource;
use crate::telemetry::{Instance, ModelComponent, Telemetry};
use mel::Mel;
use vocabulary::Vocabulary;
use whisper::{FRAMES_PER_POSITION, Whisper, WhisperConfig};

pub(crate) const DESCRIPTION: &str = "A speech model, for /v1/audio/transcriptions.";

pub(crate) struct SpeechModel {
    executor: Executor,
    mel: Mel,
    /// The spectrogram frames that the encoder takes at once: 30 s of them.
    window_frames: usize,
    vocabulary: Arc<Vocabulary>,
    tokenizer: Tokenizer,
    _instance: Instance,
}

impl SpeechModel {
    /// Blocks.
    pub(crate) fn load(
        source: &ModelSource,
        config: &Config,
        telemetry: &Telemetry,
    ) -> Result<Self> {
        let mut load = telemetry.llm_load(source, config);
        let (shape, vocabulary) = load.part(ModelComponent::Config, || {
            let shape: WhisperConfig = source.json("config.json")?;
            shape.validate()?;
            let vocabulary: Vocabulary = source.json("generation_config.json")?;
            vocabulary.validate(shape.vocab_size)?;
            Ok((shape, vocabulary))
        })?;
        let tokenizer = load.part(ModelComponent::Tokenizer, || {
            Tokenizer::from_file(source.file("tokenizer.json")?)
                .map_err(|error| anyhow!("tokenizer.json is not usable: {error}"))
        })?;
        let (whisper, mel, trained_positions) = load.part(ModelComponent::Weights, || {
            let whisper = Whisper::load(shape.clone(), source.weights("model.safetensors")?)
                .context("config.json and the weights are not usable together")?;
            let positions = whisper.trained_positions()?;
            Ok((whisper, Mel::new(shape.num_mel_bins)?, positions))
        })?;
        let executor =
            load.part(ModelComponent::KvCache, || Executor::start(whisper, config, telemetry))?;
        let positions = executor.capacity().max_encoder_len.min(trained_positions);
        Ok(Self {
            executor,
            mel,
            window_frames: positions * FRAMES_PER_POSITION,
            vocabulary: Arc::new(vocabulary),
            tokenizer,
            _instance: load.succeed(),
        })
    }
}
