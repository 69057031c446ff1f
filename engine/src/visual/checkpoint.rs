//! Finds the parts of a diffusers checkpoint, and says which one is at fault when it fails to load.

use anyhow::{Context, anyhow};
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use serde::Deserialize;

use super::ddim::DdimConfig;
use super::unet::UnetConfig;
use crate::source::ModelSource;

/// The pipelines that are a pixel-space `UNet2DModel` and a noise schedule. The first is assumed
/// of a checkpoint that names none.
const PIPELINES: [&str; 3] = ["DDPMPipeline", "DDIMPipeline", "PNDMPipeline"];

const WEIGHTS: &str = "diffusion_pytorch_model";

/// A part of a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Index,
    Unet,
    Scheduler,
    /// All of them together, in their first run.
    WarmUp,
}

#[derive(Debug)]
pub(crate) struct LoadError {
    pub part: Part,
    pub cause: anyhow::Error,
}

impl Part {
    pub(super) fn blame(self) -> impl Fn(anyhow::Error) -> LoadError {
        move |cause| LoadError { part: self, cause }
    }
}

#[derive(Deserialize)]
struct ModelIndex {
    #[serde(rename = "_class_name")]
    class_name: String,
}

/// A checkpoint's config files. No weights have been fetched or read.
pub(crate) struct Checkpoint {
    /// The pipeline that the checkpoint was saved from.
    pub pipeline: &'static str,
    pub(super) unet: UnetConfig,
    pub(super) scheduler: DdimConfig,
    /// `unet/`, or nothing in the flat layout of early checkpoints.
    unet_folder: &'static str,
}

impl Checkpoint {
    /// The pipeline that runs, whichever one the checkpoint was saved from.
    pub(crate) const RUNS_AS: &str = "DDIMPipeline";

    pub(crate) fn read(source: &ModelSource) -> Result<Self, LoadError> {
        let pipeline = pipeline(source).map_err(Part::Index.blame())?;
        let (unet_folder, unet) =
            read_config(source, "unet/", "config.json").map_err(Part::Unet.blame())?;
        let (_, scheduler) = read_config(source, "scheduler/", "scheduler_config.json")
            .map_err(Part::Scheduler.blame())?;
        Ok(Self { pipeline, unet, scheduler, unet_folder })
    }

    /// The UNet's weights: safetensors, or else the PyTorch archive that many early ones have.
    pub(super) fn unet_weights(&self, source: &ModelSource) -> anyhow::Result<VarBuilder<'static>> {
        let safetensors = format!("{}{WEIGHTS}.safetensors", self.unet_folder);
        let archive = format!("{}{WEIGHTS}.bin", self.unet_folder);
        if source.find(&safetensors)?.is_none()
            && source.find(&format!("{safetensors}.index.json"))?.is_none()
            && let Some(path) = source.find(&archive)?
        {
            return VarBuilder::from_pth(path, DType::F32, &Device::Cpu)
                .with_context(|| format!("{archive} is damaged; fetch it again"));
        }
        source.weights(&safetensors)
    }
}

fn pipeline(source: &ModelSource) -> anyhow::Result<&'static str> {
    let Some(ModelIndex { class_name }) = source.find_json("model_index.json")? else {
        return Ok(PIPELINES[0]);
    };
    PIPELINES.into_iter().find(|known| *known == class_name).ok_or_else(|| {
        anyhow!("{class_name:?} is not supported; these pipelines are: {}", PIPELINES.join(", "))
    })
}

/// Reads `file` from its `folder` or from the top level, and gives the one that had it.
fn read_config<T: serde::de::DeserializeOwned>(
    source: &ModelSource,
    folder: &'static str,
    file: &str,
) -> anyhow::Result<(&'static str, T)> {
    for folder in [folder, ""] {
        if let Some(config) = source.find_json(&format!("{folder}{file}"))? {
            return Ok((folder, config));
        }
    }
    Err(anyhow!("it has neither {folder}{file} nor {file}; fetch the whole checkpoint"))
}
