//! One connection, from its first request to its close.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::admission::Admission;
use crate::http::error::ApiError;
use crate::http::limits;

/// Time that a peer gets to finish sending and read a refusal.
const LINGER_TIME: Duration = Duration::from_secs(2);

/// Answers requests until the peer leaves, or `stopping` changes and the one in flight is done.
///
/// A broken connection is the peer's business, and is not logged.
pub(super) async fn serve(
    mut stream: TcpStream,
    peer: IpAddr,
    admission: &Admission,
    mut stopping: watch::Receiver<()>,
) {
    {
        let service = service_fn(|request| async {
            Ok::<_, Infallible>(admission.answer(peer, request).await)
        });
        let mut connection = pin!(
            http(admission.peers.idle_time(peer))
                .serve_connection(TokioIo::new(&mut stream), service)
        );
        tokio::select! {
            biased;
            _ = &mut connection => {}
            _ = stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }
    drop(stopping);
    linger(stream).await;
}

/// Answers one request with a 503.
pub(super) async fn refuse(mut stream: TcpStream) {
    let service =
        service_fn(|_| async { Ok::<_, Infallible>(ApiError::Overloaded.into_response()) });
    let connection =
        http(LINGER_TIME).keep_alive(false).serve_connection(TokioIo::new(&mut stream), service);
    let _ = connection.await;
    linger(stream).await;
}

fn http(header_time: Duration) -> http1::Builder {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(header_time)
        .max_buf_size(limits::HEADER_BYTES);
    http
}

/// Closing on unread bytes resets the connection, and a peer that is still sending an oversized
/// body would then never see its 413. So the rest is read and thrown away, for a while.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let mut nowhere = tokio::io::sink();
    let _ = tokio::time::timeout(LINGER_TIME, tokio::io::copy(&mut stream, &mut nowhere)).await;
}
