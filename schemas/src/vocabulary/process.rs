//! Labels for a process: how it was started, its role, and how it and its requests end.

vocabulary! {
    /// A version of the schema that a collector accepts.
    pub enum SchemaVersion {
        V0_7 = "0.7",
        V0_8 = "0.8",
    }

    /// The machine's instruction set.
    pub enum CpuArchitecture {
        Unset = "",
        X86_64 = "x86_64" | "amd64",
        Aarch64 = "aarch64" | "arm64",
        Ppc64le = "ppc64le" | "powerpc64",
        S390x = "s390x",
        Riscv64 = "riscv64",
        LoongArch64 = "loongarch64",
        Other = "other",
    }
    default Unset, fallback Other, spelling Open;

    /// How the engine was started.
    pub enum IngressPoint {
        Unset = "",
        /// A serving command.
        CliServe = "cli_serve",
        /// A benchmark command.
        CliBench = "cli_bench",
        /// An evaluation command.
        CliEval = "cli_eval",
        /// The LLM runtime, used as a library.
        LlmClass = "llm_class",
        /// The VisualGen runtime, used as a library.
        VisualGenClass = "visual_gen_class",
        /// The launcher of a disaggregated deployment.
        Disaggregated = "disaggregated",
        Unknown = "unknown",
    }
    default Unset, fallback Unknown, spelling Open;

    /// A process's part in disaggregated serving.
    pub enum DisaggRole {
        /// It serves whole requests.
        None = "",
        /// It runs prompts and hands on their KV cache.
        Context = "context" | "ctx*",
        /// It receives a KV cache and generates.
        Generation = "generation" | "gen*",
        /// It routes requests between the other two.
        Coordinator = "coordinator",
        /// A coordinator that is also the deployment's server.
        ServerCoordinator = "server_coordinator",
        Other = "other",
    }
    default None, fallback Other, spelling Open;

    /// Which runtimes a process used, or tried to.
    pub enum RuntimeKind {
        Llm = "llm",
        VisualGen = "visual_gen",
        /// Both.
        Mixed = "mixed",
        Unknown = "unknown",
    }
    default Unknown, fallback Unknown, spelling Exact;

    /// How much a process shares, least first. A collector takes an unknown level for `coarse`.
    pub enum Level {
        /// Software, hardware, model, settings and the ending. No usage.
        Inventory = "inventory",
        /// Usage too, in batches of 50 requests or more.
        Coarse = "coarse",
        /// Exact totals.
        Full = "full",
    }
    default Full, fallback Coarse, spelling Exact;

    /// How a process ended.
    pub enum TerminationKind {
        /// It finished its work.
        Clean = "clean",
        /// It failed with an error or a panic.
        Exception = "exception",
        /// It handled a signal.
        Signal = "signal",
        /// A process that it depends on died.
        WorkerFailure = "worker_failure",
        /// It gave up waiting.
        Timeout = "timeout",
        Unknown = "unknown",
    }
    default Unknown, fallback Unknown, spelling Exact;

    /// How far a process had got.
    pub enum LifecyclePhase {
        CliParsing = "cli_parsing",
        ConfigValidation = "config_validation",
        ModelInitialization = "model_initialization",
        Serving = "serving",
        Unknown = "unknown",
    }
    default Unknown, fallback Unknown, spelling Exact;

    /// The part of the engine that ended.
    pub enum Component {
        Llm = "llm",
        VisualGen = "visual_gen",
        Server = "server",
        EngineWorker = "engine_worker",
        DisaggWorker = "disagg_worker",
        Unknown = "unknown",
    }
    default Unknown, fallback Unknown, spelling Exact;

    /// Who reports an ending.
    pub enum ReportingSource {
        /// The process that ends.
        Itself = "self",
        /// The parent of a process that died.
        Supervisor = "supervisor",
        /// An executor that lost a worker.
        ExecutorProxy = "executor_proxy",
        /// A collector's word for any other source.
        Unknown = "unknown",
    }
    default Itself, fallback Unknown, spelling ExactNoFallback;

    /// The part of a model that failed to load.
    pub enum ModelComponent {
        /// Nothing failed.
        None = "none",
        /// Finding or fetching the model's files.
        Download = "download",
        /// The model's own configuration.
        Config = "config",
        Tokenizer = "tokenizer",
        /// The weights of a model that has one set.
        Weights = "weights",
        KvCache = "kv_cache",
        /// A pipeline's denoiser, be it a transformer or a UNet.
        Transformer = "transformer",
        Vae = "vae",
        TextEncoder = "text_encoder",
        AudioVae = "audio_vae",
        Vocoder = "vocoder",
        /// A pipeline's noise scheduler.
        Scheduler = "scheduler",
        /// The trial run after loading.
        Warmup = "warmup",
        Unclassified = "unclassified",
    }
    default None, fallback Unclassified, spelling Exact;

    /// Whether a sender could read its count of earlier failed starts.
    pub enum StartupStateStatus {
        NotConsulted = "",
        Persisted = "persisted",
        New = "new",
        Unavailable = "unavailable",
        Unknown = "unknown",
    }
    default NotConsulted, fallback Unknown, spelling ExactNoFallback;

    /// The kind of error that stopped a start.
    pub enum ErrorCategory {
        None = "",
        ConfigInput = "config_input",
        Resource = "resource",
        Unsupported = "unsupported",
        ModelLoad = "model_load",
        RuntimeInit = "runtime_init",
        Other = "other",
    }
    default None, fallback Other, spelling Exact;

    /// Why a request failed.
    pub enum ErrorKind {
        /// Bad input.
        Client = "client",
        /// No room: out of memory, or a full queue.
        Capacity = "capacity",
        /// Its time ran out.
        Timeout = "timeout",
        /// All else.
        Unclassified = "unclassified",
    }
}
