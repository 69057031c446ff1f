//! One model's folder in the Hugging Face cache, laid out as Python's `huggingface_hub` has it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::iter;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::environment;

/// How surely a commit lacks a file.
#[derive(Clone, Copy)]
pub(super) enum Absence {
    /// The hub said so. Python shares these notes, and never asks again either.
    Confirmed,
    /// There was a 404 with no reason, which a mirror gives for an absent file, and a proxy for an
    /// outage. Only this engine reads these notes, and only when it cannot ask again.
    Presumed,
}

impl Absence {
    fn tree(self) -> &'static str {
        match self {
            Self::Confirmed => ".no_exist",
            Self::Presumed => ".hushbeat_not_found",
        }
    }
}

pub(super) struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

impl Cache {
    pub(super) fn from_env(id: &str) -> Result<Self> {
        let root = environment::cache_root()?;
        let name = format!("models--{}", id.replace('/', "--"));
        Ok(Self { locks: root.join(".locks").join(&name), folder: root.join(name) })
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The commit that `main` named when the model was first fetched.
    pub(super) fn commit(&self) -> Option<String> {
        let commit = fs::read_to_string(self.folder.join("refs/main")).ok()?;
        Some(commit.trim().to_owned()).filter(|commit| is_hash(commit))
    }

    pub(super) fn set_commit(&self, commit: &str) -> io::Result<()> {
        let path = self.folder.join("refs/main");
        let mut file = tempfile::NamedTempFile::new_in(create_parent(&path)?)?;
        file.write_all(commit.as_bytes())?;
        // A temporary file is private, and a cache may be shared.
        #[cfg(unix)]
        file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        file.persist(path)?;
        Ok(())
    }

    pub(super) fn file(&self, commit: &str, file: &str) -> Option<PathBuf> {
        Some(self.entry("snapshots", commit, file)).filter(|path| path.is_file())
    }

    pub(super) fn is_absent(&self, commit: &str, file: &str, absence: Absence) -> bool {
        self.entry(absence.tree(), commit, file).is_file()
    }

    pub(super) fn set_absent(&self, commit: &str, file: &str, absence: Absence) -> io::Result<()> {
        let marker = self.entry(absence.tree(), commit, file);
        create_parent(&marker)?;
        fs::write(marker, "")
    }

    /// Adds `file`. Unless its content is already here, `download` must complete a partial copy.
    pub(super) fn add(
        &self,
        commit: &str,
        file: &str,
        etag: &str,
        download: impl FnOnce(&mut File) -> Result<()>,
    ) -> Result<PathBuf> {
        // Engines that start together download once.
        fs::create_dir_all(&self.locks)?;
        let lock = File::create(self.locks.join(format!("{etag}.lock")))?;
        lock.lock()?;

        let blob = self.folder.join("blobs").join(etag);
        if !blob.is_file() {
            // Other tools' partial files may have holes, so the engine keeps its own. Some network
            // file systems ignore the lock: two engines then write the same bytes at the same
            // offsets, which appending would not.
            let partial = create_parent(&blob)?.join(format!("{etag}.hushbeat.incomplete"));
            let mut content =
                File::options().create(true).write(true).truncate(false).open(&partial)?;
            download(&mut content)?;
            content.sync_all()?;
            if !blob.is_file() {
                fs::rename(partial, &blob)?;
            }
        }
        let entry = self.entry("snapshots", commit, file);
        if !entry.is_file() {
            create_parent(&entry)?;
            let depth = 1 + Path::new(file).components().count();
            let target = PathBuf::from_iter(iter::repeat_n("..", depth).chain(["blobs", etag]));
            // Not every file system has links.
            symlink(&target, &entry).or_else(|_| fs::copy(&blob, &entry).map(drop))?;
        }
        Ok(entry)
    }

    fn entry(&self, tree: &str, commit: &str, file: &str) -> PathBuf {
        self.folder.join(tree).join(commit).join(file)
    }
}

/// Commits and ETags become file names, so nothing else is taken from the hub.
pub(super) fn is_hash(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
    (1..=128).contains(&text.len()) && text.chars().all(allowed)
}

fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).map(|()| parent)
}

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
