//! SHA-256 digests, in the two spellings that the schema has.

use sha2::{Digest as _, Sha256};

shaped_text! {
    /// A SHA-256 digest as 64 hex digits.
    pub struct Digest, at most SHORT_TEXT_CHARS, cut by hex_digest;
}

shaped_text! {
    /// `sha256:` and the digest of a private architecture's name. The name can be guessed from
    /// it, so a collector must store only a keyed hash.
    pub struct ArchitectureHash, at most LONG_TEXT_CHARS, cut by prefixed_digest;
}

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

fn hex_digest(text: &str) -> Option<String> {
    let is_digest = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest.then(|| text.to_ascii_lowercase())
}

fn prefixed_digest(text: &str) -> Option<String> {
    hex_digest(text.strip_prefix("sha256:")?).map(|digest| format!("sha256:{digest}"))
}
