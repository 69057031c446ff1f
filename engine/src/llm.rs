//! The language runtime: loads a Llama-family model, and serves completions and chats with it.

mod generation;
mod llama;
mod reply;
mod request;
mod routes;
mod sample;
mod stop;
mod template;
mod tokenizer;

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

pub(crate) use generation::{Generation, Handover, ReplyEvent, Usage};
pub(crate) use reply::Delivery;
pub(crate) use request::{Endpoint, Request};
pub(crate) use routes::{Runtime, endpoint_routes};

use crate::config::Config;
use crate::executor::{Executor, Model};
use crate::kv::KvShape;
use crate::source::ModelSource;
use crate::telemetry::{Instance, ModelComponent, Telemetry};
use llama::{Llama, LlamaConfig};
use template::ChatTemplate;
use tokenizer::Tokenizer;

pub(crate) const DESCRIPTION: &str =
    "A language model, for /v1/chat/completions and /v1/completions.";

pub(crate) struct LanguageModel {
    pub name: String,
    pub executor: Executor,
    pub kv_shape: KvShape,
    /// Tells this model's KV from that of another of the same shape.
    pub fingerprint: u64,
    vocab_size: usize,
    end_tokens: Vec<u32>,
    tokenizer: Arc<Tokenizer>,
    template: Option<ChatTemplate>,
    _instance: Instance,
}

/// The part of `generation_config.json` and `config.json` that says where a reply ends.
#[derive(Default, Deserialize)]
struct EndTokens {
    /// One id or a list.
    #[serde(default)]
    eos_token_id: Value,
}

impl LanguageModel {
    pub(crate) fn load(
        source: &ModelSource,
        config: &Config,
        telemetry: &Telemetry,
    ) -> Result<Self> {
        let mut load = telemetry.llm_load(source, config);
        let (llama_config, end_tokens) = load.part(ModelComponent::Config, || {
            Ok((LlamaConfig::read(source)?, end_tokens(source)?))
        })?;
        let (tokenizer, template) = load.part(ModelComponent::Tokenizer, || {
            Ok((Tokenizer::load(source)?, ChatTemplate::load(source)?))
        })?;
        let llama = load.part(ModelComponent::Weights, || Llama::load(source, &llama_config))?;
        let (kv_shape, fingerprint) = (llama.spec().kv, llama.fingerprint);
        let executor =
            load.part(ModelComponent::KvCache, || Executor::start(llama, config, telemetry))?;
        Ok(Self {
            name: source.name().to_owned(),
            executor,
            kv_shape,
            fingerprint,
            vocab_size: llama_config.vocab_size.get(),
            end_tokens,
            tokenizer: Arc::new(tokenizer),
            template,
            _instance: load.succeed(),
        })
    }
}

fn end_tokens(source: &ModelSource) -> Result<Vec<u32>> {
    let mut tokens = Vec::new();
    for file in ["config.json", "generation_config.json"] {
        match source.find_json::<EndTokens>(file)?.unwrap_or_default().eos_token_id {
            Value::Null => {}
            Value::Array(ids) => tokens.extend(ids),
            id => tokens.push(id),
        }
    }
    serde_json::from_value(tokens.into())
        .map_err(|_| anyhow::anyhow!("`eos_token_id` is not a token id"))
}
