//! Where reports go: a collector, with the token that belongs to it, or a local file.

mod collector;
pub(crate) mod proxy;

use std::fs::{self, File, OpenOptions};
use std::path::{self, Path, PathBuf};
use std::{env, fmt, io};

use url::Url;
use uuid::Uuid;

pub(crate) use self::collector::Collector;
use crate::environment::{self, ENDPOINT_VARIABLE};
use crate::off::Off;

const TOKEN_VARIABLE: &str = "HUSHBEAT_TOKEN";

#[derive(Clone, Debug)]
pub(crate) enum Destination {
    Collector(Collector),
    File(PathBuf),
}

impl Destination {
    /// The operator's choice, else the host's. A token never crosses from one to the other.
    pub(crate) fn choose(host_url: Option<&str>, host_token: Option<&str>) -> Result<Self, Off> {
        if let Some(file) = file_in("HUSHBEAT_LOCAL", Off::EmptyLocal)? {
            return Ok(Self::File(file));
        }
        let (base, token) = match env::var_os(ENDPOINT_VARIABLE) {
            Some(url) => (
                url.to_str().and_then(base_url).ok_or(Off::Endpoint(ENDPOINT_VARIABLE))?,
                bearer(environment::text(TOKEN_VARIABLE).as_deref(), TOKEN_VARIABLE)?,
            ),
            None => (
                base_url(host_url.ok_or(Off::NoEndpoint)?)
                    .ok_or(Off::Endpoint("the product's endpoint"))?,
                bearer(host_token, "the product's token")?,
            ),
        };
        Ok(Self::Collector(Collector { base, token }))
    }

    /// What is seen to stand in the way without sending anything.
    pub(crate) fn obstacle(&self) -> Option<Off> {
        match self {
            Self::File(file) => try_writing(file).err().map(|e| Off::UnwritableLocal(e.kind())),
            Self::Collector(collector) => proxy::choose(collector).err(),
        }
    }
}

/// The file that `HUSHBEAT_COPY` names, which gets each report before it is sent.
pub(crate) fn copy_file() -> Result<Option<PathBuf>, Off> {
    file_in("HUSHBEAT_COPY", Off::EmptyCopy)
}

pub(crate) fn copy_obstacle(file: &Path) -> Option<Off> {
    try_writing(file).err().map(|error| Off::UnwritableCopy(error.kind()))
}

/// An empty variable is a mistake, and is not unset: whoever set it did not mean just to send.
fn file_in(variable: &str, if_empty: Off) -> Result<Option<PathBuf>, Off> {
    match env::var_os(variable) {
        Some(file) if file.as_encoded_bytes().trim_ascii().is_empty() => Err(if_empty),
        // The host may change its working folder later.
        file => Ok(file.map(|file| path::absolute(&file).unwrap_or_else(|_| file.into()))),
    }
}

/// Leaves the file as it is, and absent if it is absent.
fn try_writing(file: &Path) -> io::Result<()> {
    match fs::metadata(file) {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if found.is_file() => OpenOptions::new().append(true).open(file).map(drop),
        // Opening a FIFO could block, and closing it would end its reader.
        Ok(_) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let neighbour = file.with_file_name(format!(".hushbeat-{}", Uuid::new_v4()));
            File::create_new(&neighbour).map(drop).and_then(|()| fs::remove_file(neighbour))
        }
        Err(error) => Err(error),
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Collector(collector) => collector.fmt(f),
            Self::File(path) => write!(f, "the file {}", path.display()),
        }
    }
}

/// The URL is printed at start, so one that could hold a secret is refused.
fn base_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    })
}

fn bearer(token: Option<&str>, source: &'static str) -> Result<Option<String>, Off> {
    match token.map(str::trim) {
        None | Some("") => Ok(None),
        Some(token) if token.bytes().all(|byte| matches!(byte, b' '..=b'~')) => {
            Ok(Some(token.to_owned()))
        }
        Some(_) => Err(Off::Token(source)),
    }
}
