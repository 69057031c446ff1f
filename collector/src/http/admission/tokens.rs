//! The tokens that the operator set, and the one that a request presents.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, ensure};
use axum::http::{HeaderMap, Uri, header};
use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::sign_in::SignInHeader;
use super::token_list::{self, Entry};
use crate::http::error::ApiError;
use crate::http::role::Role;
use crate::http::scope::Scope;
use crate::intake::text;

/// For callers whose `Authorization` belongs to a proxy.
const TOKEN_HEADER: &str = "hushbeat-token";

/// What a token stands for.
#[derive(Clone)]
pub(super) struct Grant {
    role: Role,
    pub(super) name: Option<String>,
    pub(super) scope: Scope,
}

/// Every token that the operator set. Its clones share them.
#[derive(Clone, Default)]
pub(crate) struct Tokens {
    table: Arc<RwLock<Table>>,
    sign_in: Option<SignInHeader>,
}

#[derive(Default)]
struct Table {
    /// Only a token's digest is kept: it cannot be logged, and comparing it hides the length.
    grants: Vec<([u8; 32], Grant)>,
    /// What the sign-in header stands for.
    signed_in: Option<Grant>,
}

impl Tokens {
    /// Reads each role's variable, and the file that the same name with `_FILE` gives.
    pub(crate) fn from_env(sign_in: Option<SignInHeader>) -> anyhow::Result<Self> {
        let tokens = Self { table: Arc::default(), sign_in };
        tokens.read_again()?;
        Ok(tokens)
    }

    /// After an error the old tokens stay. An emptied file is one, so it cannot open the collector.
    pub(crate) fn read_again(&self) -> anyhow::Result<()> {
        let set = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let mut table = Table::default();
        for role in Role::ALL {
            if let Some(list) = set(role.variable()) {
                table.add(role, &list.to_string_lossy()).context(role.variable())?;
            }
            let variable = format!("{}_FILE", role.variable());
            if let Some(path) = set(&variable) {
                // The path stays out of the message, in case it is a token in the wrong variable.
                let list = text::read_file(path.as_ref())
                    .with_context(|| format!("cannot read the file that {variable} names"))?;
                table.add(role, &list).context(variable)?;
            }
        }
        table.signed_in = self.sign_in.as_ref().map(|of| table.grant_for(of)).transpose()?;
        *self.table.write().unwrap_or_else(PoisonError::into_inner) = table;
        Ok(())
    }

    /// Whether `needed` takes no token at all.
    pub(crate) fn is_open(&self, needed: Role) -> bool {
        self.table.read().unwrap_or_else(PoisonError::into_inner).is_open(needed)
    }

    /// Lets a caller do what `needed` allows. It has no grant if that takes no token. `from_proxy`
    /// has the request's headers, if a trusted proxy sent it.
    pub(super) fn check(
        &self,
        needed: Role,
        presented: Option<&[u8]>,
        from_proxy: Option<&HeaderMap>,
    ) -> Result<Option<Grant>, ApiError> {
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        if table.is_open(needed) {
            return Ok(None);
        }
        let digest = presented.map(Sha256::digest);
        let is_presented = |known: &[u8; 32]| digest.is_some_and(|d| known.ct_eq(&d[..]).into());
        let of_token = table.grants.iter().filter(|(known, _)| is_presented(known));
        let is_signed_in = self.sign_in.as_ref().zip(from_proxy).is_some_and(|(s, h)| s.is_in(h));
        let of_header = table.signed_in.as_ref().filter(|_| is_signed_in);
        let mut verdict = Err(ApiError::Unauthorized(needed));
        // The token comes last, so that its own limits hold.
        for grant in of_header.into_iter().chain(of_token.map(|(_, grant)| grant)) {
            verdict = match grant.role.allows(needed) {
                true => Ok(Some(grant.clone())),
                false => verdict.or(Err(ApiError::Forbidden(needed))),
            };
        }
        verdict
    }
}

impl Table {
    fn add(&mut self, role: Role, list: &str) -> anyhow::Result<()> {
        let entries = token_list::parse(role, list)?;
        for (number, entry) in (1..).zip(entries) {
            self.add_entry(role, entry).with_context(|| format!("entry {number}"))?;
        }
        Ok(())
    }

    fn add_entry(&mut self, role: Role, entry: Entry) -> anyhow::Result<()> {
        let grant = Grant { role, name: entry.name.map(str::to_owned), scope: entry.scope };
        for secret in entry.secrets {
            let digest = Sha256::digest(secret).into();
            for (_, old) in self.grants.iter().filter(|(known, _)| *known == digest) {
                match (old.role, role) {
                    (Role::Ingest, Role::Ingest) => ensure!(
                        old.name == grant.name,
                        "this token already has another name; give each name its own token"
                    ),
                    (Role::Ingest, _) => {}
                    _ => ensure!(
                        old.scope == grant.scope,
                        "this token already has other limits; give each reader its own token"
                    ),
                }
            }
            self.grants.push((digest, grant.clone()));
        }
        Ok(())
    }

    fn grant_for(&self, sign_in: &SignInHeader) -> anyhow::Result<Grant> {
        let Some(name) = &sign_in.token_name else {
            return Ok(Grant { role: Role::Read, name: None, scope: Scope::default() });
        };
        let grants = self.grants.iter().map(|(_, grant)| grant);
        let mut named = grants.filter(|of| of.role == Role::Read && of.name.as_ref() == Some(name));
        let first = named.next().context("no read token has the name in --sign-in-header")?;
        ensure!(
            named.all(|other| other.scope == first.scope),
            "the read tokens with the name in --sign-in-header differ in their limits"
        );
        Ok(first.clone())
    }

    fn is_open(&self, needed: Role) -> bool {
        let mut grants = self.grants.iter().map(|(_, grant)| grant).chain(&self.signed_in);
        !grants.any(|grant| (grant.role == Role::Ingest) == (needed == Role::Ingest))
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
