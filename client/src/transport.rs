//! How an envelope leaves the process: by HTTP, or into a local file.

mod delivery;
mod failure;
mod file;
mod http;
mod lookup;
mod trust;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use self::delivery::{BoxError, Delivery};
pub use self::http::engine_client;
pub(crate) use self::http::{Http, Route};
use crate::Config;
use crate::destination::Destination;
use crate::off::Off;

/// A destination with all that the environment says of the way there.
pub(crate) enum Plan {
    Http(Box<Route>),
    File(PathBuf),
}

impl Plan {
    /// Reads the environment, so it belongs on the host's thread.
    pub(crate) fn new(destination: Destination, config: &Config) -> Result<Self, Off> {
        Ok(match destination {
            Destination::Collector(collector) => Self::Http(Route::new(collector, config)?.into()),
            Destination::File(path) => Self::File(path),
        })
    }

    /// Reads certificates from disk, so it belongs on the reporter's thread.
    pub(crate) fn open(self) -> Result<Transport, BoxError> {
        Ok(match self {
            Self::Http(route) => Transport::Http(Http::new(*route)?),
            Self::File(path) => Transport::File(path),
        })
    }
}

pub(crate) enum Transport {
    Http(Http),
    File(PathBuf),
}

impl Transport {
    pub(crate) async fn deliver(self: Arc<Self>, envelope: Vec<u8>) -> Delivery {
        match &*self {
            Self::Http(http) => http.deliver(envelope).await,
            Self::File(path) => file::append(path, envelope),
        }
    }
}
