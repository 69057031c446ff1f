//! How a process ended: the first cause that its host noted, and how its session was closed.

use hushbeat_schemas::{Component, Ending, LifecyclePhase, ReportingSource, TerminationKind};

/// Shells report a process that signal `s` killed as having exited with this plus `s`.
const SIGNAL_EXIT_BASE: u32 = 128;
/// What Rust exits with when `main` panics.
const PANIC_EXIT_CODE: u32 = 101;

/// Why a process is about to end. See [`Recorder::note_cause`](crate::Recorder::note_cause).
#[derive(Clone, Copy, Debug)]
pub struct Cause {
    kind: TerminationKind,
    signal: u32,
    worker_exit_code: Option<u32>,
    source: ReportingSource,
    component: Option<Component>,
}

impl Cause {
    /// The host handled a signal, such as 15 for `SIGTERM`.
    pub fn signal(number: u32) -> Self {
        Self { signal: number, ..Self::of(TerminationKind::Signal) }
    }

    /// The host met an error that it cannot go on from.
    pub fn exception() -> Self {
        Self::of(TerminationKind::Exception)
    }

    /// The host gave up waiting.
    pub fn timeout() -> Self {
        Self::of(TerminationKind::Timeout)
    }

    /// A worker died, with this exit code or by this signal, where those are known.
    ///
    /// The report gives the worker's code, not the host's.
    pub fn worker_failure(
        seen_by: ReportingSource,
        exit_code: Option<u32>,
        signal: Option<u32>,
    ) -> Self {
        let killed = signal.map(|signal| signal.saturating_add(SIGNAL_EXIT_BASE));
        Self {
            kind: TerminationKind::WorkerFailure,
            signal: signal.unwrap_or(0),
            worker_exit_code: exit_code.or(killed),
            // The wire has no word for an unknown source.
            source: match seen_by {
                ReportingSource::Unknown => ReportingSource::Supervisor,
                known => known,
            },
            component: Some(Component::EngineWorker),
        }
    }

    /// Names the component that the cause lies in.
    #[must_use]
    pub fn component(self, component: Component) -> Self {
        Self { component: Some(component), ..self }
    }

    fn of(kind: TerminationKind) -> Self {
        Self {
            kind,
            signal: 0,
            worker_exit_code: None,
            source: ReportingSource::Itself,
            component: None,
        }
    }
}

/// How a session came to its end.
#[derive(Clone, Copy)]
pub(crate) enum Closing {
    Exit(u32),
    PanicInMain,
    /// On another thread, which says nothing of the process's exit code.
    Panic,
    /// With no word on how the process ends.
    Unknown,
}

impl Closing {
    pub(crate) fn ending(
        self,
        noted: Option<Cause>,
        lifecycle_phase: LifecyclePhase,
        host_component: Component,
    ) -> Ending {
        let (kind, own_exit_code) = match self {
            Self::Exit(0) => (TerminationKind::Clean, Some(0)),
            Self::Exit(code) => (TerminationKind::Exception, Some(code)),
            Self::PanicInMain => (TerminationKind::Exception, Some(PANIC_EXIT_CODE)),
            Self::Panic => (TerminationKind::Exception, None),
            Self::Unknown => (TerminationKind::Unknown, None),
        };
        let cause = noted.unwrap_or(Cause::of(kind));
        let exit_code = match cause.kind {
            TerminationKind::WorkerFailure => cause.worker_exit_code,
            _ => own_exit_code,
        };
        Ending {
            exit_code_known: exit_code.is_some(),
            exit_code: exit_code.unwrap_or(0),
            signal_number: cause.signal,
            termination_kind: cause.kind,
            lifecycle_phase,
            component: cause.component.unwrap_or(host_component),
            reporting_source: cause.source,
        }
    }
}
