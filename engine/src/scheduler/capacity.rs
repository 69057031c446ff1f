//! Sizes a model's pools from its own limits and the config, and says what can never fit them.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};

use crate::api::ApiError;
use crate::config::Config;
use crate::kv::KvShape;

/// Eight requests of 2,048 tokens. That is 720 MiB for SmolLM2-135M, once every block is used.
const DEFAULT_POOL_TOKENS: usize = 16_384;

/// What a model declares of itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ModelSpec {
    /// For self-attention, and for cross-attention if there is an encoder.
    pub kv: KvShape,
    /// The longest sequence that the decoder takes.
    pub max_positions: usize,
    pub encoder: Option<Encoder>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoder {
    /// The longest output of the encoder, if the model says.
    pub max_source_positions: Option<usize>,
}

/// The limits that one model is served under.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub max_batch_size: usize,
    pub max_num_tokens: usize,
    pub max_input_len: usize,
    pub max_seq_len: usize,
    /// Zero without an encoder, as is `cross_blocks`.
    pub max_encoder_len: usize,
    pub enable_block_reuse: bool,
    pub block_size: usize,
    pub blocks: usize,
    pub cross_blocks: usize,
}

impl Capacity {
    pub(crate) fn new(spec: &ModelSpec, config: &Config) -> Result<Self> {
        let kv = &config.kv_cache_config;
        let (block_size, batch) = (kv.tokens_per_block.get(), config.max_batch_size.get());
        let max_seq_len = (config.max_seq_len)
            .map_or(spec.max_positions, |limit| spec.max_positions.min(limit.get()));
        // A limit on the decoder's input says nothing of an encoder that declares its own.
        let max_encoder_len = spec.encoder.map_or(0, |encoder| {
            (encoder.max_source_positions).unwrap_or(config.max_input_len.get())
        });
        if spec.encoder.is_some() {
            // No parameter of such a request could make it smaller.
            holds_one("cross-attention", "max_cross_tokens", kv.max_cross_tokens, max_encoder_len)?;
            holds_one("KV", "max_tokens", kv.max_tokens, max_seq_len)?;
        }
        let blocks_for = |tokens: usize| tokens.div_ceil(block_size);
        let full_batch = |tokens| blocks_for(tokens).saturating_mul(batch);
        Ok(Self {
            max_batch_size: batch,
            max_num_tokens: config.max_num_tokens.get(),
            max_input_len: config.max_input_len.get(),
            max_seq_len,
            max_encoder_len,
            enable_block_reuse: kv.enable_block_reuse,
            block_size,
            blocks: match kv.max_tokens {
                Some(tokens) => blocks_for(tokens.get()),
                None => full_batch(max_seq_len).min(blocks_for(DEFAULT_POOL_TOKENS)),
            },
            cross_blocks: match kv.max_cross_tokens.filter(|_| spec.encoder.is_some()) {
                Some(tokens) => blocks_for(tokens.get()),
                None => full_batch(max_encoder_len),
            },
        })
    }

    /// The longest reply that a prompt of `prompt_len` tokens can have.
    pub(crate) fn room_after(&self, prompt_len: usize) -> usize {
        let pool_tokens = self.blocks * self.block_size;
        self.max_seq_len.min(pool_tokens).saturating_sub(prompt_len)
    }

    /// The longest prompt that leaves room for a reply.
    pub(crate) fn longest_prompt(&self) -> usize {
        self.max_input_len.min(self.room_after(1))
    }

    /// Refuses a request that could not run even alone, naming the parameter to change.
    pub(crate) fn check(
        &self,
        (prompt_param, prompt_len): (&str, usize),
        (reply_param, max_tokens): (&str, usize),
    ) -> Result<(), ApiError> {
        let total = prompt_len.saturating_add(max_tokens);
        let asked = format!("{prompt_len} prompt tokens and {max_tokens} to generate");
        let rule = if prompt_len == 0 {
            return Err(ApiError::invalid(prompt_param, "must have at least one token"));
        } else if prompt_len > self.max_input_len {
            format!("{prompt_len} tokens, and `max_input_len` is {}", self.max_input_len)
        } else if total > self.max_seq_len {
            format!("{asked} make {total}, and `max_seq_len` is {}", self.max_seq_len)
        } else if total.div_ceil(self.block_size) > self.blocks {
            format!(
                "{asked} need {} KV blocks of {} tokens, and the pool has {} \
                 (`kv_cache_config.max_tokens` is {})",
                total.div_ceil(self.block_size),
                self.block_size,
                self.blocks,
                self.blocks * self.block_size
            )
        } else {
            return Ok(());
        };
        let param = if prompt_len > self.longest_prompt() { prompt_param } else { reply_param };
        Err(ApiError::invalid(param, format!("is too large: {rule}"))
            .with_code("context_length_exceeded"))
    }
}

fn holds_one(pool: &str, key: &str, tokens: Option<NonZeroUsize>, needed: usize) -> Result<()> {
    let tokens = tokens.map_or(needed, NonZeroUsize::get);
    ensure!(
        tokens >= needed,
        "the {pool} pool holds {tokens} positions, and one request needs {needed}; raise \
         `kv_cache_config.{key}` or leave it out"
    );
    Ok(())
}
