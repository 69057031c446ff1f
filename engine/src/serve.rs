//! The `serve` command: loads each model into its runtime, and joins the runtimes' routes.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tokio::task::spawn_blocking;

use crate::api::{ModelCard, Models, model_routes};
use crate::cli::ServeArgs;
use crate::config::{Config, ConfigFile};
use crate::disagg;
use crate::llm::{self, LanguageModel};
use crate::perf::PerfLog;
use crate::server::Server;
use crate::source::{ModelKind, ModelSource};
use crate::speech::{self, SpeechModel};
use crate::telemetry::{LifecyclePhase, Telemetry};
use crate::visual;

pub(crate) async fn start(
    args: ServeArgs,
    file: Option<ConfigFile>,
    telemetry: Telemetry,
) -> Result<Server> {
    let address = args.http.listen;
    let plan = spawn_blocking(move || Plan::check(args, file, telemetry)).await??;
    let server = Server::bind(address).await?;
    server.open(spawn_blocking(move || plan.load()).await??);
    Ok(server)
}

/// What is to be served, checked as far as it can be without any weights.
struct Plan {
    args: ServeArgs,
    config: Config,
    models: Vec<(ModelSource, ModelKind)>,
    telemetry: Telemetry,
}

impl Plan {
    fn check(args: ServeArgs, file: Option<ConfigFile>, telemetry: Telemetry) -> Result<Self> {
        let config = ConfigFile::validate_or_default(file).inspect_err(|_| {
            let models = ModelSource::identify(&args.models).unwrap_or_default();
            if models.iter().any(|(_, kind)| *kind != ModelKind::Diffusion) {
                telemetry.intend_llm();
            }
        })?;
        telemetry.enter(LifecyclePhase::ModelInitialization);
        let models = ModelSource::identify(&args.models)?;
        ensure!(
            args.role.is_none() || models.iter().any(|(_, kind)| *kind == ModelKind::Language),
            "--role is for language models, and none is given; leave it out"
        );
        Ok(Self { args, config, models, telemetry })
    }

    fn load(self) -> Result<Router> {
        let Self { args, config, models, telemetry } = &self;
        let mut runtimes = Runtimes::new();
        for (source, kind) in models {
            telemetry.enter(LifecyclePhase::ModelInitialization);
            let loaded = runtimes.load(source, *kind, config, telemetry);
            loaded.with_context(|| format!("cannot load {}", source.name()))?;
        }
        Ok(runtimes.into_routes(args, config, telemetry))
    }
}

struct Runtimes {
    cards: Vec<ModelCard>,
    language: Models<LanguageModel>,
    speech: Models<SpeechModel>,
    visual: Models<visual::Runtime>,
}

impl Runtimes {
    fn new() -> Self {
        Self {
            cards: Vec::new(),
            language: Models::new("language model"),
            speech: Models::new("speech model"),
            visual: Models::new("diffusion pipeline"),
        }
    }

    fn load(
        &mut self,
        source: &ModelSource,
        kind: ModelKind,
        config: &Config,
        telemetry: &Telemetry,
    ) -> Result<()> {
        let name = source.name();
        let description = match kind {
            ModelKind::Language => {
                self.language.insert(name, LanguageModel::load(source, config, telemetry)?);
                llm::DESCRIPTION.to_owned()
            }
            ModelKind::Speech => {
                self.speech.insert(name, SpeechModel::load(source, config, telemetry)?);
                speech::DESCRIPTION.to_owned()
            }
            ModelKind::Diffusion => {
                let runtime = visual::Runtime::load(source, &config.visual_gen, telemetry)?;
                let description = runtime.description();
                self.visual.insert(name, runtime);
                description
            }
        };
        let id = name.to_owned();
        self.cards.push(ModelCard { id, description });
        Ok(())
    }

    fn into_routes(self, args: &ServeArgs, config: &Config, telemetry: &Telemetry) -> Router {
        let language = Arc::new(llm::Runtime {
            models: self.language,
            perf: PerfLog::new(args.http.perf_metrics),
            telemetry: telemetry.clone(),
        });
        let worker_routes = args.role.map(|role| disagg::worker_routes(role, &language));
        Router::new()
            .route("/health", get(Json(json!({"status": "ok"}))))
            .merge(model_routes(&self.cards))
            .merge(language.routes())
            .merge(language.perf.routes())
            .merge(speech::routes(self.speech, &config.speech, telemetry))
            .merge(visual::routes(self.visual, &config.visual_gen, telemetry))
            .merge(worker_routes.unwrap_or_default())
    }
}
