//! The three kinds of bearer token.

use anyhow::{Context, bail, ensure};
use axum::http::{HeaderMap, header};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::http::error::ApiError;
use crate::intake::text;

/// Characters in an ingest token's name, which shows in charts.
const NAME_LENGTH: usize = 64;

/// What a token allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Ingest,
    Read,
    Admin,
}

impl Role {
    const ALL: [Self; 3] = [Self::Ingest, Self::Read, Self::Admin];

    fn variable(self) -> &'static str {
        match self {
            Self::Ingest => "HUSHBEAT_INGEST_TOKEN",
            Self::Read => "HUSHBEAT_READ_TOKEN",
            Self::Admin => "HUSHBEAT_ADMIN_TOKEN",
        }
    }

    /// The tokens that will do, as a refusal names them.
    pub(crate) fn wanted(self) -> &'static str {
        match self {
            Self::Ingest => "an ingest token",
            Self::Read => "a read or admin token",
            Self::Admin => "an admin token",
        }
    }

    fn allows(self, needed: Self) -> bool {
        self == needed || (self, needed) == (Self::Admin, Self::Read)
    }
}

/// Only the digest is kept: it cannot be logged, and comparing it hides the token's length.
struct Token {
    digest: [u8; 32],
    role: Role,
    name: Option<String>,
}

/// Every token that the operator set.
#[derive(Default)]
pub(crate) struct Tokens(Vec<Token>);

impl Tokens {
    /// Reads each role's variable, and the file that the same name with `_FILE` gives.
    pub(crate) fn from_env() -> anyhow::Result<Self> {
        let set = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let mut tokens = Self::default();
        for role in Role::ALL {
            if let Some(list) = set(role.variable()) {
                tokens.add(role, &list.to_string_lossy()).context(role.variable())?;
            }
            let variable = format!("{}_FILE", role.variable());
            if let Some(path) = set(&variable) {
                // The path stays out of the message, in case it is a token in the wrong variable.
                let list = text::read_file(path.as_ref())
                    .with_context(|| format!("cannot read the file that {variable} names"))?;
                tokens.add(role, &list).context(variable)?;
            }
        }
        Ok(tokens)
    }

    fn add(&mut self, role: Role, list: &str) -> anyhow::Result<()> {
        let entries = list.split([',', '\n']).map(str::trim);
        let mut entries = entries.filter(|entry| !entry.is_empty()).peekable();
        ensure!(entries.peek().is_some(), "it holds no token; give one, or unset the variable");
        for (number, entry) in (1..).zip(entries) {
            self.add_entry(role, entry).with_context(|| format!("entry {number}"))?;
        }
        Ok(())
    }

    fn add_entry(&mut self, role: Role, entry: &str) -> anyhow::Result<()> {
        let (name, secret) = match role {
            Role::Ingest => split_name(entry)?,
            Role::Read | Role::Admin => (None, entry),
        };
        ensure!(
            secret.bytes().all(|byte| byte.is_ascii_graphic()),
            "a token is printable ASCII without spaces; separate tokens with commas"
        );
        let digest = Sha256::digest(secret).into();
        let name = name.map(str::to_owned);
        let clashes = |old: &Token| old.role == role && old.digest == digest && old.name != name;
        ensure!(
            !self.0.iter().any(clashes),
            "this token already has another name; give each name its own token"
        );
        self.0.push(Token { digest, role, name });
        Ok(())
    }

    /// Whether `needed` takes no token at all.
    pub(crate) fn is_open(&self, needed: Role) -> bool {
        let reporting = needed == Role::Ingest;
        !self.0.iter().any(|token| (token.role == Role::Ingest) == reporting)
    }

    /// Lets `presented` do what `needed` allows, and gives the token's name if it has one.
    pub(crate) fn check(
        &self,
        needed: Role,
        presented: Option<&[u8]>,
    ) -> Result<Option<&str>, ApiError> {
        if self.is_open(needed) {
            return Ok(None);
        }
        let digest = Sha256::digest(presented.ok_or(ApiError::Unauthorized(needed))?);
        let mut verdict = Err(ApiError::Unauthorized(needed));
        for token in &self.0 {
            if bool::from(token.digest.ct_eq(&digest[..])) {
                verdict = match token.role.allows(needed) {
                    true => Ok(token.name.as_deref()),
                    false => verdict.or(Err(ApiError::Forbidden(needed))),
                };
            }
        }
        verdict
    }
}

/// Splits `NAME=TOKEN`, and leaves the padding of a bare base64 token alone.
fn split_name(entry: &str) -> anyhow::Result<(Option<&str>, &str)> {
    let Some((name, secret)) = entry.split_once('=') else {
        return Ok((None, entry));
    };
    // `staging=` is an unset shell variable, and must not become a token that anyone can guess.
    if secret.is_empty() && !name.contains(|c: char| c.is_ascii_uppercase()) {
        bail!("a name has no token; write NAME=TOKEN");
    }
    if secret.bytes().all(|byte| byte == b'=') {
        return Ok((None, entry));
    }
    let name = name.trim_end();
    let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    ensure!(
        (1..=NAME_LENGTH).contains(&name.len()) && name.chars().all(plain),
        "a name has 1 to {NAME_LENGTH} letters, digits, dots, hyphens or underscores"
    );
    Ok((Some(name), secret.trim_start()))
}

/// The token in `Authorization: Bearer TOKEN`.
pub(crate) fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    const SCHEME: &[u8] = b"bearer ";
    let value = headers.get(header::AUTHORIZATION)?.as_bytes();
    let (scheme, token) = value.split_at_checked(SCHEME.len())?;
    scheme.eq_ignore_ascii_case(SCHEME).then(|| token.trim_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_not_a_name() {
        for (entry, want) in [
            ("plain", Some((None, "plain"))),
            ("prod-eu=abc", Some((Some("prod-eu"), "abc"))),
            ("prod = abc", Some((Some("prod"), "abc"))),
            ("dG9rZW4=", Some((None, "dG9rZW4="))),
            ("a+/b12==", Some((None, "a+/b12=="))),
            ("prod=dG9rZW4=", Some((Some("prod"), "dG9rZW4="))),
            ("staging=", None),
            ("=abc", None),
            ("<b>=abc", None),
        ] {
            assert_eq!(split_name(entry).ok(), want, "{entry}");
        }
    }
}
