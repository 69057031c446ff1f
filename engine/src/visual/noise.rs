//! Seeded Gaussian noise, drawn as PyTorch draws it on the CPU.
//!
//! A seed therefore gives the picture that it gives in diffusers.

use std::f32::consts::TAU;

use candle_core::{Device, Result, Tensor};
use rand_mt::Mt;

/// PyTorch turns uniform numbers into normal ones this many at a time.
const BLOCK: usize = 16;

/// The stream of `torch.Generator().manual_seed(seed)`.
#[derive(Clone)]
pub(super) struct Noise(Mt);

impl Noise {
    pub(super) fn new(seed: u64) -> Self {
        // PyTorch, too, reads only the low 32 bits.
        Self(Mt::new(seed as u32))
    }

    /// The next image of noise, as `(height, width, channels)`.
    pub(super) fn image(
        &mut self,
        (height, width, channels): (usize, usize, usize),
    ) -> Result<Tensor> {
        let count = height * width * channels;
        let mut values: Vec<f32> = (0..count / BLOCK).flat_map(|_| self.block()).collect();
        // A ragged end is drawn, thrown away, and covered by a whole new block.
        if count % BLOCK > 0 {
            values.extend((0..count % BLOCK).map(|_| self.uniform()));
            values.truncate(count.saturating_sub(BLOCK));
            values.extend(self.block());
            values.truncate(count);
        }
        let planes = Tensor::from_vec(values, (channels, height, width), &Device::Cpu)?;
        planes.permute((1, 2, 0))?.contiguous()
    }

    /// Box-Muller, pairing the two halves of the block.
    fn block(&mut self) -> [f32; BLOCK] {
        let mut block = std::array::from_fn(|_| self.uniform());
        for first in 0..BLOCK / 2 {
            let second = first + BLOCK / 2;
            let radius = (-2.0 * (1.0 - block[first]).ln()).sqrt();
            let (sin, cos) = (TAU * block[second]).sin_cos();
            (block[first], block[second]) = (radius * cos, radius * sin);
        }
        block
    }

    fn uniform(&mut self) -> f32 {
        const STEPS: u32 = 1 << f32::MANTISSA_DIGITS;
        (self.0.next_u32() % STEPS) as f32 / STEPS as f32
    }
}
