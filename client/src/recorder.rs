//! The handle that a host records through.

use std::sync::Arc;
use std::{array, fmt};

use hushbeat_schemas::{LifecyclePhase, LlmEndpoint, VisualEndpoint};

use crate::recording::shards::{self, Padded, SHARDS};
use crate::state::{Stage, State};
use crate::{Cause, LlmLoad, LlmRequest, VisualLoad, VisualRequest};

/// A request's hold on the session. There is one for each shard, so that threads do not fight
/// over a reference count either.
pub(crate) type Handle = Arc<Padded<Arc<State>>>;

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

    /// Says which phase the host is in, for the terminal report.
    ///
    /// Until the host enters `Serving` itself, a load moves it to `ModelInitialization` and a
    /// load's success to `Serving`. Entering `Serving` with no model, as a coordinator does,
    /// starts the heartbeats.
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
            state.advance(Stage::OptedOut);
        }
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("on", &self.handles.is_some()).finish()
    }
}
