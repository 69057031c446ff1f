//! Appending envelopes to the file that `HUSHBEAT_LOCAL` or `HUSHBEAT_COPY` names.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

/// About two weeks of heartbeats at the default interval.
const MAX_BYTES: u64 = 8 << 20;

pub(super) fn append(path: &Path, envelope: &[u8]) -> io::Result<()> {
    let line = [envelope, b"\n"].concat();
    // One write to a file opened for appending, so that processes can share it.
    open_with_room(path, line.len())?.write_all(&line)
}

/// A full file becomes `NAME.1`, in place of the one before.
fn open_with_room(path: &Path, bytes: usize) -> io::Result<File> {
    let is_full = |file: fs::Metadata| file.is_file() && file.len() + bytes as u64 > MAX_BYTES;
    if fs::metadata(path).is_ok_and(is_full) {
        // What a link such as /dev/stderr leads to may be the host's own log, which must stay.
        if path.is_symlink() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        fs::rename(path, path.with_added_extension("1"))?;
    }
    let mut options = OpenOptions::new();
    options.create(true).append(true);
    // A FIFO that nobody reads then fails at once.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.open(path)
}
