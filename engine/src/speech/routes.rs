//! `/v1/audio/transcriptions`, in OpenAI's shape.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::SpeechModel;
use super::transcribe::Transcript;
use super::vocabulary::Vocabulary;
use crate::api::{ApiError, Decoders, Form, Models, Params};
use crate::config::SpeechConfig;
use crate::telemetry::{RequestTally, Telemetry};

struct Service {
    models: Models<SpeechModel>,
    config: SpeechConfig,
    telemetry: Telemetry,
    decoders: Decoders,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Json,
    Text,
}

pub(crate) fn routes(
    models: Models<SpeechModel>,
    config: &SpeechConfig,
    telemetry: &Telemetry,
) -> Router {
    let service = Service {
        models,
        config: config.clone(),
        telemetry: telemetry.clone(),
        decoders: Decoders::default(),
    };
    Router::new()
        .route("/v1/audio/transcriptions", post(transcriptions))
        .with_state(Arc::new(service))
}

async fn transcriptions(service: State<Arc<Service>>, request: Request) -> Response {
    let mut record = service.telemetry.transcription();
    match service.answer(request, &mut record).await {
        Ok((transcript, response)) => {
            record.succeed(transcript.usage, transcript.finish);
            response
        }
        Err(error) => {
            record.fail(&error);
            error.into_response()
        }
    }
}

impl Service {
    async fn answer(
        &self,
        request: Request,
        record: &mut RequestTally,
    ) -> Result<(Transcript, Response), ApiError> {
        let mut form = Form::read(request, self.config.upload_limit()).await?;
        let params = &mut form.params;
        let model = self.models.pick(params.optional::<String>("model")?.as_deref())?;
        let format: Format = params.optional("response_format")?.unwrap_or_default();
        params.only("stream", false)?;
        for name in [
            "timestamp_granularities",
            "include",
            "known_speaker_names",
            "known_speaker_references",
        ] {
            params.unsupported(name, &[json!([])])?;
        }
        let languages = languages(params, &model.vocabulary)?;
        let (file, max_seconds) = (form.required_file("file")?, self.config.max_audio_sec.get());
        let listener = Arc::clone(&model);
        let recording = self.decoders.run(move || listener.listen(file, max_seconds)).await?;
        record.audio(recording.length);
        let transcript = model.transcribe(&recording, languages, record).await?;
        let response = match format {
            Format::Text => format!("{}\n", transcript.text).into_response(),
            Format::Json => {
                let seconds = recording.length.as_secs_f64().ceil() as u64;
                let usage = json!({"type": "duration", "seconds": seconds});
                Json(json!({"text": transcript.text, "usage": usage})).into_response()
            }
        };
        Ok((transcript, response))
    }
}

/// The tokens of the languages that the recording may be in. A model of English alone has none.
fn languages(params: &mut Params, vocabulary: &Vocabulary) -> Result<Vec<u32>, ApiError> {
    let listed: Vec<String> = params.optional("languages")?.unwrap_or_default();
    let (param, tags) = match params.optional("language")? {
        None if listed.is_empty() => return Ok(vocabulary.languages().collect()),
        None => ("languages", listed),
        Some(tag) if listed.is_empty() => ("language", vec![tag]),
        Some(_) => return Err(ApiError::invalid("languages", "cannot be given with `language`")),
    };
    let tokens = tags.iter().filter_map(|tag| vocabulary.language(param, tag).transpose());
    tokens.collect::<Result<BTreeSet<_>, _>>().map(Vec::from_iter)
}
