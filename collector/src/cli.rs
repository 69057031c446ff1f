//! Runs the command that the command line names.

mod args;
mod check;
mod demo;
mod duration;
mod environment;
mod export;
mod import;
mod output_file;
mod progress;
mod publish;
mod retention_flag;
mod serve;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Parser;
use hushbeat_schemas::{Manifest, Manifests};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use self::args::{AnyCommand, Cli, Command, DatabaseArg, ManifestArg};
use crate::intake::text;
use crate::store::Location;
use crate::verdicts::Webhook;

/// Runs the collector as the process's arguments say. A failure is one line on standard error.
///
/// It changes the environment, so it must be all that `main` does.
pub fn run() -> ExitCode {
    environment::forget_empty_variables();
    let command = Cli::parse().command;
    start_log();
    let outcome = match command {
        AnyCommand::OnDatabase(command) => run_on_database(*command),
        AnyCommand::Demo(args) => demo::run(args).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run_on_database(command: Command) -> anyhow::Result<ExitCode> {
    let database = command.database().location()?;
    // First, so that it trusts the system's authorities and not only the database's.
    let webhook = command.webhook()?;
    environment::trust_only_named_authorities(&database);
    dispatch(command, webhook)
}

#[tokio::main]
async fn dispatch(command: Command, webhook: Option<Webhook>) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(*args, webhook).await.map(|()| ExitCode::SUCCESS),
        Command::Import(args) => import::run(args).await,
        Command::Publish(args) => publish::run(args).await.map(|()| ExitCode::SUCCESS),
        Command::Check(args) => check::run(args).await,
        Command::Export(args) => export::run(args).await.map(|()| ExitCode::SUCCESS),
    }
}

/// Only this crate may log: a library's lines can hold a path, a header or a database URL.
fn start_log() {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        // Reporting a failed write would panic when the log is on a full disk.
        .log_internal_errors(false);
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), LevelFilter::INFO);
    tracing_subscriber::registry().with(lines).with(own).init();
}

impl Command {
    fn webhook(&self) -> anyhow::Result<Option<Webhook>> {
        let Self::Serve(args) = self else { return Ok(None) };
        args.webhook.as_deref().map(|url| Webhook::new(url, args.public_url.as_deref())).transpose()
    }
}

impl DatabaseArg {
    fn url(&self) -> anyhow::Result<String> {
        ensure!(
            self.url.as_ref().is_none_or(|url| !url.trim().is_empty()),
            "HUSHBEAT_DATABASE or --database is empty; give a URL, or unset it for the default"
        );
        let default = || Some(dirs::data_local_dir()?.join("hushbeat").join("hushbeat.db"));
        self.url
            .clone()
            .or_else(|| Some(format!("sqlite://{}", default()?.to_str()?)))
            .context("this user has no data folder; give --database sqlite://PATH")
    }

    fn location(&self) -> anyhow::Result<Location> {
        Ok(Location::parse(&self.url()?)?)
    }
}

impl ManifestArg {
    fn load(&self) -> anyhow::Result<Manifests> {
        let mut manifests = Manifests::built_in();
        for path in self.paths.iter().filter(|path| !path.as_os_str().is_empty()) {
            let json = text::read_file(path)
                .with_context(|| format!("cannot read the manifest {}", path.display()))?;
            let manifest =
                Manifest::from_json(&json).with_context(|| path.display().to_string())?;
            manifests.insert(manifest);
        }
        for label in self.labels.iter().filter(|label| !label.trim().is_empty()) {
            manifests.list_label(label.parse().with_context(|| format!("--label {label}"))?);
        }
        Ok(manifests)
    }
}
