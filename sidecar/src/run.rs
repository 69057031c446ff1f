//! `hushbeat run`: the engine runs whatever happens, and telemetry has a thread beside it.

mod telemetry;

use std::io::ErrorKind;
use std::process::{Command, ExitCode};
use std::sync::mpsc;
use std::time::Duration;
use std::{panic, thread};

use tokio::sync::oneshot;

use self::telemetry::Telemetry;
use crate::cli::{Consent, RunArgs};
use crate::supervisor::Supervisor;
use crate::{runtime, say};

/// The longest that a signal to stop is held back, for a last scrape while the engine still answers.
const LAST_SCRAPE_PATIENCE: Duration = Duration::from_millis(500);
/// The longest that the exit is held back. The client waits half a second for the collector.
const REPORT_PATIENCE: Duration = Duration::from_millis(600);

/// A shell's exit codes.
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

pub(crate) fn run(args: RunArgs, consent: Consent) -> ExitCode {
    // A panic's message could quote a label or an argument.
    panic::set_hook(Box::new(|_| say("telemetry has failed; the engine is not affected")));

    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    let prepare = panic::AssertUnwindSafe(|| Telemetry::prepare(&args, consent, &mut command));
    let telemetry = panic::catch_unwind(prepare).ok().flatten();
    let supervisor = match Supervisor::spawn(&mut command) {
        Ok(supervisor) => supervisor,
        Err(error) => {
            say(format!("cannot run {}: {error}", args.command[0].display()));
            let is_missing = error.kind() == ErrorKind::NotFound;
            return ExitCode::from(if is_missing { NOT_FOUND } else { CANNOT_EXECUTE });
        }
    };

    // Nothing is sent on the last two. Each wait ends when the thread drops its end.
    let (announce_exit, exit_announced) = oneshot::channel();
    let (announce_stop, stop_announced) = oneshot::channel();
    let (scraping, scraped) = mpsc::channel::<()>();
    let (reporting, reported) = mpsc::channel::<()>();
    let report = move || {
        if let (Some(telemetry), Ok(runtime)) = (telemetry, runtime()) {
            runtime.block_on(telemetry.report(stop_announced, exit_announced));
        }
        drop(reporting);
    };
    let _ = thread::Builder::new().name("telemetry".into()).spawn(report);

    let exit = supervisor.wait(|| {
        if announce_stop.send(scraping).is_ok() {
            let _ = scraped.recv_timeout(LAST_SCRAPE_PATIENCE);
        }
    });
    let _ = announce_exit.send(exit);
    let _ = reported.recv_timeout(REPORT_PATIENCE);
    ExitCode::from(exit.code())
}
