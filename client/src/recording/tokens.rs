//! What a host says of the tokens of a language or speech request.

/// The tokens of a request that succeeded, as its reply states them.
///
/// ```
/// let tokens = hushbeat_client::Tokens::new(120, 40).reused(96);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Tokens {
    pub(super) prompt: u32,
    pub(super) generated: u32,
    pub(super) reused: u32,
}

impl Tokens {
    /// Counts the tokens in the prompt, and those that were generated.
    #[inline]
    pub fn new(prompt: u32, generated: u32) -> Self {
        Self { prompt, generated, reused: 0 }
    }

    /// Says how many of the prompt's tokens came from the KV cache.
    #[inline]
    pub fn reused(self, reused: u32) -> Self {
        Self { reused, ..self }
    }
}
