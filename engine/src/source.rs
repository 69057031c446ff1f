//! Where a model's files come from: a folder, or the Hugging Face hub through its cache.
//!
//! Everything here blocks, and is for the thread that loads models.

mod cache;
mod environment;
mod hub;
mod kind;
mod weights;

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;

pub(crate) use kind::ModelKind;

/// A `MODEL` of the command line.
pub(crate) struct ModelSource {
    name: String,
    place: Place,
}

/// A file could not be fetched, which says nothing of the model itself.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub(crate) struct DownloadError(anyhow::Error);

enum Place {
    Folder(PathBuf),
    Hub(Box<hub::Repository>),
}

impl ModelSource {
    /// Each distinct model of `names`, with its kind. This fetches config files, and no weights.
    pub(crate) fn identify(names: &[String]) -> Result<Vec<(Self, ModelKind)>> {
        let identify = |name| {
            let source = Self::open(name)?;
            source.kind().map(|kind| (source, kind))
        };
        let mut seen = HashSet::new();
        let distinct = names.iter().filter(|name| seen.insert(*name));
        distinct.map(|name| identify(name).with_context(|| format!("cannot load {name}"))).collect()
    }

    /// A folder of this name beats a hub id. No connection is made yet.
    fn open(name: &str) -> Result<Self> {
        let path = Path::new(name);
        let place = if path.is_dir() {
            Place::Folder(path.to_owned())
        } else if path.exists() {
            bail!("this is a file; give the folder that holds the model's config.json");
        } else if hub::is_model_id(name) {
            Place::Hub(Box::new(hub::Repository::from_env(name)?))
        } else {
            bail!("no such folder, and not a Hugging Face id such as openai/whisper-tiny");
        };
        Ok(Self { name: name.to_owned(), place })
    }

    /// The model as it was given, which is how requests name it.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The model's id on the hub. A folder has none, whatever it is called.
    pub(crate) fn hub_id(&self) -> Option<&str> {
        matches!(self.place, Place::Hub(_)).then_some(&self.name)
    }

    /// The local path of `file`, downloaded if need be, or `None` if the model has no such file.
    pub(crate) fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        // Some names come from the model's own index of shards.
        let plain = |part| matches!(part, Component::Normal(_));
        ensure!(Path::new(file).components().all(plain), "{file:?} is outside the model's folder");
        match &self.place {
            Place::Folder(folder) => Ok(Some(folder.join(file)).filter(|path| path.is_file())),
            Place::Hub(repository) => Ok(repository.find(file).map_err(DownloadError)?),
        }
    }

    /// As [`Self::find`], for a file that the model must have.
    pub(crate) fn file(&self, file: &str) -> Result<PathBuf> {
        self.find(file)?.with_context(|| self.missing(file))
    }

    pub(crate) fn find_json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        let Some(path) = self.find(file)? else {
            return Ok(None);
        };
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {file}"))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .with_context(|| format!("{file} is not usable"))
    }

    pub(crate) fn json<T: DeserializeOwned>(&self, file: &str) -> Result<T> {
        self.find_json(file)?.with_context(|| self.missing(file))
    }

    fn missing(&self, file: &str) -> String {
        match &self.place {
            Place::Folder(_) => format!("the folder has no {file}"),
            Place::Hub(repository) => repository.missing(file),
        }
    }
}
