//! The loads and requests of language and speech models.

use std::time::Duration;

use anyhow::Result;
use hushbeat_client::{
    Backend, Dtype, FinishReason, Instance, LlmEndpoint, LlmLoad, LlmRequest, ModelComponent,
    Tokens,
};
use serde_json::Value;

use super::{Telemetry, error_kind};
use crate::api::ApiError;
use crate::config::Config;
use crate::executor::Finish;
use crate::llm::{Endpoint, Usage};
use crate::source::{DownloadError, ModelSource};

impl Telemetry {
    /// Makes a failure before the first load count as a failed LLM start.
    pub(crate) fn intend_llm(&self) {
        self.recorder.intend_llm();
    }

    pub(crate) fn llm_load(&self, source: &ModelSource, config: &Config) -> LoadTally {
        let mut tally = self.unnamed_llm_load(config);
        let json: Value = source.json("config.json").unwrap_or_default();
        if let (Some(load), Some(class)) = (&mut tally.0, json["architectures"][0].as_str()) {
            load.architecture(class);
        }
        tally
    }

    pub(super) fn unnamed_llm_load(&self, config: &Config) -> LoadTally {
        let mut load = self.recorder.llm_load();
        load.settings(config);
        load.setup(|setup| {
            setup.backend = Backend::Candle;
            setup.dtype = Dtype::Float32;
            setup.kv_cache_dtype = Dtype::Float32;
            setup.prefix_caching = config.kv_cache_config.enable_block_reuse;
            setup.chunked_context = config.max_num_tokens < config.max_input_len;
        });
        LoadTally(Some(load))
    }

    /// Counts a call of `endpoint`, before its body is read.
    pub(crate) fn completion(&self, endpoint: Endpoint) -> RequestTally {
        RequestTally(Some(self.recorder.llm_request(match endpoint {
            Endpoint::Completions => LlmEndpoint::Completions,
            Endpoint::Chat => LlmEndpoint::ChatCompletions,
        })))
    }

    /// Counts, at a coordinator, an error that no generation server has counted.
    pub(crate) fn unseen_failure(&self, error: &ApiError) {
        self.recorder.llm_request(None).fail(error_kind(error));
    }

    pub(crate) fn llm_queue(&self, queued: usize, active: usize) {
        self.recorder.llm_queue(queued, active);
    }
}

/// An attempt to load a model. Empty once it has failed.
pub(crate) struct LoadTally(Option<LlmLoad>);

impl LoadTally {
    /// Loads one part. If that fails, so does the attempt, and the part is named as the cause.
    pub(crate) fn part<T>(
        &mut self,
        part: ModelComponent,
        load: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        load().inspect_err(|error| {
            if let Some(attempt) = self.0.take() {
                attempt.fail(if error.is::<DownloadError>() {
                    ModelComponent::Download
                } else {
                    part
                });
            }
        })
    }

    /// The model counts as live for as long as the instance is kept.
    pub(crate) fn succeed(self) -> Instance {
        self.0.expect("a failed load does not go on").succeed()
    }
}

/// One request. Only its first outcome counts, and one dropped after `queued` was cancelled.
#[derive(Default)]
pub(crate) struct RequestTally(pub(super) Option<LlmRequest>);

impl RequestTally {
    pub(crate) fn queued(&mut self) {
        self.0.iter_mut().for_each(LlmRequest::queued);
    }

    pub(crate) fn started(&mut self) {
        self.0.iter_mut().for_each(LlmRequest::started);
    }

    /// Repeats are ignored.
    pub(crate) fn first_token(&mut self) {
        self.0.iter_mut().for_each(LlmRequest::first_token);
    }

    pub(crate) fn kv_transfer(&mut self, took: Duration) {
        self.0.iter_mut().for_each(|request| request.kv_transfer(took));
    }

    pub(crate) fn succeed(&mut self, usage: Usage, finish: Finish) {
        let count = |tokens: usize| u32::try_from(tokens).unwrap_or(u32::MAX);
        let tokens = Tokens::new(count(usage.prompt_tokens), count(usage.completion_tokens))
            .reused(count(usage.cached_tokens));
        let reason = match finish {
            Finish::Stop => FinishReason::Stop,
            Finish::Length => FinishReason::Length,
        };
        if let Some(request) = self.0.take() {
            request.succeed(tokens, reason);
        }
    }

    pub(crate) fn fail(&mut self, error: &ApiError) {
        if let Some(request) = self.0.take() {
            request.fail(error_kind(error));
        }
    }
}
