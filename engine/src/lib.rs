//! A small, real inference engine on candle: the reference host of the hushbeat client.
//!
//! This library is internal. The engine's interface is its command line and its HTTP routes.
//!
//! A completion passes through `llm` (parameters, template, tokens), `executor` (the model's
//! thread), `scheduler` (what runs next) and `kv` (the blocks that it runs in).

mod api;
mod cli;
mod config;
mod disagg;
mod executor;
#[cfg(test)]
mod generated;
mod http_client;
mod kv;
mod llm;
mod logging;
mod perf;
mod process;
mod scheduler;
mod serve;
mod server;
mod signals;
mod source;
mod speech;
mod telemetry;
mod threads;
mod visual;

/// For the lookup benchmark.
#[doc(hidden)]
pub use kv::{BlockPool, Lease};
pub use process::run;
