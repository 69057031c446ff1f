//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use reqwest::Url;
use serde::{Deserialize, Serialize};

/// Serves language, speech and diffusion models on the CPU, in OpenAI's API.
#[derive(Debug, Parser)]
#[command(name = "hushbeat-engine", version, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,

    // The client reads these two from the raw arguments, so that they hold beside a bad flag.
    /// Send no usage telemetry, as HUSHBEAT_DISABLED=1 or DO_NOT_TRACK=1 does
    #[arg(long, global = true, overrides_with_all = ["telemetry", "no_telemetry"], display_order = 100)]
    no_telemetry: bool,

    /// Send usage telemetry although the config file opts out. It beats no other opt-out
    #[arg(long, global = true, overrides_with_all = ["telemetry", "no_telemetry"], display_order = 101)]
    telemetry: bool,
}

const AFTER_HELP: &str = "\
Examples:
  hushbeat-engine serve HuggingFaceTB/SmolLM2-135M-Instruct
  hushbeat-engine telemetry status

Exit codes: 0 clean, 1 failed, 2 bad usage, 128 + the signal.";

const SERVE_HELP: &str = "\
Examples:
  hushbeat-engine serve HuggingFaceTB/SmolLM2-135M-Instruct openai/whisper-tiny
  hushbeat-engine serve ./my-model --listen 0.0.0.0:9000 --config engine.yaml --perf-metrics
  hushbeat-engine serve ./my-model --role context --no-telemetry

Environment (for telemetry's, see `hushbeat-engine telemetry --help`):
  HF_HOME, HF_HUB_CACHE   where models are cached [default: ~/.cache/huggingface]
  HF_ENDPOINT, HF_TOKEN   the model hub, and the token for it
  HF_HUB_OFFLINE          1 uses the cache alone
  HTTPS_PROXY, NO_PROXY   a proxy for downloads
  RAYON_NUM_THREADS       threads for inference [default: every physical core]
  RUST_LOG                what to log [default: info]";

const DISAGG_HELP: &str = "\
Example:
  hushbeat-engine disagg --context http://10.0.0.1:8000 --generation http://10.0.0.2:8000
  hushbeat-engine disagg --listen 0.0.0.0:9000 --perf-metrics \\
    --context http://ctx1:8000 http://ctx2:8000 --generation http://gen1:8000

KV blocks travel unencrypted and unauthenticated: keep the workers on a private network.
Give every process the same UUID in HUSHBEAT_DEPLOYMENT_ID to count them as one deployment.
`hushbeat-engine telemetry --help` lists the other variables.";

const TELEMETRY_HELP: &str = "\
Examples:
  hushbeat-engine telemetry status --config engine.yaml
  hushbeat-engine telemetry preview ./my-model --config engine.yaml --role context
  hushbeat-engine telemetry level coarse
  hushbeat-engine telemetry explain sent.jsonl
  hushbeat-engine telemetry off

Environment:
  HUSHBEAT_DISABLED, DO_NOT_TRACK  1 sends nothing
  HUSHBEAT_LEVEL                   how much to share: full, coarse or inventory [default: full]
  HUSHBEAT_ENDPOINT                the collector's URL [default: http://127.0.0.1:8787]
  HUSHBEAT_TOKEN                   a bearer token, sent only to HUSHBEAT_ENDPOINT
  HUSHBEAT_INTERVAL                seconds between reports [default: 600]
  HUSHBEAT_LOCAL                   a file to append reports to, in place of sending them
  HUSHBEAT_COPY                    a file that gets each report as it is sent
  HUSHBEAT_DEPLOYMENT_ID           a UUID that joins the processes of one deployment
  HUSHBEAT_FORCE                   1 reports in CI too. It beats no opt-out";

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Load models and serve them
    #[command(after_help = SERVE_HELP)]
    Serve(ServeArgs),
    /// Coordinate context servers and generation servers
    #[command(after_help = DISAGG_HELP)]
    Disagg(DisaggArgs),
    /// See what usage telemetry is sent, or turn it off
    #[command(subcommand, after_help = TELEMETRY_HELP)]
    Telemetry(TelemetryCommand),
}

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {
    /// A Hugging Face id or a folder. Its files say what kind of model it is
    #[arg(value_name = "MODEL", required = true)]
    pub models: Vec<String>,

    #[command(flatten)]
    pub http: HttpArgs,

    /// A YAML file of settings, such as `max_batch_size: 4`
    #[arg(long, value_name = "FILE.yaml")]
    pub config: Option<PathBuf>,

    /// Work for a `disagg` coordinator, on a private network
    #[arg(long)]
    pub role: Option<Role>,
}

#[derive(Debug, Args)]
pub(crate) struct DisaggArgs {
    /// Servers started with `--role context`, such as http://10.0.0.1:8000
    #[arg(long, value_name = "URL", required = true, num_args = 1.., value_parser = worker_url)]
    pub context: Vec<Url>,

    /// Servers started with `--role generation`, such as http://10.0.0.2:8000
    #[arg(long, value_name = "URL", required = true, num_args = 1.., value_parser = worker_url)]
    pub generation: Vec<Url>,

    #[command(flatten)]
    pub http: HttpArgs,
}

#[derive(Debug, Args)]
pub(crate) struct HttpArgs {
    /// The address to serve on; port 0 takes a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000", value_parser = listen_address)]
    pub listen: SocketAddr,

    /// Serve /perf_metrics, which shows every caller the timings of recent requests
    #[arg(long)]
    pub perf_metrics: bool,
}

/// A worker's half of disaggregated serving.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// Run prompts, and hand over their KV blocks
    Context,
    /// Receive KV blocks, and generate from them
    Generation,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Context => "context",
            Self::Generation => "generation",
        }
    }
}

#[derive(Debug, Subcommand)]
pub(crate) enum TelemetryCommand {
    /// Print `on` or `off`, then the cause, the level and the endpoint
    Status {
        /// Take this file's opt-out into account
        #[arg(long, value_name = "FILE.yaml")]
        config: Option<PathBuf>,
    },
    /// Try the way to the collector without making a session, and name what stands in it
    Check {
        /// Take this file's opt-out into account
        #[arg(long, value_name = "FILE.yaml")]
        config: Option<PathBuf>,
    },
    /// Print the first envelope that `serve` would send, and send nothing
    Preview {
        /// The models that would be served. Only their config files are read
        #[arg(value_name = "MODEL")]
        models: Vec<String>,

        /// The settings that they would be served with
        #[arg(long, value_name = "FILE.yaml")]
        config: Option<PathBuf>,

        /// The role that they would be served in
        #[arg(long)]
        role: Option<Role>,

        /// Fill it with made-up usage, marked as such, to show all that a report can hold
        #[arg(long)]
        sample: bool,
    },
    /// Put a file of reports into plain sentences
    Explain {
        /// What HUSHBEAT_COPY or HUSHBEAT_LOCAL named, or a saved preview
        file: PathBuf,
    },
    /// Save how much this engine shares at most, for this user
    Level {
        #[arg(ignore_case = true)]
        level: Level,
    },
    /// Undo `telemetry off`, and name any opt-out still in force
    On,
    /// Turn this engine's telemetry off for this user
    Off,
    /// Print every model name and setting that may be sent
    Manifest,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Level {
    /// Exact totals
    Full,
    /// Usage only in batches of 50 requests or more, and rounded numbers
    Coarse,
    /// Software, hardware, model, settings and the ending, and no usage
    Inventory,
}

fn listen_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = match text.strip_prefix("localhost:") {
        Some(port) => format!("127.0.0.1:{port}").parse(),
        None => text.parse(),
    };
    address.map_err(|_| "give an IP address and a port, such as 127.0.0.1:8000")
}

/// The URL ends in `/`, so that routes join it under any path prefix.
fn worker_url(text: &str) -> Result<Url, &'static str> {
    Url::parse(&format!("{}/", text.trim_end_matches('/')))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("give the worker's base URL, such as http://10.0.0.1:8000")
}
