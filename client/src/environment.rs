//! The variables that tune a session. Those that turn it off are in `consent`.

use std::env;
use std::num::{IntErrorKind, NonZeroU32};
use std::time::Duration;

use hushbeat_schemas::{DeploymentId, DisaggRole, Origin};
use uuid::Uuid;

pub(crate) const DEPLOYMENT_VARIABLE: &str = "HUSHBEAT_DEPLOYMENT_ID";

/// A variable's value without its padding. An empty one is unset.
pub(crate) fn text(name: &str) -> Option<String> {
    let value = env::var_os(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

/// Only a positive whole number of seconds counts, so that no typo floods a collector.
pub(crate) fn interval() -> Option<Duration> {
    let value = text("HUSHBEAT_INTERVAL").or_else(|| text("TRTLLM_USAGE_HEARTBEAT_INTERVAL"))?;
    let seconds = match value.parse::<NonZeroU32>() {
        Ok(seconds) => seconds.get(),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => u32::MAX,
        Err(_) => return None,
    };
    Some(Duration::from_secs(seconds.into()))
}

/// Adds what a launcher says to what the host said.
pub(crate) fn complete_origin(mut origin: Origin) -> Origin {
    if let Some(id) = text(DEPLOYMENT_VARIABLE).or_else(|| text("TRTLLM_DISAGG_DEPLOYMENT_ID")) {
        origin.deployment_id = deployment_id(&id);
    }
    if let (DisaggRole::None, Some(role)) = (origin.disagg_role, text("TRTLLM_DISAGG_ROLE")) {
        origin.disagg_role = DisaggRole::from_text(&role);
    }
    origin
}

/// Other text is not even hashed, since a cluster's name can be guessed from its hash.
pub(crate) fn deployment_id(text: &str) -> DeploymentId {
    Uuid::try_parse(text.trim()).map_or(DeploymentId::None, DeploymentId::Uuid)
}

pub(crate) fn is_coordinator(role: DisaggRole) -> bool {
    matches!(role, DisaggRole::Coordinator | DisaggRole::ServerCoordinator)
}
