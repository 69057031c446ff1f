//! The command line, and the client's configuration that follows from it.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use hushbeat_client::{Component, Config, IngressPoint, Level};

use crate::engines::{ENGINES, Engine};
use crate::target::Address;

/// Stands in for a product's manifest while the engine is not known. Nothing is sent under it.
const NO_PRODUCT: &str = r#"{"name": "hushbeat", "clientId": "hushbeat"}"#;

/// Usage telemetry for a stock inference engine, from its Prometheus metrics.
#[derive(Parser)]
#[command(
    name = "hushbeat",
    version,
    after_help = "\
Variables:
  HUSHBEAT_ENDPOINT        The collector. There is no default
  HUSHBEAT_TOKEN           Its ingest token
  HUSHBEAT_LOCAL           A file that gets the reports instead
  HUSHBEAT_COPY            A file that gets each report as it is sent
  HUSHBEAT_LEVEL           How much to share: full, coarse or inventory [default: full]
  HUSHBEAT_INTERVAL        Seconds between reports [default: 600]
  HUSHBEAT_DISABLED=1      Report nothing
  HUSHBEAT_ENGINE_API_KEY  The engine's API key, which goes to the engine alone"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) consent: Consent,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Start an engine, and report its usage and how it ends
    Run(RunArgs),
    /// Report the usage of an engine that is started by something else
    Watch(WatchArgs),
    /// Say whether reports would be sent, why, and where to
    Status(EngineChoice),
    /// Print the first report for an engine's command, without starting it or sending anything
    Preview(PreviewArgs),
    /// Take back `off`
    On(EngineChoice),
    /// Opt this user out of all hushbeat telemetry, or with --engine out of that engine's
    Off(EngineChoice),
    /// Save how much this user shares at most, of all products or with --engine of that engine
    Level {
        /// `coarse` sends usage only in batches of 50 requests or more, and `inventory` sends none
        #[arg(ignore_case = true, value_parser = level_parser())]
        level: Level,
        #[command(flatten)]
        choice: EngineChoice,
    },
    /// Put a file of reports into plain sentences
    Explain {
        /// What HUSHBEAT_COPY or HUSHBEAT_LOCAL named, or a saved preview
        file: PathBuf,
    },
    /// Check that the collector can be reached, and that it takes the token
    Check(EngineChoice),
    /// Say what a manifest newly collects, and fail if old data would change its meaning
    Diff {
        /// The last release's manifest
        old: PathBuf,
        /// The one to review
        new: PathBuf,
    },
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Consent {
    /// Report nothing, and opt out an engine that has the client built in
    #[arg(long, global = true)]
    no_telemetry: bool,
}

impl Consent {
    pub(crate) fn config(self, engine: Option<&Engine>) -> Config {
        let manifest = engine.map_or(NO_PRODUCT.to_owned(), |engine| engine.manifest().to_json());
        Config::new(&manifest, "")
            .ingress(IngressPoint::CliServe)
            .component(Component::Server)
            .args(self.no_telemetry.then_some("--no-telemetry"))
    }
}

#[derive(Args)]
pub(crate) struct EngineChoice {
    /// The engine, which is also the session's product
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = engine_parser())]
    pub(crate) engine: Option<&'static Engine>,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) choice: EngineChoice,
    /// Where the engine will listen [default: from its --host and --port]
    #[arg(long, value_parser = Address::parser())]
    pub(crate) url: Option<Address>,
    /// The engine's command, as you would type it without hushbeat
    #[arg(required = true, trailing_var_arg = true)]
    pub(crate) command: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct WatchArgs {
    #[command(flatten)]
    pub(crate) choice: EngineChoice,
    /// One engine, not a load balancer: http://127.0.0.1:8000
    #[arg(value_parser = Address::parser())]
    pub(crate) url: Address,
}

#[derive(Args)]
pub(crate) struct PreviewArgs {
    #[command(flatten)]
    pub(crate) choice: EngineChoice,
    /// Fill it with made-up usage, marked as such, to show all that a report can hold
    #[arg(long)]
    pub(crate) sample: bool,
    /// The engine's command [default: vllm serve]
    #[arg(trailing_var_arg = true)]
    pub(crate) command: Vec<OsString>,
}

fn engine_parser() -> impl TypedValueParser<Value = &'static Engine> {
    PossibleValuesParser::new(ENGINES.map(|engine| engine.name)).try_map(|name| {
        let mut engines = ENGINES.into_iter();
        engines.find(|engine| engine.name.eq_ignore_ascii_case(&name)).ok_or("no such engine")
    })
}

fn level_parser() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["full", "coarse", "inventory"])
        .map(|name| Level::from_text(&name.to_lowercase()))
}
