//! What a session under `hushbeat run` keeps on disk for its wrapper.

use std::time::{Duration, SystemTime};

use hushbeat_schemas::{Level, LifecyclePhase, RuntimeKind, SessionId, Version};
use serde::{Deserialize, Serialize};

/// The wrapper and the child may be of different releases, so a field may be added but not changed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub(crate) session_id: SessionId,
    pub(crate) pid: u32,
    pub(crate) product: String,
    pub(crate) client_id: String,
    pub(crate) version: Version,
    pub(crate) started: SystemTime,
    pub(crate) phase: LifecyclePhase,
    pub(crate) runtime_kind: RuntimeKind,
    /// It binds the wrapper's report of its ending too.
    #[serde(default)]
    pub(crate) level: Level,
    /// False once it has reported how it ended, or has opted out.
    pub(crate) needs_ending: bool,
}

impl Record {
    pub(crate) fn age_sec(&self) -> u32 {
        let age = self.started.elapsed().unwrap_or(Duration::ZERO);
        age.as_secs().try_into().unwrap_or(u32::MAX)
    }
}
