//! KV memory: a pool that accounts for blocks, a tree that finds them again, and their tensors.

mod pool;
mod store;
mod tree;

pub use pool::{BlockPool, Lease};
pub(crate) use store::{KvShape, KvStore};

/// A block's index in its pool.
pub(crate) type BlockId = usize;
