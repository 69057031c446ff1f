//! The counts and timings that can be added up across sessions.

use hushbeat_schemas::{
    AudioLength, BatchSize, ErrorKind, FinishReason, FrameCount, LlmEndpoint, LlmPhase, Modality,
    ReferenceKind, Resolution, StandardExtraKey, StepCount, TokenLength, VisualEndpoint,
    VisualPhase, Vocabulary,
};

use crate::session::{Document, Pipeline, Runtime, State};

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
