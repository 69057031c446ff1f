//! How an envelope leaves the process: by HTTP or into a local file, after any copy is made.

mod delivery;
mod failure;
mod file;
mod http;
mod lookup;
mod trust;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::delivery::{BoxError, Delivery};
pub use self::http::engine_client;
pub(crate) use self::http::{Http, Route};
use crate::Config;
use crate::destination::Destination;
use crate::off::Off;

/// A destination with all that the environment says of the way there.
pub(crate) struct Plan {
    way: Way<Box<Route>>,
    copy: Option<PathBuf>,
}

enum Way<H> {
    Http(H),
    File(PathBuf),
}

impl Plan {
    /// Reads the environment, so it belongs on the host's thread.
    pub(crate) fn new(
        to: Destination,
        copy: Option<PathBuf>,
        config: &Config,
    ) -> Result<Self, Off> {
        Ok(match to {
            Destination::Collector(collector) => {
                Self { way: Way::Http(Route::new(collector, config)?.into()), copy }
            }
            Destination::File(path) => {
                Self { copy: copy.filter(|copy| *copy != path), way: Way::File(path) }
            }
        })
    }

    /// Reads certificates from disk, so it belongs on the reporter's thread.
    pub(crate) fn open(self) -> Result<Transport, BoxError> {
        let way = match self.way {
            Way::Http(route) => Way::Http(Http::new(*route)?),
            Way::File(path) => Way::File(path),
        };
        Ok(Transport { way, copy: self.copy })
    }
}

pub(crate) struct Transport {
    way: Way<Http>,
    copy: Option<PathBuf>,
}

impl Transport {
    pub(crate) async fn deliver(self: Arc<Self>, envelope: Vec<u8>) -> Delivery {
        let written = match (keep_copy(self.copy.as_deref(), &envelope), &self.way) {
            (Ok(()), Way::Http(http)) => return http.deliver(envelope).await,
            (Ok(()), Way::File(path)) => file::append(path, &envelope),
            (failed, _) => failed,
        };
        let complain = |error: &io::Error| tracing::debug!(%error, "a report was not written");
        written.inspect_err(complain).map_or(Delivery::Lost, |()| Delivery::Acknowledged)
    }
}

/// What fails here must not be sent, or the operator's copy would lack something that was.
pub(crate) fn keep_copy(copy: Option<&Path>, envelope: &[u8]) -> io::Result<()> {
    copy.map_or(Ok(()), |copy| file::append(copy, envelope))
}
