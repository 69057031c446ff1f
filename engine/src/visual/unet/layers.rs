//! Convolution, normalisation and resampling of one `(height, width, channels)` image.
//!
//! With channels last, a convolution is a gather of rows and one matrix product. candle's
//! `conv2d` instead reorders its whole kernel on every call, which costs more than the product.

use candle_core::{Module, Result, Tensor, bail};
use candle_nn::{Linear, VarBuilder};

use super::config::Activation;

/// Pixels worked on at once. It bounds the scratch memory of a large image.
pub(super) const PIXELS_AT_ONCE: usize = 1024;

/// The index for which `index_select` gives a row of zeros.
const PADDING: u32 = u32::MAX;

pub(super) struct Conv {
    /// From a pixel's neighbourhood, laid out as `(row, column, channel)`, to its output.
    linear: Linear,
    side: usize,
    stride: usize,
    /// Rows and columns of zeros before the image. Those after it follow from the output's size.
    padding: usize,
}

impl Conv {
    /// A convolution that keeps the image's size.
    pub(super) fn load(from: usize, to: usize, side: usize, weights: VarBuilder) -> Result<Self> {
        let kernel = weights.get((to, from, side, side), "weight")?;
        let kernel = kernel.permute((0, 2, 3, 1))?.reshape((to, side * side * from))?;
        let linear = Linear::new(kernel, Some(weights.get(to, "bias")?));
        Ok(Self { linear, side, stride: 1, padding: side / 2 })
    }

    /// The same convolution, halving the image.
    pub(super) fn halving(self, padding: usize) -> Self {
        Self { stride: 2, padding, ..self }
    }

    /// For each output pixel in turn, the input pixels that it reads.
    fn neighbourhoods(&self, height: usize, width: usize) -> Vec<u32> {
        let mut pixels = Vec::with_capacity(height * width * self.side * self.side);
        for top in (0..height).step_by(self.stride) {
            for left in (0..width).step_by(self.stride) {
                for row in top..top + self.side {
                    for column in left..left + self.side {
                        let y = row.wrapping_sub(self.padding);
                        let x = column.wrapping_sub(self.padding);
                        let inside = y < height && x < width;
                        pixels.push(if inside { (y * width + x) as u32 } else { PADDING });
                    }
                }
            }
        }
        pixels
    }
}

impl Module for Conv {
    fn forward(&self, image: &Tensor) -> Result<Tensor> {
        let (height, width, channels) = image.dims3()?;
        let pixels = image.reshape((height * width, channels))?;
        if self.side == 1 {
            return pixels.apply(&self.linear)?.reshape((height, width, ()));
        }
        let area = self.side * self.side;
        let mut parts = Vec::new();
        for part in self.neighbourhoods(height, width).chunks(PIXELS_AT_ONCE * area) {
            let patches = pixels.index_select(&Tensor::new(part, image.device())?, 0)?;
            parts.push(self.linear.forward(&patches.reshape(((), area * channels))?)?);
        }
        Tensor::cat(&parts, 0)?.reshape((height / self.stride, width / self.stride, ()))
    }
}

pub(super) struct GroupNorm {
    weight: Tensor,
    bias: Tensor,
    groups: usize,
    eps: f64,
}

impl GroupNorm {
    pub(super) fn load(
        channels: usize,
        groups: usize,
        eps: f64,
        weights: VarBuilder,
    ) -> Result<Self> {
        if groups == 0 || !channels.is_multiple_of(groups) {
            bail!("{channels} channels do not divide into {groups} groups");
        }
        let (weight, bias) = (weights.get(channels, "weight")?, weights.get(channels, "bias")?);
        Ok(Self { weight, bias, groups, eps })
    }

    /// For each channel, the mean of its group over all pixels.
    fn group_means(&self, pixels: &Tensor) -> Result<Tensor> {
        let (count, channels) = pixels.dims2()?;
        // A product, since candle sums quickly only along the last dimension.
        let shares = Tensor::full(1.0 / count as f32, (1, count), pixels.device())?.contiguous()?;
        let by_group = shares.matmul(pixels)?.reshape((self.groups, ()))?;
        by_group.mean_keepdim(1)?.broadcast_as(by_group.shape())?.reshape(channels)
    }
}

impl Module for GroupNorm {
    fn forward(&self, image: &Tensor) -> Result<Tensor> {
        let pixels = image.flatten_to(1)?;
        let centred = pixels.broadcast_sub(&self.group_means(&pixels)?)?;
        let deviation = (self.group_means(&centred.sqr()?)? + self.eps)?.sqrt()?;
        let scaled = centred.broadcast_mul(&(&self.weight / deviation)?)?;
        scaled.broadcast_add(&self.bias)?.reshape(image.shape())
    }
}

impl Module for Activation {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        match self {
            Self::Silu => input.silu(),
            Self::Mish => input * (input.exp()? + 1.0)?.log()?.tanh()?,
            Self::Gelu => input.gelu_erf(),
            Self::Relu => input.relu(),
        }
    }
}

/// Doubles both sides by repeating each pixel.
pub(super) fn double(image: &Tensor) -> Result<Tensor> {
    let (height, width, channels) = image.dims3()?;
    image
        .reshape((height, 1, width, 1, channels))?
        .broadcast_as((height, 2, width, 2, channels))?
        .reshape((2 * height, 2 * width, channels))
}

/// Halves both sides by averaging each square of four pixels.
pub(super) fn halve(image: &Tensor) -> Result<Tensor> {
    let (height, width, channels) = image.dims3()?;
    image.reshape((height / 2, 2, width / 2, 2, channels))?.mean((1, 3))
}
