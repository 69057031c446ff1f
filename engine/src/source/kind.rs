//! Tells from a model's files which runtime serves it.

use anyhow::{Result, bail};
use serde_json::Value;

use super::{DownloadError, ModelSource};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ModelKind {
    Language,
    Speech,
    Diffusion,
}

const KINDS: &str = "this engine serves Llama-family language models, Whisper and DDPM pipelines";

impl ModelSource {
    /// The kind only. Whether the runtime knows this very architecture is for its loader to say.
    pub(super) fn kind(&self) -> Result<ModelKind> {
        let config: Option<Value> = match self.find_json("config.json") {
            // A pipeline is still one when the config of its UNet is damaged.
            Err(error) if !error.is::<DownloadError>() && self.is_pipeline()? => None,
            config => config?,
        };
        if let Some(kind) = config.as_ref().and_then(declared_kind) {
            return Ok(kind);
        }
        if self.is_pipeline()? {
            return Ok(ModelKind::Diffusion);
        }
        match config {
            Some(_) => bail!("its config.json describes no known kind of model; {KINDS}"),
            None => bail!("{}", self.missing("config.json or model_index.json")),
        }
    }

    fn is_pipeline(&self) -> Result<bool> {
        Ok(self.find("model_index.json")?.is_some())
    }
}

fn declared_kind(config: &Value) -> Option<ModelKind> {
    let class = config["architectures"][0].as_str().unwrap_or_default();
    let model_type = config["model_type"].as_str().unwrap_or_default();
    if model_type == "whisper" {
        Some(ModelKind::Speech)
    } else if config["_class_name"] == "UNet2DModel" {
        Some(ModelKind::Diffusion)
    } else if class.ends_with("ForCausalLM")
        || class.ends_with("LMHeadModel")
        || (class.is_empty() && model_type == "llama")
    {
        Some(ModelKind::Language)
    } else {
        None
    }
}
