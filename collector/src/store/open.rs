//! From a URL to a database that is ready for use.

mod migrations;
mod postgres;
mod postgres_url;
mod sqlite;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use self::postgres_url::Server;
use super::StoreOptions;
use super::connection::Pools;
use super::error::OpenError;

/// Queries that run at once. More would only share the same cores.
pub(crate) const READERS: u32 = 4;

/// Room for each length of each batched statement.
const KEPT_STATEMENTS: usize = 256;

/// Where a database is. It is displayed without a user, a password or options.
pub(crate) enum Location {
    File(PathBuf),
    Server(Box<Server>),
}

impl Location {
    pub(crate) fn parse(url: &str) -> Result<Self, OpenError> {
        match url.trim().split_once("://") {
            Some(("sqlite", "" | ":memory:")) => Err(OpenError::Url),
            Some(("sqlite", path)) => {
                // The suffix is what other programs need in order to create the file.
                let path = path.strip_suffix("?mode=rwc").unwrap_or(path);
                // Any other option would become part of a new file's name.
                if path.contains('?') && path.contains('=') && !Path::new(path).exists() {
                    return Err(OpenError::FileOptions);
                }
                Ok(Self::File(path.into()))
            }
            Some(("postgres" | "postgresql", _)) => {
                Ok(Self::Server(Box::new(Server::parse(url.trim())?)))
            }
            _ => Err(OpenError::Url),
        }
    }

    /// The file of the only authorities that may vouch for the server, if one was named.
    pub(crate) fn authorities(&self) -> Option<&OsString> {
        match self {
            Self::File(_) => None,
            Self::Server(server) => server.authorities.as_ref(),
        }
    }

    /// Whether it is a SQLite file that has lost its end. Ask before this process opens the
    /// database: closing a descriptor of the file would release SQLite's locks.
    pub(crate) fn is_cut_short(&self) -> bool {
        matches!(self, Self::File(path) if sqlite::is_cut_short(path))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => {
                let absolute = std::path::absolute(path);
                write!(formatter, "sqlite://{}", absolute.as_ref().unwrap_or(path).display())
            }
            Self::Server(server) => {
                let name = server.options.get_database().unwrap_or_default();
                write!(formatter, "postgres://{}/{name}", server.address())
            }
        }
    }
}

pub(crate) async fn open(url: &str, settings: &StoreOptions) -> Result<Pools, OpenError> {
    match Location::parse(url)? {
        Location::File(path) => sqlite::open(&path, settings).await,
        Location::Server(server) => postgres::open(&server, settings).await,
    }
}
