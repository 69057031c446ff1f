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

pub(super) enum Resolver {
    /// Its lookups cannot be cancelled. While one hangs, later ones wait for its turn until they
    /// time out, so that threads do not pile up.
    System {
        turns: Arc<Semaphore>,
    },
    Supplied(Lookup),
}

impl Resolver {
    pub(super) fn new(supplied: Option<Lookup>) -> Self {
        supplied.map_or_else(|| Self::System { turns: Arc::new(Semaphore::new(1)) }, Self::Supplied)
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let name = name.as_str().to_owned();
        let lookup = match self {
            Self::System { turns } => Box::pin(ask_system(name, Arc::clone(turns))),
            Self::Supplied(lookup) => lookup(name),
        };
        Box::pin(async move {
            let found = lookup.await.map_err(LookupFailed)?;
            Ok(Box::new(found.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

async fn ask_system(name: String, turns: Arc<Semaphore>) -> io::Result<Vec<IpAddr>> {
    let turn = turns.acquire_owned().await.map_err(io::Error::other)?;
    let (answer, answered) = oneshot::channel();
    threads::spawn("hushbeat-lookup", move || {
        let _ = answer.send((name, 0).to_socket_addrs());
        drop(turn);
    })?;
    Ok(answered.await.map_err(io::Error::other)??.map(|address| address.ip()).collect())
}
