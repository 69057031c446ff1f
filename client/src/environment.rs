//! The variables that tune a session. Those that turn it off are in `consent`.

use std::env;
use std::num::{IntErrorKind, NonZeroU32};
use std::time::Duration;

use hushbeat_schemas::{DeploymentId, DisaggRole, LabelError, OperatorLabels, Origin};
use uuid::Uuid;

pub(crate) const ENDPOINT_VARIABLE: &str = "HUSHBEAT_ENDPOINT";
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

/// Why the labels that an operator set are not sent.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum LabelsWithheld {
    #[error("HUSHBEAT_LABELS is ignored, since labels go only to a HUSHBEAT_ENDPOINT of your own")]
    NotOwnEndpoint,
    #[error("HUSHBEAT_LABELS is ignored: {0}")]
    Invalid(#[from] LabelError),
}

/// An operator's labels may name a team or a private model, so no product's default gets them.
pub(crate) fn labels() -> Result<OperatorLabels, LabelsWithheld> {
    match (text("HUSHBEAT_LABELS"), text(ENDPOINT_VARIABLE)) {
        (None, _) => Ok(OperatorLabels::default()),
        (Some(_), None) => Err(LabelsWithheld::NotOwnEndpoint),
        (Some(list), Some(_)) => Ok(list.parse()?),
    }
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
