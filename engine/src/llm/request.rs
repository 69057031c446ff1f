//! Validates a completion or chat request against the model that it names.

mod prompt;

use std::num::NonZeroUsize;
use std::sync::Arc;

use serde_json::{Value, json};

use super::LanguageModel;
use super::sample::Sampling;
use crate::api::{ApiError, Params};

/// OpenAI's default for a completion.
const DEFAULT_COMPLETION_TOKENS: usize = 16;
/// OpenAI's default is the whole context, but that much would be promised to every request.
const DEFAULT_CHAT_TOKENS: usize = 1024;
/// Every token's text is searched for each stop string.
const MAX_STOPS: usize = 16;
const MAX_STOP_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Endpoint {
    Completions,
    Chat,
}

impl Endpoint {
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Completions => "/v1/completions",
            Self::Chat => "/v1/chat/completions",
        }
    }

    /// The parameter that holds the prompt's text.
    pub(crate) fn prompt_param(self) -> &'static str {
        match self {
            Self::Completions => "prompt",
            Self::Chat => "messages",
        }
    }
}

pub(crate) struct Request {
    pub model: Arc<LanguageModel>,
    pub endpoint: Endpoint,
    pub prompt: Vec<u32>,
    /// The parameter that the prompt came from.
    pub prompt_param: &'static str,
    pub(super) max_tokens: (&'static str, usize),
    pub(super) sampling: Sampling,
    pub(super) stops: Vec<String>,
}

impl Request {
    pub(crate) async fn read(
        model: Arc<LanguageModel>,
        endpoint: Endpoint,
        mut params: Params,
    ) -> Result<Self, ApiError> {
        refuse_unsupported(&params)?;
        let sampling = Sampling {
            temperature: params.within("temperature", 0.0..=2.0)?.unwrap_or(1.0),
            top_p: params.within("top_p", 0.0..=1.0)?.unwrap_or(1.0),
            seed: seed(&mut params)?,
        };
        let stops = stops(&mut params)?;
        let mut max_tokens = None;
        for name in ["max_tokens", "max_completion_tokens"] {
            let limit = params.optional::<NonZeroUsize>(name)?;
            max_tokens = limit.map(|limit| (name, limit.get())).or(max_tokens);
        }
        let (prompt_param, prompt) = prompt::read(&model, endpoint, &mut params).await?;
        let default_tokens = match endpoint {
            Endpoint::Completions => DEFAULT_COMPLETION_TOKENS,
            Endpoint::Chat => DEFAULT_CHAT_TOKENS,
        };
        let room = model.executor.capacity().room_after(prompt.len());
        let max_tokens = max_tokens.unwrap_or(("max_tokens", room.clamp(1, default_tokens)));
        Ok(Self { model, endpoint, prompt, prompt_param, max_tokens, sampling, stops })
    }
}

fn refuse_unsupported(params: &Params) -> Result<(), ApiError> {
    let no_call = [json!("none"), json!("auto")];
    [
        ("n", &[json!(1)][..]),
        ("best_of", &[json!(1)]),
        ("echo", &[json!(false)]),
        ("suffix", &[json!("")]),
        ("logprobs", &[json!(false)]),
        ("top_logprobs", &[json!(0)]),
        ("logit_bias", &[json!({})]),
        ("presence_penalty", &[json!(0)]),
        ("frequency_penalty", &[json!(0)]),
        ("tools", &[json!([])]),
        ("tool_choice", &no_call),
        ("functions", &[json!([])]),
        ("function_call", &no_call),
        ("response_format", &[json!({"type": "text"})]),
        ("modalities", &[json!(["text"]), json!([])]),
        ("audio", &[]),
        ("moderation", &[]),
        ("web_search_options", &[]),
    ]
    .into_iter()
    .try_for_each(|(name, neutral)| params.unsupported(name, neutral))
}

fn seed(params: &mut Params) -> Result<Option<u64>, ApiError> {
    let Some(seed) = params.optional::<Value>("seed")? else {
        return Ok(None);
    };
    match seed.as_u64().or(seed.as_i64().map(i64::cast_unsigned)) {
        None => Err(ApiError::invalid("seed", "must be a whole number of at most 64 bits")),
        seed => Ok(seed),
    }
}

fn stops(params: &mut Params) -> Result<Vec<String>, ApiError> {
    let stops = match params.optional("stop")? {
        None => Some(Vec::new()),
        Some(Value::String(stop)) => Some(vec![stop]),
        Some(list) => serde_json::from_value(list).ok(),
    };
    let fits = |stop: &String| stop.len() <= MAX_STOP_BYTES;
    match stops {
        Some(stops) if stops.len() <= MAX_STOPS && stops.iter().all(fits) => {
            Ok(stops.into_iter().filter(|stop| !stop.is_empty()).collect())
        }
        _ => Err(ApiError::invalid(
            "stop",
            format!(
                "must be a string or up to {MAX_STOPS} strings, of at most {MAX_STOP_BYTES} bytes each"
            ),
        )),
    }
}
