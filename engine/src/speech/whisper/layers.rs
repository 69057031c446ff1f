//! The layers of Whisper's encoder and decoder, over rows of `(row, width)`.

use candle_core::{IndexOp, Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{LayerNorm, Linear, VarBuilder, layer_norm, linear, linear_no_bias};

use super::WhisperConfig;
use crate::executor::Step;

pub(super) fn norm(width: usize, weights: VarBuilder) -> Result<LayerNorm> {
    layer_norm(width, 1e-5, weights)
}

/// The norm before an attention, and the projections around it.
struct Attention {
    norm: LayerNorm,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    heads: usize,
}

impl Attention {
    fn load(name: &str, width: usize, heads: usize, layer: &VarBuilder) -> Result<Self> {
        let weights = layer.pp(name);
        Ok(Self {
            norm: norm(width, layer.pp(format!("{name}_layer_norm")))?,
            query: linear(width, width, weights.pp("q_proj"))?,
            key: linear_no_bias(width, width, weights.pp("k_proj"))?,
            value: linear(width, width, weights.pp("v_proj"))?,
            output: linear(width, width, weights.pp("out_proj"))?,
            heads,
        })
    }

    /// Each of `projections` of `rows`, as `(row, head, dim)`.
    fn project<const N: usize>(
        &self,
        rows: &Tensor,
        projections: [&Linear; N],
    ) -> Result<[Tensor; N]> {
        let mut projected = [(); N].map(|()| rows.clone());
        for (rows, projection) in projected.iter_mut().zip(projections) {
            *rows = rows.apply(projection)?.reshape((rows.dim(0)?, self.heads, ()))?;
        }
        Ok(projected)
    }

    fn queries_keys_and_values(&self, hidden: &Tensor) -> Result<[Tensor; 3]> {
        self.project(&hidden.apply(&self.norm)?, [&self.query, &self.key, &self.value])
    }
}

struct FeedForward {
    norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
}

impl FeedForward {
    fn load(width: usize, inner: usize, layer: &VarBuilder) -> Result<Self> {
        Ok(Self {
            norm: norm(width, layer.pp("final_layer_norm"))?,
            widen: linear(width, inner, layer.pp("fc1"))?,
            narrow: linear(inner, width, layer.pp("fc2"))?,
        })
    }
}

impl Module for FeedForward {
    fn forward(&self, hidden: &Tensor) -> Result<Tensor> {
        hidden + hidden.apply(&self.norm)?.apply(&self.widen)?.gelu_erf()?.apply(&self.narrow)?
    }
}

pub(super) struct EncoderLayer {
    attention: Attention,
    feed_forward: FeedForward,
}

impl EncoderLayer {
    pub(super) fn load(config: &WhisperConfig, weights: VarBuilder) -> Result<Self> {
        let (width, heads) = (config.d_model, config.encoder_attention_heads);
        Ok(Self {
            attention: Attention::load("self_attn", width, heads, &weights)?,
            feed_forward: FeedForward::load(width, config.encoder_ffn_dim, &weights)?,
        })
    }
}

impl Module for EncoderLayer {
    fn forward(&self, hidden: &Tensor) -> Result<Tensor> {
        let [queries, keys, values] = self.attention.queries_keys_and_values(hidden)?;
        let scale = (queries.dim(2)? as f64).powf(-0.5);
        // A head at a time: the scores of one are already 9 MB.
        let attend = |head| {
            let of_head = |all: &Tensor| all.i((.., head))?.contiguous();
            let scores = (of_head(&queries)? * scale)?.matmul(&of_head(&keys)?.t()?)?;
            softmax_last_dim(&scores)?.matmul(&of_head(&values)?)
        };
        let heads = (0..self.attention.heads).map(attend).collect::<Result<Vec<_>>>()?;
        let attended = Tensor::cat(&heads, 1)?.contiguous()?.apply(&self.attention.output)?;
        (hidden + attended)?.apply(&self.feed_forward)
    }
}

pub(super) struct DecoderLayer {
    own: Attention,
    cross: Attention,
    feed_forward: FeedForward,
}

impl DecoderLayer {
    pub(super) fn load(config: &WhisperConfig, weights: VarBuilder) -> Result<Self> {
        let (width, heads) = (config.d_model, config.decoder_attention_heads);
        Ok(Self {
            own: Attention::load("self_attn", width, heads, &weights)?,
            cross: Attention::load("encoder_attn", width, heads, &weights)?,
            feed_forward: FeedForward::load(width, config.decoder_ffn_dim, &weights)?,
        })
    }

    pub(super) fn cross_keys_and_values(&self, encoded: &Tensor) -> Result<[Tensor; 2]> {
        self.cross.project(encoded, [&self.cross.key, &self.cross.value])
    }

    pub(super) fn forward(&self, hidden: &Tensor, layer: usize, step: &mut Step) -> Result<Tensor> {
        let Self { own, cross, feed_forward } = self;
        let [queries, keys, values] = own.queries_keys_and_values(hidden)?;
        let attended = step.self_attention(layer, &queries, &keys, &values)?;
        let hidden = (hidden + attended.apply(&own.output)?)?;
        let [queries] = cross.project(&hidden.apply(&cross.norm)?, [&cross.query])?;
        let attended = step.cross_attention(layer, &queries)?;
        (hidden + attended.apply(&cross.output)?)?.apply(feed_forward)
    }
}
