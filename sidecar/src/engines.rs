//! What differs between engines: a table of names for each, and no code.

mod llama_cpp;
mod sglang;
mod tensorrt_llm;
mod tgi;
mod vllm;

use std::sync::LazyLock;

use hushbeat_schemas::{
    ErrorKind, FinishReason, LlmEndpoint, LlmMeasure, LlmPhase, Manifest, Manifests,
};

pub(crate) use self::llama_cpp::LLAMA_CPP;
pub(crate) use self::tensorrt_llm::TENSORRT_LLM;
pub(crate) use self::vllm::VLLM;

pub(crate) static ENGINES: [&Engine; 5] =
    [&VLLM, &sglang::SGLANG, &TENSORRT_LLM, &tgi::TGI, &LLAMA_CPP];

/// An option's name, and a value or another name for it.
type Pairs = &'static [(&'static str, &'static str)];

pub(crate) struct Engine {
    /// The value of `--engine`, and the name of the built-in manifest.
    pub(crate) name: &'static str,
    /// Each run of words that starts the server, without the program's folder.
    pub(crate) commands: &'static [&'static [&'static str]],
    /// The Python distribution, whose folder tells the version before the engine can.
    pub(crate) package: Option<&'static str>,
    /// The `owned_by` of `/v1/models`.
    pub(crate) owner: Option<&'static str>,
    /// What an option is also known as. A name that starts with `!` gets the opposite value.
    ///
    /// Options come from flags, config files, info routes and labels, with `_` for `-`. They are
    /// read under the manifest's paths, and under the names in `description` and `launch`.
    pub(crate) aliases: Pairs,
    /// The environment variables that stand for options.
    pub(crate) variables: Pairs,
    /// The value of an option that the command line does not give. None is sent as a setting.
    pub(crate) defaults: Pairs,
    /// Routes whose JSON gives options. Each must be free of side effects.
    pub(crate) info_routes: &'static [&'static str],
    /// A route that answers 503 until the engine serves, if the metrics come earlier than that.
    pub(crate) ready_route: Option<&'static str>,
    /// Whether it listens while it loads, and answers 503.
    pub(crate) listens_while_loading: bool,
    /// Whether it exits with 0 after one of its own processes has died.
    pub(crate) exits_zero_on_failure: bool,
    pub(crate) metrics_route: &'static str,
    /// What the operator must add for the metrics to be there.
    pub(crate) metrics_switch: Option<&'static str>,
    /// The option that makes it unload its model when idle, which each scrape would undo.
    pub(crate) sleep_option: Option<&'static str>,
    /// What the names of its own metrics start with.
    pub(crate) prefix: &'static str,
    pub(crate) metrics: &'static [Metric],
    /// What its metrics count only in part, so that their zero proves nothing.
    pub(crate) undercounts: &'static [LlmMeasure],
}

impl Engine {
    pub(crate) fn manifest(&self) -> &'static Manifest {
        static BUILT_IN: LazyLock<Manifests> = LazyLock::new(Manifests::built_in);
        BUILT_IN.by_name(self.name).expect("each engine has a built-in manifest")
    }
}

pub(crate) struct Metric {
    /// The name of its samples. For a histogram, that less `_bucket`.
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    /// Whether the engine leaves it out until it is above zero. Any other that is missing is unknown.
    pub(crate) starts_absent: bool,
}

const fn metric(name: &'static str, kind: Kind) -> Metric {
    Metric { name, kind, starts_absent: false }
}

const fn absent_at_zero(name: &'static str, kind: Kind) -> Metric {
    Metric { name, kind, starts_absent: true }
}

/// The values of a label, and what each counts for. The first that fits holds, and `*` ends a prefix.
pub(crate) type Cases = &'static [(&'static str, &'static [Count])];

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Counter(Count),
    /// A counter whose meaning depends on the label with this name.
    CounterBy(&'static str, Cases),
    /// A counter of HTTP replies, by these labels. Only POSTs to inference routes count.
    Replies {
        route: &'static str,
        status: &'static str,
    },
    /// A gauge of the requests that wait.
    Queued,
    /// A gauge of the requests that run.
    Active,
    /// A gauge whose highest series gives the peak that the manifest declares under this name.
    Peak(&'static str),
    /// Likewise, from how many names a label lists.
    PeakOfList {
        peak: &'static str,
        label: &'static str,
    },
    Histogram(Distribution),
    /// A gauge whose labels are options.
    Options,
}

/// A total that a counter adds to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Count {
    Request,
    Endpoint(LlmEndpoint),
    Finish(FinishReason),
    Error(ErrorKind),
    /// A request that the engine ended in an error. Unless it was streamed, it got a 500 too.
    Failure,
    PromptTokens,
    GeneratedTokens,
    ReusedTokens,
    // These go to metrics that the manifest declares.
    Preemption,
    DraftedTokens,
    AcceptedTokens,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Distribution {
    Latency(LlmPhase),
    PromptLength,
    OutputLength,
}

/// For HTTP statuses, whole or as classes such as `4xx`.
pub(crate) const STATUSES: Cases = &[
    ("408", &[Count::Error(ErrorKind::Timeout)]),
    ("504", &[Count::Error(ErrorKind::Timeout)]),
    ("429", &[Count::Error(ErrorKind::Capacity)]),
    ("503", &[Count::Error(ErrorKind::Capacity)]),
    ("4*", &[Count::Error(ErrorKind::Client)]),
    ("5*", &[Count::Error(ErrorKind::Unclassified)]),
];

const FINISH_REASONS: Cases = &[
    ("stop", &[Count::Request, Count::Finish(FinishReason::Stop)]),
    ("length", &[Count::Request, Count::Finish(FinishReason::Length)]),
    ("repetition", &[Count::Request, Count::Finish(FinishReason::Repetition)]),
    ("abort", &[Count::Request, Count::Finish(FinishReason::Cancelled)]),
    ("cancelled", &[Count::Request, Count::Finish(FinishReason::Cancelled)]),
    ("timeout", &[Count::Request, Count::Error(ErrorKind::Timeout)]),
    ("error", &[Count::Request, Count::Failure]),
    ("*", &[Count::Request]),
];

const fn latency(phase: LlmPhase) -> Kind {
    Kind::Histogram(Distribution::Latency(phase))
}
