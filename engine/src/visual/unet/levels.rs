//! The levels of the UNet: down the contracting side, through the middle, and up again.

use candle_core::{Context, Result, Tensor};
use candle_nn::VarBuilder;

use super::blocks::{Attention, Resnet};
use super::config::{BlockType, ResampleType, TimeScaleShift, UnetConfig};
use super::layers::{Conv, double, halve};

/// A residual block and the attention that may follow it.
struct Layer {
    resnet: Resnet,
    attention: Option<Attention>,
}

impl Layer {
    fn load(
        index: usize,
        (from, to): (usize, usize),
        block: BlockType,
        config: &UnetConfig,
        weights: &VarBuilder,
    ) -> Result<Self> {
        let attention = (block == BlockType::Attention).then(|| {
            let groups = Some(config.norm_num_groups);
            Attention::load(to, groups, config, weights.pp("attentions").pp(index))
        });
        Ok(Self {
            resnet: Resnet::load(from, to, config, weights.pp("resnets").pp(index))?,
            attention: attention.transpose()?,
        })
    }

    fn forward(&self, image: &Tensor, time: &Tensor) -> Result<Tensor> {
        self.resnet.forward(image, time)?.apply(&self.attention.as_ref())
    }
}

enum Resampler {
    Down(Conv),
    Up(Conv),
    Resnet(Box<Resnet>),
}

impl Resampler {
    /// Whether a level resamples with a residual block. Only attention levels heed the config.
    fn is_resnet(block: BlockType, configured: ResampleType) -> bool {
        match block {
            BlockType::Plain => false,
            BlockType::Attention => configured == ResampleType::Resnet,
            BlockType::ResnetResampling => true,
        }
    }

    fn down(
        channels: usize,
        block: BlockType,
        config: &UnetConfig,
        weights: VarBuilder,
    ) -> Result<Self> {
        Ok(if Self::is_resnet(block, config.downsample_type) {
            Self::Resnet(Resnet::load(channels, channels, config, weights)?.resizing(halve).into())
        } else {
            let conv = Conv::load(channels, channels, 3, weights.pp("conv"))?;
            Self::Down(conv.halving(config.downsample_padding))
        })
    }

    fn up(
        channels: usize,
        block: BlockType,
        config: &UnetConfig,
        weights: VarBuilder,
    ) -> Result<Self> {
        Ok(if Self::is_resnet(block, config.upsample_type) {
            Self::Resnet(Resnet::load(channels, channels, config, weights)?.resizing(double).into())
        } else {
            Self::Up(Conv::load(channels, channels, 3, weights.pp("conv"))?)
        })
    }

    fn forward(&self, image: &Tensor, time: &Tensor) -> Result<Tensor> {
        match self {
            Self::Down(conv) => image.apply(conv),
            Self::Up(conv) => double(image)?.apply(conv),
            Self::Resnet(resnet) => resnet.forward(image, time),
        }
    }
}

/// The layers at one resolution, and the step to the next.
pub(super) struct Level {
    layers: Vec<Layer>,
    resampler: Option<Resampler>,
}

impl Level {
    /// Level `index` of the contracting side.
    pub(super) fn load_down(
        index: usize,
        config: &UnetConfig,
        weights: VarBuilder,
    ) -> Result<Self> {
        let (widths, block) = (&config.block_out_channels, config.down_block_types[index]);
        let (above, channels) = (widths[index.saturating_sub(1)], widths[index]);
        let layers = (0..config.layers_per_block).map(|layer| {
            let from = if layer == 0 { above } else { channels };
            Layer::load(layer, (from, channels), block, config, &weights)
        });
        let resampler = (index + 1 < widths.len())
            .then(|| Resampler::down(channels, block, config, weights.pp("downsamplers.0")));
        Ok(Self { layers: layers.collect::<Result<_>>()?, resampler: resampler.transpose()? })
    }

    /// Level `index` of the expanding side, counted from the bottom.
    pub(super) fn load_up(index: usize, config: &UnetConfig, weights: VarBuilder) -> Result<Self> {
        let (widths, block) = (&config.block_out_channels, config.up_block_types[index]);
        let bottom = widths.len() - 1;
        let depth = bottom - index;
        let channels = widths[depth];
        let (above, below) = (widths[depth.saturating_sub(1)], widths[bottom.min(depth + 1)]);
        let layers = (0..=config.layers_per_block).map(|layer| {
            let from = if layer == 0 { below } else { channels };
            let skip = if layer == config.layers_per_block { above } else { channels };
            Layer::load(layer, (from + skip, channels), block, config, &weights)
        });
        let resampler =
            (depth > 0).then(|| Resampler::up(channels, block, config, weights.pp("upsamplers.0")));
        Ok(Self { layers: layers.collect::<Result<_>>()?, resampler: resampler.transpose()? })
    }

    /// Runs a contracting level, leaving each output in `skips` for the expanding side.
    pub(super) fn descend(
        &self,
        mut image: Tensor,
        time: &Tensor,
        skips: &mut Vec<Tensor>,
    ) -> Result<Tensor> {
        for layer in &self.layers {
            image = layer.forward(&image, time)?;
            skips.push(image.clone());
        }
        if let Some(resampler) = &self.resampler {
            image = resampler.forward(&image, time)?;
            skips.push(image.clone());
        }
        Ok(image)
    }

    /// Runs an expanding level, taking one of `skips` for each layer.
    pub(super) fn ascend(
        &self,
        mut image: Tensor,
        time: &Tensor,
        skips: &mut Vec<Tensor>,
    ) -> Result<Tensor> {
        for layer in &self.layers {
            let skip = skips.pop().context("the UNet's two sides do not match")?;
            image = layer.forward(&Tensor::cat(&[image, skip], 2)?, time)?;
        }
        match &self.resampler {
            Some(resampler) => resampler.forward(&image, time),
            None => Ok(image),
        }
    }
}

pub(super) struct Middle {
    first: Resnet,
    attention: Option<Attention>,
    second: Resnet,
    /// What each block's output is divided by.
    scale: f64,
}

impl Middle {
    pub(super) fn load(config: &UnetConfig, weights: VarBuilder) -> Result<Self> {
        let channels = config.block_out_channels[config.block_out_channels.len() - 1];
        let is_normalised = config.resnet_time_scale_shift == TimeScaleShift::Default;
        let groups =
            config.attn_norm_num_groups.or(is_normalised.then_some(config.norm_num_groups));
        let attention = (config.add_attention)
            .then(|| Attention::load(channels, groups, config, weights.pp("attentions.0")));
        Ok(Self {
            first: Resnet::load(channels, channels, config, weights.pp("resnets.0"))?,
            attention: attention.transpose()?,
            second: Resnet::load(channels, channels, config, weights.pp("resnets.1"))?,
            scale: config.mid_block_scale_factor,
        })
    }

    pub(super) fn forward(&self, image: &Tensor, time: &Tensor) -> Result<Tensor> {
        let mut image = (self.first.forward(image, time)? / self.scale)?;
        if let Some(attention) = &self.attention {
            image = (image.apply(attention)? / self.scale)?;
        }
        self.second.forward(&image, time)? / self.scale
    }
}
