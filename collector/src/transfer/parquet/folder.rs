//! The folder of a Parquet export, and how its files are replaced.
//!
//! New files are written to a hidden folder, which is renamed once all are whole. Then each takes
//! its place by a rename of its own. The next export drops what a killed one was still writing, and
//! finishes moving what was whole. No file under another name is ever touched.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use crate::session::Day;

/// Says that the folder is an export. The export that is running holds its lock.
const MARK: &str = ".hushbeat-export";
const SCRATCH: &str = ".hushbeat-scratch";
/// Its files are named `PARTITION.TABLE`. An empty one stands for a removal.
const STAGING: &str = ".hushbeat-staging";
/// What `STAGING` is renamed to.
const READY: &str = ".hushbeat-ready";

const SESSIONS: &str = "sessions";
const DAILY_TABLES: [&str; 3] = ["days", "counts", "bins"];
const DAY_PREFIX: &str = "day=";

/// Dropped, it leaves nothing behind that was not committed.
pub(crate) struct ExportFolder {
    path: PathBuf,
    _lock: File,
}

impl ExportFolder {
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        ensure!(!path.exists() || path.is_dir(), "it is a file, and a Parquet export is a folder");
        fs::create_dir_all(path)?;
        let names = names_in(path)?;
        // A fresh volume has `lost+found`.
        let is_empty = names.iter().all(|name| name.starts_with('.') || name == "lost+found");
        ensure!(
            is_empty || names.contains(MARK),
            "it holds other files, and no earlier export; give a new or empty folder"
        );
        let lock = File::options().append(true).create(true).open(path.join(MARK))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another export is writing to it"),
            locked => locked?,
        }
        let folder = Self { path: path.to_owned(), _lock: lock };
        folder.move_ready_files()?;
        folder.clear()?;
        for name in [SCRATCH, STAGING] {
            fs::create_dir(path.join(name))?;
        }
        Ok(folder)
    }

    /// `NAME.partial`, for an export that must replace no good one.
    pub(crate) fn open_partial(&self) -> anyhow::Result<Self> {
        let mut path = self.path.canonicalize()?;
        path.as_mut_os_string().push(".partial");
        Self::open(&path).map_err(|cause| cause.context(format!("cannot write {}", path.display())))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// A folder for temporary files.
    pub(super) fn scratch(&self) -> PathBuf {
        self.path.join(SCRATCH)
    }

    /// Those that earlier exports wrote.
    pub(super) fn days(&self) -> io::Result<BTreeSet<Day>> {
        let mut days = BTreeSet::new();
        for table in DAILY_TABLES {
            let names = names_in(&self.path.join(table))?.into_iter();
            days.extend(
                names.filter_map(|name| name.strip_prefix(DAY_PREFIX)?.parse::<Day>().ok()),
            );
        }
        Ok(days)
    }

    pub(super) fn stage_sessions(&self, digit: char) -> io::Result<File> {
        self.stage(&digit.to_string(), SESSIONS)
    }

    /// The day's files of `days`, `counts` and `bins`.
    pub(super) fn stage_day(&self, day: Day) -> io::Result<[File; 3]> {
        let partition = format!("{DAY_PREFIX}{day}");
        let [days, counts, bins] = DAILY_TABLES.map(|table| self.stage(&partition, table));
        Ok([days?, counts?, bins?])
    }

    pub(super) fn stage_removal(&self, day: Day) -> io::Result<()> {
        self.stage_day(day).map(drop)
    }

    /// Puts the staged files in their places.
    pub(crate) fn commit(&self) -> io::Result<()> {
        sync(&self.path.join(STAGING));
        fs::rename(self.path.join(STAGING), self.path.join(READY))?;
        sync(&self.path);
        self.move_ready_files()
    }

    fn stage(&self, partition: &str, table: &str) -> io::Result<File> {
        File::create_new(self.path.join(STAGING).join(format!("{partition}.{table}")))
    }

    fn move_ready_files(&self) -> io::Result<()> {
        let ready = self.path.join(READY);
        let mut names = Vec::from_iter(names_in(&ready)?);
        // Sessions go first, so that a new day's rows have theirs. A day's files stay together.
        names.sort_by_key(|name| name.starts_with(DAY_PREFIX));
        let mut changed = BTreeSet::new();
        for (partition, table) in names.iter().filter_map(|name| name.split_once('.')) {
            let (staged, table_folder) =
                (ready.join(format!("{partition}.{table}")), self.path.join(table));
            let (folder, name) = match table {
                SESSIONS => (table_folder.clone(), format!("{partition}.parquet")),
                _ => (table_folder.join(partition), "data.parquet".to_owned()),
            };
            if staged.metadata()?.len() > 0 {
                fs::create_dir_all(&folder)?;
                fs::rename(staged, folder.join(name))?;
            } else {
                unless_absent(fs::remove_file(folder.join(name)))?;
                // It stays if someone has put a file of their own there.
                let _ = fs::remove_dir(&folder);
            }
            changed.extend([folder, table_folder, self.path.clone()]);
        }
        changed.iter().for_each(|folder| sync(folder));
        unless_absent(fs::remove_dir_all(ready))
    }

    fn clear(&self) -> io::Result<()> {
        let remove = |name| unless_absent(fs::remove_dir_all(self.path.join(name)));
        remove(SCRATCH).and(remove(STAGING))
    }
}

impl Drop for ExportFolder {
    fn drop(&mut self) {
        let _ = self.clear();
    }
}

/// A folder that is not there has none.
fn names_in(folder: &Path) -> io::Result<BTreeSet<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    unless_absent(fs::read_dir(folder).and_then(|entries| entries.map(name).collect()))
}

fn unless_absent<T: Default>(outcome: io::Result<T>) -> io::Result<T> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(T::default()),
        outcome => outcome,
    }
}

/// Makes the names in a folder durable. Not every file system can.
fn sync(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}
