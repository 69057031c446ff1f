//! Reads a list of tokens, and refuses an entry that a slip in a shell has made guessable.

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

use crate::http::role::Role;
use crate::http::scope::Scope;

/// Characters in a token's name, which shows in charts and in the log.
const NAME_LENGTH: usize = 64;

/// The least that a generated key has, if its base64 ends in a single `=`.
const KEY_BYTES: usize = 20;

/// The end of a generated password cannot be guessed, if it has this many characters.
const UNGUESSABLE_LENGTH: usize = 16;

pub(crate) struct Entry<'l> {
    pub(super) name: Option<&'l str>,
    /// Each way in which a caller may present it.
    pub(super) secrets: Vec<&'l str>,
    pub(super) scope: Scope,
}

/// The entries between commas and line breaks. A line that begins with `# ` is a comment.
pub(crate) fn parse(role: Role, list: &str) -> anyhow::Result<Vec<Entry<'_>>> {
    let lines = list.split(['\r', '\n']).map(str::trim);
    let mut entries = Vec::new();
    for line in lines.filter(|line| *line != "#" && !line.starts_with("# ")) {
        let texts = Vec::from_iter(line.split(',').map(str::trim).filter(|text| !text.is_empty()));
        for text in &texts {
            let entry = parse_entry(role, text, texts.len() == 1);
            entries.push(entry.with_context(|| format!("entry {}", entries.len() + 1))?);
        }
    }
    ensure!(!entries.is_empty(), "it holds no token; give one, or unset the variable");
    Ok(entries)
}

/// Reads `[NAME=]TOKEN [LIMIT]...`.
fn parse_entry(role: Role, text: &str, has_own_line: bool) -> anyhow::Result<Entry<'_>> {
    let spaces = text.match_indices(char::is_whitespace).map(|(at, _)| text.split_at(at));
    let mut splits =
        spaces.filter(|(_, rest)| rest.split_whitespace().take(1).any(Scope::is_limit));
    let (token, limits) = splits.next().unwrap_or((text, ""));
    if !limits.is_empty() {
        ensure!(role == Role::Read, "only a read token can have limits");
        // In `product=a,b`, the `b` would become a token with no limit.
        ensure!(
            has_own_line,
            "a token with limits takes a line of its own, with no comma; for several values, \
             repeat the limit, as in product=vllm product=sglang"
        );
    }
    let (name, secret) = match role {
        Role::Ingest => split_name(token)?,
        Role::Read | Role::Admin => split_readers_name(token)?,
    };
    check_secret(secret)?;
    // Version 0.1.0 took the whole of a reader's `NAME=TOKEN` as the token.
    let whole = Some(token).filter(|_| role != Role::Ingest && name.is_some());
    let secrets = [secret].into_iter().chain(whole).collect();
    Ok(Entry { name, secrets, scope: Scope::parse(limits.split_whitespace())? })
}

/// A reader's token may be a generated password with a `=` in it. That stays whole, unless what
/// follows is hard to guess by itself, or what comes before has no capital inside it, like a name.
fn split_readers_name(token: &str) -> anyhow::Result<(Option<&str>, &str)> {
    ensure!(
        !token.split_whitespace().take(1).any(Scope::is_limit),
        "a limit has no token before it; write both on one line, with a space between"
    );
    match token.split_once('=') {
        Some((name, "")) if is_name(name.trim_end()) => split_name(token),
        Some((name, secret)) if is_name(name.trim_end()) => {
            let is_plain = !name.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
            let is_named = is_plain || secret.len() >= UNGUESSABLE_LENGTH;
            if is_named { split_name(token) } else { Ok((None, token)) }
        }
        _ => Ok((None, token)),
    }
}

fn is_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    (1..=NAME_LENGTH).contains(&text.len()) && text.chars().all(is_plain)
}

/// Splits `NAME=TOKEN`, and leaves the padding of a bare base64 token alone.
fn split_name(entry: &str) -> anyhow::Result<(Option<&str>, &str)> {
    let Some((name, secret)) = entry.split_once('=') else {
        return Ok((None, entry));
    };
    let name = name.trim_end();
    let is_name = is_name(name);
    // `staging=$UNSET` leaves `staging=`, which must not become a token that anyone can guess.
    if secret.is_empty() && is_name && !is_base64_token(entry) {
        bail!(
            "a name has no token, as when a shell variable is unset; write NAME=TOKEN, which a \
             short token that ends in = needs too"
        );
    }
    if !name.is_empty() && secret.bytes().all(|byte| byte == b'=') {
        return Ok((None, entry));
    }
    ensure!(is_name, "a name has 1 to {NAME_LENGTH} letters, digits, dots, hyphens or underscores");
    Ok((Some(name), secret.trim_start()))
}

/// Whether text that ends in `=` is a key or a password in base64. A name such as `prod-EU=` may be
/// valid base64 too, but only of a few unprintable bytes, and its case does not change in a word.
fn is_base64_token(entry: &str) -> bool {
    let Ok(bytes) = STANDARD.decode(entry).or_else(|_| URL_SAFE.decode(entry)) else {
        return false;
    };
    let changes_case = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    entry.as_bytes().windows(2).any(changes_case)
        && (bytes.len() >= KEY_BYTES || bytes.trim_ascii().iter().all(u8::is_ascii_graphic))
}

fn check_secret(secret: &str) -> anyhow::Result<()> {
    ensure!(
        secret.bytes().all(|byte| byte.is_ascii_graphic()),
        "a token is printable ASCII without spaces; separate tokens with commas. A read token may \
         be followed by product=NAME, source=NAME, label.KEY=VALUE or aggregates"
    );
    // Docker's and systemd's environment files neither expand variables nor always drop quotes.
    let unquoted = secret.trim_matches(['"', '\'']);
    ensure!(!unquoted.is_empty(), "a token is only quotation marks; give the token itself");
    let in_variable = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || "_{}()".contains(c);
    let variable = unquoted.strip_prefix('$').filter(|name| name.chars().all(in_variable));
    ensure!(
        variable.is_none(),
        "a token is the name of a variable that nothing expanded; give the token itself"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_not_a_name() {
        for (entry, name, secret) in [
            ("plain", None, "plain"),
            ("prod-eu=abc", Some("prod-eu"), "abc"),
            ("prod = abc", Some("prod"), "abc"),
            ("dG9rZW4=", None, "dG9rZW4="),
            ("a+/b12==", None, "a+/b12=="),
            ("prod=dG9rZW4=", Some("prod"), "dG9rZW4="),
        ] {
            assert_eq!(split_name(entry).unwrap(), (name, secret), "{entry}");
        }
        for seed in 0..=u8::MAX {
            let key = <sha2::Sha256 as sha2::Digest>::digest([seed]);
            for token in [STANDARD.encode(key), URL_SAFE.encode(key)] {
                assert_eq!(split_name(&token).unwrap(), (None, token.as_str()));
            }
        }
    }

    #[test]
    fn a_name_without_its_token_is_refused() {
        let names = "staging Staging PROD prod-EU prodEUW ProdEU0 eu.West teamAlphaEU \
                     Production-Europe-West-Zone-EU0";
        for name in names.split(' ') {
            assert!(split_name(&format!("{name}=")).is_err(), "{name}");
        }
        for entry in ["=", "=abc", "<b>=abc", "Prod ="] {
            assert!(split_name(entry).is_err(), "{entry}");
        }
    }
}
