//! Reads a list of tokens, and refuses an entry that a slip in a shell has made guessable.

use anyhow::{bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

/// Characters in an ingest token's name, which shows in charts.
const NAME_LENGTH: usize = 64;

/// The least that a generated key has, if its base64 ends in a single `=`.
const KEY_BYTES: usize = 20;

/// The entries between commas and line breaks. A line that begins with `# ` is a comment.
pub(super) fn entries(list: &str) -> impl Iterator<Item = &str> {
    let lines = list.split(['\r', '\n']).map(str::trim);
    let lines = lines.filter(|line| *line != "#" && !line.starts_with("# "));
    lines.flat_map(|line| line.split(',')).map(str::trim).filter(|entry| !entry.is_empty())
}

/// Splits `NAME=TOKEN`, and leaves the padding of a bare base64 token alone.
pub(super) fn split_name(entry: &str) -> anyhow::Result<(Option<&str>, &str)> {
    let Some((name, secret)) = entry.split_once('=') else {
        return Ok((None, entry));
    };
    let name = name.trim_end();
    let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let is_name = (1..=NAME_LENGTH).contains(&name.len()) && name.chars().all(plain);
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

pub(super) fn check_secret(secret: &str) -> anyhow::Result<()> {
    ensure!(
        secret.bytes().all(|byte| byte.is_ascii_graphic()),
        "a token is printable ASCII without spaces; separate tokens with commas"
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
