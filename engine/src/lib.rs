//! A small, real inference engine on candle: the reference host of the hushbeat client.
//!
//! This library is internal. The engine's interface is its command line and its HTTP routes.

mod api;
mod cli;
mod config;
mod http_client;
mod process;
mod serve;
mod server;
mod source;

pub use process::run;
