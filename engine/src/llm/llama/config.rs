//! A Llama-family `config.json`, and the rotary frequencies that it asks for.

use std::f64::consts::TAU;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::source::ModelSource;

/// These differ from Llama only in biases and a sliding window.
const ARCHITECTURES: [&str; 3] = ["LlamaForCausalLM", "MistralForCausalLM", "Qwen2ForCausalLM"];
const DEFAULT_ROPE_THETA: f64 = 10_000.0;

#[derive(Deserialize)]
pub(crate) struct LlamaConfig {
    pub vocab_size: NonZeroUsize,
    pub hidden_size: NonZeroUsize,
    pub intermediate_size: NonZeroUsize,
    pub num_hidden_layers: NonZeroUsize,
    pub num_attention_heads: NonZeroUsize,
    pub rms_norm_eps: f64,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    num_key_value_heads: Option<NonZeroUsize>,
    head_dim: Option<NonZeroUsize>,
    hidden_act: Option<String>,
    max_position_embeddings: NonZeroUsize,
    sliding_window: Option<NonZeroUsize>,
    use_sliding_window: Option<bool>,
    rope_theta: Option<f64>,
    rope_scaling: Option<Rope>,
    /// Where transformers 5 writes the two above.
    rope_parameters: Option<Rope>,
}

#[derive(Clone, Default, Deserialize)]
struct Rope {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    older_rope_type: Option<String>,
    rope_theta: Option<f64>,
    factor: Option<f64>,
    low_freq_factor: Option<f64>,
    high_freq_factor: Option<f64>,
    original_max_position_embeddings: Option<f64>,
}

impl LlamaConfig {
    pub(crate) fn read(source: &ModelSource) -> Result<Self> {
        let json: Value = source.json("config.json")?;
        let class = json["architectures"][0].as_str().unwrap_or(ARCHITECTURES[0]);
        ensure!(
            ARCHITECTURES.contains(&class),
            "its architecture is {class:?}; the language models served are {}",
            ARCHITECTURES.join(", ")
        );
        ensure!(
            json["quantization_config"].is_null(),
            "its weights are quantized; use the original checkpoint"
        );
        let config: Self =
            serde_path_to_error::deserialize(json).context("config.json is not usable")?;
        ensure!(
            config.hidden_act.as_deref().is_none_or(|name| name == "silu"),
            "`hidden_act` in config.json must be silu"
        );
        ensure!(
            config.num_attention_heads.get().is_multiple_of(config.kv_heads()),
            "`num_attention_heads` in config.json must be a multiple of `num_key_value_heads`"
        );
        config.rotary_frequencies()?;
        Ok(config)
    }

    pub(super) fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads).get()
    }

    pub(super) fn head_dim(&self) -> usize {
        let even_share = self.hidden_size.get() / self.num_attention_heads;
        self.head_dim.map_or(even_share, NonZeroUsize::get)
    }

    /// A sliding window hides nothing from a sequence that is no longer than it.
    pub(super) fn max_positions(&self) -> usize {
        let window = self.sliding_window.filter(|_| self.use_sliding_window != Some(false));
        window.unwrap_or(NonZeroUsize::MAX).min(self.max_position_embeddings).get()
    }

    /// Radians for each position, for each pair of a head's dimensions.
    pub(super) fn rotary_frequencies(&self) -> Result<Vec<f32>> {
        let rope = self.rope_parameters.as_ref().or(self.rope_scaling.as_ref());
        let rope = rope.cloned().unwrap_or_default();
        let theta = rope.rope_theta.or(self.rope_theta).unwrap_or(DEFAULT_ROPE_THETA);
        let dim = self.head_dim();
        ensure!(dim > 0 && dim.is_multiple_of(2), "the head size in config.json must be even");
        let plain = |pair: usize| theta.powf(-2.0 * pair as f64 / dim as f64);
        (0..dim / 2).map(|pair| Ok(rope.scale(plain(pair))? as f32)).collect()
    }
}

impl Rope {
    fn scale(&self, frequency: f64) -> Result<f64> {
        let given =
            |value: Option<f64>| value.context("`rope_scaling` in config.json is incomplete");
        match self.rope_type.as_deref().or(self.older_rope_type.as_deref()) {
            None | Some("default") => Ok(frequency),
            Some("linear") => Ok(frequency / given(self.factor)?),
            // Slow rotations are stretched, fast ones are kept, and those between are blended.
            Some("llama3") => {
                let turns = given(self.original_max_position_embeddings)? * frequency / TAU;
                let (low, high) = (given(self.low_freq_factor)?, given(self.high_freq_factor)?);
                let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                Ok(kept * frequency + (1.0 - kept) * frequency / given(self.factor)?)
            }
            Some(other) => {
                bail!("its `rope_type` is {other:?}; default, linear and llama3 are served")
            }
        }
    }
}
