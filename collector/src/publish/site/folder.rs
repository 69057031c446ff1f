//! The folder that gets the site. It may hold other files, such as `.git` and `CNAME`, which stay.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use tempfile::TempDir;

use super::{DATA, Site};
use crate::intake::text;

pub(crate) struct SiteFolder {
    path: PathBuf,
    earlier: Option<EarlierSite>,
}

/// What the last publication's `data.json` says.
#[derive(Deserialize)]
struct EarlierSite {
    #[serde(rename = "hushbeatSite")]
    _format: u32,
    files: BTreeSet<String>,
    products: Vec<EarlierProduct>,
}

#[derive(Deserialize)]
struct EarlierProduct {
    weeks: Vec<EarlierWeek>,
}

#[derive(Deserialize)]
struct EarlierWeek {
    week: String,
}

impl SiteFolder {
    /// It need not exist yet.
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        ensure!(path.is_dir() || !path.exists(), "it is a file; give a folder");
        let earlier = match text::read_file(&path.join(DATA)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            read => {
                let json = read.with_context(|| format!("cannot read its {DATA}"))?;
                Some(serde_json::from_str(&json).ok().with_context(|| foreign(DATA))?)
            }
        };
        Ok(Self { path: path.to_owned(), earlier })
    }

    /// The Monday of each week whose figures the folder already shows.
    pub(crate) fn shown_weeks(&self) -> impl Iterator<Item = &str> {
        let products = self.earlier.iter().flat_map(|site| &site.products);
        products.flat_map(|product| &product.weeks).map(|week| week.week.as_str())
    }

    /// Replaces the earlier site. No file takes its name until all of them are on the disk.
    pub(crate) fn write(&self, site: &Site) -> anyhow::Result<()> {
        for (name, _) in &site.files {
            match self.path.join(name).symlink_metadata() {
                Ok(found) if found.is_dir() || !self.wrote(name) => bail!(foreign(name)),
                _ => {}
            }
        }
        let is_new = !self.path.exists();
        fs::create_dir_all(&self.path)?;
        let outcome = self.stage(site).and_then(|staged| self.move_in(&staged, site));
        if outcome.is_err() && is_new {
            let _ = fs::remove_dir(&self.path);
        }
        Ok(outcome?)
    }

    fn wrote(&self, name: &str) -> bool {
        self.earlier.as_ref().is_some_and(|site| name == DATA || site.files.contains(name))
    }

    fn stage(&self, site: &Site) -> std::io::Result<TempDir> {
        let staged = TempDir::with_prefix_in(".hushbeat-", &self.path)?;
        for (name, bytes) in &site.files {
            let mut file = File::create_new(staged.path().join(name))?;
            file.write_all(bytes)?;
            file.sync_all()?;
        }
        Ok(staged)
    }

    /// Outdated pages go first and `data.json` comes next, so at each step it lists all that is ours.
    fn move_in(&self, staged: &TempDir, site: &Site) -> std::io::Result<()> {
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            let is_outdated =
                |name: &str| self.wrote(name) && site.files.iter().all(|(new, _)| new != name);
            if entry.file_name().to_str().is_some_and(is_outdated) {
                fs::remove_file(entry.path())?;
            }
        }
        let mut names = site.files.iter().map(|(name, _)| name);
        names.try_for_each(|name| fs::rename(staged.path().join(name), self.path.join(name)))
    }
}

fn foreign(name: &str) -> String {
    format!("its {name} is not one that `publish` wrote; move that away, or give another folder")
}
