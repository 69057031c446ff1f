//! What the end-to-end tests, the benchmarks and the demo share: real processes on loopback.
//!
//! This library is internal, and is never published.

pub mod binaries;
mod capture;
mod collector;
pub mod compaction;
pub mod engine;
mod http;
pub mod measure;
pub mod pages;
mod process;
mod server;
pub mod sqlite_file;
mod wait;

pub use capture::Capture;
pub use collector::Collector;
pub use http::Reply;
pub use hushbeat_fleet as fleet;
pub use process::Process;
pub use server::Server;
pub use wait::wait_for;
