//! The pool and its reuse tree, without a model.

use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Computes `tokens` and leaves them behind for reuse.
fn leave_behind(pool: &mut BlockPool, tokens: &[u32]) {
    let mut lease = pool.lease(tokens, tokens.len()).unwrap();
    pool.grow(&mut lease, tokens.len());
    pool.publish(&mut lease, tokens);
    pool.release(lease);
}

#[test]
fn only_whole_blocks_of_a_common_prefix_are_shared() {
    let mut pool = BlockPool::new(8, 2);
    leave_behind(&mut pool, &[1, 2, 3, 4, 5]);
    for (prompt, blocks) in [
        (&[1, 2, 3, 4, 5, 6][..], 2),
        (&[1, 2, 3, 9], 1),
        (&[1, 2, 3], 1),
        (&[3, 4], 0),
        (&[9, 9, 3, 4], 0),
    ] {
        assert_eq!(pool.lookup(prompt).len(), blocks, "{prompt:?}");
    }
}

#[test]
fn the_least_recently_used_prefix_is_evicted_from_its_end() {
    let mut pool = BlockPool::new(4, 1);
    for prompt in [&[1, 2][..], &[3, 4], &[1, 2], &[5]] {
        leave_behind(&mut pool, prompt);
    }
    assert_eq!(pool.lookup(&[1, 2]).len(), 2);
    assert_eq!(pool.lookup(&[3, 4]).len(), 1);
}

#[test]
fn a_promise_evicts_nothing_until_it_is_taken_up() {
    let mut pool = BlockPool::new(4, 1);
    leave_behind(&mut pool, &[1, 2]);
    let lease = pool.lease(&[], 4).unwrap();
    assert!(pool.lease(&[1, 2], 2).is_none());
    pool.release(lease);
    assert_eq!(pool.lookup(&[1, 2]).len(), 2);
}

#[derive(Clone, Debug)]
enum Action {
    Start { tokens: Vec<u32>, shares: bool },
    Compute { request: usize, tokens: usize },
    Cancel { request: usize },
}

fn action() -> impl Strategy<Value = Action> {
    // Two token values make common prefixes the rule.
    let start = (vec(0..2u32, 1..14), proptest::bool::weighted(0.8));
    prop_oneof![
        2 => start.prop_map(|(tokens, shares)| Action::Start { tokens, shares }),
        4 => (0..8usize, 1..6usize).prop_map(|(request, tokens)| Action::Compute { request, tokens }),
        1 => (0..8usize).prop_map(|request| Action::Cancel { request }),
    ]
}

struct Request {
    tokens: Vec<u32>,
    shares: bool,
    computed: usize,
    lease: Lease,
}

/// The pool, beside a model of its memory: each slot holds the whole prefix that it stands for.
struct World {
    pool: BlockPool,
    requests: Vec<Request>,
    memory: HashMap<(BlockId, usize), Vec<u32>>,
}

impl World {
    fn apply(&mut self, action: Action) {
        let size = self.pool.block_size;
        match action {
            Action::Start { tokens, shares } => {
                let prefix = if shares { &tokens[..] } else { &[] };
                if let Some(lease) = self.pool.lease(prefix, tokens.len()) {
                    let computed = lease.blocks.len() * size;
                    self.requests.push(Request { tokens, shares, computed, lease });
                }
            }
            Action::Compute { request, tokens } if request < self.requests.len() => {
                let request = &mut self.requests[request];
                let end = request.tokens.len().min(request.computed + tokens);
                self.pool.grow(&mut request.lease, end);
                for at in request.computed..end {
                    let slot = (request.lease.blocks[at / size], at % size);
                    self.memory.insert(slot, request.tokens[..=at].to_vec());
                }
                request.computed = end;
                if request.shares {
                    self.pool.publish(&mut request.lease, &request.tokens[..end]);
                }
            }
            Action::Cancel { request } if request < self.requests.len() => {
                self.pool.release(self.requests.remove(request).lease);
            }
            _ => {}
        }
    }

    fn check(&self) {
        let (pool, size) = (&self.pool, self.pool.block_size);
        let mut holders = vec![0; pool.states.len()];
        for request in &self.requests {
            request.lease.blocks.iter().for_each(|&block| holders[block] += 1);
            for at in 0..request.computed {
                let slot = (request.lease.blocks[at / size], at % size);
                assert_eq!(self.memory[&slot], request.tokens[..=at], "overwritten");
            }
        }
        for (block, &holders) in holders.iter().enumerate() {
            let spare = pool.free.iter().chain(pool.idle.values());
            assert_eq!(pool.states[block].holders, holders);
            assert_eq!(spare.filter(|&&b| b == block).count(), usize::from(holders == 0), "leaked");
        }
        let still_needed = |r: &Request| r.tokens.len().div_ceil(size) - r.lease.blocks.len();
        let needed: usize = self.requests.iter().map(still_needed).sum();
        assert!(needed <= pool.free.len() + pool.idle.len(), "overcommitted");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_pool_never_leaks_or_overcommits_a_block(
        blocks in 1..16usize,
        block_size in 1..4usize,
        actions in vec(action(), 0..150),
    ) {
        let pool = BlockPool::new(blocks, block_size);
        let mut world = World { pool, requests: Vec::new(), memory: HashMap::new() };
        for action in actions {
            world.apply(action);
            world.check();
        }
        while !world.requests.is_empty() {
            world.apply(Action::Cancel { request: 0 });
        }
        prop_assert_eq!(world.pool.available(), blocks);
    }
}
