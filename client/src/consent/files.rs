//! The files that opt out, opt in or lower the level by existing. None is ever opened to be read.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use hushbeat_schemas::Level;

use crate::off::Off;

const OPT_OUT_NAME: &str = "do_not_track";
const OPT_IN_NAME: &str = "opted_in";
/// The lowest first.
const LEVEL_NAMES: [(Level, &str); 2] =
    [(Level::Inventory, "level_inventory"), (Level::Coarse, "level_coarse")];
const MACHINE_WIDE: &str = "/etc/hushbeat";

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

/// Saves the most that any product may share for this user, running sessions included.
/// [`Level::Full`] takes that back. What the user chose for a single product stays.
///
/// # Errors
/// If the files under the user's config folder cannot be changed.
pub fn save_level_for_all(level: Level) -> io::Result<()> {
    Choice::of_user().save_level(level)
}

/// Where a user's choice of on or off, and of a level, is saved.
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

    fn files(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(move |folder| folder.join(name))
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
        self.files(OPT_OUT_NAME).try_for_each(|file| change(&file, "remove", remove))
    }

    pub(crate) fn turn_off(&self) -> io::Result<()> {
        self.create_any(OPT_OUT_NAME)
    }

    /// The new file comes before the old one goes, so that no session starts with neither.
    pub(crate) fn save_level(&self, level: Level) -> io::Result<()> {
        let (wanted, others): (Vec<_>, Vec<_>) =
            LEVEL_NAMES.into_iter().partition(|(named, _)| *named == level);
        wanted.into_iter().try_for_each(|(_, name)| self.create_any(name))?;
        let mut outdated = others.into_iter().flat_map(|(_, name)| self.files(name));
        outdated.try_for_each(|file| change(&file, "remove", remove))
    }

    /// One copy is enough, since a container's home is often read-only.
    fn create_any(&self, name: &str) -> io::Result<()> {
        let attempts = self.files(name).map(|file| change(&file, "create", create));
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
    let files = choices.iter().flat_map(|choice| choice.files(OPT_OUT_NAME));
    files.chain([Path::new(MACHINE_WIDE).join(OPT_OUT_NAME)]).collect()
}

/// Every folder in which a level that is saved holds for `product`.
pub(super) fn level_folders(product: &str) -> Vec<PathBuf> {
    [Choice::of_product(product).folders, Choice::of_user().folders, vec![MACHINE_WIDE.into()]]
        .concat()
}

/// The lowest in any of the folders. One that cannot be searched opts out altogether.
pub(super) fn saved_level(folders: &[PathBuf]) -> Level {
    let is_saved =
        |name: &str| folders.iter().any(|folder| exists(&folder.join(name)).unwrap_or(false));
    LEVEL_NAMES.into_iter().find(|(_, name)| is_saved(name)).map_or(Level::Full, |(level, _)| level)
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
