//! Whisper: an encoder over a spectrogram, and a decoder whose attention the executor pages.

mod layers;

use anyhow::ensure;
use candle_core::{Module, Result, Tensor};
use candle_nn::{Conv1d, Conv1dConfig, LayerNorm, VarBuilder, conv1d};
use serde::Deserialize;

use crate::executor::{Features, Model, Step};
use crate::kv::KvShape;
use crate::scheduler::{Encoder, ModelSpec};
use layers::{DecoderLayer, EncoderLayer, norm};

/// The encoder's second convolution halves the frames.
pub(super) const FRAMES_PER_POSITION: usize = 2;

/// Whisper's `config.json`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct WhisperConfig {
    pub num_mel_bins: usize,
    pub vocab_size: usize,
    d_model: usize,
    encoder_layers: usize,
    encoder_attention_heads: usize,
    encoder_ffn_dim: usize,
    decoder_layers: usize,
    decoder_attention_heads: usize,
    decoder_ffn_dim: usize,
    max_source_positions: Option<usize>,
    max_target_positions: usize,
}

impl WhisperConfig {
    pub(super) fn validate(&self) -> anyhow::Result<()> {
        let divides = |heads: usize| heads > 0 && self.d_model.is_multiple_of(heads);
        ensure!(
            divides(self.encoder_attention_heads) && divides(self.decoder_attention_heads),
            "config.json's d_model does not divide among its attention heads"
        );
        ensure!(self.max_source_positions != Some(0), "config.json's max_source_positions is 0");
        Ok(())
    }
}

pub(super) struct Whisper {
    config: WhisperConfig,
    convolutions: [Conv1d; 2],
    encoder_positions: Tensor,
    encoder_layers: Vec<EncoderLayer>,
    encoder_norm: LayerNorm,
    /// Tied: it also turns the decoder's output into logits.
    tokens: Tensor,
    decoder_positions: Tensor,
    decoder_layers: Vec<DecoderLayer>,
    decoder_norm: LayerNorm,
}

impl Whisper {
    pub(super) fn load(config: WhisperConfig, weights: VarBuilder) -> Result<Self> {
        let (encoder, decoder) = (weights.pp("model.encoder"), weights.pp("model.decoder"));
        let width = config.d_model;
        let convolution = |from, stride, name| {
            let shape = Conv1dConfig { padding: 1, stride, ..Conv1dConfig::default() };
            conv1d(from, width, 3, shape, encoder.pp(name))
        };
        let encoder_layer = |index| EncoderLayer::load(&config, encoder.pp("layers").pp(index));
        let decoder_layer = |index| DecoderLayer::load(&config, decoder.pp("layers").pp(index));
        let positions = "embed_positions.weight";
        Ok(Self {
            convolutions: [
                convolution(config.num_mel_bins, 1, "conv1")?,
                convolution(width, FRAMES_PER_POSITION, "conv2")?,
            ],
            encoder_positions: match config.max_source_positions {
                Some(count) => encoder.get((count, width), positions)?,
                None => encoder.get_unchecked(positions)?,
            },
            encoder_layers: (0..config.encoder_layers).map(encoder_layer).collect::<Result<_>>()?,
            encoder_norm: norm(width, encoder.pp("layer_norm"))?,
            tokens: decoder.get((config.vocab_size, width), "embed_tokens.weight")?,
            decoder_positions: decoder.get((config.max_target_positions, width), positions)?,
            decoder_layers: (0..config.decoder_layers).map(decoder_layer).collect::<Result<_>>()?,
            decoder_norm: norm(width, decoder.pp("layer_norm"))?,
            config,
        })
    }

    /// The most positions that the encoder's weights have, whatever the config declares.
    pub(super) fn trained_positions(&self) -> Result<usize> {
        self.encoder_positions.dim(0)
    }
}

impl Model for Whisper {
    fn spec(&self) -> ModelSpec {
        let config = &self.config;
        ModelSpec {
            kv: KvShape {
                layers: config.decoder_layers,
                heads: config.decoder_attention_heads,
                head_dim: config.d_model / config.decoder_attention_heads,
            },
            max_positions: config.max_target_positions,
            encoder: Some(Encoder { max_source_positions: config.max_source_positions }),
        }
    }

    /// `features` is a spectrogram of `(frames, bands)`.
    fn encode(&self, features: &Features) -> Result<Vec<[Tensor; 2]>> {
        let mut hidden = features.values.t()?.unsqueeze(0)?.contiguous()?;
        for convolution in &self.convolutions {
            hidden = hidden.apply(convolution)?.gelu_erf()?;
        }
        let positions = self.encoder_positions.narrow(0, 0, features.positions)?;
        let mut hidden = (hidden.squeeze(0)?.t()?.contiguous()? + positions)?;
        for layer in &self.encoder_layers {
            hidden = layer.forward(&hidden)?;
        }
        let encoded = hidden.apply(&self.encoder_norm)?;
        self.decoder_layers.iter().map(|layer| layer.cross_keys_and_values(&encoded)).collect()
    }

    fn forward(&self, step: &mut Step) -> Result<Tensor> {
        let tokens = self.tokens.index_select(&step.tokens()?, 0)?;
        let mut hidden = (tokens + self.decoder_positions.index_select(&step.positions()?, 0)?)?;
        for (index, layer) in self.decoder_layers.iter().enumerate() {
            hidden = layer.forward(&hidden, index, step)?;
        }
        step.last_rows(&hidden)?.apply(&self.decoder_norm)?.matmul(&self.tokens.t()?)
    }
}
