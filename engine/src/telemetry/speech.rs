//! What a transcription adds to a language model's request.

use std::time::Duration;

use hushbeat_client::LlmEndpoint;

use super::{RequestTally, Telemetry};

impl Telemetry {
    /// Counts a call of the endpoint, before its body is read.
    pub(crate) fn transcription(&self) -> RequestTally {
        RequestTally(Some(self.recorder.llm_request(LlmEndpoint::AudioTranscriptions)))
    }
}

impl RequestTally {
    pub(crate) fn audio(&mut self, length: Duration) {
        if let Some(request) = &mut self.0 {
            request.audio(length);
        }
    }
}
