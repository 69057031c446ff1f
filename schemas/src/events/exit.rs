//! The exit report.

use crate::declare::{Inline, required};
use crate::{
    Component, ErrorCategory, LifecyclePhase, LlmCounters, Origin, ReportingSource, RuntimeKind,
    StartupState, TerminationKind, VisualGenSummary,
};

fields! {
    /// Sent once, as the process ends. A session without one is unknown, not crashed.
    pub struct ExitReport {
        /// How the process ended.
        Inline => ending: Ending,
        /// How the process was started.
        Inline => origin: Origin,
        /// LLM starts.
        Inline => counters: LlmCounters,
        /// Only in the VisualGen shape of schema 0.8.
        Inline => runtimes: Option<ExitRuntimes>,
        /// Only in the start-up state shape of schema 0.8.
        Inline => startup: Option<ExitStartup>,
    }

    /// How a process ended.
    pub struct Ending {
        /// Whether `exitCode` is known.
        required("exitCodeKnown") => exit_code_known: bool,
        /// The exit code, or 0 if it is not known.
        required("exitCode") => exit_code: u32,
        /// The signal that ended the process, or 0.
        required("signalNumber") => signal_number: u32,
        /// How the process ended. The first cause wins over later symptoms.
        required("terminationKind") => termination_kind: TerminationKind,
        /// How far the process had got.
        required("lifecyclePhase") => lifecycle_phase: LifecyclePhase,
        /// The part of the engine that ended.
        required("component") => component: Component,
        /// Who reports the ending.
        required("reportingSource") => reporting_source: ReportingSource,
    }

    /// What the VisualGen shape of schema 0.8 adds to an exit report.
    pub struct ExitRuntimes {
        /// The runtimes that the process used, or tried to.
        required("runtimeKind") => runtime_kind: RuntimeKind,
        /// VisualGen's final totals: zeros if it was not used.
        Inline => visual_gen: VisualGenSummary,
    }

    /// What the start-up state shape of schema 0.8 adds to an exit report.
    pub struct ExitStartup {
        /// Earlier starts.
        Inline => state: StartupState,
        /// The kind of error that stopped the start, if one did.
        required("errorCategory") => error_category: ErrorCategory,
    }
}
