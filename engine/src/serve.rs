//! The `serve` command: loads each model into its runtime, and joins the runtimes' routes.

use anyhow::{Context, Result, bail};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use crate::api::{ModelCard, model_routes};
use crate::cli::ServeArgs;
use crate::config::Config;
use crate::source::{ModelKind, ModelSource};

/// Blocks until every model is loaded.
pub(crate) fn load(args: &ServeArgs, config: &Config) -> Result<Router> {
    let mut runtimes = Runtimes::new();
    for name in &args.models {
        runtimes
            .load(name, config)
            .with_context(|| format!("cannot load {name}"))?;
    }
    Ok(runtimes.into_routes())
}

struct Runtimes {
    cards: Vec<ModelCard>,
}

impl Runtimes {
    fn new() -> Self {
        Self { cards: Vec::new() }
    }

    fn load(&mut self, name: &str, config: &Config) -> Result<()> {
        let source = ModelSource::open(name)?;
        let description = match source.kind()? {
            ModelKind::Language => bail!("no runtime for language models"),
            ModelKind::Speech => bail!("no runtime for speech models"),
            ModelKind::Diffusion => bail!("no runtime for diffusion pipelines"),
        };
        let id = name.to_owned();
        self.cards.push(ModelCard { id, description });
        Ok(())
    }

    fn into_routes(self) -> Router {
        Router::new()
            .route("/health", get(Json(json!({"status": "ok"}))))
            .merge(model_routes(&self.cards))
    }
}
