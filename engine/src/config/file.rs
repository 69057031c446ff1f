//! Reads a config file in two stages, so that its opt-out is known before it is validated.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use serde_saphyr::UserMessageFormatter;

use super::{Config, keys};

/// A larger file is some other file, such as a model's weights.
const MAX_BYTES: usize = 1 << 20;

/// A config file that was read once (it may be a pipe) and is not yet validated.
pub(crate) struct ConfigFile {
    path: PathBuf,
    tree: Result<Value>,
}

impl ConfigFile {
    pub(crate) fn read(path: &Path) -> Self {
        Self { path: path.to_owned(), tree: parse(path) }
    }

    /// What the file holds, or `None` if it is not readable YAML.
    pub(crate) fn tree(&self) -> Option<&Value> {
        self.tree.as_ref().ok()
    }

    pub(crate) fn validate_or_default(file: Option<Self>) -> Result<Config> {
        let Some(Self { path, tree }) = file else {
            return Ok(Config::default());
        };
        tree.and_then(typed).with_context(|| format!("config file {}", path.display()))
    }
}

fn parse(path: &Path) -> Result<Value> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| anyhow!("cannot be read: {error}; check the path given to --config"))?;
    ensure!(bytes.len() <= MAX_BYTES, "is over 1 MiB; check the path given to --config");
    // Only the reader understands every byte-order mark.
    serde_saphyr::from_reader(&bytes[..]).map_err(|error| {
        let cause = error.without_snippet().render_with_formatter(&UserMessageFormatter);
        anyhow!("not valid YAML: {cause}")
    })
}

fn typed(mut tree: Value) -> Result<Config> {
    if tree.is_null() {
        tree = json!({});
    }
    if !tree.is_object() {
        bail!("expected lines of `key: value`, such as `max_batch_size: 4`");
    }
    keys::check(&tree)?;
    tidy(&mut tree);
    let config: Config = serde_path_to_error::deserialize(tree).map_err(|error| {
        let cause = crate::api::in_plain_words(error.inner());
        anyhow!("`{}`: {cause}", error.path())
    })?;
    config.visual_gen.validate()?;
    Ok(config)
}

/// A key with no value, such as a section whose lines are commented out, takes its default.
/// No setting is text, so the quotes that templating tools put around a value mean nothing.
fn tidy(tree: &mut Value) {
    match tree {
        Value::Object(section) => {
            section.retain(|_, value| !value.is_null());
            section.values_mut().for_each(tidy);
        }
        Value::String(text) => {
            if let Ok(value @ (Value::Bool(_) | Value::Number(_))) = serde_saphyr::from_str(text) {
                *tree = value;
            }
        }
        _ => {}
    }
}
