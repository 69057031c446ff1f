//! A `UNet2DModel`'s `config.json`, with diffusers' defaults.

use anyhow::{Result, ensure};
use serde::Deserialize;

/// The shape of a UNet. A value that is not supported fails to parse, naming those that are.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub(crate) struct UnetConfig {
    pub(super) sample_size: Option<SampleSize>,
    pub(super) in_channels: usize,
    pub(super) out_channels: usize,
    pub(super) center_input_sample: bool,
    pub(super) time_embedding_type: TimeEmbeddingType,
    pub(super) time_embedding_dim: Option<usize>,
    pub(super) freq_shift: f32,
    pub(super) flip_sin_to_cos: bool,
    pub(super) down_block_types: Vec<BlockType>,
    pub(super) mid_block_type: Option<MidBlockType>,
    pub(super) up_block_types: Vec<BlockType>,
    pub(super) block_out_channels: Vec<usize>,
    pub(super) layers_per_block: usize,
    pub(super) mid_block_scale_factor: f64,
    pub(super) downsample_padding: usize,
    pub(super) downsample_type: ResampleType,
    pub(super) upsample_type: ResampleType,
    pub(super) act_fn: Activation,
    pub(super) attention_head_dim: Option<usize>,
    pub(super) norm_num_groups: usize,
    pub(super) attn_norm_num_groups: Option<usize>,
    pub(super) norm_eps: f64,
    pub(super) resnet_time_scale_shift: TimeScaleShift,
    pub(super) add_attention: bool,
    pub(super) class_embed_type: Option<String>,
    pub(super) num_class_embeds: Option<usize>,
    pub(super) num_train_timesteps: Option<usize>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged)]
pub(super) enum SampleSize {
    Square(u32),
    HeightWidth(u32, u32),
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum TimeEmbeddingType {
    Positional,
    Learned,
}

/// What a level of the UNet is made of. Its side is given by the list that names it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(super) enum BlockType {
    #[serde(rename = "DownBlock2D", alias = "UpBlock2D")]
    Plain,
    #[serde(rename = "AttnDownBlock2D", alias = "AttnUpBlock2D")]
    Attention,
    #[serde(rename = "ResnetDownsampleBlock2D", alias = "ResnetUpsampleBlock2D")]
    ResnetResampling,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) enum MidBlockType {
    UNetMidBlock2D,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ResampleType {
    Conv,
    Resnet,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Activation {
    #[serde(alias = "swish")]
    Silu,
    Mish,
    Gelu,
    Relu,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TimeScaleShift {
    Default,
    ScaleShift,
}

impl Default for UnetConfig {
    fn default() -> Self {
        use BlockType::{Attention, Plain};
        Self {
            sample_size: None,
            in_channels: 3,
            out_channels: 3,
            center_input_sample: false,
            time_embedding_type: TimeEmbeddingType::Positional,
            time_embedding_dim: None,
            freq_shift: 0.0,
            flip_sin_to_cos: true,
            down_block_types: vec![Plain, Attention, Attention, Attention],
            mid_block_type: Some(MidBlockType::UNetMidBlock2D),
            up_block_types: vec![Attention, Attention, Attention, Plain],
            block_out_channels: vec![224, 448, 672, 896],
            layers_per_block: 2,
            mid_block_scale_factor: 1.0,
            downsample_padding: 1,
            downsample_type: ResampleType::Conv,
            upsample_type: ResampleType::Conv,
            act_fn: Activation::Silu,
            attention_head_dim: Some(8),
            norm_num_groups: 32,
            attn_norm_num_groups: None,
            norm_eps: 1e-5,
            resnet_time_scale_shift: TimeScaleShift::Default,
            add_attention: true,
            class_embed_type: None,
            num_class_embeds: None,
            num_train_timesteps: None,
        }
    }
}

impl UnetConfig {
    /// Refuses what would give a wrong picture or none. The weights' shapes check the rest.
    pub(super) fn validate(&self) -> Result<()> {
        let levels = self.block_out_channels.len();
        ensure!(
            (1..=16).contains(&levels)
                && self.down_block_types.len() == levels
                && self.up_block_types.len() == levels,
            "block_out_channels, down_block_types and up_block_types must have the same length, \
             from 1 to 16"
        );
        ensure!(
            matches!(self.in_channels, 1 | 3),
            "in_channels is {}, but only grey (1) and RGB (3) pixels are supported",
            self.in_channels
        );
        ensure!(
            [self.in_channels, 2 * self.in_channels].contains(&self.out_channels),
            "out_channels must equal in_channels, or twice that with a learned variance"
        );
        ensure!(
            self.class_embed_type.is_none() && self.num_class_embeds.is_none(),
            "class-conditioned UNets are not supported"
        );
        ensure!(self.downsample_padding <= 1, "downsample_padding must be 0 or 1");
        ensure!(self.attention_head_dim != Some(0), "attention_head_dim must not be 0");
        let (width, height) = self.size();
        let multiple = self.size_multiple();
        ensure!(
            [width, height].iter().all(|&side| side > 0 && side.is_multiple_of(multiple)),
            "sample_size must be given, and be a multiple of {multiple}"
        );
        Ok(())
    }

    /// The width and height that the model was trained at.
    pub(crate) fn size(&self) -> (u32, u32) {
        match self.sample_size {
            Some(SampleSize::Square(side)) => (side, side),
            Some(SampleSize::HeightWidth(height, width)) => (width, height),
            None => (0, 0),
        }
    }

    /// Every level but the last halves the image, so its sides must divide by this.
    pub(crate) fn size_multiple(&self) -> u32 {
        1 << (self.block_out_channels.len() - 1)
    }

    pub(crate) fn channels(&self) -> usize {
        self.in_channels
    }

    pub(super) fn time_dim(&self) -> usize {
        self.time_embedding_dim.unwrap_or(4 * self.block_out_channels[0])
    }
}
