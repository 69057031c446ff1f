//! diffusers' `UNet2DModel`: from a noisy image and its timestep to a prediction.
//!
//! It takes one image at a time. A batch gains little on a CPU, and this way an image's
//! arithmetic, down to its rounding, cannot depend on what it was batched with.

mod blocks;
mod config;
mod layers;
mod levels;

use anyhow::Context;
use candle_core::{Device, Result, Tensor};
use candle_nn::{Linear, VarBuilder, linear};

pub(super) use config::UnetConfig;

use config::TimeEmbeddingType;
use layers::{Conv, GroupNorm};
use levels::{Level, Middle};

pub(super) struct Unet {
    config: UnetConfig,
    /// A row for each timestep, in a model that learned them.
    time_table: Option<Tensor>,
    time_in: Linear,
    time_out: Linear,
    conv_in: Conv,
    down: Vec<Level>,
    middle: Option<Middle>,
    up: Vec<Level>,
    norm_out: GroupNorm,
    conv_out: Conv,
}

impl Unet {
    pub(super) fn load(config: UnetConfig, weights: VarBuilder) -> anyhow::Result<Self> {
        config.validate()?;
        let (channels, time_dim) = (config.block_out_channels[0], config.time_dim());
        let time_table = match config.time_embedding_type {
            TimeEmbeddingType::Positional => None,
            TimeEmbeddingType::Learned => {
                let rows = config.num_train_timesteps.context("num_train_timesteps is missing")?;
                Some(weights.get((rows, channels), "time_proj.weight")?)
            }
        };
        let levels = 0..config.block_out_channels.len();
        let down = |index| Level::load_down(index, &config, weights.pp("down_blocks").pp(index));
        let up = |index| Level::load_up(index, &config, weights.pp("up_blocks").pp(index));
        let middle = config.mid_block_type.map(|_| Middle::load(&config, weights.pp("mid_block")));
        let (groups, eps) = (config.norm_num_groups, config.norm_eps);
        Ok(Self {
            time_table,
            time_in: linear(channels, time_dim, weights.pp("time_embedding.linear_1"))?,
            time_out: linear(time_dim, time_dim, weights.pp("time_embedding.linear_2"))?,
            conv_in: Conv::load(config.in_channels, channels, 3, weights.pp("conv_in"))?,
            down: levels.clone().map(down).collect::<Result<_>>()?,
            middle: middle.transpose()?,
            up: levels.map(up).collect::<Result<_>>()?,
            norm_out: GroupNorm::load(channels, groups, eps, weights.pp("conv_norm_out"))?,
            conv_out: Conv::load(channels, config.out_channels, 3, weights.pp("conv_out"))?,
            config,
        })
    }

    pub(super) fn config(&self) -> &UnetConfig {
        &self.config
    }

    /// The prediction for a `(height, width, channels)` sample, in the same shape.
    pub(super) fn forward(&self, sample: &Tensor, timestep: usize) -> Result<Tensor> {
        let time = self.embed(timestep)?.apply(&self.time_in)?.silu()?.apply(&self.time_out)?;
        let mut image = match self.config.center_input_sample {
            true => sample.affine(2.0, -1.0)?.apply(&self.conv_in)?,
            false => sample.apply(&self.conv_in)?,
        };
        let mut skips = vec![image.clone()];
        for level in &self.down {
            image = level.descend(image, &time, &mut skips)?;
        }
        if let Some(middle) = &self.middle {
            image = middle.forward(&image, &time)?;
        }
        for level in &self.up {
            image = level.ascend(image, &time, &mut skips)?;
        }
        let output = image.apply(&self.norm_out)?.silu()?.apply(&self.conv_out)?;
        // Further channels hold a learned variance, for which DDIM has no use.
        output.narrow(2, 0, self.config.in_channels)?.contiguous()
    }

    fn embed(&self, timestep: usize) -> Result<Tensor> {
        if let Some(table) = &self.time_table {
            return table.narrow(0, timestep, 1);
        }
        let channels = self.config.block_out_channels[0];
        let half = channels / 2;
        let angles = (0..half).map(|index| {
            let exponent = -10_000f32.ln() * index as f32 / (half as f32 - self.config.freq_shift);
            timestep as f32 * exponent.exp()
        });
        let mut waves: Vec<f32> =
            angles.clone().map(f32::sin).chain(angles.map(f32::cos)).collect();
        if self.config.flip_sin_to_cos {
            waves.rotate_left(half);
        }
        waves.resize(channels, 0.0);
        Tensor::from_vec(waves, (1, channels), &Device::Cpu)
    }
}
