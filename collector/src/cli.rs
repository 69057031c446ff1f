//! The command line.

use std::net::SocketAddr;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

/// Collects hushbeat telemetry, and serves its API and dashboards.
#[derive(Parser)]
#[command(name = "hushbeat-collector", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Take reports, and serve the API and the dashboards
    Serve(ServeArgs),
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// The address to listen on
    #[arg(long, env = "HUSHBEAT_LISTEN", default_value = "127.0.0.1:8787")]
    pub(crate) listen: SocketAddr,

    /// Where sessions are kept
    #[arg(long, env = "HUSHBEAT_DATABASE", hide_env_values = true)]
    pub(crate) database: String,

    /// How long history is kept
    #[arg(long, env = "HUSHBEAT_RETENTION", default_value = "400d", value_parser = humantime::parse_duration)]
    pub(crate) retention: Duration,

    /// Call a session silent after this long without a report
    #[arg(long, env = "HUSHBEAT_SILENT_AFTER", value_parser = humantime::parse_duration)]
    pub(crate) silent_after: Option<Duration>,
}
