//! How an attempt to send ends.

use std::time::Duration;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What became of one attempt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Delivery {
    Acknowledged,
    /// The collector will not take it, however often it is sent.
    Refused,
    /// It may not have arrived, or could not be stored just then.
    Lost,
    RetryAfter(Duration),
}
