//! Starting and closing a session.

use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{fmt, io, thread};

use crate::compose::Composer;
use crate::consent::DISABLED_VARIABLE;
use crate::destination::Destination;
use crate::ending::Closing;
use crate::environment::DEPLOYMENT_VARIABLE;
use crate::state::{Stage, State};
use crate::status::Off;
use crate::{Config, Recorder, system};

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
    workers_opt_out: bool,
    /// In a mutex only so that a session is `Sync`.
    reporter_done: Option<Mutex<mpsc::Receiver<()>>>,
}

impl Session {
    /// Starts reporting, if the operator allows it, and says so in one line on standard error.
    ///
    /// It never waits on the network. When telemetry is off it prints nothing, starts no
    /// thread, and its recorder does nothing.
    pub fn start(config: Config) -> Self {
        let status = config.status();
        let mut session = Self {
            workers_opt_out: status.causes.iter().any(Off::binds_workers),
            recorder: Recorder::default(),
            reporter_done: None,
            config,
        };
        if !status.is_on() {
            tracing::debug!(%status, "telemetry");
        } else if let Some(destination) = status.destination
            && let Err(error) = session.report_to(destination)
        {
            tracing::debug!(%error, "the reporter could not start");
        }
        session
    }

    #[cfg(not(feature = "send"))]
    fn report_to(&mut self, _: Destination) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    #[cfg(feature = "send")]
    fn report_to(&mut self, destination: Destination) -> io::Result<()> {
        let state = State::new(self.config.manifest.clone().map_err(io::Error::other)?);
        let composer = Composer::new(&self.config, Arc::clone(&state));
        let notice = notice(&self.config, &state, &composer, &destination);
        let consent = self.config.consent.clone();
        let done = crate::reporter::spawn(Arc::clone(&state), composer, consent, destination)?;
        self.reporter_done = Some(Mutex::new(done));
        self.recorder = Recorder::writing_to(&state);
        // Unlike `eprintln!`, this does not panic when standard error is closed.
        io::Write::write_all(&mut io::stderr(), notice.as_bytes())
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
        let state = State::new(manifest);
        let mut composer = Composer::new(&config, Arc::clone(&state));
        let (found, probe) = mpsc::channel();
        system::probe_gpus(move |gpus| drop(found.send(gpus)));
        let _loaded = load(&Recorder::writing_to(&state));
        if let Ok(gpus) = probe.recv_timeout(system::PROBE_PATIENCE) {
            composer.set_gpus(gpus);
        }
        let envelope = composer.initial().unwrap_or_else(|| composer.heartbeat());
        serde_json::to_string(&envelope).unwrap_or_default()
    }

    /// Returns a handle to record through, which can be cloned and sent anywhere.
    pub fn recorder(&self) -> Recorder {
        self.recorder.clone()
    }

    /// Returns the variables to set for a worker process, so that an opt-out by flag or config
    /// file holds for it too, and it joins the same deployment.
    pub fn worker_env(&self) -> Vec<(&'static str, String)> {
        let opted_out_late = |state: &State| !state.is_forked() && state.stage() == Stage::OptedOut;
        let mut variables = Vec::new();
        if self.workers_opt_out || self.recorder.state().is_some_and(|s| opted_out_late(s)) {
            variables.push((DISABLED_VARIABLE, "1".to_owned()));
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
    pub fn close(mut self, exit_code: u8) -> ExitCode {
        self.end(Closing::Exit(exit_code));
        ExitCode::from(exit_code)
    }

    fn end(&mut self, closing: Closing) {
        let (Some(state), Some(done)) = (self.recorder.state(), self.reporter_done.take()) else {
            return;
        };
        if state.is_forked() {
            // The reporter stayed with the parent, whose session this is.
            return std::mem::forget(done);
        }
        state.change_lifecycle(|lifecycle| lifecycle.closing = Some(closing));
        state.advance(Stage::Closed);
        let done = done.into_inner().unwrap_or_else(PoisonError::into_inner);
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
            false => Closing::Dropped,
        });
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("recorder", &self.recorder).finish_non_exhaustive()
    }
}

fn notice(config: &Config, state: &State, composer: &Composer, to: &Destination) -> String {
    let stop = config.consent.host_variables.first().map_or(DISABLED_VARIABLE, String::as_str);
    let mut line = format!(
        "{}: usage telemetry is on, and goes to {to} as session {}. Set {stop}=1 to stop it.",
        state.manifest.name,
        composer.session_id(),
    );
    if let Some(url) = &config.privacy_url {
        line += &format!(" What it holds: {url}");
    }
    if matches!(to, Destination::Collector(collector) if collector.exposes_token()) {
        line += " Warning: its token travels over plain HTTP; use an https endpoint.";
    }
    line.replace(char::is_control, " ") + "\n"
}
