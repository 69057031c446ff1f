//! Scheduling and pool sizes, without a model.

use serde_json::{Value, json};

use super::*;
use crate::kv::KvShape;

const WHISPER: Option<Encoder> = Some(Encoder { max_source_positions: Some(1500) });
const CLIP: Origin = Origin::Features { positions: 1500 };

fn capacity(encoder: Option<Encoder>, config: Value) -> anyhow::Result<Capacity> {
    let kv = KvShape { layers: 1, heads: 1, head_dim: 1 };
    let spec = ModelSpec { kv, max_positions: 448, encoder };
    Capacity::new(&spec, &serde_json::from_value(config)?)
}

/// A scheduler of named requests.
fn scheduler(encoder: Option<Encoder>, config: Value) -> Scheduler<char> {
    Scheduler::new(capacity(encoder, config).unwrap())
}

fn enqueue(
    scheduler: &mut Scheduler<char>,
    owner: char,
    origin: Origin,
    prompt: u32,
    max_len: usize,
) {
    let tokens = (0..prompt).collect();
    scheduler.enqueue(Sequence { tokens, max_len, origin, owner });
}

fn admit_all(scheduler: &mut Scheduler<char>) -> String {
    std::iter::from_fn(|| Some(scheduler.admit()?.sequence.owner)).collect()
}

/// Runs one step, and returns the positions that it computed for each request.
fn step(scheduler: &mut Scheduler<char>) -> Vec<Range<usize>> {
    let chunks = scheduler.plan();
    for chunk in &chunks {
        if let Some(running) = scheduler.complete(chunk) {
            running.sequence.tokens.push(0);
        }
    }
    chunks.into_iter().map(|chunk| chunk.positions).collect()
}

#[test]
fn a_request_waits_in_turn_until_its_blocks_are_sure_and_cancelling_frees_them() {
    let mut scheduler = scheduler(None, json!({"kv_cache_config": {"max_tokens": 64}}));
    for (owner, max_len) in [('a', 48), ('b', 32), ('c', 16), ('d', 16)] {
        enqueue(&mut scheduler, owner, Origin::Tokens, 2, max_len);
    }
    assert_eq!(admit_all(&mut scheduler), "a", "c would fit, but b came first");
    step(&mut scheduler);
    scheduler.retire(|owner| "ac".contains(*owner));
    assert_eq!(admit_all(&mut scheduler), "bd");
    scheduler.retire(|_| true);
    assert_eq!(scheduler.pool.available(), 4);
}

#[test]
fn replies_decode_together_while_a_long_prompt_is_computed_in_chunks() {
    let mut scheduler = scheduler(None, json!({"max_num_tokens": 8, "max_batch_size": 2}));
    for (owner, prompt) in [('a', 3), ('b', 15), ('c', 1)] {
        enqueue(&mut scheduler, owner, Origin::Tokens, prompt, 32);
    }
    assert_eq!(admit_all(&mut scheduler), "ab");
    assert_eq!(step(&mut scheduler), [0..3, 0..5]);
    assert_eq!(step(&mut scheduler), [3..4, 5..13]);
    assert_eq!(step(&mut scheduler), [4..5, 13..15]);
    assert_eq!(step(&mut scheduler), [5..6, 15..16]);
}

#[test]
fn only_kv_computed_here_from_tokens_alone_is_reused() {
    for (first, second, reuse, reused) in [
        (Origin::Tokens, Origin::Tokens, true, 32),
        (Origin::Tokens, Origin::Tokens, false, 0),
        (CLIP, CLIP, true, 0),
        (Origin::Tokens, CLIP, true, 0),
        (CLIP, Origin::Tokens, true, 0),
        (Origin::Transfer, Origin::Tokens, true, 0),
    ] {
        let config = json!({"kv_cache_config": {"enable_block_reuse": reuse}});
        let mut scheduler = scheduler(WHISPER, config);
        enqueue(&mut scheduler, 'a', first, 48, 64);
        let first_cross = scheduler.admit().unwrap().cross_blocks().to_vec();
        step(&mut scheduler);
        enqueue(&mut scheduler, 'b', second, 48, 64);
        let running = scheduler.admit().unwrap();
        assert_eq!(running.computed(), reused, "{first:?} then {second:?}");
        assert!(running.cross_blocks().iter().all(|block| !first_cross.contains(block)));
    }
}

#[test]
fn a_clip_waits_for_the_cross_attention_pool() {
    let mut scheduler = scheduler(WHISPER, json!({"kv_cache_config": {"max_cross_tokens": 1500}}));
    enqueue(&mut scheduler, 'a', CLIP, 4, 448);
    enqueue(&mut scheduler, 'b', CLIP, 4, 448);
    assert_eq!(admit_all(&mut scheduler), "a");
    scheduler.retire(|owner| *owner == 'a');
    assert_eq!(admit_all(&mut scheduler), "b");
}

#[test]
fn the_decoders_limit_sizes_the_cross_pool_only_when_the_encoder_declares_none() {
    let undeclared = Some(Encoder { max_source_positions: None });
    for (encoder, max_input_len, positions, blocks) in [
        (WHISPER, 1024, 1500, 94),
        (WHISPER, 4096, 1500, 94),
        (undeclared, 1024, 1024, 64),
        (None, 1024, 0, 0),
    ] {
        let config = json!({"max_input_len": max_input_len, "max_batch_size": 1});
        let capacity = capacity(encoder, config).unwrap();
        assert_eq!((capacity.max_encoder_len, capacity.cross_blocks), (positions, blocks));
    }
}

#[test]
fn a_cross_pool_too_small_for_one_request_is_refused_with_the_numbers() {
    let config = json!({"kv_cache_config": {"max_cross_tokens": 1024}});
    let error = capacity(WHISPER, config).unwrap_err().to_string();
    assert!(error.contains("holds 1024 positions, and one request needs 1500"), "{error}");
}
