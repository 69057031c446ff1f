//! How a host runs its LLM, and what that is on the wire.

use std::collections::BTreeSet;

use hushbeat_schemas::{
    Backend, Dtype, LlmCheckpointFormat, LlmConfig, LlmFeatures, LoadFormat, QuantizationAlgo,
};

/// How a language or speech model is run. See [`LlmLoad::setup`](crate::LlmLoad::setup).
///
/// A load starts it as one device, with every feature off. A host that does not know that much
/// replaces it with [`unknown`](Self::unknown).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LlmSetup {
    /// The framework that runs the model.
    pub backend: Backend,
    /// The number format of the weights.
    pub dtype: Dtype,
    /// The number format of the KV cache.
    pub kv_cache_dtype: Dtype,
    /// How the weights are quantized.
    pub quantization_algo: QuantizationAlgo,
    /// The layout of the checkpoint.
    pub checkpoint_format: LlmCheckpointFormat,
    /// How the weights are loaded.
    pub load_format: LoadFormat,
    /// Devices that share each layer.
    pub tensor_parallel_size: u32,
    /// Stages that the layers are divided into.
    pub pipeline_parallel_size: u32,
    /// Devices that share each sequence.
    pub context_parallel_size: u32,
    /// The tensor-parallel size under attention data parallelism, and otherwise 1.
    pub data_parallel_size: u32,
    /// Devices that the experts are divided among. 0 is automatic.
    pub moe_expert_parallel_size: u32,
    /// Devices that share each expert. 0 is automatic.
    pub moe_tensor_parallel_size: u32,
    /// Whether LoRA adapters are enabled.
    pub lora: bool,
    /// Whether speculative decoding is enabled.
    pub speculative_decoding: bool,
    /// Whether the KV blocks of common prefixes are reused.
    pub prefix_caching: bool,
    /// Whether CUDA graphs are enabled.
    pub cuda_graphs: bool,
    /// Whether long prompts are run in chunks.
    pub chunked_context: bool,
    /// The features that the host has spoken of, if it began by knowing none.
    stated_features: Option<BTreeSet<LlmFeature>>,
}

/// One of an LLM's main features. See [`LlmSetup::feature`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LlmFeature {
    /// LoRA adapters.
    Lora,
    /// Speculative decoding.
    SpeculativeDecoding,
    /// Reuse of the KV blocks of common prefixes.
    PrefixCaching,
    /// CUDA graphs.
    CudaGraphs,
    /// Running long prompts in chunks.
    ChunkedContext,
}

impl LlmSetup {
    /// Returns a setup that claims nothing: every size, format and feature is unknown until set.
    pub fn unknown() -> Self {
        Self {
            quantization_algo: QuantizationAlgo::Unknown,
            stated_features: Some(BTreeSet::new()),
            ..Self::default()
        }
    }

    /// Says whether a feature is on. In an [`unknown`](Self::unknown) setup, it is the way to say
    /// that one is off.
    pub fn feature(&mut self, feature: LlmFeature, is_on: bool) {
        *match feature {
            LlmFeature::Lora => &mut self.lora,
            LlmFeature::SpeculativeDecoding => &mut self.speculative_decoding,
            LlmFeature::PrefixCaching => &mut self.prefix_caching,
            LlmFeature::CudaGraphs => &mut self.cuda_graphs,
            LlmFeature::ChunkedContext => &mut self.chunked_context,
        } = is_on;
        if let Some(stated) = &mut self.stated_features {
            stated.insert(feature);
        }
    }

    pub(crate) fn one_device() -> Self {
        Self {
            tensor_parallel_size: 1,
            pipeline_parallel_size: 1,
            context_parallel_size: 1,
            data_parallel_size: 1,
            ..Self::default()
        }
    }

    /// In a setup that began as one device, "none" may only mean that the host has not said yet.
    pub(crate) fn states_quantization(&self) -> bool {
        match self.quantization_algo {
            QuantizationAlgo::Unknown => false,
            QuantizationAlgo::None => self.stated_features.is_some(),
            _ => true,
        }
    }

    pub(crate) fn to_wire(&self, host_backend: Backend) -> LlmConfig {
        let flag = |feature, is_on: bool| {
            let is_stated = self.stated_features.as_ref().is_none_or(|all| all.contains(&feature));
            (is_on || is_stated).then_some(is_on)
        };
        LlmConfig {
            backend: if self.backend == Backend::Unset { host_backend } else { self.backend },
            dtype: self.dtype,
            kv_cache_dtype: self.kv_cache_dtype,
            quantization_algo: self.quantization_algo,
            tensor_parallel_size: self.tensor_parallel_size,
            pipeline_parallel_size: self.pipeline_parallel_size,
            context_parallel_size: self.context_parallel_size,
            moe_expert_parallel_size: self.moe_expert_parallel_size,
            moe_tensor_parallel_size: self.moe_tensor_parallel_size,
            features: LlmFeatures {
                lora: flag(LlmFeature::Lora, self.lora),
                speculative_decoding: flag(
                    LlmFeature::SpeculativeDecoding,
                    self.speculative_decoding,
                ),
                prefix_caching: flag(LlmFeature::PrefixCaching, self.prefix_caching),
                cuda_graphs: flag(LlmFeature::CudaGraphs, self.cuda_graphs),
                chunked_context: flag(LlmFeature::ChunkedContext, self.chunked_context),
                data_parallel_size: self.if_known(self.data_parallel_size),
                checkpoint_format: self.if_known(self.checkpoint_format),
                load_format: self.if_known(self.load_format),
            },
            ..LlmConfig::default()
        }
    }

    /// In a setup that began as unknown, a value that was never changed is not a statement.
    fn if_known<T: Default + PartialEq>(&self, value: T) -> Option<T> {
        (self.stated_features.is_none() || value != T::default()).then_some(value)
    }
}
