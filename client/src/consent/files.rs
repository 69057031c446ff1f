//! The files that opt out, or in, by existing. None is ever opened to be read.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::status::Off;

const OPT_OUT_NAME: &str = "do_not_track";
const MACHINE_WIDE: &str = "/etc/hushbeat/do_not_track";

/// The files that `telemetry on` and `off` change, which hold for one product alone.
pub(crate) struct ProductFiles {
    opt_out: PathBuf,
    opt_in: PathBuf,
}

impl ProductFiles {
    pub(crate) fn of(product: &str) -> Option<Self> {
        let folder = config_folder()?.join("hushbeat/products").join(product);
        Some(Self { opt_out: folder.join(OPT_OUT_NAME), opt_in: folder.join("opted_in") })
    }

    pub(super) fn opted_in(&self) -> bool {
        exists(&self.opt_in).unwrap_or(false)
    }

    pub(crate) fn turn_on(&self, needs_opt_in: bool) -> io::Result<()> {
        if needs_opt_in {
            change(&self.opt_in, "create", create)?;
        }
        change(&self.opt_out, "remove", remove)
    }

    pub(crate) fn turn_off(&self) -> io::Result<()> {
        change(&self.opt_out, "create", create)
    }
}

/// The opt-out files that exist, or that may, behind a folder that cannot be searched.
pub(super) fn opt_outs(product: Option<&ProductFiles>) -> impl Iterator<Item = Off> + use<> {
    let paths = [
        product.map(|files| files.opt_out.clone()),
        config_folder().map(|folder| folder.join("hushbeat").join(OPT_OUT_NAME)),
        home().map(|home| home.join(".config/trtllm").join(OPT_OUT_NAME)),
        Some(PathBuf::from(MACHINE_WIDE)),
    ];
    paths.into_iter().flatten().filter_map(|path| match exists(&path) {
        Ok(false) => None,
        Ok(true) => Some(Off::File(path)),
        Err(error) => Some(Off::UncheckedFile(path, error.kind())),
    })
}

fn home() -> Option<PathBuf> {
    env::home_dir().filter(|home| !home.as_os_str().is_empty())
}

fn config_folder() -> Option<PathBuf> {
    match env::var_os("XDG_CONFIG_HOME") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(home()?.join(".config")),
    }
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
