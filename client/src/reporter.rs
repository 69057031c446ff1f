//! When to send. It all happens on one thread, with a runtime that the host never sees.

mod file;
mod http;

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use hushbeat_schemas::Envelope;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout_at};

use self::http::Http;
use crate::compose::Composer;
use crate::consent::Consent;
use crate::destination::Destination;
use crate::state::{Stage, State};
use crate::system::{self, Gpus, PROBE_PATIENCE};

/// Each wait is the interval, more or less this share, so that a fleet drifts out of step.
const JITTER: f64 = 0.1;
/// What a closing session spares for the GPU probe of a process that has only just started.
const PROBE_GRACE: Duration = Duration::from_millis(150);
/// How long the terminal report lets an earlier one go first.
const HEAD_START: Duration = Duration::from_millis(100);

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Starts the reporter's thread. The channel that it returns disconnects when the thread is done.
pub(crate) fn spawn(
    state: Arc<State>,
    composer: Composer,
    consent: Consent,
    destination: Destination,
) -> std::io::Result<mpsc::Receiver<()>> {
    let (alive, done) = mpsc::channel();
    thread::Builder::new().name("hushbeat".into()).spawn(move || {
        let _alive = alive;
        if let Err(error) = run(state, composer, consent, destination) {
            tracing::debug!(%error, "the reporter could not start");
        }
    })?;
    Ok(done)
}

fn run(
    state: Arc<State>,
    composer: Composer,
    consent: Consent,
    destination: Destination,
) -> Result<(), BoxError> {
    let (found, probe) = oneshot::channel();
    system::probe_gpus(move |gpus| drop(found.send(gpus)));
    let mut reporter = Reporter {
        state: Arc::clone(&state),
        composer,
        consent,
        transport: Arc::new(Transport::to(destination)?),
        probe,
        probe_deadline: Instant::now() + PROBE_PATIENCE,
        initial_acknowledged: false,
        in_flight: None,
        quiet_until: Instant::now(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        tokio::select! {
            biased;
            () = state.reached(Stage::OptedOut) => {}
            () = reporter.report() => {}
        }
    });
    Ok(())
}

/// What became of one attempt.
#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    Acknowledged,
    Failed,
    RetryAfter(Duration),
}

enum Transport {
    Http(Http),
    File(PathBuf),
}

impl Transport {
    fn to(destination: Destination) -> Result<Self, BoxError> {
        Ok(match destination {
            Destination::Collector(collector) => Self::Http(Http::new(collector)?),
            Destination::File(path) => Self::File(path),
        })
    }

    async fn deliver(self: Arc<Self>, envelope: Vec<u8>) -> Delivery {
        match &*self {
            Self::Http(http) => http.post(envelope).await,
            Self::File(path) => file::append(path, envelope),
        }
    }
}

/// A send is a task, so that it goes on when closing interrupts the heartbeats.
struct Attempt {
    task: JoinHandle<Delivery>,
    is_initial: bool,
}

struct Reporter {
    state: Arc<State>,
    composer: Composer,
    consent: Consent,
    transport: Arc<Transport>,
    probe: oneshot::Receiver<Gpus>,
    probe_deadline: Instant,
    initial_acknowledged: bool,
    in_flight: Option<Attempt>,
    quiet_until: Instant,
}

impl Reporter {
    async fn report(&mut self) {
        let state = Arc::clone(&self.state);
        tokio::select! {
            biased;
            () = state.reached(Stage::Closed) => {}
            () = self.keep_reporting() => {}
        }
        self.report_ending().await;
    }

    async fn keep_reporting(&mut self) {
        self.state.reached(Stage::Running).await;
        if self.state.stage() != Stage::Running {
            // It closed, perhaps without ever having run.
            return;
        }
        self.collect_gpus(PROBE_PATIENCE).await;
        // A process with no model, such as a coordinator, opens with a heartbeat.
        if !self.begin_initial() {
            self.begin_heartbeat();
        }
        loop {
            self.settle().await;
            let pause = self.quiet_until.saturating_duration_since(Instant::now());
            sleep(next_wait(self.composer.interval(), pause)).await;
            self.collect_gpus(Duration::ZERO).await;
            self.begin_initial();
            self.settle().await;
            if Instant::now() >= self.quiet_until {
                self.begin_heartbeat();
            }
        }
    }

    /// The terminal report has one chance, and takes it even within a `Retry-After`.
    async fn report_ending(&mut self) {
        self.collect_gpus(PROBE_GRACE).await;
        let head_start_ends = Instant::now() + HEAD_START;
        let _ = timeout_at(head_start_ends, self.settle()).await;
        if !self.initial_in_flight() && self.begin_initial() {
            let _ = timeout_at(head_start_ends, self.settle()).await;
        }
        if let Some(task) = self.composer.exit().and_then(|exit| self.begin(&exit)) {
            let _ = task.await;
        }
        if self.initial_in_flight() {
            self.settle().await;
        }
    }

    async fn collect_gpus(&mut self, patience: Duration) {
        if self.probe.is_terminated() {
            return;
        }
        let deadline = self.probe_deadline.min(Instant::now() + patience);
        if let Ok(Ok(gpus)) = timeout_at(deadline, &mut self.probe).await {
            self.composer.set_gpus(gpus);
        }
    }

    fn initial_in_flight(&self) -> bool {
        self.in_flight.as_ref().is_some_and(|attempt| attempt.is_initial)
    }

    /// Returns whether there was an initial report to send.
    fn begin_initial(&mut self) -> bool {
        let due = !self.initial_acknowledged;
        let Some(initial) = due.then(|| self.composer.initial()).flatten() else {
            return false;
        };
        self.in_flight = self.begin(&initial).map(|task| Attempt { task, is_initial: true });
        true
    }

    fn begin_heartbeat(&mut self) {
        let heartbeat = self.composer.heartbeat();
        self.in_flight = self.begin(&heartbeat).map(|task| Attempt { task, is_initial: false });
    }

    /// The one way out of the process, and so where consent is read again.
    fn begin(&self, envelope: &Envelope) -> Option<JoinHandle<Delivery>> {
        if let Some(cause) = self.consent.refusals().first() {
            tracing::debug!(%cause, "telemetry is now off");
            self.state.advance(Stage::OptedOut);
        }
        if self.state.stage() == Stage::OptedOut {
            return None;
        }
        let bytes = serde_json::to_vec(envelope).ok()?;
        Some(tokio::spawn(Arc::clone(&self.transport).deliver(bytes)))
    }

    /// Waits for the attempt in flight, if there is one, and heeds its answer.
    async fn settle(&mut self) {
        let Some(attempt) = &mut self.in_flight else {
            return;
        };
        match (&mut attempt.task).await.unwrap_or(Delivery::Failed) {
            Delivery::Acknowledged => self.initial_acknowledged |= attempt.is_initial,
            Delivery::RetryAfter(pause) => self.quiet_until = Instant::now() + pause,
            Delivery::Failed => {}
        }
        self.in_flight = None;
    }
}

/// A pause is jittered upwards only, since a whole fleet may have been given the same one.
fn next_wait(interval: Duration, pause: Duration) -> Duration {
    let draw = fastrand::f64();
    let interval = interval.mul_f64(1.0 + JITTER * (2.0 * draw - 1.0));
    interval.max(pause.mul_f64(1.0 + JITTER * draw))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range_of_waits(pause_sec: u64) -> (u64, u64) {
        fastrand::seed(7);
        let wait = |_| next_wait(Duration::from_secs(600), Duration::from_secs(pause_sec));
        let waits: Vec<u64> = (0..5000).map(wait).map(|wait| wait.as_secs()).collect();
        (*waits.iter().min().unwrap(), *waits.iter().max().unwrap())
    }

    #[test]
    fn waits_fill_a_tenth_either_side_of_the_interval() {
        assert_eq!(range_of_waits(0), (540, 659));
    }

    #[test]
    fn a_pause_is_never_cut_short() {
        assert_eq!(range_of_waits(1000), (1000, 1099));
    }
}
