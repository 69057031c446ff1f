//! Reads a config file in two stages, so that its opt-out is known before it is validated.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::{Config, keys};

/// A config file that was read once (it may be a pipe) and is not yet validated.
pub(crate) struct ConfigFile {
    path: PathBuf,
    tree: Result<Value>,
}

impl ConfigFile {
    pub(crate) fn read(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            tree: parse(path),
        }
    }

    /// What the file holds, or `None` if it is not readable YAML.
    pub(crate) fn tree(&self) -> Option<&Value> {
        self.tree.as_ref().ok()
    }

    pub(crate) fn validate_or_default(file: Option<Self>) -> Result<Config> {
        let Some(Self { path, tree }) = file else {
            return Ok(Config::default());
        };
        tree.and_then(typed)
            .with_context(|| format!("config file {}", path.display()))
    }
}

fn parse(path: &Path) -> Result<Value> {
    let file = File::open(path).context("cannot be read; check the path given to --config")?;
    serde_saphyr::from_reader(file)
        .map_err(|error| anyhow!("not valid YAML: {}", error.without_snippet()))
}

fn typed(mut tree: Value) -> Result<Config> {
    if tree.is_null() {
        tree = json!({});
    }
    if !tree.is_object() {
        bail!("expected lines of `key: value`, such as `max_batch_size: 4`");
    }
    keys::check(&tree)?;
    drop_blanks(&mut tree);
    let config: Config = serde_path_to_error::deserialize(tree).map_err(|error| {
        let cause = crate::api::in_plain_words(error.inner());
        anyhow!("`{}`: {cause}", error.path())
    })?;
    config.visual_gen.validate()?;
    Ok(config)
}

/// A key with no value, such as a section whose lines are commented out, takes its default.
fn drop_blanks(tree: &mut Value) {
    if let Value::Object(section) = tree {
        section.retain(|_, value| !value.is_null());
        section.values_mut().for_each(drop_blanks);
    }
}
