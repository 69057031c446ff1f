//! What a level below `full` takes out of a report. Which level holds is decided in `consent`.

mod batches;
mod rounding;
#[cfg(all(test, feature = "send"))]
mod tests;

pub(crate) use self::batches::{Batches, UsageTotals};
pub(crate) use self::rounding::round_details;
