//! The tensors behind a pool's blocks: writes and gathers keys and values by block table.

use std::ops::Range;

use anyhow::ensure;
use candle_core::{DType, Device, IndexOp, Result, Tensor};

use super::BlockId;

/// What one token leaves in the cache: a key and a value for each head of each layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KvShape {
    pub layers: usize,
    pub heads: usize,
    pub head_dim: usize,
}

impl KvShape {
    pub(crate) fn bytes(self, tokens: usize) -> usize {
        let per_token = self.layers * 2 * self.heads * self.head_dim * size_of::<f32>();
        per_token.saturating_mul(tokens)
    }

    /// The dimensions of what [`KvStore::export`] gives.
    pub(crate) fn exported_dims(self, tokens: usize) -> [usize; 5] {
        [self.layers, 2, tokens, self.heads, self.head_dim]
    }
}

pub(crate) struct KvStore {
    block_size: usize,
    /// Each layer's keys and values, both `[slot, head, dim]`.
    layers: Vec<[Tensor; 2]>,
}

impl KvStore {
    /// The system backs this memory only as blocks are first written.
    pub(crate) fn new(shape: KvShape, blocks: usize, block_size: usize) -> anyhow::Result<Self> {
        let slots = blocks.saturating_mul(block_size);
        // A failed allocation in candle would abort the process.
        ensure!(
            Vec::<u8>::new().try_reserve_exact(shape.bytes(slots)).is_ok(),
            "a KV pool of {slots} tokens needs {} MiB, more than this machine has; lower \
             `kv_cache_config.max_tokens` or `max_cross_tokens`",
            shape.bytes(slots) >> 20
        );
        let zeros =
            || Tensor::zeros((slots, shape.heads, shape.head_dim), DType::F32, &Device::Cpu);
        let layers = (0..shape.layers).map(|_| Ok([zeros()?, zeros()?]));
        Ok(Self { block_size, layers: layers.collect::<Result<_>>()? })
    }

    /// Stores keys and values, both `[token, head, dim]`, from position `start` of a sequence.
    pub(crate) fn write(
        &mut self,
        layer: usize,
        blocks: &[BlockId],
        start: usize,
        keys_and_values: &[Tensor; 2],
    ) -> Result<()> {
        let runs = self.runs(blocks, start..start + keys_and_values[0].dim(0)?);
        for (stored, new) in self.layers[layer].iter().zip(keys_and_values) {
            let mut written = 0;
            for run in &runs {
                stored.slice_set(
                    &new.narrow(0, written, run.len())?.contiguous()?,
                    0,
                    run.start,
                )?;
                written += run.len();
            }
        }
        Ok(())
    }

    /// The keys and values of a sequence's first `tokens` tokens. Adjacent blocks are not copied,
    /// so the result is good only until the next write to them.
    pub(crate) fn read(
        &self,
        layer: usize,
        blocks: &[BlockId],
        tokens: usize,
    ) -> Result<[Tensor; 2]> {
        let runs = self.runs(blocks, 0..tokens);
        let gather = |stored: &Tensor| {
            let parts = runs.iter().map(|run| stored.narrow(0, run.start, run.len()));
            Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0)
        };
        let [keys, values] = &self.layers[layer];
        Ok([gather(keys)?, gather(values)?])
    }

    /// A copy of a sequence's KV, `[layer, key or value, token, head, dim]`. It does not depend
    /// on the block size.
    pub(crate) fn export(&self, blocks: &[BlockId], tokens: usize) -> Result<Tensor> {
        let layer = |layer| Tensor::stack(&self.read(layer, blocks, tokens)?, 0);
        Tensor::stack(&(0..self.layers.len()).map(layer).collect::<Result<Vec<_>>>()?, 0)
    }

    pub(crate) fn import(&mut self, blocks: &[BlockId], kv: &Tensor) -> Result<()> {
        (0..self.layers.len()).try_for_each(|layer| {
            self.write(layer, blocks, 0, &[kv.i((layer, 0))?, kv.i((layer, 1))?])
        })
    }

    /// The slots of a sequence's `positions`, with neighbours joined.
    fn runs(&self, blocks: &[BlockId], positions: Range<usize>) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let mut position = positions.start;
        while position < positions.end {
            let offset = position % self.block_size;
            let slot = blocks[position / self.block_size] * self.block_size + offset;
            let length = (self.block_size - offset).min(positions.end - position);
            match runs.last_mut() {
                Some(last) if last.end == slot => last.end += length,
                _ => runs.push(slot..slot + length),
            }
            position += length;
        }
        runs
    }
}
