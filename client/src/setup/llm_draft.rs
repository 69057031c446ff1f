//! A language model that is still being described.

use hushbeat_schemas::{Architecture, Backend, CaptureMeta, LlmConfig, Settings};

use super::llm::LlmSetup;
use crate::settings;

/// What a load has been told of its model so far.
#[derive(Clone, Default)]
pub(crate) struct LlmDraft {
    pub(crate) architecture: Option<Architecture>,
    pub(crate) setup: Option<LlmSetup>,
    pub(crate) captured: Option<(Settings, CaptureMeta)>,
}

impl LlmDraft {
    pub(crate) fn finish(self, host_backend: Backend) -> LlmConfig {
        let (settings, capture) = self.captured.unwrap_or_else(settings::nothing_captured);
        LlmConfig {
            architecture: self.architecture.unwrap_or_default(),
            settings,
            capture,
            ..self.setup.unwrap_or_else(LlmSetup::one_device).to_wire(host_backend)
        }
    }
}
