//! The residual and attention blocks that every level of the UNet is made of.

use candle_core::{Module, Result, Tensor};
use candle_nn::{Linear, VarBuilder, linear, ops::softmax_last_dim};

use super::config::{Activation, TimeScaleShift, UnetConfig};
use super::layers::{Conv, GroupNorm, PIXELS_AT_ONCE};

type Resize = fn(&Tensor) -> Result<Tensor>;

pub(super) struct Resnet {
    norm1: GroupNorm,
    conv1: Conv,
    time: Linear,
    time_use: TimeScaleShift,
    norm2: GroupNorm,
    conv2: Conv,
    shortcut: Option<Conv>,
    activation: Activation,
    resize: Option<Resize>,
}

impl Resnet {
    pub(super) fn load(
        from: usize,
        to: usize,
        config: &UnetConfig,
        weights: VarBuilder,
    ) -> Result<Self> {
        let norm = |channels, name| {
            GroupNorm::load(channels, config.norm_num_groups, config.norm_eps, weights.pp(name))
        };
        let time_use = config.resnet_time_scale_shift;
        let time_outputs = if time_use == TimeScaleShift::ScaleShift { 2 * to } else { to };
        let shortcut = (from != to).then(|| Conv::load(from, to, 1, weights.pp("conv_shortcut")));
        Ok(Self {
            norm1: norm(from, "norm1")?,
            conv1: Conv::load(from, to, 3, weights.pp("conv1"))?,
            time: linear(config.time_dim(), time_outputs, weights.pp("time_emb_proj"))?,
            time_use,
            norm2: norm(to, "norm2")?,
            conv2: Conv::load(to, to, 3, weights.pp("conv2"))?,
            shortcut: shortcut.transpose()?,
            activation: config.act_fn,
            resize: None,
        })
    }

    /// The same block, resizing the image on both of its paths.
    pub(super) fn resizing(self, resize: Resize) -> Self {
        Self { resize: Some(resize), ..self }
    }

    pub(super) fn forward(&self, image: &Tensor, time: &Tensor) -> Result<Tensor> {
        let hidden = image.apply(&self.norm1)?.apply(&self.activation)?;
        let (image, hidden) = match self.resize {
            Some(resize) => (resize(image)?, resize(&hidden)?),
            None => (image.clone(), hidden),
        };
        let hidden = hidden.apply(&self.conv1)?;
        let time = time.apply(&self.activation)?.apply(&self.time)?;
        let hidden = match self.time_use {
            TimeScaleShift::Default => hidden.broadcast_add(&time)?.apply(&self.norm2)?,
            TimeScaleShift::ScaleShift => {
                let time = time.reshape((2, ()))?;
                let (scale, shift) = ((time.get(0)? + 1.0)?, time.get(1)?);
                hidden.apply(&self.norm2)?.broadcast_mul(&scale)?.broadcast_add(&shift)?
            }
        };
        image.apply(&self.shortcut.as_ref())?
            + hidden.apply(&self.activation)?.apply(&self.conv2)?
    }
}

/// Self-attention among the pixels of an image.
pub(super) struct Attention {
    norm: Option<GroupNorm>,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    head_dim: usize,
}

impl Attention {
    pub(super) fn load(
        channels: usize,
        norm_groups: Option<usize>,
        config: &UnetConfig,
        weights: VarBuilder,
    ) -> Result<Self> {
        // Early checkpoints, Google's among them, keep names that diffusers has since changed.
        let [query, key, value, output] = if weights.contains_tensor("query.weight") {
            ["query", "key", "value", "proj_attn"]
        } else {
            ["to_q", "to_k", "to_v", "to_out.0"]
        };
        let head_dim = config.attention_head_dim.unwrap_or(channels);
        let inner = channels / head_dim * head_dim;
        let norm = norm_groups.map(|groups| {
            GroupNorm::load(channels, groups, config.norm_eps, weights.pp("group_norm"))
        });
        Ok(Self {
            norm: norm.transpose()?,
            query: linear(channels, inner, weights.pp(query))?,
            key: linear(channels, inner, weights.pp(key))?,
            value: linear(channels, inner, weights.pp(value))?,
            output: linear(inner, channels, weights.pp(output))?,
            head_dim,
        })
    }
}

impl Module for Attention {
    fn forward(&self, image: &Tensor) -> Result<Tensor> {
        let pixels = image.apply(&self.norm.as_ref())?.flatten_to(1)?;
        let count = pixels.dim(0)?;
        let by_head = |projection: &Linear| {
            let projected = pixels.apply(projection)?.reshape((count, (), self.head_dim))?;
            projected.transpose(0, 1)?.contiguous()
        };
        let query = (by_head(&self.query)? / (self.head_dim as f64).sqrt())?;
        let (key, value) = (by_head(&self.key)?, by_head(&self.value)?);
        let mut parts = Vec::new();
        for part in query.chunk(count.div_ceil(PIXELS_AT_ONCE), 1)? {
            let shares = softmax_last_dim(&part.contiguous()?.matmul(&key.t()?)?)?;
            parts.push(shares.matmul(&value)?.transpose(0, 1)?.flatten_from(1)?);
        }
        let attended = Tensor::cat(&parts, 0)?.contiguous()?.apply(&self.output)?;
        image + attended.reshape(image.shape())?
    }
}
