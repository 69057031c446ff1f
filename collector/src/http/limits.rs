//! What the collector accepts at most, and why.

use std::time::Duration;

pub(crate) use crate::store::{QUERY_TIME, QUEUED_REPORTS};

/// Bytes of body that any connection may hold. Every real report fits.
pub(crate) const USUAL_BODY_BYTES: usize = 32 * 1024;

/// Larger bodies held at once. They queue apart, so that they cannot crowd real reports out.
pub(crate) const LARGE_BODIES: usize = 128;

/// Time for a report's body to arrive. Senders give up after two seconds.
pub(crate) const BODY_TIME: Duration = Duration::from_secs(10);

/// Bytes in a request's line and headers. A dashboard's longest query has a few hundred.
pub(crate) const HEADER_BYTES: usize = 32 * 1024;

/// Time for a request's headers to arrive, and so for a connection to stay idle.
pub(crate) const HEADER_TIME: Duration = Duration::from_secs(10);

/// The same for a trusted proxy. If the collector closed an idle connection first, the proxy could
/// be sending a request into it. Load balancers keep theirs for 60 to 600 seconds.
pub(crate) const PROXY_IDLE_TIME: Duration = Duration::from_secs(620);

/// Time that a peer may leave a reply unread.
#[cfg(target_os = "linux")]
pub(crate) const UNREAD_REPLY_TIME: Duration = Duration::from_secs(60);

/// Open connections, by default. A sender holds one for a few milliseconds in ten minutes.
pub(crate) const CONNECTIONS: u32 = 4096;

/// Connections being told that there is no room. Beyond these, they are closed unanswered.
pub(crate) const REFUSALS: u32 = 64;

/// One address may hold one in this many connections.
pub(crate) const PEER_CONNECTION_SHARE: u32 = 4;

/// Requests a second from one address, by default: 120,000 engines behind one NAT.
pub(crate) const PEER_RATE: u32 = 200;

/// Seconds of its rate that an address may spend at once, as when a cluster starts.
pub(crate) const PEER_BURST_SEC: u32 = 5;

/// API requests in progress. A dashboard page makes about a dozen.
pub(crate) const QUERIES: usize = 64;

/// Time for a report to be committed. It covers a distributed database's change of leader.
pub(crate) const COMMIT_TIME: Duration = Duration::from_secs(30);

/// Time for the database to answer `/readyz`.
pub(crate) const PROBE_TIME: Duration = Duration::from_secs(3);

/// Time that requests in flight get to finish at shutdown. Docker kills after ten seconds.
pub(crate) const SHUTDOWN_TIME: Duration = Duration::from_secs(5);

/// Time that the database then gets to close.
pub(crate) const CLOSE_TIME: Duration = Duration::from_secs(3);
