//! The self-hosted collector of hushbeat telemetry.
//!
//! This library is internal: it serves the `hushbeat-collector` binary, its tests and its fuzz
//! targets, and may change in any release. The command line and the HTTP API are the interface.
//!
//! Each module uses only those below it in this table.
//!
//! | module | its job |
//! | --- | --- |
//! | `cli` | flags and commands |
//! | `http` | connections, admission and every route |
//! | `publish` | weekly shares with differential privacy, as a static site |
//! | `transfer` | files in and out: import, backup and CSV |
//! | `verdicts` | comparisons of releases, findings and their webhook |
//! | `analytics` | dimensions, measures and queries, all derived from the store |
//! | `store` | the source of truth in SQL |
//! | `intake` | from a sender's bytes to a report |
//! | `session` | the model and its pure merge |

mod analytics;
mod cli;
pub mod fuzz;
mod http;
mod intake;
mod publish;
mod session;
mod store;
mod transfer;
mod verdicts;

pub use cli::run;
