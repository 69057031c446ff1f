//! The life of the process: arguments, start-up, signals and the exit code.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;

use crate::cli::{Cli, Command};
use crate::config::ConfigFile;
use crate::server::Server;
use crate::signals::Signals;
use crate::telemetry::{self, LifecyclePhase, Session};
use crate::{disagg, logging, serve};

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const SIGNAL_BASE: u8 = 128;
/// Enough to drop the last requests, so that they are counted. A model still loading is left.
const SHUTDOWN_TIME: Duration = Duration::from_millis(200);

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    logging::start();
    let command = match Cli::try_parse() {
        Ok(cli) => cli.command,
        Err(error) => return refuse(&error),
    };
    match command {
        Command::Serve(args) => {
            #[cfg(target_os = "linux")]
            crate::threads::restart_with_count();
            let file = args.config.as_deref().map(ConfigFile::read);
            let session = Session::serve(args.role, file.as_ref());
            let start = serve::start(args, file, session.telemetry());
            run_server(session, start)
        }
        Command::Disagg(args) => {
            let session = Session::coordinator();
            let start = disagg::start_coordinator(args, session.telemetry());
            run_server(session, start)
        }
        Command::Telemetry(command) => match telemetry::run_command(&command) {
            Ok(true) => ExitCode::SUCCESS,
            Ok(false) => FAILED.into(),
            Err(error) => report(&error).into(),
        },
    }
}

/// Prints the help that was asked for, or what is wrong with the arguments.
fn refuse(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    Session::bad_usage().map_or(BAD_USAGE.into(), |session| session.close(BAD_USAGE))
}

fn run_server(session: Session, start: impl Future<Output = Result<Server>>) -> ExitCode {
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(until_signal(&session, start));
        runtime.shutdown_timeout(SHUTDOWN_TIME);
        outcome
    });
    session.close(outcome.map_or_else(|error| report(&error), |signal| SIGNAL_BASE + signal))
}

/// Serves until a signal, and returns its number. A second one cuts the draining short.
async fn until_signal(
    session: &Session,
    start: impl Future<Output = Result<Server>>,
) -> Result<u8> {
    let mut signals = Signals::listen()?;
    let mut server = None;
    let serve = async {
        server = Some(start.await?);
        session.telemetry().enter(LifecyclePhase::Serving);
        std::future::pending().await
    };
    let signal = tokio::select! {
        failed = serve => return failed,
        signal = signals.next() => signal,
    };
    session.note_signal(signal);
    if let Some(server) = server {
        tokio::select! {
            () = server.drain() => {}
            _ = signals.next() => {}
        }
    }
    Ok(signal)
}

/// Prints `error` and its causes as one line, and returns the exit code.
fn report(error: &anyhow::Error) -> u8 {
    // With RUST_BACKTRACE set, candle ends a message with a backtrace.
    let first_line = |cause: &(dyn std::error::Error + 'static)| {
        cause.to_string().lines().next().map(str::to_owned)
    };
    let causes: Vec<_> = error.chain().filter_map(first_line).collect();
    let _ = writeln!(io::stderr(), "error: {}", causes.join(": "));
    FAILED
}
