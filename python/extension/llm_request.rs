//! Language and speech requests: the guard that times one, and the record of one that has ended.

use hushbeat_client::{ErrorKind, LlmResult};
use pyo3::prelude::*;

use crate::arguments::{Args, Bad, Kwargs, Mode, Value, count, flag, seconds, word};
use crate::guard::{BlockEnd, Slot, read_error};
use crate::session::Shared;

/// What a host says of a request as it ends.
#[derive(Default)]
struct Ending {
    result: LlmResult,
    error: Option<ErrorKind>,
    is_refused: bool,
}

impl Ending {
    fn take(&mut self, name: &str, value: Value) -> Result<(), Bad> {
        let result = &mut self.result;
        match name {
            "prompt_tokens" => result.prompt_tokens = Some(count(value)?),
            "generated_tokens" => result.generated_tokens = Some(count(value)?),
            "reused_tokens" => result.reused_tokens = Some(count(value)?),
            "finish_reason" => result.finish_reason = Some(word(value)?),
            "queue" => result.queue = Some(seconds(value)?),
            "first_token" => result.first_token = Some(seconds(value)?),
            "inter_token" => result.inter_token = Some(seconds(value)?),
            "total" => result.total = Some(seconds(value)?),
            "kv_transfer" => result.kv_transfer = Some(seconds(value)?),
            "audio" => result.audio = Some(seconds(value)?),
            "error" => read_error(&mut self.error, value)?,
            "refused" => self.is_refused = flag(value)?,
            _ => return Err(Bad::Name),
        }
        Ok(())
    }

    fn is_failure(&self) -> bool {
        self.error.is_some() || self.is_refused
    }

    fn end(self, mut request: hushbeat_client::LlmRequest) {
        if !self.is_failure() {
            return request.finish(self.result);
        }
        if !self.is_refused {
            request.queued();
        }
        request.fail(self.error.unwrap_or(ErrorKind::Unclassified));
    }
}

pub(crate) fn record(session: &Shared, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
    let (mut endpoint, mut ending) = (None, Ending::default());
    session.mode.read(&["endpoint"], args, kwargs, |name, value| match name {
        "endpoint" => word(value).map(|word| endpoint = Some(word)),
        "further_choice" => flag(value).map(|flag| ending.result.is_further_choice = flag),
        _ => ending.take(name, value),
    })?;
    match ending.is_failure() {
        true => ending.end(session.recorder.llm_request(endpoint)),
        false => session.recorder.record_llm(endpoint, &ending.result),
    }
    Ok(())
}

/// One language or speech request, timed from the moment that it is made.
///
///     with session.llm_request("chat_completions") as request:
///         request.first_token()
///         request.succeed(prompt_tokens=12, generated_tokens=40, finish_reason="stop")
#[pyclass(frozen, module = "hushbeat")]
pub(crate) struct LlmRequest {
    request: Slot<hushbeat_client::LlmRequest>,
    mode: Mode,
}

impl LlmRequest {
    pub(crate) fn new(request: hushbeat_client::LlmRequest, mode: Mode) -> Self {
        Self { request: Slot::new(Some(request), hushbeat_client::LlmRequest::discard), mode }
    }

    fn end(&self, ending: Ending) {
        if let Some(request) = self.request.take() {
            ending.end(request);
        }
    }

    /// Dropping a request that was accepted is how the client hears that its caller left.
    fn abandon(&self) {
        if let Some(mut request) = self.request.take() {
            request.queued();
        }
    }
}

#[pymethods]
impl LlmRequest {
    /// Counts it as a request now, and not only when it ends.
    #[pyo3(signature = (*args, **kwargs))]
    fn queued(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.request.with(|request| request.queued());
        self.mode.read_none(args, kwargs)
    }

    /// Marks the first time that it is scheduled.
    #[pyo3(signature = (*args, **kwargs))]
    fn started(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.request.with(|request| request.started());
        self.mode.read_none(args, kwargs)
    }

    /// Marks its first token. Later calls are ignored.
    #[pyo3(signature = (*args, **kwargs))]
    fn first_token(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.request.with(|request| request.first_token());
        self.mode.read_none(args, kwargs)
    }

    /// Ends it at its last token. The times that are not given are its own clock's.
    #[pyo3(signature = (*args, **kwargs))]
    fn succeed(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let mut ending = Ending::default();
        self.mode.read(&[], args, kwargs, |name, value| ending.take(name, value))?;
        self.end(ending);
        Ok(())
    }

    /// Ends it in an error: `request.fail("capacity", refused=True)`.
    #[pyo3(signature = (*args, **kwargs))]
    fn fail(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        let mut ending = Ending { error: Some(ErrorKind::Unclassified), ..Ending::default() };
        self.mode.read(&["error"], args, kwargs, |name, value| ending.take(name, value))?;
        self.end(ending);
        Ok(())
    }

    /// Ends it because its caller left.
    #[pyo3(signature = (*args, **kwargs))]
    fn cancel(&self, args: Args, kwargs: Option<Kwargs>) -> PyResult<()> {
        self.abandon();
        self.mode.read_none(args, kwargs)
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __exit__(&self, _kind: Value, exception: Value, _traceback: Value) {
        match BlockEnd::of(exception) {
            BlockEnd::Returned => self.end(Ending::default()),
            BlockEnd::Failed(kind) => self.end(Ending { error: Some(kind), ..Ending::default() }),
            BlockEnd::Interrupted => self.abandon(),
        }
    }
}
