//! What the collector itself knows of a report.

use jiff::Timestamp;

/// When and by which way a report came.
#[derive(Clone, Debug)]
pub(crate) struct Arrival {
    /// The collector's clock, or for a file the report's own.
    pub(crate) at: Timestamp,
    /// The name of the ingest token.
    pub(crate) source: Option<String>,
}
