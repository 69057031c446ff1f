//! Labels for the LLM runtime, speech included.

vocabulary! {
    /// The framework that runs the model.
    pub enum Backend {
        Unset = "",
        PyTorch = "pytorch",
        TensorRt = "tensorrt",
        AutoDeploy = "_autodeploy",
        Candle = "candle",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// The number format of weights or of a KV cache.
    pub enum Dtype {
        Unset = "",
        /// Whatever the checkpoint says.
        Auto = "auto",
        Float16 = "float16" | "torch.float16" | "half" | "fp16" | "f16",
        BFloat16 = "bfloat16" | "torch.bfloat16" | "bf16",
        Float32 = "float32" | "torch.float32" | "float" | "fp32" | "f32",
        Int8 = "int8",
        Fp8 = "fp8",
        Fp8E4m3 = "fp8_e4m3",
        Fp8E5m2 = "fp8_e5m2",
        Fp8DsMla = "fp8_ds_mla",
        Nvfp4 = "nvfp4",
        MixedNvfp4Fp8 = "mixed_nvfp4_fp8",
        MixedNvfp4Float16 = "mixed_nvfp4_float16",
        MixedNvfp4BFloat16 = "mixed_nvfp4_bfloat16",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// How weights are quantized, in either runtime.
    pub enum QuantizationAlgo {
        /// They are not.
        None = "" | "none",
        Fp8 = "FP8",
        Fp8BlockScales = "FP8_BLOCK_SCALES",
        Fp8PerChannelPerToken = "FP8_PER_CHANNEL_PER_TOKEN",
        Nvfp4 = "NVFP4",
        Int8 = "INT8",
        W8A16 = "W8A16",
        W4A16 = "W4A16",
        W4A16Awq = "W4A16_AWQ",
        W4A8Awq = "W4A8_AWQ",
        W8A16Gptq = "W8A16_GPTQ",
        W4A16Gptq = "W4A16_GPTQ",
        W8A8SqPerChannel = "W8A8_SQ_PER_CHANNEL",
        W8A8SqPerTensorPlugin = "W8A8_SQ_PER_TENSOR_PLUGIN",
        W8A8SqPerChannelPerTokenPlugin = "W8A8_SQ_PER_CHANNEL_PER_TOKEN_PLUGIN",
        W8A8SqPerChannelPerTensorPlugin = "W8A8_SQ_PER_CHANNEL_PER_TENSOR_PLUGIN",
        W8A8SqPerTensorPerTokenPlugin = "W8A8_SQ_PER_TENSOR_PER_TOKEN_PLUGIN",
        W4A8QservePerGroup = "W4A8_QSERVE_PER_GROUP",
        W4A8QservePerChannel = "W4A8_QSERVE_PER_CHANNEL",
        W4A8Nvfp4Fp8 = "W4A8_NVFP4_FP8",
        W4A8Mxfp4Fp8 = "W4A8_MXFP4_FP8",
        W4A8Mxfp4Mxfp8 = "W4A8_MXFP4_MXFP8",
        W4A16Mxfp4 = "W4A16_MXFP4",
        MixedPrecision = "MIXED_PRECISION",
        NoQuant = "NO_QUANT",
        // What vLLM reports, which has no counterpart above.
        Gptq = "GPTQ",
        Mxfp4 = "MXFP4",
        Mxfp8 = "MXFP8",
        CompressedTensors = "COMPRESSED_TENSORS",
        BitsAndBytes = "BITSANDBYTES",
        Gguf = "GGUF",
        /// A pipeline's transformers differ.
        Mixed = "mixed",
        Other = "other",
    }
    default None, fallback Other, spelling Open;

    /// The layout of an LLM's checkpoint.
    pub enum LlmCheckpointFormat {
        HuggingFace = "HF",
        Mistral = "mistral",
        Other = "other",
    }
    default HuggingFace, fallback Other, spelling Open;

    /// How an LLM's weights are loaded.
    pub enum LoadFormat {
        Auto = "AUTO",
        Dummy = "DUMMY",
        VisionOnly = "VISION_ONLY",
        Gms = "GMS",
        Other = "other",
    }
    default Auto, fallback Other, spelling Open;

    /// A route that LLM and speech requests arrive at.
    pub enum LlmEndpoint {
        Completions = "/v1/completions",
        ChatCompletions = "/v1/chat/completions",
        AudioTranscriptions = "/v1/audio/transcriptions",
    }

    /// Why a generation ended without an error.
    pub enum FinishReason {
        /// The model or a stop sequence ended it.
        Stop = "stop",
        /// It reached its token limit.
        Length = "length",
        /// Its caller left.
        Cancelled = "cancelled",
    }

    /// A timed part of an LLM request.
    pub enum LlmPhase {
        /// From arrival until first scheduled.
        Queue = "queue",
        /// From arrival until the first token.
        FirstToken = "firstToken",
        /// Between tokens after the first.
        InterToken = "interToken",
        /// From arrival until the last token.
        Total = "total",
        /// Moving the KV cache from a context server.
        KvTransfer = "kvTransfer",
    }
}
