//! Labels for how an LLM's settings were captured.

vocabulary! {
    /// The type that settings were read from.
    pub enum ArgsClass {
        Unset = "",
        TorchLlmArgs = "TorchLlmArgs",
        TrtLlmArgs = "TrtLlmArgs",
        LlmArgs = "LlmArgs",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// A generation of the capture rules.
    pub enum CaptureGeneration {
        Unset = "",
        First = "1",
        Second = "2",
        Third = "3",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// Which state of the settings was captured.
    pub enum CaptureSource {
        /// Those of a model that started.
        Effective = "effective_validated_llm_args",
        /// Those of a failed start, after validation.
        Validated = "validated_pre_initialization",
        /// Those of a failed start, before validation.
        Requested = "requested_pre_initialization",
        Unavailable = "unavailable",
        Other = "other",
    }
    default Unavailable, fallback Other, spelling Open;

    /// Why an initial report was sent, if not for a successful start.
    pub enum ReportContext {
        /// The start failed, and the report is partial.
        PreInitializationExit = "pre_initialization_exit",
        Other = "other",
    }
    default PreInitializationExit, fallback Other, spelling ExactNoFallback;

    /// Where a partial report's GPU facts come from.
    pub enum GpuSource {
        CudaInitialized = "cuda_initialized",
        NvmlVisibleHardware = "nvml_visible_hardware",
        VisibilityMask = "visibility_mask",
        Unavailable = "unavailable",
    }
    default Unavailable, fallback Unavailable, spelling Exact;

    /// Whether a partial report describes the process's only attempt.
    pub enum AttemptAttribution {
        SoleAttempt = "sole_attempt",
        Unavailable = "unavailable",
    }
    default Unavailable, fallback Unavailable, spelling Exact;

    /// A parameter that a partial report can vouch for. Declared in bytewise order, as sent.
    pub enum KnownField {
        ArchitectureClassHash = "architectureClassHash",
        ArchitectureClassName = "architectureClassName",
        Backend = "backend",
        ContextParallelSize = "contextParallelSize",
        CpuArchitecture = "cpuArchitecture",
        CpuCount = "cpuCount",
        CudaVersion = "cudaVersion",
        Dtype = "dtype",
        FeaturesJson = "featuresJson",
        GpuCount = "gpuCount",
        GpuMemoryMb = "gpuMemoryMB",
        GpuName = "gpuName",
        KvCacheDtype = "kvCacheDtype",
        LlmApiConfigJson = "llmApiConfigJson",
        MoeExpertParallelSize = "moeExpertParallelSize",
        MoeTensorParallelSize = "moeTensorParallelSize",
        PipelineParallelSize = "pipelineParallelSize",
        Platform = "platform",
        PythonVersion = "pythonVersion",
        QuantizationAlgo = "quantizationAlgo",
        TensorParallelSize = "tensorParallelSize",
        TrtllmVersion = "trtllmVersion",
    }
}
