//! Looking up host names without ever blocking the reporter.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::{Semaphore, oneshot};

use crate::config::Lookup;
use crate::threads;

#[derive(Debug, thiserror::Error)]
#[error("the name lookup failed")]
pub(super) struct LookupFailed(#[source] io::Error);

/// A lookup cannot be cancelled. While one hangs, later ones wait for its turn until they time
/// out, so that threads do not pile up.
pub(super) struct OneLookupAtATime {
    lookup: Lookup,
    turns: Arc<Semaphore>,
}

impl OneLookupAtATime {
    /// With no lookup of the host's, it asks the system's resolver.
    pub(super) fn new(lookup: Option<Lookup>) -> Self {
        Self { lookup: lookup.unwrap_or(ask_system), turns: Arc::new(Semaphore::new(1)) }
    }
}

impl Resolve for OneLookupAtATime {
    fn resolve(&self, name: Name) -> Resolving {
        let (lookup, turns) = (self.lookup, Arc::clone(&self.turns));
        Box::pin(async move {
            let turn = turns.acquire_owned().await?;
            let (answer, answered) = oneshot::channel();
            threads::spawn("hushbeat-lookup", move || {
                let _ = answer.send(lookup(name.as_str()));
                drop(turn);
            })?;
            let found = answered.await?.map_err(LookupFailed)?;
            Ok(Box::new(found.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

fn ask_system(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok((name, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
}
