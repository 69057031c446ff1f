//! Finds a misspelt or misplaced key, and the key that was meant.

use anyhow::{Result, bail};
use serde_json::Value;

use super::Config;

/// Below this Jaro-Winkler similarity, a suggestion is more often wrong than right.
const LEAST_SIMILARITY: f64 = 0.85;

pub(super) fn check(tree: &Value) -> Result<()> {
    let defaults = serde_json::to_value(Config::default())?;
    check_section(tree, &defaults, "", &paths(&defaults, ""))
}

fn check_section(given: &Value, defaults: &Value, prefix: &str, known: &[String]) -> Result<()> {
    let Value::Object(defaults) = defaults else {
        return Ok(());
    };
    let names = || Vec::from_iter(defaults.keys().map(String::as_str)).join(", ");
    let given = match given {
        Value::Object(given) => given,
        Value::Null => return Ok(()),
        _ => bail!(
            "`{}` is a section; indent its keys under it: {}",
            prefix.trim_end_matches('.'),
            names()
        ),
    };
    for (key, value) in given {
        let path = format!("{prefix}{}", key.escape_debug());
        if let Some(default) = defaults.get(key) {
            check_section(value, default, &format!("{path}."), known)?;
            continue;
        }
        match nearest(key, prefix, known).map(|meant| meant.rsplit_once('.').unwrap_or(("", meant)))
        {
            Some(("", name)) => bail!("unknown key `{path}`; did you mean `{name}`?"),
            Some((section, name)) => {
                bail!("unknown key `{path}`; did you mean `{name}`, under `{section}`?")
            }
            None => bail!("unknown key `{path}`; the keys here are {}", names()),
        }
    }
    Ok(())
}

/// Of equally similar keys, one in the section `prefix` wins.
fn nearest<'a>(key: &str, prefix: &str, known: &'a [String]) -> Option<&'a str> {
    let last_part = |path: &str| path.rsplit('.').next().unwrap_or(path).to_lowercase();
    let rank = |path: &'a String| {
        let is_here = path.strip_prefix(prefix).is_some_and(|name| !name.contains('.'));
        (strsim::jaro_winkler(&last_part(key), &last_part(path)), is_here, path.as_str())
    };
    known
        .iter()
        .map(rank)
        .filter(|(similarity, ..)| *similarity >= LEAST_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
        .map(|(.., path)| path)
}

fn paths(section: &Value, prefix: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (key, value) in section.as_object().into_iter().flatten() {
        found.extend(paths(value, &format!("{prefix}{key}.")));
        found.push(format!("{prefix}{key}"));
    }
    found
}
