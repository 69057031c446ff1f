//! Starting and closing a session.

use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{fmt, io, thread};

use hushbeat_schemas::{Level, SessionId};

use crate::compose::Composer;
use crate::consent::{DISABLED_VARIABLE, LEVEL_VARIABLE};
use crate::ending::Closing;
use crate::environment::DEPLOYMENT_VARIABLE;
use crate::handover::Handover;
use crate::off::Off;
use crate::state::{Stage, State};
use crate::system::{PROBE_PATIENCE, Probe};
use crate::{Config, Recorder, Status, sample};

/// Closing is promised in half a second. The rest is left for a busy machine to wake the caller.
const CLOSE_PATIENCE: Duration = Duration::from_millis(400);

/// One process's telemetry, from start to exit. `main` owns it.
///
/// [`close`](Self::close) sends the terminal report. So does dropping it, on an early return or
/// in a panic, but then without an exit code of the host's.
#[must_use = "dropping a session ends it"]
pub struct Session {
    config: Config,
    recorder: Recorder,
    status_at_start: Status,
    id: Option<SessionId>,
    notice: Option<String>,
    /// Held while closing, so that a second caller waits for the first one's report.
    reporter_done: Mutex<Option<mpsc::Receiver<()>>>,
}

impl Session {
    /// Starts reporting, if the operator allows it, and says so in one line on standard error.
    ///
    /// It never waits on the network. When telemetry is off it prints nothing, starts no
    /// thread, and its recorder does nothing.
    pub fn start(config: Config) -> Self {
        let mut session = Self {
            status_at_start: config.status(),
            recorder: Recorder::default(),
            id: None,
            notice: None,
            reporter_done: Mutex::default(),
            config,
        };
        if session.status_at_start.is_on()
            && let Err(cause) = session.start_reporter()
        {
            session.status_at_start.causes.push(cause);
        }
        if session.id.is_none() {
            Handover::decline(&session.config);
        }
        match &session.notice {
            None => tracing::debug!(status = %session.status_at_start, "telemetry"),
            Some(notice) if session.config.prints_notice => {
                // Unlike `eprintln!`, this does not panic when standard error is closed.
                let _ = io::Write::write_all(&mut io::stderr(), format!("{notice}\n").as_bytes());
            }
            Some(_) => {}
        }
        session
    }

    #[cfg(not(feature = "send"))]
    fn start_reporter(&mut self) -> Result<(), Off> {
        Err(Off::CompiledOut)
    }

    #[cfg(feature = "send")]
    fn start_reporter(&mut self) -> Result<(), Off> {
        let (config, status) = (&self.config, &self.status_at_start);
        let destination = status.destination.as_ref().ok_or(Off::NoEndpoint)?;
        let plan = crate::transport::Plan::new(destination.clone(), status.copy.clone(), config)?;
        let state = State::new(config, config.manifest.clone().map_err(Off::Manifest)?);
        if let Some(handover) = Handover::begin(config) {
            let _ = state.handover.set(handover);
        }
        let composer = Composer::new(config, Arc::clone(&state));
        let id = composer.session_id();
        let done = crate::reporter::spawn(config, Arc::clone(&state), composer, plan);
        self.reporter_done = Mutex::new(Some(done.map_err(|error| Off::NoThread(error.kind()))?));
        self.recorder = Recorder::writing_to(&state);
        self.notice =
            Some(crate::notice::compose(config, status, &state.manifest.name, id, destination));
        self.id = Some(id);
        Ok(())
    }

    /// Returns the first envelope that a session would send, as JSON, and sends nothing.
    ///
    /// `load` records the loads that the host would make. What it returns, such as their
    /// instances, is kept until the envelope is made. It works when telemetry is off too.
    /// The text is empty if the manifest is invalid.
    pub fn preview<T>(config: Config, load: impl FnOnce(&Recorder) -> T) -> String {
        let Ok(manifest) = config.manifest.clone() else {
            return String::new();
        };
        let state = State::new(&config, manifest);
        let mut composer = Composer::new(&config, Arc::clone(&state));
        let (found, probe) = mpsc::channel();
        Probe::new(&config).start(move |gpus| drop(found.send(gpus)));
        let _loaded = load(&Recorder::writing_to(&state));
        if let Ok(gpus) = probe.recv_timeout(PROBE_PATIENCE) {
            composer.set_gpus(gpus);
        }
        let envelope = composer.initial().unwrap_or_else(|| composer.heartbeat());
        serde_json::to_string(&envelope).unwrap_or_default()
    }

    /// Returns what [`preview`](Self::preview) does, after made-up requests to each runtime that
    /// `load` has loaded. A first key, `sample`, marks it as such.
    pub fn preview_with_sample<T>(config: Config, load: impl FnOnce(&Recorder) -> T) -> String {
        sample::mark(&Self::preview(config, |recorder| {
            let loaded = load(recorder);
            recorder.state().inspect(|state| sample::record(recorder, state));
            loaded
        }))
    }

    /// Returns a handle to record through, which can be cloned and sent anywhere.
    pub fn recorder(&self) -> Recorder {
        self.recorder.clone()
    }

    /// Returns the id that its reports have, unless it started off or is a parent process's.
    pub fn id(&self) -> Option<String> {
        self.id.filter(|_| self.own_state().is_some()).map(|id| id.to_string())
    }

    /// Returns the line that tells the operator that telemetry is on, unless it started off.
    pub fn notice(&self) -> Option<&str> {
        self.notice.as_deref()
    }

    /// Says whether it reports, and why not: what held at its start, and any opt-out or lower level
    /// seen since.
    pub fn status(&self) -> Status {
        let mut status = self.status_at_start.clone();
        status.causes.extend(self.recorder.state().and_then(|state| state.late_cause()));
        status.level = self.recorder.state().map_or(status.level, |state| state.level());
        status
    }

    /// Looks for an opt-out now, on this thread, and stops for good if there is one. It heeds a
    /// lower level too.
    ///
    /// Only a host with a [foreign environment](Config::foreign_environment) needs it, before
    /// it closes. For any other, the reporter looks before each report.
    pub fn reread_opt_outs(&self) {
        let Some(state) = self.own_state() else {
            return;
        };
        state.lower_level(self.config.consent.level());
        if let Some(cause) = self.config.consent.opt_outs().into_iter().next() {
            state.opt_out(cause);
        }
    }

    /// Returns the variables to set for a worker process, so that an opt-out by flag or config
    /// file holds for it too, as a lower level does, and it joins the same deployment.
    pub fn worker_env(&self) -> Vec<(&'static str, String)> {
        let (status, mut variables) = (self.status(), Vec::new());
        if status.causes.iter().any(Off::binds_workers) {
            variables.push((DISABLED_VARIABLE, "1".to_owned()));
        } else if status.level < Level::Full {
            variables.push((LEVEL_VARIABLE, status.level.to_string()));
        }
        let deployment = self.config.effective_origin().deployment_id.to_string();
        if !deployment.is_empty() {
            variables.push((DEPLOYMENT_VARIABLE, deployment));
        }
        variables
    }

    /// Sends the terminal report, waits half a second for it at most, and returns `exit_code`
    /// for `main` to return.
    ///
    /// Unless a cause was [noted](Recorder::note_cause), 0 is a clean exit and any other code an
    /// exception.
    pub fn close(self, exit_code: u8) -> ExitCode {
        self.finish(Some(exit_code.into()));
        ExitCode::from(exit_code)
    }

    /// Closes a session that is shared, as [`close`](Self::close) does. With no exit code and no
    /// noted cause, the ending is unknown.
    ///
    /// Only the first call counts. A later one returns as soon as the first has.
    pub fn finish(&self, exit_code: Option<u32>) {
        self.end(exit_code.map_or(Closing::Unknown, Closing::Exit));
    }

    /// A forked child has none: the reporter stayed with the parent, whose session this is.
    fn own_state(&self) -> Option<&Arc<State>> {
        self.recorder.state().filter(|state| !state.is_forked())
    }

    fn end(&self, closing: Closing) {
        let Some(state) = self.own_state() else {
            return;
        };
        let mut reporter_done = self.reporter_done.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(done) = reporter_done.take() else {
            return;
        };
        state.change_lifecycle(|lifecycle| lifecycle.closing = Some(closing));
        state.advance(Stage::Closed);
        if done.recv_timeout(CLOSE_PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            // Nothing may leave later, in a host that lives on and can no longer opt out.
            state.advance(Stage::OptedOut);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end(match thread::panicking() {
            true if thread::current().name() == Some("main") => Closing::PanicInMain,
            true => Closing::Panic,
            false => Closing::Unknown,
        });
        // Only a forked child still has the channel, whose lock the reporter may have held.
        std::mem::forget(std::mem::take(&mut self.reporter_done));
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("recorder", &self.recorder).finish_non_exhaustive()
    }
}
