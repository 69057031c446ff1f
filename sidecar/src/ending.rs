//! What an engine's exit status means.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use hushbeat_schemas::{Component, Ending, LifecyclePhase, ReportingSource, TerminationKind};

/// Shells report a process that signal `s` killed as having exited with this plus `s`.
const SIGNAL_BASE: i32 = 128;
/// The signals that people stop a server with. Any other that ends it is a failure.
const STOP_SIGNALS: [i32; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

#[derive(Clone, Copy)]
pub(crate) struct Exit {
    pub(crate) status: ExitStatus,
    /// The first signal by which the operator asked it to stop.
    pub(crate) asked_by: Option<i32>,
}

impl Exit {
    pub(crate) fn code(self) -> u8 {
        let code = self.status.code().or(self.status.signal().map(|signal| SIGNAL_BASE + signal));
        code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
    }

    /// The ending, with its phase left for the session to fill in.
    pub(crate) fn ending(self, exits_zero_on_failure: bool) -> Ending {
        let code = i32::from(self.code());
        // The command may be a shell, which passes on its child's signal as a code.
        let through_shell = Some(code - SIGNAL_BASE).filter(|signal| (1..32).contains(signal));
        let (kind, signal) = match (self.asked_by, self.status.signal().or(through_shell)) {
            // The first cause wins: some engines answer SIGTERM by killing themselves.
            (Some(asked), _) => (TerminationKind::Signal, asked),
            (None, Some(stop)) if STOP_SIGNALS.contains(&stop) => (TerminationKind::Signal, stop),
            (None, Some(fatal)) => (TerminationKind::WorkerFailure, fatal),
            (None, None) if code != 0 => (TerminationKind::Exception, 0),
            (None, None) if exits_zero_on_failure => (TerminationKind::Unknown, 0),
            (None, None) => (TerminationKind::Clean, 0),
        };
        Ending {
            exit_code_known: true,
            exit_code: code.cast_unsigned(),
            signal_number: signal.cast_unsigned(),
            termination_kind: kind,
            lifecycle_phase: LifecyclePhase::Unknown,
            component: Component::Server,
            reporting_source: ReportingSource::Supervisor,
        }
    }
}
