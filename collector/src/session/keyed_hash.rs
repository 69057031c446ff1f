//! Keyed hashes, for identifiers that must join sessions without being guessable.

use std::fmt::{self, Write};

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// 128 bits: no two values collide, and the hash is short enough to show.
const HASH_BYTES: usize = 16;

/// The key that a store makes once.
#[derive(Clone, PartialEq)]
pub(crate) struct Secret(pub(crate) String);

/// Says nothing, so that the key cannot reach a log.
impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret")
    }
}

impl Secret {
    pub(crate) fn random() -> Self {
        Self(hex(&rand::random::<[u8; 32]>()))
    }

    /// The same text hashes differently in each `field`.
    pub(super) fn hash(&self, field: &str, text: &str) -> String {
        let mut mac = Hmac::<Sha256>::new_from_slice(self.0.as_bytes())
            .expect("HMAC takes a key of any length");
        for piece in [field, "\0", text] {
            mac.update(piece.as_bytes());
        }
        format!("keyed:{}", hex(&mac.finalize().into_bytes()[..HASH_BYTES]))
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
