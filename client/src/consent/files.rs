//! The files that opt out, or in, by existing. None is ever opened to be read.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::off::Off;

const OPT_OUT_NAME: &str = "do_not_track";
const OPT_IN_NAME: &str = "opted_in";
const MACHINE_WIDE: &str = "/etc/hushbeat/do_not_track";

/// Opts this user out of every product that embeds the client, running sessions included.
///
/// # Errors
/// If no file can be written under the user's config folder.
pub fn turn_off_all() -> io::Result<()> {
    Choice::of_user().turn_off()
}

/// Undoes [`turn_off_all`]. What the user chose for a single product stays.
///
/// # Errors
/// If the file under the user's config folder cannot be removed.
pub fn turn_on_all() -> io::Result<()> {
    Choice::of_user().turn_on(false)
}

/// Where a user's choice of on or off is saved.
///
/// A shell and a service often disagree about `XDG_CONFIG_HOME`, so an opt-out is both written to
/// and looked for in `~/.config` as well.
pub(crate) struct Choice {
    folders: Vec<PathBuf>,
}

impl Choice {
    pub(crate) fn of_product(product: &str) -> Self {
        Self::under(&Path::new("hushbeat/products").join(product))
    }

    fn of_user() -> Self {
        Self::under(Path::new("hushbeat"))
    }

    fn under(subfolder: &Path) -> Self {
        let named = env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
        let usual = env::home_dir().filter(|home| !home.as_os_str().is_empty());
        let roots = [named.map(PathBuf::from), usual.map(|home| home.join(".config"))];
        let mut folders: Vec<_> =
            roots.into_iter().flatten().map(|root| root.join(subfolder)).collect();
        folders.dedup();
        Self { folders }
    }

    fn opt_out_files(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(|folder| folder.join(OPT_OUT_NAME))
    }

    fn opt_in_file(&self) -> io::Result<PathBuf> {
        Ok(self.folders.first().ok_or_else(no_folder)?.join(OPT_IN_NAME))
    }

    pub(super) fn opted_in(&self) -> bool {
        self.opt_in_file().and_then(|file| exists(&file)).unwrap_or(false)
    }

    pub(crate) fn turn_on(&self, needs_opt_in: bool) -> io::Result<()> {
        if needs_opt_in {
            change(&self.opt_in_file()?, "create", create)?;
        }
        self.opt_out_files().try_for_each(|file| change(&file, "remove", remove))
    }

    /// One copy is enough, since a container's home is often read-only.
    pub(crate) fn turn_off(&self) -> io::Result<()> {
        let attempts = self.opt_out_files().map(|file| change(&file, "create", create));
        attempts
            .reduce(|first, next| first.or_else(|error| next.or(Err(error))))
            .ok_or_else(no_folder)?
    }
}

fn no_folder() -> io::Error {
    io::Error::other("there is no config folder: set HOME or XDG_CONFIG_HOME")
}

/// Every file that would opt `product` out, but for those that its host names.
pub(super) fn opt_out_files(product: &str) -> Vec<PathBuf> {
    let choices =
        [Choice::of_product(product), Choice::of_user(), Choice::under("trtllm".as_ref())];
    choices.iter().flat_map(Choice::opt_out_files).chain([MACHINE_WIDE.into()]).collect()
}

/// The opt-out files that exist, or that may, behind a folder that cannot be searched.
pub(super) fn opt_outs(files: &[PathBuf]) -> impl Iterator<Item = Off> {
    files.iter().filter_map(|file| match exists(file) {
        Ok(false) => None,
        Ok(true) => Some(Off::File(file.clone())),
        Err(error) => Some(Off::UncheckedFile(file.clone(), error.kind())),
    })
}

/// Anything by that name counts: a folder, a FIFO, a link that leads nowhere.
fn exists(path: &Path) -> io::Result<bool> {
    match fs::symlink_metadata(path) {
        Ok(_) => Ok(true),
        Err(error) => match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(false),
            _ => Err(error),
        },
    }
}

fn change(path: &Path, verb: &str, action: fn(&Path) -> io::Result<()>) -> io::Result<()> {
    action(path).map_err(|error| {
        let message = format!("cannot {verb} {}: {error}", path.display());
        io::Error::new(error.kind(), message)
    })
}

fn create(path: &Path) -> io::Result<()> {
    if exists(path)? {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(path, "")
}

fn remove(path: &Path) -> io::Result<()> {
    if !exists(path)? {
        Ok(())
    } else if fs::symlink_metadata(path)?.is_dir() {
        fs::remove_dir(path)
    } else {
        fs::remove_file(path)
    }
}
