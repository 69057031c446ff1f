//! The capacity scheduler: which requests run, and which of their tokens each step computes.
//!
//! A request is admitted only when blocks for its longest reply are promised, so none is ever
//! paused or restarted. Admission is first come, first served, so a large request cannot starve.

mod capacity;

use std::collections::VecDeque;
use std::ops::Range;

pub(crate) use capacity::{Capacity, Encoder, ModelSpec};

use crate::kv::{BlockId, BlockPool, Lease};

/// What a sequence's KV is computed from, which decides whether others may share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Its tokens alone, so equal tokens mean equal blocks.
    Tokens,
    /// Also an encoder's input, which has no tokens to match on.
    Features { positions: usize },
    /// Another server, whose word is not taken on behalf of other requests.
    Transfer,
}

impl Origin {
    /// The positions that cross-attention looks at.
    pub(crate) fn encoder_len(self) -> usize {
        match self {
            Self::Features { positions } => positions,
            Self::Tokens | Self::Transfer => 0,
        }
    }
}

/// A request as the scheduler sees it. `T` is whatever else its owner needs.
pub(crate) struct Sequence<T> {
    /// The prompt, and then each generated token.
    pub tokens: Vec<u32>,
    pub max_len: usize,
    pub origin: Origin,
    pub owner: T,
}

pub(crate) struct Running<T> {
    pub sequence: Sequence<T>,
    /// How many leading tokens have their KV in the blocks.
    computed: usize,
    lease: Lease,
    cross_lease: Lease,
}

impl<T> Running<T> {
    pub(crate) fn computed(&self) -> usize {
        self.computed
    }

    pub(crate) fn blocks(&self) -> &[BlockId] {
        self.lease.blocks()
    }

    pub(crate) fn cross_blocks(&self) -> &[BlockId] {
        self.cross_lease.blocks()
    }
}

/// One running request's share of a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Chunk {
    /// An index into [`Scheduler::running`].
    pub request: usize,
    pub positions: Range<usize>,
}

pub(crate) struct Scheduler<T> {
    capacity: Capacity,
    pool: BlockPool,
    cross_pool: BlockPool,
    waiting: VecDeque<Sequence<T>>,
    running: Vec<Running<T>>,
}

impl<T> Scheduler<T> {
    pub(crate) fn new(capacity: Capacity) -> Self {
        Self {
            capacity,
            pool: BlockPool::new(capacity.blocks, capacity.block_size),
            cross_pool: BlockPool::new(capacity.cross_blocks, capacity.block_size),
            waiting: VecDeque::new(),
            running: Vec::new(),
        }
    }

    /// `sequence` must fit an empty pool: see [`Capacity::check`].
    pub(crate) fn enqueue(&mut self, sequence: Sequence<T>) {
        self.waiting.push_back(sequence);
    }

    pub(crate) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub(crate) fn running(&mut self) -> &mut [Running<T>] {
        &mut self.running
    }

    /// Starts the request that has waited longest, if there is room for it.
    pub(crate) fn admit(&mut self) -> Option<&mut Running<T>> {
        if self.running.len() == self.capacity.max_batch_size {
            return None;
        }
        let next = self.waiting.front()?;
        // The last token is always computed here: its logits choose the first of the reply.
        let before_last = &next.tokens[..next.tokens.len() - 1];
        let prefix = if self.shares(next) { before_last } else { &[] };
        let positions = next.origin.encoder_len();
        let mut cross_lease = self.cross_pool.lease(&[], positions)?;
        let Some(mut lease) = self.pool.lease(prefix, next.max_len) else {
            self.cross_pool.release(cross_lease);
            return None;
        };
        self.cross_pool.grow(&mut cross_lease, positions);
        let mut computed = lease.blocks().len() * self.capacity.block_size;
        if next.origin == Origin::Transfer {
            self.pool.grow(&mut lease, next.tokens.len());
            computed = before_last.len();
        }
        let sequence = self.waiting.pop_front()?;
        self.running.push(Running { sequence, computed, lease, cross_lease });
        self.running.last_mut()
    }

    /// The next step: a token of every reply, and as much of the prompts as the budget allows.
    pub(crate) fn plan(&mut self) -> Vec<Chunk> {
        let mut budget = self.capacity.max_num_tokens;
        let mut chunks = Vec::new();
        for (request, running) in self.running.iter_mut().enumerate() {
            let mut length = running.sequence.tokens.len() - running.computed;
            if length > 1 {
                length = length.min(budget);
                budget -= length;
            }
            if length > 0 {
                let positions = running.computed..running.computed + length;
                self.pool.grow(&mut running.lease, positions.end);
                chunks.push(Chunk { request, positions });
            }
        }
        chunks
    }

    /// Notes that `chunk` was computed. Returns its request if that is now due a new token.
    pub(crate) fn complete(&mut self, chunk: &Chunk) -> Option<&mut Running<T>> {
        let shares = self.shares(&self.running[chunk.request].sequence);
        let running = &mut self.running[chunk.request];
        running.computed = chunk.positions.end;
        if shares {
            let computed = &running.sequence.tokens[..running.computed];
            self.pool.publish(&mut running.lease, computed);
        }
        (running.computed == running.sequence.tokens.len()).then_some(running)
    }

    /// Drops the finished and the cancelled, running or not, and frees their blocks.
    pub(crate) fn retire(&mut self, is_over: impl Fn(&T) -> bool) {
        self.waiting.retain(|sequence| !is_over(&sequence.owner));
        for running in self.running.extract_if(.., |running| is_over(&running.sequence.owner)) {
            self.pool.release(running.lease);
            self.cross_pool.release(running.cross_lease);
        }
    }

    fn shares(&self, sequence: &Sequence<T>) -> bool {
        self.capacity.enable_block_reuse && sequence.origin == Origin::Tokens
    }
}

#[cfg(test)]
mod tests;
