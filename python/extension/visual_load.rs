//! The guard around loading an image or video pipeline.

use std::sync::Arc;

use hushbeat_client::{
    AttentionBackend, AttentionDtype, CacheBackend, CheckpointFormat, LaunchMode, Modality,
    QuantizationAlgo, SparseAttention, SplitDim, VisualSetup,
};
use pyo3::prelude::*;

use crate::arguments::{
    Args, Bad, Kwargs, Value, choose, count, each, flag, large_count, number, seconds, text,
};
use crate::load::{Load, load_methods};
use crate::session::Shared;

/// The client's guard, and a copy of what it was told, to change while Python code may run.
struct Draft(hushbeat_client::VisualLoad, Facts);

#[derive(Clone, Default)]
struct Facts {
    model_id: String,
    pipeline: String,
    resolved_pipeline: Option<String>,
    parameters: u64,
    setup: VisualSetup,
}

/// An attempt to load an image or video pipeline, which it times.
///
///     with session.visual_load(model_id=name, pipeline="FluxPipeline", modality="image"):
///         pipeline = FluxPipeline.from_pretrained(name)
#[pyclass(frozen, module = "hushbeat")]
pub(crate) struct VisualLoad(Load<Draft>);

impl VisualLoad {
    pub(crate) fn begin(
        session: &Arc<Shared>,
        args: Args,
        kwargs: Option<Kwargs>,
    ) -> PyResult<Self> {
        let (mut load, mut facts) = (session.recorder.visual_load(), Facts::default());
        load.setup(|one_device| facts.setup.clone_from(one_device));
        let load = Self(Load::new(session, Draft(load, facts)));
        load.describe(args, kwargs).map(|()| load)
    }
}

load_methods!(VisualLoad {
    /// Adds to what is known of the pipeline.
    #[pyo3(signature = (*args, **kwargs))]
    fn describe(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let mut facts = self.0.attempt.with(|draft| draft.1.clone()).unwrap_or_default();
        self.0.session.mode.read(&[], args, kwargs, |name, value| facts.take(name, value))?;
        self.0.attempt.with(|Draft(load, known)| {
            let resolved = facts.resolved_pipeline.as_ref().unwrap_or(&facts.pipeline);
            load.identity(&facts.model_id, &facts.pipeline, resolved);
            load.parameters(facts.parameters);
            load.setup(|told| told.clone_from(&facts.setup));
            *known = facts;
        });
        Ok(())
    }

    /// Ends the time that counts as loading, and begins the warm-up's.
    #[pyo3(signature = (*args, **kwargs))]
    fn warming_up(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.0.attempt.with(|draft| draft.0.warming_up());
        self.0.session.mode.read_none(args, kwargs)
    }

    /// Ends it in success. Given `load` or `warm_up`, even as `None`, it does not use its own clock.
    #[pyo3(signature = (*args, **kwargs))]
    fn succeed(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let (mut load, mut warm_up) = (None, None);
        self.0.session.mode.read(&[], args, kwargs, |name, value| match name {
            "load" => seconds(value).map(|took| load = Some(took)),
            "warm_up" => seconds(value).map(|took| warm_up = Some(took)),
            _ => Err(Bad::Name),
        })?;
        if kwargs.is_some_and(|times| !times.is_empty()) {
            self.0.attempt.with(|draft| draft.0.took(load, warm_up));
        }
        self.0.succeed();
        Ok(())
    }
});

impl Facts {
    fn take(&mut self, name: &str, value: Value) -> Result<(), Bad> {
        let setup = &mut self.setup;
        match name {
            "model_id" => text(value)?.clone_into(&mut self.model_id),
            "pipeline" => text(value)?.clone_into(&mut self.pipeline),
            "resolved_pipeline" => self.resolved_pipeline = Some(text(value)?.to_owned()),
            "parameters" => self.parameters = large_count(value)?,
            "transformers" => {
                setup.transformers.clear();
                each(value, |quantization| {
                    let denoiser = setup.transformers.push_mut(QuantizationAlgo::Other);
                    choose(denoiser, quantization, QuantizationAlgo::Other)
                })?;
            }
            "modality" => choose(&mut setup.modality, value, Modality::Unknown)?,
            "checkpoint_format" => {
                choose(&mut setup.checkpoint_format, value, CheckpointFormat::Other)?
            }
            "launch_mode" => choose(&mut setup.launch_mode, value, LaunchMode::Unknown)?,
            "parallel_vae_split_dim" => {
                choose(&mut setup.parallel_vae_split_dim, value, SplitDim::Unknown)?
            }
            "attention_backend" => {
                choose(&mut setup.attention_backend, value, AttentionBackend::Other)?
            }
            "cache_backend" => choose(&mut setup.cache_backend, value, CacheBackend::Other)?,
            "sparse_attention_algorithm" => {
                choose(&mut setup.sparse_attention_algorithm, value, SparseAttention::Other)?
            }
            "qk_dtype" => choose(&mut setup.qk_dtype, value, AttentionDtype::Other)?,
            "v_dtype" => choose(&mut setup.v_dtype, value, AttentionDtype::Other)?,
            "vsa_sparsity" => setup.vsa_sparsity = Some(number(value)?),
            "target_sparsity" => setup.target_sparsity = Some(number(value)?),
            "node_count" => setup.node_count = count(value)?,
            "n_workers" => setup.n_workers = count(value)?,
            "cfg_size" => setup.cfg_size = count(value)?,
            "ulysses_size" => setup.ulysses_size = count(value)?,
            "ring_size" => setup.ring_size = count(value)?,
            "attn2d_row_size" => setup.attn2d_row_size = count(value)?,
            "attn2d_col_size" => setup.attn2d_col_size = count(value)?,
            "tensor_parallel_size" => setup.tensor_parallel_size = count(value)?,
            "parallel_vae_size" => setup.parallel_vae_size = count(value)?,
            "q_block_size" => setup.q_block_size = count(value)?,
            "k_block_size" => setup.k_block_size = count(value)?,
            "v_block_size" => setup.v_block_size = count(value)?,
            "dynamic_weight_quant" => setup.dynamic_weight_quant = flag(value)?,
            "has_vae" => setup.has_vae = flag(value)?,
            "has_text_encoder" => setup.has_text_encoder = flag(value)?,
            "has_text_encoder_2" => setup.has_text_encoder_2 = flag(value)?,
            "has_text_encoder_3" => setup.has_text_encoder_3 = flag(value)?,
            "has_audio_vae" => setup.has_audio_vae = flag(value)?,
            "has_vocoder" => setup.has_vocoder = flag(value)?,
            "quant_attention_enabled" => setup.quant_attention_enabled = flag(value)?,
            "cuda_graph_enable" => setup.cuda_graph_enable = flag(value)?,
            "torch_compile_enable" => setup.torch_compile_enable = flag(value)?,
            "enable_fullgraph" => setup.enable_fullgraph = flag(value)?,
            "enable_autotune" => setup.enable_autotune = flag(value)?,
            _ => return Err(Bad::Name),
        }
        Ok(())
    }
}
