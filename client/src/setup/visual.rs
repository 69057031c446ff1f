//! How a host runs its pipeline, and what that is on the wire.

use hushbeat_schemas::{
    AttentionBackend, AttentionDtype, CacheBackend, CheckpointFormat, ComponentsPresent,
    LaunchMode, Modality, QuantizationAlgo, SparseAttention, Sparsity, SplitDim, Transformer,
    VisualGenConfig, VisualGenFeatures, Vocabulary,
};

/// How an image or video pipeline is run. See [`VisualLoad::setup`](crate::VisualLoad::setup).
///
/// A load starts it as one worker on one device, with every part absent and every feature off.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VisualSetup {
    /// What the pipeline makes. It is sent as unknown unless the manifest lists the pipeline.
    pub modality: Modality,
    /// The layout of the checkpoint.
    pub checkpoint_format: CheckpointFormat,
    /// How each denoiser is quantized, in order: one entry for each, quantized or not.
    pub transformers: Vec<QuantizationAlgo>,
    /// Whether weights are quantized as they load.
    pub dynamic_weight_quant: bool,
    /// Whether it has a VAE.
    pub has_vae: bool,
    /// Whether it has a text encoder.
    pub has_text_encoder: bool,
    /// Whether it has a second text encoder.
    pub has_text_encoder_2: bool,
    /// Whether it has a third text encoder.
    pub has_text_encoder_3: bool,
    /// Whether it has a VAE for audio.
    pub has_audio_vae: bool,
    /// Whether it has a vocoder.
    pub has_vocoder: bool,

    /// How the workers were started.
    pub launch_mode: LaunchMode,
    /// Machines that the workers run on. 0 is unknown, and a local spawn is always 1.
    pub node_count: u32,
    /// Workers that run the pipeline.
    pub n_workers: u32,
    /// Devices that share the two branches of classifier-free guidance.
    pub cfg_size: u32,
    /// Devices that share a sequence by attention head.
    pub ulysses_size: u32,
    /// Devices that share a sequence by ring attention.
    pub ring_size: u32,
    /// Rows of the two-dimensional attention grid.
    pub attn2d_row_size: u32,
    /// Columns of the two-dimensional attention grid.
    pub attn2d_col_size: u32,
    /// Devices that share each layer.
    pub tensor_parallel_size: u32,
    /// Devices that share the VAE.
    pub parallel_vae_size: u32,
    /// The side along which the VAE's work is split.
    pub parallel_vae_split_dim: SplitDim,

    /// The implementation of attention.
    pub attention_backend: AttentionBackend,
    /// The cache that skips denoising work.
    pub cache_backend: CacheBackend,
    /// How attention is made sparse.
    pub sparse_attention_algorithm: SparseAttention,
    /// The sparsity of VSA attention, from 0 to 1. Only its bucket is sent.
    pub vsa_sparsity: Option<f64>,
    /// The sparsity that skip-softmax attention aims for, from 0 to 1. Only its bucket is sent.
    pub target_sparsity: Option<f64>,
    /// Whether attention is quantized.
    pub quant_attention_enabled: bool,
    /// The number format of quantized queries and keys.
    pub qk_dtype: AttentionDtype,
    /// The number format of quantized values.
    pub v_dtype: AttentionDtype,
    /// The quantization block size of queries.
    pub q_block_size: u32,
    /// The quantization block size of keys.
    pub k_block_size: u32,
    /// The quantization block size of values.
    pub v_block_size: u32,

    /// Whether the pipeline runs in CUDA graphs.
    pub cuda_graph_enable: bool,
    /// Whether the model is compiled.
    pub torch_compile_enable: bool,
    /// Whether it is compiled as one graph.
    pub enable_fullgraph: bool,
    /// Whether kernels are tuned at start.
    pub enable_autotune: bool,
}

impl VisualSetup {
    pub(crate) fn one_device() -> Self {
        Self {
            n_workers: 1,
            cfg_size: 1,
            ulysses_size: 1,
            ring_size: 1,
            attn2d_row_size: 1,
            attn2d_col_size: 1,
            tensor_parallel_size: 1,
            parallel_vae_size: 1,
            ..Self::default()
        }
    }

    pub(crate) fn to_wire(&self) -> VisualGenConfig {
        let quantized = Transformer::ALL.iter().zip(self.quantization());
        let quantized = quantized.filter(|(_, algo)| *algo != QuantizationAlgo::None);
        VisualGenConfig {
            modality: self.modality,
            checkpoint_format: self.checkpoint_format,
            transformer_count: self.transformers.len().try_into().unwrap_or(u32::MAX),
            quantization_algo: self.common_quantization(),
            quantized_components: quantized.map(|(transformer, _)| *transformer).collect(),
            dynamic_weight_quant: self.dynamic_weight_quant,
            components: self.components(),
            launch_mode: self.launch_mode,
            node_count: match self.launch_mode {
                LaunchMode::LocalSpawn => 1,
                _ => self.node_count,
            },
            n_workers: self.n_workers,
            cfg_size: self.cfg_size,
            ulysses_size: self.ulysses_size,
            ring_size: self.ring_size,
            attn2d_row_size: self.attn2d_row_size,
            attn2d_col_size: self.attn2d_col_size,
            tensor_parallel_size: self.tensor_parallel_size,
            parallel_vae_size: self.parallel_vae_size,
            parallel_vae_split_dim: match self.parallel_vae_split_dim {
                // The wire has no word for an unknown side.
                SplitDim::Unknown => SplitDim::default(),
                side => side,
            },
            attention_backend: self.attention_backend,
            cache_backend: self.cache_backend,
            sparse_attention_algorithm: self.sparse_attention_algorithm,
            vsa_sparsity: self.vsa_sparsity.map_or(Sparsity::Unknown, Sparsity::of),
            target_sparsity: self.target_sparsity.map_or(Sparsity::Unknown, Sparsity::of),
            quant_attention_enabled: self.quant_attention_enabled,
            qk_dtype: self.qk_dtype,
            v_dtype: self.v_dtype,
            q_block_size: self.q_block_size,
            k_block_size: self.k_block_size,
            v_block_size: self.v_block_size,
            cuda_graph_enable: self.cuda_graph_enable,
            torch_compile_enable: self.torch_compile_enable,
            enable_fullgraph: self.enable_fullgraph,
            enable_autotune: self.enable_autotune,
            features: self.features(),
            ..VisualGenConfig::default()
        }
    }

    fn quantization(&self) -> impl Iterator<Item = QuantizationAlgo> {
        self.transformers.iter().map(|algo| match algo {
            QuantizationAlgo::NoQuant => QuantizationAlgo::None,
            algo => *algo,
        })
    }

    fn common_quantization(&self) -> QuantizationAlgo {
        self.quantization()
            .reduce(|common, algo| if common == algo { common } else { QuantizationAlgo::Mixed })
            .unwrap_or(QuantizationAlgo::None)
    }

    fn components(&self) -> ComponentsPresent {
        ComponentsPresent {
            audio_vae: Some(self.has_audio_vae),
            text_encoder: Some(self.has_text_encoder),
            text_encoder_2: Some(self.has_text_encoder_2),
            text_encoder_3: Some(self.has_text_encoder_3),
            vae: Some(self.has_vae),
            vocoder: Some(self.has_vocoder),
        }
    }

    fn features(&self) -> VisualGenFeatures {
        VisualGenFeatures {
            parallel_vae: Some(self.parallel_vae_size > 1),
            quant_attention: Some(self.quant_attention_enabled),
            quantized_weights: Some(self.common_quantization() != QuantizationAlgo::None),
            sparse_attention: Some(self.sparse_attention_algorithm != SparseAttention::None),
        }
    }
}
