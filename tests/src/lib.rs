//! What the end-to-end tests, the benchmarks and the demo share: real processes on loopback.
//!
//! This library is internal, and is never published.

pub mod binaries;
mod collector;
pub mod compaction;
pub mod engine;
pub mod measure;
pub mod pages;
pub mod sqlite_file;

pub use collector::Collector;
pub use hushbeat_fleet as fleet;
pub use hushbeat_test_support::{Capture, Process, Reply, Server, wait_for};
