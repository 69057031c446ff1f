//! Labels for the VisualGen runtime.

vocabulary! {
    /// What a pipeline makes.
    pub enum Modality {
        Image = "image",
        Video = "video",
        VideoAudio = "video_audio",
        LayeredImage = "layered_image",
        /// More than one of these.
        Mixed = "mixed",
        Unknown = "unknown",
    }
    default Unknown, fallback Unknown, spelling Exact;

    /// How a pipeline's workers were started.
    pub enum LaunchMode {
        /// By the engine, on its own machine.
        LocalSpawn = "local_spawn",
        Torchrun = "torchrun",
        Slurm = "slurm",
        Unknown = "unknown",
    }
    default Unknown, fallback Unknown, spelling Exact;

    /// The side along which a parallel VAE splits a frame.
    pub enum SplitDim {
        Width = "width",
        Height = "height",
        /// A collector's word for any other side.
        Unknown = "unknown",
    }
    default Width, fallback Unknown, spelling ExactNoFallback;

    /// One of a pipeline's denoisers.
    pub enum Transformer {
        First = "transformer",
        Second = "transformer_2",
    }

    /// The layout of a pipeline's checkpoint.
    pub enum CheckpointFormat {
        Diffusers = "diffusers",
        SingleSafetensors = "single_safetensors",
        Other = "other",
    }
    default Other, fallback Other, spelling Exact;

    /// The cache that lets a pipeline skip denoising work.
    pub enum CacheBackend {
        TeaCache = "teacache",
        CacheDit = "cache_dit",
        None = "none",
        Other = "other",
    }
    default None, fallback Other, spelling Exact;

    /// How attention is made sparse.
    pub enum SparseAttention {
        SkipSoftmax = "skip_softmax",
        Vsa = "vsa",
        None = "none",
        Other = "other",
    }
    default None, fallback Other, spelling Exact;

    /// The number format of quantized attention.
    pub enum AttentionDtype {
        Bf16 = "bf16",
        Int8 = "int8",
        Fp8 = "fp8",
        Mxfp8 = "mxfp8",
        Nvfp4 = "nvfp4",
        None = "none",
        Other = "other",
    }
    default None, fallback Other, spelling Exact;

    /// The implementation of attention.
    pub enum AttentionBackend {
        Vanilla = "VANILLA",
        TrtLlm = "TRTLLM",
        Fa4 = "FA4",
        CuteDsl = "CUTEDSL",
        Other = "other",
    }
    default Other, fallback Other, spelling Exact;

    /// Whether building a pipeline has failed.
    pub enum FailedComponent {
        None = "none",
        Unclassified = "unclassified",
    }
    default None, fallback Unclassified, spelling Exact;

    /// A route that image and video requests arrive at.
    pub enum VisualEndpoint {
        ImageGenerations = "/v1/images/generations" | "image_generations",
        ImageEdits = "/v1/images/edits" | "image_edits",
        Videos = "/v1/videos" | "videos",
        /// Also `/v1/videos/sync`.
        VideoGenerations = "/v1/videos/generations" | "video_generations" | "/v1/videos/sync",
    }

    /// What a request gave the pipeline to start from.
    pub enum ReferenceKind {
        None = "none",
        Image = "image",
        /// A video, with or without an image.
        Video = "video",
    }

    /// The extra parameters that schema 0.8 itself can count.
    pub enum StandardExtraKey {
        StgScale = "stg_scale",
    }

    /// A timed part of a VisualGen request. Declared in bytewise order, as sent.
    pub enum VisualPhase {
        /// The denoising loop.
        Denoise = "denoise",
        /// The other three together.
        Generation = "generation",
        /// Decoding the result.
        PostDenoise = "post_denoise",
        /// Encoding the inputs.
        PreDenoise = "pre_denoise",
    }
}
