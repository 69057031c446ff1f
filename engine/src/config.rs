//! The settings of `--config`. Their doc comments become the JSON Schema's descriptions.

mod file;
mod keys;
mod speech;
mod visual_gen;

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use file::ConfigFile;
pub(crate) use speech::SpeechConfig;
pub(crate) use visual_gen::VisualGenConfig;

/// Settings of hushbeat-engine. Every key is optional.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// The most requests that one language or speech model decodes together.
    pub max_batch_size: NonZeroUsize,
    /// The most prompt tokens in one step. A longer prompt takes several steps.
    pub max_num_tokens: NonZeroUsize,
    /// The longest prompt, in tokens.
    pub max_input_len: NonZeroUsize,
    /// The longest prompt and reply together, in tokens. By default, the model's own limit.
    pub max_seq_len: Option<NonZeroUsize>,
    /// The most requests that wait for one model. One more gets a 503.
    pub max_queue_size: NonZeroUsize,
    pub kv_cache_config: KvCacheConfig,
    pub speech: SpeechConfig,
    pub visual_gen: VisualGenConfig,
    pub telemetry_config: TelemetryConfig,
}

/// The pools of attention keys and values. Each model has its own.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct KvCacheConfig {
    /// Whether requests share the blocks of a common prefix.
    pub enable_block_reuse: bool,
    /// The tokens in one block.
    pub tokens_per_block: NonZeroUsize,
    /// The pool's size in tokens. By default, a full batch of the longest requests, up to 16384.
    pub max_tokens: Option<NonZeroUsize>,
    /// The cross-attention pool's size in encoder positions. By default, enough for a full batch.
    pub max_cross_tokens: Option<NonZeroUsize>,
}

/// Usage telemetry.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TelemetryConfig {
    /// Whether to send nothing.
    pub disabled: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_batch_size: nonzero(8),
            max_num_tokens: nonzero(256),
            max_input_len: nonzero(1024),
            max_seq_len: None,
            max_queue_size: nonzero(256),
            kv_cache_config: KvCacheConfig::default(),
            speech: SpeechConfig::default(),
            visual_gen: VisualGenConfig::default(),
            telemetry_config: TelemetryConfig::default(),
        }
    }
}

impl Default for KvCacheConfig {
    fn default() -> Self {
        Self {
            enable_block_reuse: true,
            tokens_per_block: nonzero(16),
            max_tokens: None,
            max_cross_tokens: None,
        }
    }
}

/// A default value that is known not to be zero.
pub(crate) const fn nonzero(value: usize) -> NonZeroUsize {
    NonZeroUsize::new(value).expect("a default is above zero")
}
