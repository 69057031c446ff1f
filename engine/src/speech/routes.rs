//! `/v1/audio/transcriptions`, in OpenAI's shape.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::transcribe::Transcript;
use super::{Config, SpeechModel};
use crate::api::{ApiError, Decoders, Form, Models};
use crate::telemetry::{RequestTally, Telemetry};

struct Service {
    models: Models<SpeechModel>,
    config: Config,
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
    config: &Config,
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
        let language = match params.optional::<String>("language")? {
            Some(tag) => model.vocabulary.language(&tag)?,
            None => None,
        };
        let (file, max_seconds) = (form.required_file("file")?, self.config.max_audio_sec.get());
        let listener = Arc::clone(&model);
        let recording = self.decoders.run(move || listener.listen(file, max_seconds)).await?;
        record.audio(recording.length);
        let transcript = model.transcribe(&recording, language, record).await?;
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
