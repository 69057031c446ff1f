//! The workload through hushbeat's client.

use anyhow::{Result, ensure};
use hushbeat_client::{
    Config, FinishReason, LlmEndpoint, Modality, Recorder, Session, Tokens, VisualEndpoint,
    VisualPhase, VisualShape,
};
use hushbeat_schemas::Vocabulary;

use crate::workload::{Records, Request};

const MANIFEST: &str = r#"{"name": "bench", "clientId": "bench", "extraParamKeys": ["stg_scale"]}"#;

pub(crate) fn start() -> Result<Session> {
    let config = Config::new(MANIFEST, "1.0.0");
    ensure!(config.status().is_on(), "telemetry is {}", config.status());
    Ok(Session::start(config))
}

impl Records for Recorder {
    #[inline]
    fn llm(&self, facts: &Request) {
        let mut request = self.llm_request(LlmEndpoint::ChatCompletions);
        request.queued();
        self.llm_queue(facts.queued as usize, facts.active as usize);
        request.started();
        request.first_token();
        let tokens = Tokens::new(facts.prompt_tokens, facts.generated_tokens);
        request.succeed(tokens.reused(facts.reused_tokens), FinishReason::Stop);
    }

    #[inline]
    fn visual(&self, facts: &Request) {
        let mut request = self.visual_request(VisualEndpoint::Videos);
        request.queued(Modality::Video);
        self.visual_queue(facts.queued as usize, facts.active as usize);
        let shape = VisualShape::default().size(facts.width, facts.height).frames(facts.frames);
        request.resolved(shape.steps(facts.steps).batch(facts.batch));
        request.extra_key("stg_scale");
        for (phase, seconds) in VisualPhase::ALL.iter().zip(facts.phase_seconds) {
            request.timing(*phase, seconds);
        }
        request.succeed();
    }
}
