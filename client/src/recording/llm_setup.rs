//! How a host runs its LLM, and what that is on the wire.

use hushbeat_schemas::{
    Backend, Dtype, LlmCheckpointFormat, LlmConfig, LlmFeatures, LoadFormat, QuantizationAlgo,
};

/// How a language or speech model is run. See [`LlmLoad::setup`](crate::LlmLoad::setup).
///
/// A load starts it as one device, with every feature off.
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
}

impl LlmSetup {
    pub(crate) fn one_device() -> Self {
        Self {
            tensor_parallel_size: 1,
            pipeline_parallel_size: 1,
            context_parallel_size: 1,
            data_parallel_size: 1,
            ..Self::default()
        }
    }

    pub(crate) fn to_wire(&self) -> LlmConfig {
        LlmConfig {
            backend: self.backend,
            dtype: self.dtype,
            kv_cache_dtype: self.kv_cache_dtype,
            quantization_algo: self.quantization_algo,
            tensor_parallel_size: self.tensor_parallel_size,
            pipeline_parallel_size: self.pipeline_parallel_size,
            context_parallel_size: self.context_parallel_size,
            moe_expert_parallel_size: self.moe_expert_parallel_size,
            moe_tensor_parallel_size: self.moe_tensor_parallel_size,
            features: LlmFeatures {
                lora: Some(self.lora),
                speculative_decoding: Some(self.speculative_decoding),
                prefix_caching: Some(self.prefix_caching),
                cuda_graphs: Some(self.cuda_graphs),
                chunked_context: Some(self.chunked_context),
                data_parallel_size: Some(self.data_parallel_size),
                checkpoint_format: Some(self.checkpoint_format),
                load_format: Some(self.load_format),
            },
            ..LlmConfig::default()
        }
    }
}
