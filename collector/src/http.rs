//! The HTTP server. This file accepts connections up to their limit, and lets them finish at
//! shutdown. `admission` decides on each request, and `routes` answers it.

mod admission;
mod app_state;
mod connection;
mod error;
pub(crate) mod limits;
mod metrics;
mod os;
mod role;
mod routes;
mod scope;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};

pub(crate) use self::admission::{Admission, Peers, SignInHeader, Tokens, parse_tokens};
pub(crate) use self::app_state::AppState;
pub(crate) use self::os::{affordable_connections, listen, on_hangup, stop_signal};
pub(crate) use self::role::Role;
pub(crate) use self::routes::router;
pub(crate) use self::scope::Scope;

/// Serves until `stop`, then waits briefly for the requests in flight.
pub(crate) async fn serve(
    listener: TcpListener,
    admission: Admission,
    connections: u32,
    stop: impl Future<Output = ()>,
) {
    let admission = Arc::new(admission);
    let slots = Arc::new(Semaphore::new(connections as usize));
    let refusals = Arc::new(Semaphore::new(limits::REFUSALS as usize));
    let stopping = watch::Sender::new(());
    let mut stop = pin!(stop);
    loop {
        let (stream, peer) = tokio::select! {
            accepted = accept(&listener) => accepted,
            () = &mut stop => break,
        };
        let slot = slots.clone().try_acquire_owned().ok();
        if let Some(held) = slot.zip(admission.peers.admit_connection(peer)) {
            let (admission, stopping) = (admission.clone(), stopping.subscribe());
            tokio::spawn(async move {
                admission.metrics().connections.inc();
                connection::serve(stream, peer, &admission, stopping).await;
                admission.metrics().connections.dec();
                drop(held);
            });
            continue;
        }
        admission.metrics().refused_connections.inc();
        if let Ok(permit) = refusals.clone().try_acquire_owned() {
            tokio::spawn(async move {
                connection::refuse(stream).await;
                drop(permit);
            });
        }
    }
    drop(listener);
    stopping.send_replace(());
    if tokio::time::timeout(limits::SHUTDOWN_TIME, stopping.closed()).await.is_err() {
        tracing::warn!(
            connections = stopping.receiver_count(),
            "stopping with requests unfinished"
        );
    }
}

async fn accept(listener: &TcpListener) -> (TcpStream, std::net::IpAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, peer)) => return (stream, peer.ip().to_canonical()),
            Err(cause) if cause.kind() == std::io::ErrorKind::ConnectionAborted => {}
            Err(cause) => {
                tracing::error!(%cause, "cannot accept a connection");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}
