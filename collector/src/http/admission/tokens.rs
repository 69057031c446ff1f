//! The tokens that the operator set, and the one that a request presents.

use std::borrow::Cow;

use anyhow::{Context, ensure};
use axum::http::{HeaderMap, Uri, header};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::token_list;
use crate::http::error::ApiError;
use crate::http::role::Role;
use crate::intake::text;

/// For callers whose `Authorization` belongs to a proxy.
const TOKEN_HEADER: &str = "hushbeat-token";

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
        let mut entries = token_list::entries(list).peekable();
        ensure!(entries.peek().is_some(), "it holds no token; give one, or unset the variable");
        for (number, entry) in (1..).zip(entries) {
            self.add_entry(role, entry).with_context(|| format!("entry {number}"))?;
        }
        Ok(())
    }

    fn add_entry(&mut self, role: Role, entry: &str) -> anyhow::Result<()> {
        let (name, secret) = match role {
            Role::Ingest => token_list::split_name(entry)?,
            Role::Read | Role::Admin => (None, entry),
        };
        token_list::check_secret(secret)?;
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
    pub(super) fn check(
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

/// Whether the request has our header beside a proxy's basic auth. A browser forgets that password
/// at any 401, and would ask its reader again.
pub(super) fn is_beside_basic_auth(headers: &HeaderMap) -> bool {
    let authorization = headers.get(header::AUTHORIZATION);
    headers.contains_key(TOKEN_HEADER)
        && authorization.is_some_and(|value| value.as_bytes().starts_with(b"Basic "))
}

/// The token of a request. vLLM can send no header, so its token may be in the path.
pub(super) fn presented<'r>(uri: &'r Uri, headers: &'r HeaderMap) -> Option<Cow<'r, [u8]>> {
    const SCHEME: &[u8] = b"bearer ";
    if let Some(token) = uri.path().strip_prefix("/ingest/vllm/") {
        return Some(percent_decode_str(token).into());
    }
    if let Some(token) = headers.get(TOKEN_HEADER).filter(|token| !token.is_empty()) {
        return Some(token.as_bytes().trim_ascii().into());
    }
    let value = headers.get(header::AUTHORIZATION)?.as_bytes();
    let (scheme, token) = value.split_at_checked(SCHEME.len())?;
    scheme.eq_ignore_ascii_case(SCHEME).then(|| token.trim_ascii().into())
}
