//! What the server asks of the operating system: a socket, descriptors and signals.

use std::io;
use std::net::SocketAddr;

use tokio::net::{TcpListener, TcpSocket};

/// Connections that may wait to be accepted, as when a cluster starts at once.
const BACKLOG: u32 = 4096;

/// Accepted sockets inherit the listener's options, which saves calls for each connection.
pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    #[cfg(target_os = "linux")]
    {
        let milliseconds = crate::http::limits::UNREAD_REPLY_TIME.as_millis() as u32;
        // Some sandboxes lack the option, and can serve without it.
        let _ = rustix::net::sockopt::set_tcp_user_timeout(&socket, milliseconds);
    }
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Raises the limit on open files for `wanted` connections, and says how many it then allows.
#[cfg(unix)]
pub(crate) fn affordable_connections(wanted: u32) -> u32 {
    use rustix::process::{Resource, getrlimit, setrlimit};

    /// Descriptors kept for the database and for refusals.
    const RESERVED: u64 = 128 + crate::http::limits::REFUSALS as u64;

    let needed = u64::from(wanted) + RESERVED;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < needed) {
        limit.current = Some(needed.min(limit.maximum.unwrap_or(needed)));
        let _ = setrlimit(Resource::Nofile, limit);
    }
    let allowed = getrlimit(Resource::Nofile).current.unwrap_or(needed);
    allowed.saturating_sub(RESERVED).clamp(1, wanted.into()) as u32
}

/// Windows has no limit on open sockets to mind.
#[cfg(windows)]
pub(crate) fn affordable_connections(wanted: u32) -> u32 {
    wanted
}

/// Resolves at Ctrl-C or SIGTERM. The handlers are in place once this returns.
#[cfg(unix)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    // A limit on file size should fail the write, as a full disk does, and not end the process.
    let _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Calls `reload` at each SIGHUP. The handler is in place once this returns.
#[cfg(unix)]
pub(crate) fn on_hangup(mut reload: impl FnMut() + Send + 'static) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangups = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            reload();
        }
    });
    Ok(())
}

#[cfg(windows)]
pub(crate) fn on_hangup(_: impl FnMut() + Send + 'static) -> io::Result<()> {
    Ok(())
}

/// Resolves at Ctrl-C. The handler is in place once this returns.
#[cfg(windows)]
pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
