//! The `speech` section of the config file.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::nonzero;
use crate::api::UploadLimit;

/// Limits on the audio that is transcribed. Scheduling and KV settings are the top-level ones.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SpeechConfig {
    /// The most bytes in one request, its file included.
    pub max_upload_bytes: NonZeroUsize,
    /// The longest recording, in seconds.
    pub max_audio_sec: NonZeroUsize,
}

impl Default for SpeechConfig {
    fn default() -> Self {
        Self { max_upload_bytes: nonzero(25 << 20), max_audio_sec: nonzero(3600) }
    }
}

impl SpeechConfig {
    pub(crate) fn upload_limit(&self) -> UploadLimit {
        UploadLimit { bytes: self.max_upload_bytes.get(), setting: "speech.max_upload_bytes" }
    }
}
