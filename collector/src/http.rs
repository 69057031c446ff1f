//! Accepts connections up to their limit, and lets them finish at shutdown.

pub(crate) mod access;
mod connection;
mod error;
mod gate;
pub(crate) mod limits;
mod metrics;
mod os;
mod routes;
pub(crate) mod state;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};

pub(crate) use self::gate::Gate;
pub(crate) use self::os::{affordable_connections, listen, stop_signal};

/// Connections being told that there is no room. Beyond these, they are closed unanswered.
const REFUSALS: u32 = 64;

/// Serves until `stop`, then waits briefly for the requests in flight.
pub(crate) async fn serve(
    listener: TcpListener,
    gate: Gate,
    connections: u32,
    stop: impl Future<Output = ()>,
) {
    let gate = Arc::new(gate);
    let seats = Arc::new(Semaphore::new(connections as usize));
    let refusals = Arc::new(Semaphore::new(REFUSALS as usize));
    let stopping = watch::Sender::new(());
    let mut stop = pin!(stop);
    loop {
        let (stream, peer) = tokio::select! {
            accepted = accept(&listener) => accepted,
            () = &mut stop => break,
        };
        let seat = seats.clone().try_acquire_owned().ok();
        if let Some(admission) = seat.zip(gate.peers.admit_connection(peer)) {
            let (gate, stopping) = (gate.clone(), stopping.subscribe());
            tokio::spawn(async move {
                gate.metrics().connections.inc();
                connection::serve(stream, peer, &gate, stopping).await;
                gate.metrics().connections.dec();
                drop(admission);
            });
            continue;
        }
        gate.metrics().refused_connections.inc();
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
