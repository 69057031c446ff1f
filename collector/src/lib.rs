//! The self-hosted collector of hushbeat telemetry.
//!
//! This library is internal: it serves the `hushbeat-collector` binary, its tests and its fuzz
//! targets, and may change in any release. The command line and the HTTP API are the interface.

mod api;
mod cli;
mod commands;
mod error;
mod limits;
mod routes;
mod server;
mod state;

pub use commands::run;
