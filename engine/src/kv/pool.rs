//! A fixed pool of blocks: who holds each, which are promised, and which is evicted next.

use std::collections::BTreeMap;

use super::BlockId;
use super::tree::ReuseTree;

/// Each block is free, held by leases, or idle: held by none but kept for reuse.
pub struct BlockPool {
    block_size: usize,
    free: Vec<BlockId>,
    /// By the time of release. A lease holds all of a block's ancestors and releases them after
    /// it, so the first entry is both the least recently used and a leaf.
    idle: BTreeMap<u64, BlockId>,
    states: Vec<BlockState>,
    tree: ReuseTree,
    /// Blocks that leases may still take. They stay free or idle until then.
    promised: usize,
    clock: u64,
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    holders: usize,
    released_at: u64,
}

/// One request's blocks, in order, and the promise of the rest.
#[must_use = "a lease keeps its blocks until it is released"]
pub struct Lease {
    blocks: Vec<BlockId>,
    promised: usize,
    /// How many of the leading blocks are in the reuse tree.
    published: usize,
}

impl Lease {
    pub(crate) fn blocks(&self) -> &[BlockId] {
        &self.blocks
    }
}

impl BlockPool {
    /// A pool of `blocks` blocks of `block_size` tokens.
    pub fn new(blocks: usize, block_size: usize) -> Self {
        Self {
            block_size,
            free: (0..blocks).rev().collect(),
            idle: BTreeMap::new(),
            states: vec![BlockState::default(); blocks],
            tree: ReuseTree::default(),
            promised: 0,
            clock: 0,
        }
    }

    /// The blocks that a new lease can count on.
    pub(crate) fn available(&self) -> usize {
        self.free.len() + self.idle.len() - self.promised
    }

    /// The blocks that hold the longest known prefix of `tokens`.
    pub fn lookup(&self, tokens: &[u32]) -> Vec<BlockId> {
        let mut parent = None;
        let descend = |block_tokens| {
            parent = self.tree.child(parent, block_tokens);
            parent
        };
        tokens.chunks_exact(self.block_size).map_while(descend).collect()
    }

    /// Room for `tokens` tokens, starting with what is known of `prefix`. `None` unless all of
    /// it is sure to be there when it is needed.
    pub fn lease(&mut self, prefix: &[u32], tokens: usize) -> Option<Lease> {
        let blocks = self.lookup(&prefix[..prefix.len().min(tokens)]);
        let promised = tokens.div_ceil(self.block_size) - blocks.len();
        let is_idle = |block: &&BlockId| self.states[**block].holders == 0;
        if promised + blocks.iter().filter(is_idle).count() > self.available() {
            return None;
        }
        blocks.iter().for_each(|&block| self.hold(block));
        self.promised += promised;
        Some(Lease { published: blocks.len(), blocks, promised })
    }

    /// Takes promised blocks until `lease` covers `tokens` tokens.
    pub fn grow(&mut self, lease: &mut Lease, tokens: usize) {
        while lease.blocks.len() * self.block_size < tokens {
            assert!(lease.promised > 0, "a lease stays within its promise");
            let block = self.free.pop().unwrap_or_else(|| self.evict());
            self.states[block].holders = 1;
            self.promised -= 1;
            lease.promised -= 1;
            lease.blocks.push(block);
        }
    }

    /// Offers for reuse the whole blocks of `computed`, the tokens whose KV `lease` now holds.
    pub fn publish(&mut self, lease: &mut Lease, computed: &[u32]) {
        for tokens in computed.chunks_exact(self.block_size).skip(lease.published) {
            let parent = lease.blocks[..lease.published].last().copied();
            let own = &mut lease.blocks[lease.published];
            match self.tree.child(parent, tokens) {
                // Another request computed the same block meanwhile. One copy is enough.
                Some(twin) => {
                    self.hold(twin);
                    self.let_go(std::mem::replace(own, twin));
                }
                None => self.tree.insert(parent, tokens, *own),
            }
            lease.published += 1;
        }
    }

    /// Gives back the blocks of `lease`, and its promise.
    pub fn release(&mut self, lease: Lease) {
        self.promised -= lease.promised;
        for block in lease.blocks.into_iter().rev() {
            self.let_go(block);
        }
    }

    fn hold(&mut self, block: BlockId) {
        let state = &mut self.states[block];
        if state.holders == 0 {
            self.idle.remove(&state.released_at);
        }
        state.holders += 1;
    }

    fn let_go(&mut self, block: BlockId) {
        let state = &mut self.states[block];
        state.holders -= 1;
        if state.holders > 0 {
            return;
        }
        if self.tree.contains(block) {
            self.clock += 1;
            state.released_at = self.clock;
            self.idle.insert(self.clock, block);
        } else {
            self.free.push(block);
        }
    }

    fn evict(&mut self) -> BlockId {
        let (_, block) = self.idle.pop_first().expect("a promised block is free or idle");
        self.tree.remove_leaf(block);
        block
    }
}

#[cfg(test)]
mod tests;
