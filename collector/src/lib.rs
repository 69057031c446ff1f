//! The self-hosted collector of hushbeat telemetry.
//!
//! This library is internal: it serves the `hushbeat-collector` binary, its tests and its fuzz
//! targets, and may change in any release. The command line and the HTTP API are the interface.

mod access;
mod api;
mod cli;
mod commands;
mod error;
pub mod fuzz;
mod import;
mod ingest;
mod limits;
mod metrics;
mod routes;
mod server;
mod session;
mod state;
mod store;
mod text;

pub use commands::run;
