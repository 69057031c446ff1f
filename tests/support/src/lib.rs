//! What the tests of every crate share: real processes and servers on loopback.
//!
//! This library is internal, and is never published.

pub mod capture;
pub mod collector;
mod generated;
pub mod http;
mod process;
mod server;
mod wait;

pub use capture::Capture;
pub use generated::assert_current;
pub use http::Reply;
pub use process::{Process, remove_variables};
pub use server::Server;
pub use wait::{PATIENCE, wait_for};
