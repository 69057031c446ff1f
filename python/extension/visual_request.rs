//! Image and video requests: the guard around one, and the record of one that has ended.

use hushbeat_client::{ErrorKind, Modality, VisualPhase, VisualShape};
use hushbeat_schemas::Vocabulary;
use pyo3::prelude::*;

use crate::arguments::{Args, Bad, Kwargs, Mode, Value, count, each, flag, seconds, text, word};
use crate::guard::{BlockEnd, Slot, read_error};
use crate::session::Shared;

/// What a host has said of a request so far.
#[derive(Clone, Default)]
struct Facts {
    modality: Modality,
    width: u32,
    height: u32,
    shape: Option<VisualShape>,
    extra_keys: Vec<String>,
    timings: [Option<f64>; VisualPhase::ALL.len()],
    error: Option<ErrorKind>,
    is_refused: bool,
}

impl Facts {
    fn take(&mut self, name: &str, value: Value) -> Result<(), Bad> {
        let shape = self.shape.unwrap_or_default();
        match name {
            "modality" => self.modality = word(value)?,
            "width" => (self.width, self.shape) = (count(value)?, Some(shape)),
            "height" => (self.height, self.shape) = (count(value)?, Some(shape)),
            "frames" => self.shape = Some(shape.frames(count(value)?)),
            "steps" => self.shape = Some(shape.steps(count(value)?)),
            "batch" => self.shape = Some(shape.batch(count(value)?)),
            "reference" => self.shape = Some(shape.reference(word(value)?)),
            "extra_keys" => {
                // The client counts keys only beside a shape.
                (self.extra_keys, self.shape) = (Vec::new(), Some(shape));
                each(value, |key| text(key).map(|key| self.extra_keys.push(key.to_owned())))?;
            }
            "error" => read_error(&mut self.error, value)?,
            "refused" => self.is_refused = flag(value)?,
            phase => {
                let phase = VisualPhase::from_label(phase).ok_or(Bad::Name)?;
                self.timings[phase.index()] = Some(seconds(value)?.as_secs_f64());
            }
        }
        Ok(())
    }

    fn end(self, mut request: hushbeat_client::VisualRequest) {
        if !self.is_refused {
            request.queued(self.modality);
        }
        if let Some(shape) = self.shape {
            request.resolved(shape.size(self.width, self.height));
        }
        self.extra_keys.iter().for_each(|key| request.extra_key(key));
        for (phase, seconds) in VisualPhase::ALL.iter().zip(self.timings) {
            seconds.into_iter().for_each(|seconds| request.timing(*phase, seconds));
        }
        match self.error.or(self.is_refused.then_some(ErrorKind::Unclassified)) {
            Some(error) => request.fail(error),
            None => request.succeed(),
        }
    }
}

pub(crate) fn record(session: &Shared, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
    let (mut endpoint, mut facts) = (None, Facts::default());
    session.mode.read(&["endpoint"], args, kwargs, |name, value| match name {
        "endpoint" => word(value).map(|word| endpoint = Some(word)),
        _ => facts.take(name, value),
    })?;
    facts.end(session.recorder.visual_request(endpoint));
    Ok(())
}

/// One image or video request, whatever its batch. Its times are the host's to measure.
///
///     with session.visual_request("image_generations") as request:
///         request.describe(modality="image", width=1024, height=1024, steps=30)
///         request.succeed(denoise=2.1, generation=2.4)
#[pyclass(frozen, module = "hushbeat")]
pub(crate) struct VisualRequest {
    request: Slot<(hushbeat_client::VisualRequest, Facts)>,
    mode: Mode,
}

impl VisualRequest {
    pub(crate) fn new(request: hushbeat_client::VisualRequest, mode: Mode) -> Self {
        let open = Some((request, Facts::default()));
        Self { request: Slot::new(open, |(request, _)| request.discard()), mode }
    }

    fn learn(&self, names: &[&str], args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let mut facts = self.request.with(|(_, facts)| facts.clone()).unwrap_or_default();
        self.mode.read(names, args, kwargs, |name, value| facts.take(name, value))?;
        self.request.with(|(_, known)| *known = facts);
        Ok(())
    }

    fn end(&self, error: Option<ErrorKind>) {
        if let Some((request, facts)) = self.request.take() {
            Facts { error: facts.error.or(error), ..facts }.end(request);
        }
    }
}

#[pymethods]
impl VisualRequest {
    /// Counts it as a request now, and not only when it ends: `request.queued("video")`.
    #[pyo3(signature = (*args, **kwargs))]
    fn queued(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.learn(&["modality"], args, kwargs)?;
        self.request.with(|(request, facts)| request.queued(facts.modality));
        Ok(())
    }

    /// Adds to what is known of it, so that a failure is counted with its shape.
    #[pyo3(signature = (*args, **kwargs))]
    fn describe(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.learn(&[], args, kwargs)
    }

    /// Ends it in success, which counts its shape and its times.
    #[pyo3(signature = (*args, **kwargs))]
    fn succeed(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.learn(&[], args, kwargs).map(|()| self.end(None))
    }

    /// Ends it in an error: `request.fail("capacity")`.
    #[pyo3(signature = (*args, **kwargs))]
    fn fail(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.learn(&["error"], args, kwargs).map(|()| self.end(Some(ErrorKind::Unclassified)))
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __exit__(&self, _kind: Value, exception: Value, _traceback: Value) {
        self.end(match BlockEnd::of(exception) {
            BlockEnd::Returned => None,
            BlockEnd::Failed(kind) => Some(kind),
            // The wire's word for a caller that gave up.
            BlockEnd::Interrupted => Some(ErrorKind::Timeout),
        });
    }
}
