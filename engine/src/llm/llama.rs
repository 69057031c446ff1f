//! The Llama decoder. Rows of several requests go through each layer together.

mod config;
mod linear;

use anyhow::Context;
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{Embedding, RmsNorm, VarBuilder, rms_norm};

pub(super) use config::LlamaConfig;

use crate::executor::{Model, Step};
use crate::kv::KvShape;
use crate::scheduler::ModelSpec;
use crate::source::ModelSource;
use linear::Linear;

pub(super) struct Llama {
    pub fingerprint: u64,
    spec: ModelSpec,
    embedding: Embedding,
    /// `[1, head_dim / 2]`.
    rotary_frequencies: Tensor,
    layers: Vec<Layer>,
    norm: RmsNorm,
    head: Linear,
}

struct Layer {
    attention_norm: RmsNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    mlp_norm: RmsNorm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

impl Llama {
    pub(super) fn load(source: &ModelSource, config: &LlamaConfig) -> anyhow::Result<Self> {
        let weights = source.weights("model.safetensors")?;
        Self::new(config, config.rotary_frequencies()?, &weights)
            .context("its weights do not match its config.json")
    }

    fn new(config: &LlamaConfig, frequencies: Vec<f32>, weights: &VarBuilder) -> Result<Self> {
        let (vocabulary, hidden) = (config.vocab_size.get(), config.hidden_size.get());
        let embedding = candle_nn::embedding(vocabulary, hidden, weights.pp("model.embed_tokens"))?;
        let layers = (0..config.num_hidden_layers.get())
            .map(|index| Layer::new(config, &weights.pp("model.layers").pp(index)))
            .collect::<Result<Vec<_>>>()?;
        let kv =
            KvShape { layers: layers.len(), heads: config.kv_heads(), head_dim: config.head_dim() };
        Ok(Self {
            fingerprint: fingerprint(&layers)?,
            spec: ModelSpec { kv, max_positions: config.max_positions(), encoder: None },
            rotary_frequencies: Tensor::new(frequencies, &Device::Cpu)?.unsqueeze(0)?,
            norm: rms_norm(hidden, config.rms_norm_eps, weights.pp("model.norm"))?,
            head: if config.tie_word_embeddings {
                Linear::tied_to(embedding.embeddings())
            } else {
                Linear::load(hidden, vocabulary, weights.pp("lm_head"))?
            },
            embedding,
            layers,
        })
    }
}

impl Layer {
    fn new(config: &LlamaConfig, weights: &VarBuilder) -> Result<Self> {
        let (hidden, inner) = (config.hidden_size.get(), config.intermediate_size.get());
        let query_size = config.num_attention_heads.get() * config.head_dim();
        let kv_size = config.kv_heads() * config.head_dim();
        let norm = |name| rms_norm(hidden, config.rms_norm_eps, weights.pp(name));
        Ok(Self {
            attention_norm: norm("input_layernorm")?,
            query: Linear::load(hidden, query_size, weights.pp("self_attn.q_proj"))?,
            key: Linear::load(hidden, kv_size, weights.pp("self_attn.k_proj"))?,
            value: Linear::load(hidden, kv_size, weights.pp("self_attn.v_proj"))?,
            output: Linear::load(query_size, hidden, weights.pp("self_attn.o_proj"))?,
            mlp_norm: norm("post_attention_layernorm")?,
            gate: Linear::load(hidden, inner, weights.pp("mlp.gate_proj"))?,
            up: Linear::load(hidden, inner, weights.pp("mlp.up_proj"))?,
            down: Linear::load(inner, hidden, weights.pp("mlp.down_proj"))?,
        })
    }
}

impl Model for Llama {
    fn spec(&self) -> ModelSpec {
        self.spec
    }

    fn forward(&self, step: &mut Step) -> Result<Tensor> {
        let positions = step.positions()?.to_dtype(DType::F32)?.unsqueeze(1)?;
        let angles = positions.broadcast_mul(&self.rotary_frequencies)?;
        let (cos, sin) = (angles.cos()?, angles.sin()?);
        let by_head = |rows: Tensor| rows.reshape((rows.dim(0)?, (), self.spec.kv.head_dim));
        let rotate = |rows: Tensor| {
            candle_nn::rotary_emb::rope_thd(&by_head(rows)?.unsqueeze(0)?, &cos, &sin)?.squeeze(0)
        };

        let mut hidden = self.embedding.forward(&step.tokens()?)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let normed = layer.attention_norm.forward(&hidden)?;
            let attended = step.self_attention(
                index,
                &rotate(layer.query.forward(&normed)?)?,
                &rotate(layer.key.forward(&normed)?)?,
                &by_head(layer.value.forward(&normed)?)?,
            )?;
            hidden = (hidden + layer.output.forward(&attended)?)?;

            let normed = layer.mlp_norm.forward(&hidden)?;
            let gated = (layer.gate.forward(&normed)?.silu()? * layer.up.forward(&normed)?)?;
            hidden = (hidden + layer.down.forward(&gated)?)?;
        }
        self.head.forward(&self.norm.forward(&step.last_rows(&hidden)?)?)
    }
}

/// A checksum of one row of each layer's key and value weights, which any fine-tune changes.
fn fingerprint(layers: &[Layer]) -> Result<u64> {
    let mut checksum = 0u64;
    for projection in layers.iter().flat_map(|layer| [&layer.key, &layer.value]) {
        for weight in projection.weight().get(0)?.to_vec1::<f32>()? {
            checksum = checksum.wrapping_mul(31).wrapping_add(weight.to_bits().into());
        }
    }
    Ok(checksum)
}
