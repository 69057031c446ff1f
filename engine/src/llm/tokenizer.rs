//! Text to tokens, and generated tokens back to text as they come.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use crate::api::ApiError;
use crate::source::ModelSource;

pub(super) struct Tokenizer {
    inner: tokenizers::Tokenizer,
    longest_token_bytes: usize,
}

impl Tokenizer {
    pub(super) fn load(source: &ModelSource) -> Result<Self> {
        let damaged = |error| anyhow!("tokenizer.json is not usable: {error}");
        let mut inner =
            tokenizers::Tokenizer::from_file(source.file("tokenizer.json")?).map_err(damaged)?;
        // A file saved after training may still ask for these, which would alter prompts silently.
        inner.with_padding(None).with_truncation(None).map_err(damaged)?;
        let longest = inner.get_vocab(true).keys().map(String::len).max();
        Ok(Self { inner, longest_token_bytes: longest.unwrap_or(1).max(1) })
    }

    /// A lower bound that costs nothing, to refuse a huge prompt without tokenizing it.
    pub(super) fn fewest_tokens(&self, text: &str) -> usize {
        text.len() / self.longest_token_bytes
    }

    pub(super) fn encode(
        &self,
        text: &str,
        add_special_tokens: bool,
    ) -> Result<Vec<u32>, ApiError> {
        tracing::debug!("tokenizing a prompt");
        let encoding = self.inner.encode_fast(text, add_special_tokens);
        let encoding =
            encoding.map_err(|cause| ApiError::internal("the tokenizer failed", cause))?;
        Ok(encoding.get_ids().to_vec())
    }

    fn decode(&self, tokens: &[u32]) -> Result<String, ApiError> {
        let text = self.inner.decode(tokens, true);
        text.map_err(|cause| ApiError::internal("the tokenizer failed", cause))
    }
}

/// A character may span tokens, and a token's leading space may depend on the one before. So
/// each token is decoded after those last shown, and only the difference is given out.
pub(super) struct Detokenizer {
    tokenizer: Arc<Tokenizer>,
    tokens: Vec<u32>,
    shown: usize,
}

impl Detokenizer {
    /// `before` is the token that the text continues, if it continues one.
    pub(super) fn new(tokenizer: &Arc<Tokenizer>, before: Option<u32>) -> Self {
        let is_whole = |token: &u32| tokenizer.decode(&[*token]).is_ok_and(|text| !is_cut(&text));
        let tokens = Vec::from_iter(before.filter(is_whole));
        Self { tokenizer: Arc::clone(tokenizer), shown: tokens.len(), tokens }
    }

    pub(super) fn push(&mut self, token: u32) {
        self.tokens.push(token);
    }

    /// The new text. Half a character waits for its rest, unless this is the end.
    pub(super) fn take(&mut self, is_end: bool) -> Result<String, ApiError> {
        let old = self.tokenizer.decode(&self.tokens[..self.shown])?;
        let mut text = self.tokenizer.decode(&self.tokens)?;
        if text.len() <= old.len() || (is_cut(&text) && !is_end) {
            return Ok(String::new());
        }
        self.tokens.drain(..self.shown);
        self.shown = self.tokens.len();
        Ok(text.split_off(text.floor_char_boundary(old.len())))
    }
}

fn is_cut(text: &str) -> bool {
    text.ends_with(char::REPLACEMENT_CHARACTER)
}
