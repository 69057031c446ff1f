//! Whisper's special tokens, from `generation_config.json`: languages, tasks and timestamps.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::api::ApiError;

#[derive(Debug, Deserialize)]
pub(super) struct Vocabulary {
    #[serde(rename = "decoder_start_token_id")]
    pub start: u32,
    /// Text tokens come before this one, and the special ones after.
    #[serde(rename = "eos_token_id")]
    pub end: u32,
    #[serde(rename = "no_timestamps_token_id")]
    no_timestamps: u32,
    /// Empty in a model that knows only English.
    #[serde(default)]
    lang_to_id: BTreeMap<String, u32>,
    #[serde(default)]
    task_to_id: BTreeMap<String, u32>,
    pub suppress_tokens: Option<Vec<u32>>,
    pub begin_suppress_tokens: Option<Vec<u32>>,
    pub max_initial_timestamp_index: Option<usize>,
}

impl Vocabulary {
    pub(super) fn validate(&self, size: usize) -> Result<()> {
        let suppressed = self.suppress_tokens.iter().chain(&self.begin_suppress_tokens).flatten();
        let mut tokens = (self.lang_to_id.values().chain(self.task_to_id.values()))
            .chain(suppressed)
            .chain([&self.start, &self.no_timestamps]);
        ensure!(
            self.end < self.no_timestamps && tokens.all(|&token| (token as usize) < size),
            "generation_config.json names tokens that this model does not have"
        );
        Ok(())
    }

    /// The token for 0 s. Each one after it is one encoder position later.
    pub(super) fn first_timestamp(&self) -> u32 {
        self.no_timestamps + 1
    }

    pub(super) fn languages(&self) -> impl Iterator<Item = u32> {
        self.lang_to_id.values().copied()
    }

    /// The token for a code such as `en` or `pt-BR`. A model of English alone has none.
    pub(super) fn language(&self, param: &str, tag: &str) -> Result<Option<u32>, ApiError> {
        let code = tag.trim().split(['-', '_']).next().unwrap_or_default().to_lowercase();
        match self.lang_to_id.get(&format!("<|{code}|>")) {
            Some(&token) => Ok(Some(token)),
            None if self.lang_to_id.is_empty() && code == "en" => Ok(None),
            None if self.lang_to_id.is_empty() => {
                Err(ApiError::invalid(param, "can only be en with this model"))
            }
            None => {
                let codes = self.lang_to_id.keys().map(|name| name.trim_matches(['<', '|', '>']));
                let rule = format!("must be one of: {}", Vec::from_iter(codes).join(", "));
                Err(ApiError::invalid(param, rule))
            }
        }
    }

    /// The tokens that every transcript opens with. `None` is a language still to be detected.
    pub(super) fn opening(&self, language: Option<u32>, timestamps: bool) -> Vec<Option<u32>> {
        let mut tokens = vec![Some(self.start)];
        if !self.lang_to_id.is_empty() {
            tokens.push(language);
        }
        let task = self.task_to_id.get("transcribe").copied();
        let no_timestamps = (!timestamps).then_some(self.no_timestamps);
        tokens.extend([task, no_timestamps].into_iter().filter(Option::is_some));
        tokens
    }
}
