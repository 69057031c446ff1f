//! `hushbeat`: reports for an inference engine that was not built with the hushbeat client.
//!
//! This library is internal: it serves the command, which the Python package builds too.

mod cli;
mod commands;
mod description;
mod ending;
mod engines;
mod exposition;
pub mod fuzz;
mod identify;
mod launch;
mod model;
mod monitor;
mod options;
mod reading;
mod run;
mod sample;
mod supervisor;
mod target;
mod totals;
mod tracker;
mod watch;

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use self::cli::{Cli, Command};

/// Runs the command as the process's arguments say.
pub fn run() -> ExitCode {
    let Cli { command, consent } = Cli::parse();
    match command {
        Command::Run(args) => run::run(args, consent),
        Command::Watch(args) => watch::watch(args, consent),
        Command::Status(choice) => commands::status(choice.engine, consent),
        Command::Preview(args) => commands::preview(args, consent),
        Command::On(choice) => commands::turn(true, choice.engine, consent),
        Command::Off(choice) => commands::turn(false, choice.engine, consent),
        Command::Level { level, choice } => commands::save_level(level, choice.engine, consent),
        Command::Explain { file } => commands::explain(&file, consent),
        Command::Diff { old, new } => commands::diff(&old, &new),
        Command::Check(choice) => commands::check(choice.engine, consent),
    }
}

/// Writes one line to standard error, in one piece, since the engine may be writing there too.
///
/// Unlike `eprintln!`, it does not panic when standard error is closed.
fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("hushbeat: {message}\n").as_bytes());
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
