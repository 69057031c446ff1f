//! The releases, GPUs and models that a fleet is drawn from. Every figure is invented.

use hushbeat_schemas::Modality;

pub(super) const REGRESSED_VERSION: &str = "1.4.0";
pub(super) const REGRESSED_GPU: &str = "NVIDIA L40S";
/// How much longer decoding and denoising take there.
pub(super) const REGRESSION: f64 = 1.7;
/// No slower than the release before it, but the first to be run on many slow GPUs.
pub(super) const SHIFTED_VERSION: &str = "1.3.0";
pub(super) const VERSION_BEFORE_SHIFT: &str = "1.2.0";

pub(super) struct Release {
    pub(super) product: &'static str,
    pub(super) version: &'static str,
    /// Counted from the fleet's first day.
    pub(super) day: f64,
    /// Whether it adds `hushbeat_usage` to schema 0.8.
    pub(super) sends_usage: bool,
    pub(super) cuda: &'static str,
    /// The share of its sessions that are on each of [`GPUS`].
    pub(super) gpu_mix: [f64; 6],
}

const FAST_MIX: [f64; 6] = [50.0, 20.0, 8.0, 12.0, 7.0, 3.0];
const SLOW_MIX: [f64; 6] = [26.0, 9.0, 5.0, 25.0, 25.0, 10.0];

/// Newest first.
#[rustfmt::skip]
pub(super) static RELEASES: [Release; 4] = [
    Release { product: "tensorrt-llm", version: REGRESSED_VERSION,    day: 60.0,   sends_usage: true,  cuda: "13.1", gpu_mix: SLOW_MIX },
    Release { product: "tensorrt-llm", version: SHIFTED_VERSION,      day: 24.0,   sends_usage: true,  cuda: "13.0", gpu_mix: SLOW_MIX },
    Release { product: "tensorrt-llm", version: VERSION_BEFORE_SHIFT, day: -14.0,  sends_usage: true,  cuda: "12.9", gpu_mix: FAST_MIX },
    Release { product: "tensorrt-llm", version: "1.1.0",              day: -120.0, sends_usage: false, cuda: "12.8", gpu_mix: FAST_MIX },
];

/// Runs on the CPU.
pub(super) static REFERENCE_ENGINE: Release = Release {
    product: "hushbeat-engine",
    version: "0.1.0",
    day: 0.0,
    sends_usage: true,
    cuda: "",
    gpu_mix: [0.0; 6],
};

pub(super) struct Gpu {
    pub(super) name: &'static str,
    pub(super) memory_mb: u32,
    /// Its time for a piece of work, where an H100 takes 1.
    pub(super) slowness: f64,
    /// Its CUDA compute capability.
    pub(super) capability: &'static str,
}

impl Gpu {
    pub(super) fn has_fp8(&self) -> bool {
        self.capability != "8.0"
    }
}

#[rustfmt::skip]
pub(super) static GPUS: [Gpu; 6] = [
    Gpu { name: "NVIDIA H100 80GB HBM3",   memory_mb: 81_559,  slowness: 1.0,  capability: "9.0" },
    Gpu { name: "NVIDIA H200",             memory_mb: 143_771, slowness: 0.8,  capability: "9.0" },
    Gpu { name: "NVIDIA B200",             memory_mb: 183_359, slowness: 0.45, capability: "10.0" },
    Gpu { name: "NVIDIA A100-SXM4-80GB",   memory_mb: 81_920,  slowness: 2.1,  capability: "8.0" },
    Gpu { name: REGRESSED_GPU,             memory_mb: 46_068,  slowness: 2.8,  capability: "8.9" },
    Gpu { name: "NVIDIA GeForce RTX 4090", memory_mb: 24_564,  slowness: 2.4,  capability: "8.9" },
];

pub(super) struct Model {
    /// An architecture or a model id.
    pub(super) name: &'static str,
    /// `None` for an LLM.
    pub(super) pipeline: Option<(&'static str, Modality)>,
    pub(super) popularity: f64,
    /// For a token or for denoising, on an H100.
    pub(super) work_sec: f64,
    pub(super) fewest_gpus: u32,
}

const fn llm(name: &'static str, popularity: f64, work_sec: f64, fewest_gpus: u32) -> Model {
    Model { name, pipeline: None, popularity, work_sec, fewest_gpus }
}

const fn visual(
    name: &'static str,
    pipeline: (&'static str, Modality),
    popularity: f64,
    work_sec: f64,
) -> Model {
    let fewest_gpus = if matches!(pipeline.1, Modality::Image) { 1 } else { 2 };
    Model { name, pipeline: Some(pipeline), popularity, work_sec, fewest_gpus }
}

#[rustfmt::skip]
pub(super) static MODELS: [Model; 14] = [
    llm("LlamaForCausalLM",      24.0, 0.011, 1),
    llm("Qwen3ForCausalLM",      14.0, 0.009, 1),
    llm("DeepseekV3ForCausalLM",  8.0, 0.024, 8),
    llm("Qwen3MoeForCausalLM",    6.0, 0.014, 2),
    llm("GptOssForCausalLM",      4.0, 0.008, 1),
    llm("MistralForCausalLM",     2.5, 0.007, 1),
    llm("Gemma3ForCausalLM",      1.5, 0.012, 1),
    visual("black-forest-labs/FLUX.1-dev",     ("FluxPipeline", Modality::Image),              15.0,   3.2),
    visual("Wan-AI/Wan2.2-T2V-A14B-Diffusers", ("WanPipeline", Modality::Video),                8.0,  85.0),
    visual("Qwen/Qwen-Image",                  ("QwenImagePipeline", Modality::Image),          5.0,   7.5),
    visual("other",                            ("FluxPipeline", Modality::Image),               4.0,   3.6),
    visual("Lightricks/LTX-2",                 ("LTX2Pipeline", Modality::VideoAudio),          3.0,  22.0),
    visual("Wan-AI/Wan2.2-I2V-A14B-Diffusers", ("WanImageToVideoPipeline", Modality::Video),    2.0,  95.0),
    visual("Qwen/Qwen-Image-Edit-2511",        ("QwenImageEditPlusPipeline", Modality::Image),  1.5,   9.0),
];
