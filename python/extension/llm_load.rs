//! The guard around loading a language or speech model.

use std::sync::Arc;

use hushbeat_client::{
    Backend, Dtype, LlmCheckpointFormat, LlmFeature, LlmSetup, LoadFormat, QuantizationAlgo,
};
use pyo3::prelude::*;

use crate::arguments::{Args, Bad, Kwargs, Mode, Value, choose, count, flag, large_count, text};
use crate::load::{Load, load_methods};
use crate::session::Shared;

/// The client's guard, and a copy of its setup to change while Python code may run.
struct Draft(hushbeat_client::LlmLoad, LlmSetup);

/// An attempt to load a language or speech model. What it is not told is unknown.
///
///     with session.llm_load(settings=config) as load:
///         model = AutoModelForCausalLM.from_pretrained(name)
///         load.describe(architecture=type(model).__name__, dtype=model.dtype)
#[pyclass(frozen, module = "hushbeat")]
pub(crate) struct LlmLoad(Load<Draft>);

impl LlmLoad {
    pub(crate) fn begin(
        session: &Arc<Shared>,
        args: Args,
        kwargs: Option<Kwargs>,
    ) -> PyResult<Self> {
        let load =
            Self(Load::new(session, Draft(session.recorder.llm_load(), LlmSetup::unknown())));
        load.describe(args, kwargs).map(|()| load)
    }

    /// The listed settings of any kind of object, as JSON.
    fn read_settings(&self, config: Value) -> Result<serde_json::Value, Bad> {
        let Shared { setting_paths, mode, .. } = &*self.0.session;
        let read = config.py().import("hushbeat._settings")?.getattr("read")?;
        let json = read.call1((config, setting_paths, matches!(mode, Mode::Strict)))?;
        serde_json::from_str(text(&json)?).map_err(|_| Bad::Value("settings that JSON can hold"))
    }
}

load_methods!(LlmLoad {
    /// Adds to what is known of the model. A start that fails reports what was known.
    #[pyo3(signature = (*args, **kwargs))]
    fn describe(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let mut setup = self.0.attempt.with(|draft| draft.1.clone()).unwrap_or_default();
        let (mut architecture, mut settings, mut parameters) = (None, None, None);
        self.0.session.mode.read(&["architecture"], args, kwargs, |name, value| match name {
            "architecture" => text(value).map(|name| architecture = Some(name.to_owned())),
            "parameters" => large_count(value).map(|count| parameters = Some(count)),
            "settings" => self.read_settings(value).map(|json| settings = Some(json)),
            _ => set_up(&mut setup, name, value),
        })?;
        self.0.attempt.with(|Draft(load, known)| {
            architecture.inspect(|name| load.architecture(name));
            parameters.inspect(|count| load.parameters(*count));
            settings.inspect(|json| load.settings_json(json));
            load.setup(|told| told.clone_from(&setup));
            *known = setup;
        });
        Ok(())
    }

    /// Ends it in success, with any last facts. A session's first success sends its first report.
    #[pyo3(signature = (*args, **kwargs))]
    fn succeed(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.describe(args, kwargs).map(|()| self.0.succeed())
    }
});

fn set_up(setup: &mut LlmSetup, name: &str, value: Value) -> Result<(), Bad> {
    match name {
        "backend" => choose(&mut setup.backend, value, Backend::Other)?,
        "dtype" => choose(&mut setup.dtype, value, Dtype::Other)?,
        "kv_cache_dtype" => choose(&mut setup.kv_cache_dtype, value, Dtype::Other)?,
        "quantization" => choose(&mut setup.quantization_algo, value, QuantizationAlgo::Other)?,
        "checkpoint_format" => {
            choose(&mut setup.checkpoint_format, value, LlmCheckpointFormat::Other)?
        }
        "load_format" => choose(&mut setup.load_format, value, LoadFormat::Other)?,
        "tensor_parallel_size" => setup.tensor_parallel_size = count(value)?,
        "pipeline_parallel_size" => setup.pipeline_parallel_size = count(value)?,
        "context_parallel_size" => setup.context_parallel_size = count(value)?,
        "data_parallel_size" => setup.data_parallel_size = count(value)?,
        "moe_expert_parallel_size" => setup.moe_expert_parallel_size = count(value)?,
        "moe_tensor_parallel_size" => setup.moe_tensor_parallel_size = count(value)?,
        "lora" => setup.feature(LlmFeature::Lora, flag(value)?),
        "speculative_decoding" => setup.feature(LlmFeature::SpeculativeDecoding, flag(value)?),
        "prefix_caching" => setup.feature(LlmFeature::PrefixCaching, flag(value)?),
        "cuda_graphs" => setup.feature(LlmFeature::CudaGraphs, flag(value)?),
        "chunked_context" => setup.feature(LlmFeature::ChunkedContext, flag(value)?),
        _ => return Err(Bad::Name),
    }
    Ok(())
}
