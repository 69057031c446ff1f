//! The handle that a host records through.

use std::sync::Arc;
use std::time::Duration;
use std::{array, fmt};

use hushbeat_schemas::{
    LifecyclePhase, LlmEndpoint, LlmMeasure, LlmPhase, MetricKind, VisualEndpoint,
};

use crate::off::Off;
use crate::state::{Handle, State};
use crate::totals::shards::{self, Padded, SHARDS};
use crate::{
    Accelerators, Cause, Choice, Counter, Histogram, LlmLoad, LlmRequest, LlmResult, Peak,
    VisualLoad, VisualRequest,
};

/// Records loads, requests and the host's progress into its session's totals.
///
/// It is cheap to clone. Recording a request never allocates, waits on I/O or panics. When
/// telemetry is off, as in `Recorder::default()`, each call is one branch.
#[derive(Clone, Default)]
pub struct Recorder {
    handles: Option<Arc<[Handle; SHARDS]>>,
}

impl Recorder {
    pub(crate) fn writing_to(state: &Arc<State>) -> Self {
        let handles = array::from_fn(|_| Arc::new(Padded(Arc::clone(state))));
        Self { handles: Some(Arc::new(handles)) }
    }

    #[inline]
    fn handle(&self) -> Option<&Handle> {
        self.handles.as_ref().map(|handles| &handles[shards::preferred()])
    }

    #[inline]
    pub(crate) fn state(&self) -> Option<&Arc<State>> {
        self.handle().map(|handle| &handle.0)
    }

    /// Begins an attempt to load a language or speech model.
    pub fn llm_load(&self) -> LlmLoad {
        LlmLoad::begin(self.state())
    }

    /// Begins an attempt to load an image or video pipeline.
    pub fn visual_load(&self) -> VisualLoad {
        VisualLoad::begin(self.state())
    }

    /// Begins a language or speech request, and counts it for its endpoint, if it came by one.
    #[inline]
    pub fn llm_request(&self, endpoint: impl Into<Option<LlmEndpoint>>) -> LlmRequest {
        LlmRequest::begin(self.handle(), endpoint.into())
    }

    /// Counts a language or speech request that has already ended without an error, with the
    /// times that the host measured. It reads no clock.
    ///
    /// For one that failed, make a [guard](Self::llm_request) and fail it.
    #[inline]
    pub fn record_llm(&self, endpoint: impl Into<Option<LlmEndpoint>>, result: &LlmResult) {
        if let Some(state) = self.state() {
            state.tally.record_llm(endpoint.into(), result);
        }
    }

    /// Adds one sample of an LLM phase, for a host that learns of it apart from its request.
    #[inline]
    pub fn llm_timing(&self, phase: LlmPhase, took: Duration) {
        if let Some(state) = self.state() {
            state.tally.record_llm_timing(phase, took);
        }
    }

    /// Says that the host cannot see these measures, or not all of each. A collector then takes
    /// their zero for unknown, and anything more for a lower bound.
    ///
    /// It replaces what an earlier call said.
    pub fn unobserved(&self, measures: impl IntoIterator<Item = LlmMeasure>) {
        if let Some(state) = self.state() {
            let measures = measures.into_iter().collect();
            state.change_lifecycle(|lifecycle| lifecycle.unobserved = measures);
        }
    }

    /// States the accelerators that the host uses, in place of the NVIDIA GPUs that are found.
    pub fn accelerators(&self, accelerators: Accelerators) {
        if let Some(state) = self.state() {
            state.change_lifecycle(|lifecycle| lifecycle.stated_accelerators = Some(accelerators));
        }
    }

    /// Begins an image or video request, and counts it for its endpoint, if it came by one.
    #[inline]
    pub fn visual_request(&self, endpoint: impl Into<Option<VisualEndpoint>>) -> VisualRequest {
        VisualRequest::begin(self.handle(), endpoint.into())
    }

    /// Observes one LLM scheduler's load. The highest of each is reported.
    #[inline]
    pub fn llm_queue(&self, queued: usize, active: usize) {
        if let Some(state) = self.state() {
            state.tally.llm_peaks.observe(queued, active);
        }
    }

    /// Observes one VisualGen executor's load. The highest of each is reported.
    #[inline]
    pub fn visual_queue(&self, queued: usize, active: usize) {
        if let Some(state) = self.state() {
            state.tally.visual_peaks.observe(queued, active);
        }
    }

    /// Returns the handle of a counter that the manifest declares. Resolve it once, and keep it.
    ///
    /// ```
    /// # let recorder = hushbeat_client::Recorder::default();
    /// let swap_space = recorder.counter("deprecated_option").label("swap_space");
    /// swap_space.add(1);
    /// ```
    ///
    /// The handle of any other name does nothing, and the mistake is counted. So it is with
    /// histograms, peaks and choices.
    pub fn counter(&self, name: &str) -> Counter {
        Counter::new(self.state().and_then(|state| state.declared.find(name, MetricKind::Counter)))
    }

    /// Returns the handle of a histogram that the manifest declares.
    pub fn histogram(&self, name: &str) -> Histogram {
        Histogram(self.state().and_then(|state| state.declared.find(name, MetricKind::Histogram)))
    }

    /// Returns the handle of a peak that the manifest declares.
    pub fn peak(&self, name: &str) -> Peak {
        Peak(self.state().and_then(|state| state.declared.find(name, MetricKind::Peak)))
    }

    /// Returns the handle of a choice that the manifest declares.
    pub fn choice(&self, name: &str) -> Choice {
        Choice(self.state().and_then(|state| state.declared.find(name, MetricKind::Choice)))
    }

    /// Says which phase the host is in, for the terminal report.
    ///
    /// The first load moves it to `ModelInitialization`, and a load's success to `Serving`. A host
    /// that cannot serve without a further model enters `ModelInitialization` before loading it.
    /// Entering `Serving` with no model, as a coordinator does, starts the heartbeats.
    pub fn enter(&self, phase: LifecyclePhase) {
        if let Some(state) = self.state() {
            state.change_lifecycle(|lifecycle| lifecycle.enter(phase));
        }
    }

    /// Says that the host means to start an LLM, so that a failure before its first
    /// [load](Self::llm_load), such as an invalid config, is reported as a failed start.
    pub fn intend_llm(&self) {
        if let Some(state) = self.state() {
            state.change_lifecycle(|lifecycle| lifecycle.intend_llm());
        }
    }

    /// Notes why the process is about to end. The first cause wins over later symptoms.
    ///
    /// It takes a lock, so call it from a task or thread, never inside a raw signal handler.
    pub fn note_cause(&self, cause: Cause) {
        if let Some(state) = self.state() {
            state.change_lifecycle(|lifecycle| lifecycle.note_cause(cause));
        }
    }

    /// Turns the session off for good, and cancels all that is unsent, the terminal report too.
    pub fn opt_out(&self) {
        if let Some(state) = self.state() {
            state.opt_out(Off::Host);
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("on", &self.handles.is_some()).finish()
    }
}
