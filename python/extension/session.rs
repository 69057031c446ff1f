//! A session: everything that a host records through.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hushbeat_client::{Cause, LifecyclePhase, Recorder, ReportingSource};
use hushbeat_schemas::{Manifest, TerminationKind, Vocabulary};
use pyo3::prelude::*;

use crate::accelerators;
use crate::arguments::{Args, Bad, Kwargs, Mode, count, seconds, word};
use crate::config::Config;
use crate::declared::Declared;
use crate::llm_load::LlmLoad;
use crate::llm_request::{self, LlmRequest};
use crate::visual_load::VisualLoad;
use crate::visual_request::{self, VisualRequest};

/// What a session's loads need of it, and what outlives the interpreter.
pub(crate) struct Shared {
    pub(crate) client: hushbeat_client::Session,
    pub(crate) recorder: Recorder,
    pub(crate) mode: Mode,
    /// The manifest's. None are read for a session that is off, unless it is strict.
    pub(crate) setting_paths: Vec<String>,
    declared: Declared,
    has_model: AtomicBool,
}

impl Shared {
    pub(crate) fn note_loaded(&self) {
        self.has_model.store(true, Ordering::Relaxed);
    }

    /// A load that is interrupted has not failed, but it leaves a process with no model unstarted.
    pub(crate) fn note_interrupted_load(&self) {
        if !self.has_model.load(Ordering::Relaxed) {
            self.recorder.enter(LifecyclePhase::ModelInitialization);
        }
    }
}

#[pyclass(frozen, subclass, module = "hushbeat._native")]
pub(crate) struct Session(pub(crate) Arc<Shared>);

#[pymethods]
impl Session {
    #[new]
    fn new(config: &Config) -> Self {
        let client = hushbeat_client::Session::start(config.client.clone());
        let reads_settings = client.status().is_on() || matches!(config.mode, Mode::Strict);
        let manifest = reads_settings.then(|| Manifest::from_json(&config.client.manifest()?).ok());
        let manifest = manifest.flatten().unwrap_or_default();
        Self(Arc::new(Shared {
            recorder: client.recorder(),
            declared: Declared::new(&manifest, client.recorder(), config.mode),
            client,
            mode: config.mode,
            setting_paths: manifest.settings.into_keys().collect(),
            has_model: AtomicBool::new(false),
        }))
    }

    /// The id that its reports have, or `None` if it started off or is a parent process's.
    #[getter]
    fn id(&self) -> Option<String> {
        self.0.client.id()
    }

    /// Whether it reports. If not, `status` says why.
    #[getter]
    fn is_on(&self) -> bool {
        self.0.client.status().is_on()
    }

    /// How much it shares: `full`, `coarse` or `inventory`.
    #[getter]
    fn level(&self) -> &'static str {
        self.0.client.status().level().label()
    }

    #[getter]
    fn _status(&self) -> String {
        self.0.client.status().to_string()
    }

    #[getter]
    fn _notice(&self) -> Option<&str> {
        self.0.client.notice()
    }

    /// The variables to set for a worker process, which carry an opt-out, the level and the deployment's id.
    #[pyo3(signature = (*args, **kwargs))]
    fn worker_env(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<BTreeMap<&str, String>> {
        self.0.mode.read_none(args, kwargs)?;
        Ok(self.0.client.worker_env().into_iter().collect())
    }

    /// Turns the session off for good, and cancels all that is unsent.
    #[pyo3(signature = (*args, **kwargs))]
    fn opt_out(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.0.recorder.opt_out();
        self.0.mode.read_none(args, kwargs)
    }

    /// Says that the host means to start an LLM, so that a failure before the load is a failed start.
    #[pyo3(signature = (*args, **kwargs))]
    fn intend_llm(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.0.recorder.intend_llm();
        self.0.mode.read_none(args, kwargs)
    }

    /// Says which phase the host is in: `session.enter("serving")`.
    #[pyo3(signature = (*args, **kwargs))]
    fn enter(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.0.mode.read(&["phase"], args, kwargs, |name, value| match name {
            "phase" => word(value).map(|phase| self.0.recorder.enter(phase)),
            _ => Err(Bad::Name),
        })
    }

    /// Notes why the process is about to end: `session.note_cause("signal", signal=15)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn note_cause(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let (mut kind, mut signal, mut exit_code, mut component) = (None, None, None, None);
        let mut source = ReportingSource::Supervisor;
        self.0.mode.read(&["kind"], args, kwargs, |name, value| {
            match name {
                "kind" => kind = Some(word(value)?),
                "signal" => signal = Some(count(value)?),
                "exit_code" => exit_code = Some(count(value)?),
                "component" => component = Some(word(value)?),
                "source" => source = word(value)?,
                _ => return Err(Bad::Name),
            }
            Ok(())
        })?;
        let cause = match kind {
            Some(TerminationKind::Signal) => Cause::signal(signal.unwrap_or(0)),
            Some(TerminationKind::Exception) => Cause::exception(),
            Some(TerminationKind::Timeout) => Cause::timeout(),
            Some(TerminationKind::WorkerFailure) => {
                Cause::worker_failure(source, exit_code, signal)
            }
            _ => return Ok(()),
        };
        self.0.recorder.note_cause(component.map_or(cause, |component| cause.component(component)));
        Ok(())
    }

    /// States the accelerators in use: `session.accelerators(4, "TPU v5e", memory_mib=16384)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn accelerators(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        if let Some(stated) = accelerators::read(self.0.mode, args, kwargs)? {
            self.0.recorder.accelerators(stated);
        }
        Ok(())
    }

    /// Names what the host cannot see, or not all of: `session.unobserved("errors")`.
    #[pyo3(signature = (*args, **kwargs))]
    fn unobserved(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let mut measures = Vec::new();
        self.0.mode.read(&[], args, kwargs, |_, value| word(value).map(|m| measures.push(m)))?;
        self.0.recorder.unobserved(measures);
        Ok(())
    }

    /// Begins loading a language model: `with session.llm_load(architecture=name, settings=config):`.
    #[pyo3(signature = (*args, **kwargs))]
    fn llm_load(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<LlmLoad> {
        LlmLoad::begin(&self.0, args, kwargs)
    }

    /// Begins loading a pipeline: `with session.visual_load(pipeline=name, modality="image"):`.
    #[pyo3(signature = (*args, **kwargs))]
    fn visual_load(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<VisualLoad> {
        VisualLoad::begin(&self.0, args, kwargs)
    }

    /// Begins a request, and times it: `with session.llm_request("chat_completions") as request:`.
    #[pyo3(signature = (*args, **kwargs))]
    fn llm_request(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<LlmRequest> {
        let endpoint = self.endpoint(args, kwargs)?;
        Ok(LlmRequest::new(self.0.recorder.llm_request(endpoint), self.0.mode))
    }

    /// Begins an image or video request: `with session.visual_request("videos") as request:`.
    #[pyo3(signature = (*args, **kwargs))]
    fn visual_request(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<VisualRequest> {
        let endpoint = self.endpoint(args, kwargs)?;
        Ok(VisualRequest::new(self.0.recorder.visual_request(endpoint), self.0.mode))
    }

    /// Counts a request that has ended: `session.record_llm(generated_tokens=40, total=1.2)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn record_llm(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        llm_request::record(&self.0, args, kwargs)
    }

    /// Counts a request that has ended: `session.record_visual(modality="image", steps=30)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn record_visual(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        visual_request::record(&self.0, args, kwargs)
    }

    /// Adds one latency sample apart from its request: `session.llm_timing("first_token", 0.05)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn llm_timing(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let (mut phase, mut took) = (None, None);
        self.0.mode.read(&["phase", "seconds"], args, kwargs, |name, value| match name {
            "phase" => word(value).map(|word| phase = Some(word)),
            "seconds" => seconds(value).map(|seconds| took = Some(seconds)),
            _ => Err(Bad::Name),
        })?;
        if let Some((phase, took)) = phase.zip(took) {
            self.0.recorder.llm_timing(phase, took);
        }
        Ok(())
    }

    /// Raises a counter of the manifest: `session.count("deprecated_option", "swap_space", by=2)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn count(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.0.declared.count(args, kwargs)
    }

    /// Gives a histogram or a peak of the manifest a sample: `session.observe("acceptance", 0.7)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn observe(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.0.declared.observe(args, kwargs)
    }

    /// Makes a choice of the manifest: `session.choose("attention_kernel", "flash")`.
    #[pyo3(signature = (*args, **kwargs))]
    fn choose(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.0.declared.choose(args, kwargs)
    }

    /// Observes the scheduler's load, of which the peaks are kept: `session.llm_queue(3, 8)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn llm_queue(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.queue(args, kwargs).map(|(queued, active)| self.0.recorder.llm_queue(queued, active))
    }

    /// Observes the executor's load, of which the peaks are kept: `session.visual_queue(3, 1)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn visual_queue(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.queue(args, kwargs)
            .map(|(queued, active)| self.0.recorder.visual_queue(queued, active))
    }
}

impl Session {
    fn endpoint<V: Vocabulary>(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<Option<V>> {
        let mut endpoint = None;
        self.0.mode.read(&["endpoint"], args, kwargs, |name, value| match name {
            "endpoint" => word(value).map(|word| endpoint = Some(word)),
            _ => Err(Bad::Name),
        })?;
        Ok(endpoint)
    }

    fn queue(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<(usize, usize)> {
        let (mut queued, mut active) = (0, 0);
        self.0.mode.read(&["queued", "active"], args, kwargs, |name, value| match name {
            "queued" => count(value).map(|count| queued = count as usize),
            "active" => count(value).map(|count| active = count as usize),
            _ => Err(Bad::Name),
        })?;
        Ok((queued, active))
    }
}
