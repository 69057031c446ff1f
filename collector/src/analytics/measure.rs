//! The counts and timings that can be added up across sessions.

use std::collections::BTreeMap;

use hushbeat_schemas::{
    AudioLength, BatchSize, ErrorKind, FinishReason, FrameCount, LlmEndpoint, LlmPhase, Manifests,
    Modality, ReferenceKind, Resolution, StandardExtraKey, StepCount, TokenLength, VisualEndpoint,
    VisualPhase, Vocabulary,
};
use indexmap::IndexSet;

use crate::session::{Document, METRIC_PREFIX, Members, Pipeline, Runtime, State, Usage};

/// A group of counts in a runtime's metrics.
#[derive(Clone, Copy)]
pub(crate) struct Group {
    pub(crate) runtime: Runtime,
    pub(crate) key: &'static str,
    labels: fn() -> Vec<&'static str>,
}

impl Group {
    pub(crate) fn all() -> Vec<Self> {
        use Runtime::{Llm, VisualGen};
        vec![
            Self::of::<LlmEndpoint>(Llm, "endpointRequests"),
            Self::of::<ErrorKind>(Llm, "errors"),
            Self::of::<FinishReason>(Llm, "finishReason"),
            Self::of::<TokenLength>(Llm, "promptLength"),
            Self::of::<TokenLength>(Llm, "outputLength"),
            Self::of::<AudioLength>(Llm, "audioSeconds"),
            Self::of::<VisualEndpoint>(VisualGen, "endpointRequests"),
            Self::of::<Modality>(VisualGen, "requestsByModality"),
            Self::of::<Resolution>(VisualGen, "resolution"),
            Self::of::<FrameCount>(VisualGen, "numFrames"),
            Self::of::<StepCount>(VisualGen, "numInferenceSteps"),
            Self::of::<BatchSize>(VisualGen, "batchSize"),
            Self::of::<ReferenceKind>(VisualGen, "inputReferenceKind"),
            Self::of::<StandardExtraKey>(VisualGen, "extraParamsKeysUsed"),
            Self::of::<ErrorKind>(VisualGen, "errors"),
        ]
    }

    fn of<V: Vocabulary>(runtime: Runtime, key: &'static str) -> Self {
        Self { runtime, key, labels: || V::ALL.iter().map(|member| member.label()).collect() }
    }

    pub(crate) fn name(&self) -> String {
        format!("{}.{}", self.runtime.key(), self.key)
    }

    /// In their natural order. Manifests add to the extra keys.
    pub(crate) fn labels(&self) -> Vec<&'static str> {
        (self.labels)()
    }

    pub(crate) fn covers(&self, state: &State) -> bool {
        let is_counted =
            if self.key == "errors" { state.counts_errors() } else { state.counts_requests() };
        is_counted && state.uses(self.runtime)
    }
}

/// The one label of a declared counter that has none.
const TOTAL: &str = "total";

/// What `/usage` adds up: a built-in group of counts, or a metric that a manifest declares.
#[derive(Clone)]
pub(crate) enum Counted {
    Group(Group),
    /// Every session counts, a context server too: no other session reports its metrics.
    Declared {
        name: String,
        labels: Vec<String>,
    },
}

impl Counted {
    /// Products that declare one name share it, and a filter tells them apart.
    pub(crate) fn all(manifests: &Manifests) -> Vec<Self> {
        let mut declared = BTreeMap::<_, IndexSet<_>>::new();
        let metrics = manifests.iter().flat_map(|manifest| &manifest.metrics);
        for (name, metric) in metrics.filter(|(_, metric)| metric.kind.is_additive()) {
            let labels = Some(metric.words()).filter(|words| !words.is_empty());
            declared.entry(name.clone()).or_default().extend(labels.unwrap_or(vec![TOTAL.into()]));
        }
        let declared = declared.into_iter();
        let declared =
            declared.map(|(name, labels)| Self::Declared { name, labels: Vec::from_iter(labels) });
        Group::all().into_iter().map(Self::Group).chain(declared).collect()
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Group(group) => group.name(),
            Self::Declared { name, .. } => format!("{METRIC_PREFIX}{name}"),
        }
    }

    /// In their natural order.
    pub(crate) fn labels(&self) -> Vec<&str> {
        match self {
            Self::Group(group) => group.labels(),
            Self::Declared { labels, .. } => labels.iter().map(String::as_str).collect(),
        }
    }

    /// The label that a lane of its column holds, unless that is another metric's.
    pub(crate) fn label_in<'a>(&self, lane: &'a str) -> Option<&'a str> {
        match self {
            Self::Group(_) => Some(lane),
            Self::Declared { name, .. } => lane.strip_prefix(name.as_str())?.strip_prefix(' '),
        }
    }
}

/// A session's declared counts, each under its metric's name, a space, and its label.
pub(crate) fn declared_lanes(usage: &Usage) -> Vec<(String, i64)> {
    let mut lanes = Vec::new();
    for (name, json) in usage.declared().iter() {
        let by_label = Members::of(json);
        let counts = by_label.iter().chain([(TOTAL, json)]);
        lanes.extend(
            counts.filter_map(|(label, count)| {
                Some((format!("{name} {label}"), count.parse().ok()?))
            }),
        );
    }
    lanes
}

type Timing = fn(&Pipeline) -> Option<&Document>;

/// Something that takes time.
#[derive(Clone, Copy)]
pub(crate) struct Phase {
    pub(crate) name: &'static str,
    /// Its bins are on this runtime's scale.
    pub(crate) runtime: Runtime,
    /// Gives the seconds of a phase that happens once in a session.
    pub(crate) once: Option<Timing>,
}

impl Phase {
    pub(crate) fn all() -> Vec<Self> {
        let phase = |name, runtime, once| Self { name, runtime, once };
        let llm = LlmPhase::ALL.iter().map(|p| phase(p.label(), Runtime::Llm, None));
        let visual_gen =
            VisualPhase::ALL.iter().map(|p| phase(p.label(), Runtime::VisualGen, None));
        let once: [(_, Timing); 2] = [
            ("pipelineLoad", |pipeline| pipeline.load_sec.as_ref()),
            ("warmup", |pipeline| pipeline.warmup_sec.as_ref()),
        ];
        let once = once.map(|(name, timing)| phase(name, Runtime::VisualGen, Some(timing)));
        llm.chain(visual_gen).chain(once).collect()
    }

    pub(crate) fn covers(&self, state: &State) -> bool {
        state.counts_requests() && state.uses(self.runtime)
    }
}
