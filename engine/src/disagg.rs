//! Disaggregated serving: one server runs a prompt, and another generates from its KV.
//!
//! ```text
//! caller ──▶ coordinator ── request ──▶ context server
//!                        ◀─ transfer ──
//!                        ── transfer ─▶ generation server
//!                        ◀─ events ────
//! ```
//!
//! The coordinator relays the transfer, so workers hold nothing between calls and never connect
//! to an address that a request names. The routes under `/disagg` are not a public interface.

mod context;
mod coordinator;
mod generation;
mod relay;
mod transfer;
mod workers;

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

pub(crate) use coordinator::start_coordinator;

use crate::api::ApiError;
use crate::cli::Role;
use crate::llm::Runtime;

const STATUS_PATH: &str = "/disagg/status";
/// Each is followed by the public endpoint's path.
const CONTEXT_PREFIX: &str = "/disagg/context";
const GENERATION_PREFIX: &str = "/disagg/generation";

/// A worker's answer to the coordinator's probe.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct WorkerStatus {
    role: Role,
    /// The largest transfer that its own limits allow.
    max_transfer_bytes: usize,
}

/// The routes that `--role` adds.
pub(crate) fn worker_routes(role: Role, runtime: &Arc<Runtime>) -> Router {
    let max_transfer_bytes = runtime.models.iter().map(|model| transfer::max_bytes(model)).max();
    let status = WorkerStatus { role, max_transfer_bytes: max_transfer_bytes.unwrap_or(0) };
    let routes = match role {
        Role::Context => context::routes(runtime),
        Role::Generation => generation::routes(runtime, status.max_transfer_bytes),
    };
    routes.route(STATUS_PATH, get(Json(status)))
}

/// A worker's own refusal, in a shape that the coordinator can tell from any other error page.
fn refusal(error: ApiError) -> (axum::http::StatusCode, Json<ApiError>) {
    (error.status(), Json(error))
}
