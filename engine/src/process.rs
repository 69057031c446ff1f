//! The life of the process: arguments, start-up, signals and the exit code.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;

use crate::cli::{Cli, Command};
use crate::config::ConfigFile;
use crate::server::Server;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    match start(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn start(command: Command) -> Result<()> {
    let Command::Serve(args) = command else {
        bail!("only `serve` is available");
    };
    let file = args.config.as_deref().map(ConfigFile::read);
    let config = file
        .map(ConfigFile::validate)
        .transpose()?
        .unwrap_or_default();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .init();
    tokio::runtime::Runtime::new()?.block_on(async {
        let server = Server::bind(args.http.listen).await?;
        server
            .open(tokio::task::spawn_blocking(move || crate::serve::load(&args, &config)).await??);
        tokio::signal::ctrl_c().await?;
        server.drain().await;
        Ok(())
    })
}
