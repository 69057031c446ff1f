//! The command line.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{BoolishValueParser, OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use ipnet::IpNet;

use super::duration;
use super::retention_flag::{self, Retention};
use crate::http::{SignInHeader, limits};
use crate::session::Day;

const SERVE_HELP: &str = "\
Tokens come from the environment. Each variable holds a list with commas between, and the same
name with _FILE gives a file that holds one, which SIGHUP reads again. A name is optional.
  HUSHBEAT_INGEST_TOKEN  May report. Example: prod-eu=TOKEN,staging=TOKEN
                         The name becomes the session's source. With none set, anyone may report.
  HUSHBEAT_READ_TOKEN    May read the API, the dashboards and /metrics, within any limits.
                         Example: search=TOKEN product=vllm source=prod-eu label.team=search aggregates
  HUSHBEAT_ADMIN_TOKEN   May read, and delete sessions. The log gives the name.

Example:
  HUSHBEAT_READ_TOKEN_FILE=read.token hushbeat-collector serve --listen 0.0.0.0:8787";

const IMPORT_HELP: &str = "\
Importing a file twice changes nothing. A bad line goes to standard error as FILE:LINE: cause;
the good ones are kept, and the exit code is 1. It is 1 for a backup that is incomplete, too.

Example:
  hushbeat-collector import reports.jsonl backup.jsonl.gz ~/.config/vllm/usage_stats.json";

const EXPORT_HELP: &str = "\
The jsonl format is the backup, which `import` restores. It holds the hashing secret, so keep it
as private as the database. The database is only read. If it is damaged, all that can be read is
written, and the exit code is 1.

The parquet format is a folder of tables. Each export replaces its sessions, and its days from
--from to --to.

Examples:
  hushbeat-collector export --output backup.jsonl.gz
  hushbeat-collector export --format parquet --output fleet --from 2026-11-04";

const PUBLISH_HELP: &str = "\
The site has weekly shares of versions, GPUs, models, quantization, features and declared choices,
with noise that hides any one engine. Each finished week is drawn once, for all products, and kept
in the database for ever, so import old reports first. Other files in the folder are left alone.

Example:
  hushbeat-collector publish --output site --product vllm";

const CHECK_HELP: &str = "\
It changes nothing, and `serve` may be running. The exit code is 1 if anything is damaged.

Example:
  hushbeat-collector check --database sqlite://hushbeat.db";

/// Collects hushbeat telemetry, and serves its API and dashboards.
#[derive(Parser)]
#[command(name = "hushbeat-collector", version, next_line_help = true, term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: AnyCommand,
}

#[derive(Subcommand)]
pub(crate) enum AnyCommand {
    #[command(flatten)]
    OnDatabase(Box<Command>),
    /// Show the dashboards on a synthetic fleet, without touching your database
    Demo(DemoArgs),
}

/// It reads no variable, so that a real collector's settings cannot reach it.
#[derive(Args)]
pub(crate) struct DemoArgs {
    /// The port to listen on, at 127.0.0.1; by default any free one. Example: 8788
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    pub(crate) port: u16,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Take reports, and serve the API and the dashboards
    #[command(after_help = SERVE_HELP)]
    Serve(Box<ServeArgs>),
    /// Load reports, vLLM's usage file or a backup into the database
    #[command(after_help = IMPORT_HELP)]
    Import(ImportArgs),
    /// Write every session to a file, to standard output, or to a folder of Parquet
    #[command(after_help = EXPORT_HELP)]
    Export(ExportArgs),
    /// Write a static site of weekly shares that is safe to show to anyone
    #[command(after_help = PUBLISH_HELP)]
    Publish(PublishArgs),
    /// Read the whole database, and list what is damaged
    #[command(after_help = CHECK_HELP)]
    Check(CheckArgs),
}

#[derive(Args)]
pub(crate) struct PublishArgs {
    #[command(flatten)]
    pub(crate) database: DatabaseArg,

    /// The folder that gets the site; it is made if it is missing. Example: site
    #[arg(long, value_name = "FOLDER")]
    pub(crate) output: PathBuf,

    /// Show only this product; by default each has a page. Example: vllm
    #[arg(long, value_name = "NAME")]
    pub(crate) product: Option<String>,
}

#[derive(Args)]
pub(crate) struct CheckArgs {
    #[command(flatten)]
    pub(crate) database: DatabaseArg,
}

impl Command {
    pub(crate) fn database(&self) -> &DatabaseArg {
        match self {
            Self::Serve(args) => &args.database,
            Self::Import(args) => &args.database,
            Self::Export(args) => &args.database,
            Self::Publish(args) => &args.database,
            Self::Check(args) => &args.database,
        }
    }
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// The address to listen on; port 0 takes a free one. Example: 0.0.0.0:8787
    #[arg(long, env = "HUSHBEAT_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8787", value_parser = address)]
    pub(crate) listen: SocketAddr,

    #[command(flatten)]
    pub(crate) database: DatabaseArg,

    #[command(flatten)]
    pub(crate) manifests: ManifestArg,

    /// How long sessions and their history are kept. Example: 90d, or 6mo
    #[arg(long, env = "HUSHBEAT_RETENTION", value_name = "DURATION", default_value = retention_flag::DEFAULT, value_parser = Retention::parse)]
    pub(crate) retention: Retention,

    /// Call a session silent after this long without a report, in place of three of its own
    /// intervals. Example: 45m
    #[arg(long, env = "HUSHBEAT_SILENT_AFTER", value_name = "DURATION", value_parser = duration::parse)]
    pub(crate) silent_after: Option<Duration>,

    /// Listen beyond loopback with no read or admin token, so that anyone may read and delete.
    /// Example: HUSHBEAT_NO_AUTH=true
    #[arg(long, env = "HUSHBEAT_NO_AUTH", value_parser = BoolishValueParser::new())]
    pub(crate) no_auth: bool,

    #[arg(long, env = "HUSHBEAT_RATE_LIMIT", value_name = "PER_SECOND", help = format!(
        "Requests a second from one address; 0 lifts the limits on addresses. \
         By default {}, and no limit for loopback. Example: 2000",
        limits::PEER_RATE,
    ))]
    pub(crate) rate_limit: Option<u32>,

    /// A proxy whose X-Forwarded-For names the caller, for the rate limit; repeat for several.
    /// Example: 10.0.0.0/8
    #[arg(long, env = "HUSHBEAT_TRUSTED_PROXY", value_name = "NETWORK", value_parser = networks)]
    pub(crate) trusted_proxy: Vec<Box<[IpNet]>>,

    /// A header that a trusted proxy sets once it has signed the caller in. It stands for a read
    /// token: with =NAME, for the one of that name. Example: X-Forwarded-User
    #[arg(long, env = "HUSHBEAT_SIGN_IN_HEADER", value_name = "HEADER[=NAME]")]
    pub(crate) sign_in_header: Option<SignInHeader>,

    /// Connections that may be open at once. Example: 1024
    #[arg(long, env = "HUSHBEAT_MAX_CONNECTIONS", value_name = "COUNT", default_value_t = limits::CONNECTIONS, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub(crate) max_connections: u32,

    /// Post each new finding to this incoming webhook of Slack, Mattermost or the like.
    /// Example: https://chat.example.com/hooks/SECRET
    #[arg(long, env = "HUSHBEAT_WEBHOOK", value_name = "URL", hide_env_values = true)]
    pub(crate) webhook: Option<String>,

    /// Where readers reach the dashboards, for the links in the webhook's messages.
    /// Example: https://telemetry.example.com
    #[arg(long, env = "HUSHBEAT_PUBLIC_URL", value_name = "URL")]
    pub(crate) public_url: Option<String>,
}

#[derive(Args)]
pub(crate) struct ImportArgs {
    #[command(flatten)]
    pub(crate) database: DatabaseArg,

    #[command(flatten)]
    pub(crate) manifests: ManifestArg,

    /// Files of JSON, plain or gzipped; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub(crate) files: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ExportArgs {
    #[command(flatten)]
    pub(crate) database: DatabaseArg,

    /// A file to write whole or not at all, gzipped if its name ends in .gz; by default standard
    /// output. For Parquet, a folder. Example: backup.jsonl.gz
    #[arg(long, value_name = "PATH")]
    pub(crate) output: Option<PathBuf>,

    /// The form of the output. Example: csv
    #[arg(long, env = "HUSHBEAT_FORMAT", value_enum, ignore_case = true, default_value = "jsonl")]
    pub(crate) format: Format,

    /// For Parquet, the first UTC day to write. Example: 2026-11-04
    #[arg(long, value_name = "DAY", value_parser = day)]
    pub(crate) from: Option<Day>,

    /// For Parquet, the last UTC day to write. Example: 2026-11-30
    #[arg(long, value_name = "DAY", value_parser = day)]
    pub(crate) to: Option<Day>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    /// JSON Lines, with each session's history. `import` reads it
    Jsonl,
    /// A row for each session, for a spreadsheet
    Csv,
    /// Tables of sessions and their daily usage, for DuckDB, pandas or a warehouse
    Parquet,
}

#[derive(Args)]
pub(crate) struct DatabaseArg {
    /// sqlite://PATH or postgres://USER@HOST/NAME; by default hushbeat/hushbeat.db in the user's
    /// data folder. Example: sqlite:///var/lib/hushbeat/hushbeat.db
    #[arg(
        long = "database",
        env = "HUSHBEAT_DATABASE",
        value_name = "URL",
        hide_env_values = true
    )]
    pub(crate) url: Option<String>,
}

#[derive(Args, Clone)]
pub(crate) struct ManifestArg {
    /// A product's allowlist, added to the built-in ones or in place of one; repeat for several.
    /// Example: my-engine.json
    #[arg(
        long = "manifest",
        env = "HUSHBEAT_MANIFEST",
        value_name = "FILE",
        value_delimiter = ',',
        value_parser = OsStringValueParser::new().map(PathBuf::from)
    )]
    pub(crate) paths: Vec<PathBuf>,
    /// An operator's label to keep; repeat for each pair. Any other is dropped and counted.
    /// Example: team=search
    #[arg(long = "label", env = "HUSHBEAT_LABEL", value_name = "KEY=VALUE", value_delimiter = ',')]
    pub(crate) labels: Vec<String>,
}

fn day(text: &str) -> Result<Day, &'static str> {
    text.parse().map_err(|_| "give a UTC day, such as 2026-11-04")
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let addresses = text.to_socket_addrs().into_iter().flatten();
    // `localhost` has two, and senders default to 127.0.0.1.
    let first = addresses.min_by_key(SocketAddr::is_ipv6);
    first.ok_or("give an address and a port, such as 127.0.0.1:8787 or [::]:8787")
}

/// A list with commas between. An empty item is an unset shell variable.
fn networks(list: &str) -> Result<Box<[IpNet]>, &'static str> {
    let network = |text: &str| text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
    let networks: Result<_, _> = items.map(network).collect();
    networks.map_err(|_| "give an address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}
