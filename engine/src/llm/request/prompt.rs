//! A request's prompt as tokens: its own `prompt_token_ids`, or else its text or its messages.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::Endpoint;
use crate::api::{ApiError, Params};
use crate::llm::LanguageModel;
use crate::llm::template::Message;

#[derive(Deserialize)]
struct GivenMessage {
    role: Speaker,
    #[serde(default)]
    content: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Speaker {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    Tool,
}

/// The tokens, and the parameter that they came from.
pub(super) async fn read(
    model: &Arc<LanguageModel>,
    endpoint: Endpoint,
    params: &mut Params,
) -> Result<(&'static str, Vec<u32>), ApiError> {
    let (param, tokens) = match (params.optional("prompt_token_ids")?, endpoint) {
        (Some(tokens), _) => ("prompt_token_ids", tokens),
        (None, Endpoint::Completions) => {
            ("prompt", completion(model, params.required("prompt")?).await?)
        }
        (None, Endpoint::Chat) => ("messages", chat(model, params.required("messages")?).await?),
    };
    let size = model.vocab_size;
    match tokens.iter().find(|&&token| token as usize >= size) {
        Some(token) => Err(ApiError::invalid(
            param,
            format!("has token {token}, and the vocabulary has {size}"),
        )),
        None => Ok((param, tokens)),
    }
}

async fn completion(model: &Arc<LanguageModel>, prompt: Value) -> Result<Vec<u32>, ApiError> {
    // Some clients always send a batch, even of one.
    let prompt = match prompt {
        Value::Array(mut batch) if batch.len() == 1 && !batch[0].is_number() => batch.remove(0),
        prompt => prompt,
    };
    match prompt {
        Value::String(text) => tokenize(model, "prompt", text, true).await,
        tokens => serde_json::from_value(tokens).map_err(|_| {
            ApiError::invalid(
                "prompt",
                "must be a string or a list of token ids: one prompt a request",
            )
        }),
    }
}

async fn chat(model: &Arc<LanguageModel>, given: Vec<GivenMessage>) -> Result<Vec<u32>, ApiError> {
    let Some(template) = &model.template else {
        let rule = "need a chat template, and this model has none; use /v1/completions";
        return Err(ApiError::invalid("messages", rule));
    };
    if given.is_empty() {
        return Err(ApiError::invalid("messages", "must hold at least one message"));
    }
    let messages = given.into_iter().enumerate().map(|(index, given)| {
        message(given).ok_or_else(|| {
            ApiError::invalid(
                "messages",
                format!("at [{index}].content: must be a string or a list of text parts"),
            )
        })
    });
    let text = template.render(&messages.collect::<Result<Vec<_>, _>>()?)?;
    // The template has written the special tokens itself.
    tokenize(model, "messages", text, false).await
}

fn message(GivenMessage { role, content }: GivenMessage) -> Option<Message> {
    let content = match (content, &role) {
        (Value::String(text), _) => text,
        (Value::Array(parts), _) => {
            let texts = parts.iter().map(|part| part["text"].as_str());
            texts.collect::<Option<Vec<_>>>()?.join("\n")
        }
        (Value::Null, Speaker::Assistant) => String::new(),
        _ => return None,
    };
    let role = match role {
        Speaker::System => "system",
        Speaker::User => "user",
        Speaker::Assistant => "assistant",
        Speaker::Tool => "tool",
    };
    Some(Message { role, content })
}

async fn tokenize(
    model: &Arc<LanguageModel>,
    param: &str,
    text: String,
    add_special_tokens: bool,
) -> Result<Vec<u32>, ApiError> {
    let fewest = model.tokenizer.fewest_tokens(&text);
    let limit = model.executor.capacity().max_input_len;
    if fewest > limit {
        let rule =
            format!("is too large: at least {fewest} tokens, and `max_input_len` is {limit}");
        return Err(ApiError::invalid(param, rule).with_code("context_length_exceeded"));
    }
    let tokenizer = Arc::clone(&model.tokenizer);
    let task = tokio::task::spawn_blocking(move || tokenizer.encode(&text, add_special_tokens));
    task.await.map_err(|cause| ApiError::internal("the tokenizer failed", cause))?
}
