//! What the collector accepts at most, and why.

use std::time::Duration;

/// Bytes in a report, before and after decompression. The largest real one has about 25 KiB.
pub(crate) const BODY_BYTES: usize = 256 * 1024;

/// Bytes in a request's line and headers. A dashboard's longest query has a few hundred.
pub(crate) const HEADER_BYTES: usize = 32 * 1024;

/// Time for a request's headers to arrive, and so for a connection to stay idle.
pub(crate) const HEADER_TIME: Duration = Duration::from_secs(10);

/// Time that requests in flight get to finish at shutdown. Docker kills after ten seconds.
pub(crate) const SHUTDOWN_TIME: Duration = Duration::from_secs(5);
