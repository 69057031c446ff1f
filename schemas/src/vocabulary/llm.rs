//! Labels for the LLM runtime, speech included.

vocabulary! {
    /// The framework that runs the model.
    pub enum Backend {
        Unset = "",
        PyTorch = "pytorch" | "torch",
        TensorRt = "tensorrt",
        AutoDeploy = "_autodeploy",
        Candle = "candle",
        Transformers = "transformers",
        Diffusers = "diffusers",
        Vllm = "vllm",
        Sglang = "sglang",
        Tgi = "tgi",
        LlamaCpp = "llama.cpp" | "ggml",
        OnnxRuntime = "onnxruntime" | "onnx",
        OpenVino = "openvino",
        Jax = "jax",
        Mlx = "mlx",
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
        Fp8E4m3 = "fp8_e4m3" | "float8_e4m3fn" | "torch.float8_e4m3fn",
        Fp8E5m2 = "fp8_e5m2" | "float8_e5m2" | "torch.float8_e5m2",
        Fp8DsMla = "fp8_ds_mla",
        Nvfp4 = "nvfp4",
        MixedNvfp4Fp8 = "mixed_nvfp4_fp8",
        MixedNvfp4Float16 = "mixed_nvfp4_float16",
        MixedNvfp4BFloat16 = "mixed_nvfp4_bfloat16",
        // vLLM's own formats of KV cache.
        Fp8Inc = "fp8_inc",
        Fp8PerTokenHead = "fp8_per_token_head",
        Int4PerTokenHead = "int4_per_token_head",
        Int8PerTokenHead = "int8_per_token_head",
        Mxfp4Mla = "mxfp4_mla",
        Nvfp44over6 = "nvfp4_4over6",
        Nvfp44over6SwaFp8 = "nvfp4_4over6_swa_fp8",
        Nvfp4DsMla = "nvfp4_ds_mla",
        Nvfp4SwaFp8 = "nvfp4_swa_fp8",
        OctaveK3v3 = "octave_k3v3",
        OctaveK3v3Compact = "octave_k3v3_compact",
        OctaveK3v4 = "octave_k3v4",
        Turboquant3bitNc = "turboquant_3bit_nc",
        Turboquant4bitNc = "turboquant_4bit_nc",
        TurboquantK3v4Nc = "turboquant_k3v4_nc",
        TurboquantK8v4 = "turboquant_k8v4",
        Ultraquant4bit = "ultraquant_4bit",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// How weights are quantized, in either runtime.
    pub enum QuantizationAlgo {
        /// They are not.
        None = "" | "none",
        Fp8 = "FP8" | "modelopt" | "fbgemm_fp8" | "fp8_per_tensor",
        Fp8BlockScales = "FP8_BLOCK_SCALES" | "fp8_per_block" | "deepseek_v4_fp8",
        Fp8PerChannelPerToken = "FP8_PER_CHANNEL_PER_TOKEN" | "fp8_per_channel" | "ptpc_fp8",
        Nvfp4 = "NVFP4" | "modelopt_fp4" | "petit_nvfp4" | "nvfp4_per_token",
        Int8 = "INT8" | "modelopt_int8" | "experts_int8" | "tpu_int8",
        W8A16 = "W8A16" | "int8_per_channel_weight_only",
        W4A16 = "W4A16",
        W4A16Awq = "W4A16_AWQ" | "awq" | "auto_awq" | "awq_marlin",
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
        MixedPrecision = "MIXED_PRECISION" | "modelopt_mixed",
        NoQuant = "NO_QUANT",
        // What vLLM reports, which has no counterpart above.
        Gptq = "GPTQ" | "auto_gptq" | "gptq_*",
        Mxfp4 = "MXFP4" | "gpt_oss_mxfp4" | "mxfp4_hadamard32",
        Mxfp8 = "MXFP8" | "modelopt_mxfp8",
        CompressedTensors = "COMPRESSED_TENSORS" | "compressed-tensors",
        BitsAndBytes = "BITSANDBYTES",
        Gguf = "GGUF",
        W4A8Fp8 = "W4A8_FP8" | "w4afp8",
        W4A16Nvfp4 = "W4A16_NVFP4" | "nvfp4_weight_only",
        MoeWna16 = "MOE_WNA16",
        LutBMoe = "LUT_B_MOE",
        Humming = "HUMMING",
        Inkling2 = "INKLING2",
        Quark = "QUARK",
        TorchAo = "TORCHAO",
        /// Intel's Neural Compressor.
        Inc = "INC" | "auto-round",
        /// Quantized as the weights load, by a recipe that is not told.
        Online = "ONLINE",
        /// A pipeline's transformers differ.
        Mixed = "mixed",
        /// The host cannot tell whether they are.
        Unknown = "unknown",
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
        Completions = "/v1/completions" | "completions",
        ChatCompletions = "/v1/chat/completions" | "chat_completions" | "chat",
        AudioTranscriptions = "/v1/audio/transcriptions" | "audio_transcriptions" | "transcriptions",
        Embeddings = "/v1/embeddings" | "embeddings",
        Responses = "/v1/responses" | "responses",
        Rerank = "/v1/rerank" | "rerank" | "/rerank" | "/v2/rerank",
        Score = "/v1/score" | "score" | "/score",
        Messages = "/v1/messages" | "messages",
        /// The engine's own route or call for generating, outside any standard API.
        Generate = "/generate" | "generate" | "/generate_stream",
    }

    /// Why a generation ended without an error.
    pub enum FinishReason {
        /// The model or a stop sequence ended it.
        Stop = "stop" | "eos_token" | "stop_sequence" | "end_turn",
        /// It reached its token limit.
        Length = "length" | "max_tokens",
        /// Its caller left.
        Cancelled = "cancelled" | "abort",
        /// The model called a tool.
        ToolCalls = "tool_calls" | "function_call" | "tool_use",
        /// The engine ended it for repeating itself.
        Repetition = "repetition",
    }

    /// A measure of LLM usage that a host may be unable to see.
    pub enum LlmMeasure {
        /// Requests whose caller left.
        Cancellations = "cancellations",
        /// Requests that were refused or failed.
        Errors = "errors",
        /// The number of requests.
        Requests = "requests",
        /// Prompt tokens that came from the KV cache.
        ReusedTokens = "reusedTokens" | "reused_tokens",
        /// Prompt and generated tokens.
        Tokens = "tokens",
    }

    /// A timed part of an LLM request.
    pub enum LlmPhase {
        /// From arrival until first scheduled.
        Queue = "queue",
        /// From arrival until the first token.
        FirstToken = "firstToken" | "first_token",
        /// Between tokens after the first.
        InterToken = "interToken" | "inter_token",
        /// From arrival until the last token.
        Total = "total",
        /// Moving the KV cache from a context server.
        KvTransfer = "kvTransfer" | "kv_transfer",
    }
}
