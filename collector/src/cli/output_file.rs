//! A file that takes its name only once it is whole and on the disk.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

/// Only its owner may read it. Dropped, it leaves nothing behind.
pub(super) struct OutputFile {
    path: PathBuf,
    temporary: NamedTempFile,
    /// Writes to `temporary`, if the name ends in `.gz`.
    gzip: Option<GzEncoder<File>>,
}

impl OutputFile {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let is_gzip = path.extension().is_some_and(|extension| extension == "gz");
        // A symbolic link stays, and what it points to is replaced.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let temporary = NamedTempFile::with_prefix_in(".hushbeat-", folder_of(&path))?;
        let gzip = match is_gzip {
            true => Some(GzEncoder::new(temporary.reopen()?, Compression::default())),
            false => None,
        };
        Ok(Self { path, temporary, gzip })
    }

    pub(super) fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.gzip {
            Some(gzip) => gzip.write_all(bytes),
            None => self.temporary.as_file_mut().write_all(bytes),
        }
    }

    pub(super) fn keep(self) -> io::Result<()> {
        self.gzip.map(GzEncoder::finish).transpose()?;
        self.temporary.as_file().sync_all()?;
        self.temporary.persist(&self.path)?;
        // The new name is durable only once its folder is. Not every file system can say so.
        let _ = File::open(folder_of(&self.path)).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// Keeps it as `NAME.partial`, so that it replaces no good file.
    pub(super) fn keep_as_partial(mut self) -> io::Result<PathBuf> {
        self.path.as_mut_os_string().push(".partial");
        let path = self.path.clone();
        self.keep().map(|()| path)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
