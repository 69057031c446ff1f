//! One forward pass as a model sees it: the tokens of several requests end to end, and
//! attention over each request's own blocks.

use std::ops::Range;

use candle_core::{DType, Device, IndexOp, Result, Tensor};

use crate::kv::{BlockId, KvStore};
use crate::scheduler::{Chunk, Running};

/// A prompt attends in bands of this many rows, each to the keys up to its own end. Few of the
/// scores that the causal mask hides are then computed.
const BAND_ROWS: usize = 64;

pub(super) struct Stores {
    pub own: KvStore,
    pub cross: KvStore,
}

pub(crate) struct Step<'a> {
    parts: Vec<Part<'a>>,
    stores: &'a mut Stores,
}

/// One request's rows of the step.
struct Part<'a> {
    first_row: usize,
    tokens: &'a [u32],
    positions: Range<usize>,
    blocks: &'a [BlockId],
    cross_blocks: &'a [BlockId],
    encoder_len: usize,
    /// Made by the first layer for them all. A lone token needs none.
    causal_mask: Option<Tensor>,
}

impl Part<'_> {
    fn rows(&self, all: &Tensor) -> Result<Tensor> {
        all.narrow(0, self.first_row, self.tokens.len())
    }

    /// The attention of `band`, some of this part's rows, to all that comes before each.
    fn attend_causally(
        &self,
        band: Range<usize>,
        queries: &Tensor,
        [keys, values]: &[Tensor; 2],
    ) -> Result<Tensor> {
        let visible = self.positions.start + band.end;
        let mask = self.causal_mask.as_ref().map(|mask| mask.i((band.clone(), ..visible)));
        let known = [keys.i(..visible)?, values.i(..visible)?];
        attend(&self.rows(queries)?.i(band)?, &known, mask.transpose()?.as_ref())
    }
}

impl<'a> Step<'a> {
    pub(super) fn new<T>(
        chunks: &[Chunk],
        running: &'a [Running<T>],
        stores: &'a mut Stores,
    ) -> Self {
        let mut rows = 0;
        let part = |Chunk { request, positions }: &Chunk| {
            let running = &running[*request];
            rows += positions.len();
            Part {
                first_row: rows - positions.len(),
                tokens: &running.sequence.tokens[positions.clone()],
                positions: positions.clone(),
                blocks: running.blocks(),
                cross_blocks: running.cross_blocks(),
                encoder_len: running.sequence.origin.encoder_len(),
                causal_mask: None,
            }
        };
        Self { parts: chunks.iter().map(part).collect(), stores }
    }

    /// `[row]`, as u32.
    pub(crate) fn tokens(&self) -> Result<Tensor> {
        let tokens = self.parts.iter().flat_map(|part| part.tokens);
        Tensor::from_iter(tokens.copied(), &Device::Cpu)
    }

    /// Each token's position in its own request: `[row]`, as u32.
    pub(crate) fn positions(&self) -> Result<Tensor> {
        let positions = self.parts.iter().flat_map(|part| part.positions.clone());
        Tensor::from_iter(positions.map(|position| position as u32), &Device::Cpu)
    }

    /// Each request's last row of `hidden`: the rows that need logits.
    pub(crate) fn last_rows(&self, hidden: &Tensor) -> Result<Tensor> {
        let last = |part: &Part| (part.first_row + part.tokens.len() - 1) as u32;
        hidden.index_select(&Tensor::from_iter(self.parts.iter().map(last), &Device::Cpu)?, 0)
    }

    /// Stores the new keys and values, and attends causally. All three are `[row, head, dim]`,
    /// unscaled. The result is `[row, head * dim]`.
    pub(crate) fn self_attention(
        &mut self,
        layer: usize,
        queries: &Tensor,
        keys: &Tensor,
        values: &Tensor,
    ) -> Result<Tensor> {
        let store = &mut self.stores.own;
        let mut outputs = Vec::new();
        for part in &mut self.parts {
            let Range { start, end } = part.positions;
            if end - start > 1 && part.causal_mask.is_none() {
                part.causal_mask = Some(causal_mask(start, end)?);
            }
            store.write(layer, part.blocks, start, &[part.rows(keys)?, part.rows(values)?])?;
            let known = store.read(layer, part.blocks, end)?;
            for first in (0..end - start).step_by(BAND_ROWS) {
                let band = first..(first + BAND_ROWS).min(end - start);
                outputs.push(part.attend_causally(band, queries, &known)?);
            }
        }
        Tensor::cat(&outputs, 0)
    }

    /// As [`Self::self_attention`], over what [`super::Model::encode`] gave for each request.
    pub(crate) fn cross_attention(&self, layer: usize, queries: &Tensor) -> Result<Tensor> {
        let outputs = self.parts.iter().map(|part| {
            let encoded = self.stores.cross.read(layer, part.cross_blocks, part.encoder_len)?;
            attend(&part.rows(queries)?, &encoded, None)
        });
        Tensor::cat(&outputs.collect::<Result<Vec<_>>>()?, 0)
    }
}

/// `[end - start, end]`: minus infinity where a key comes after the query, else zero.
fn causal_mask(start: usize, end: usize) -> Result<Tensor> {
    let range = |from: usize| Tensor::arange(from as u32, end as u32, &Device::Cpu);
    let is_visible = range(0)?.unsqueeze(0)?.broadcast_le(&range(start)?.unsqueeze(1)?)?;
    is_visible.to_dtype(DType::F32)?.log()
}

fn attend(queries: &Tensor, [keys, values]: &[Tensor; 2], mask: Option<&Tensor>) -> Result<Tensor> {
    let (rows, heads, dim) = queries.dims3()?;
    let (known, kv_heads, _) = keys.dims3()?;
    // Query heads that share a key head are stacked, so that keys need not be repeated.
    // candle's matmul can be silently wrong on a transposed left side, so this one is contiguous.
    let queries = (queries * (dim as f64).powf(-0.5))?.transpose(0, 1)?.contiguous()?;
    let queries = queries.reshape((kv_heads, (), dim))?;
    let mut scores = queries.matmul(&keys.permute((1, 2, 0))?)?;
    if let Some(mask) = mask {
        let by_head = scores.reshape((heads, rows, known))?;
        scores = by_head.broadcast_add(mask)?.reshape(scores.shape())?;
    }
    let mixed = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&values.transpose(0, 1)?)?;
    mixed.reshape((heads, rows, dim))?.transpose(0, 1)?.reshape((rows, heads * dim))
}
