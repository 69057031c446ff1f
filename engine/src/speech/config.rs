//! The `speech` section of the config file.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::UploadLimit;
use crate::config::nonzero;

/// Limits on the audio that is transcribed. Scheduling and KV settings are the top-level ones.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SpeechConfig")]
pub(crate) struct Config {
    /// The most bytes in one request, its file included.
    pub max_upload_bytes: NonZeroUsize,
    /// The longest recording, in seconds.
    pub max_audio_sec: NonZeroUsize,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_upload_bytes: nonzero(25 << 20), max_audio_sec: nonzero(3600) }
    }
}

impl Config {
    pub(super) fn upload_limit(&self) -> UploadLimit {
        UploadLimit { bytes: self.max_upload_bytes.get(), setting: "speech.max_upload_bytes" }
    }
}
