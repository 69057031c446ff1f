//! The one module that knows the hushbeat client. It puts the engine's facts in the client's words.

mod command;
mod llm;
mod session;
mod speech;
mod visual;

use axum::http::StatusCode;
use hushbeat_client::{ErrorKind, Recorder};

pub(crate) use command::run_command;
pub(crate) use hushbeat_client::{Instance, LifecyclePhase, ModelComponent};
pub(crate) use llm::RequestTally;
pub(crate) use session::Session;
pub(crate) use visual::{VisualLoad, VisualRequest};

use crate::api::ApiError;

/// Every name and setting that may be sent.
const MANIFEST: &str = include_str!("../manifest.json");

/// What the runtimes record through. The default one is off.
#[derive(Clone, Default)]
pub(crate) struct Telemetry {
    recorder: Recorder,
}

impl Telemetry {
    /// Says how far the process has come, for its terminal report.
    pub(crate) fn enter(&self, phase: LifecyclePhase) {
        self.recorder.enter(phase);
    }
}

fn error_kind(error: &ApiError) -> ErrorKind {
    match error.status() {
        StatusCode::SERVICE_UNAVAILABLE => ErrorKind::Capacity,
        StatusCode::GATEWAY_TIMEOUT => ErrorKind::Timeout,
        status if status.is_client_error() => ErrorKind::Client,
        _ => ErrorKind::Unclassified,
    }
}
