//! When to send. It all happens on one thread, with a runtime that the host never sees.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use hushbeat_schemas::{Envelope, Event, TerminationKind};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use crate::compose::Composer;
use crate::consent::ConsentWatch;
use crate::state::{Stage, State};
use crate::system::{Accelerators, PROBE_PATIENCE, Probe};
use crate::transport::{BoxError, Delivery, Plan, Transport};
use crate::{Config, threads};

/// Each wait is the interval, more or less this share, so that a fleet drifts out of step.
const JITTER: f64 = 0.1;
/// What a closing session spares for the GPU probe of a process that has only just started.
const PROBE_GRACE: Duration = Duration::from_millis(150);
/// How long the terminal report lets an earlier one go first.
const HEAD_START: Duration = Duration::from_millis(100);
/// The wait before the terminal report's second attempt. Closing cuts that off when time is up.
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// A load that takes longer is reported before it ends, since the process may not live that long.
const EARLY_REPORT_AFTER: Duration = Duration::from_secs(5);
/// The initial report is repeated this often, for a collector that was restored from a backup.
const HEARTBEATS_PER_INITIAL: u32 = 6;

/// Starts the reporter's thread. The channel that it returns disconnects when the thread is done.
pub(crate) fn spawn(
    config: &Config,
    state: Arc<State>,
    composer: Composer,
    plan: Plan,
) -> std::io::Result<mpsc::Receiver<()>> {
    let (opt_outs, probe) = (config.watch_consent(), Probe::new(config));
    let (alive, done) = mpsc::channel();
    threads::spawn_async("hushbeat", async move || {
        let _alive = alive;
        if let Err(error) = run(state, composer, opt_outs, probe, plan).await {
            tracing::debug!(%error, "the reporter could not start");
        }
    })?;
    Ok(done)
}

async fn run(
    state: Arc<State>,
    composer: Composer,
    opt_outs: ConsentWatch,
    probe: Probe,
    plan: Plan,
) -> Result<(), BoxError> {
    let (found, probed) = oneshot::channel();
    probe.start(move |gpus| drop(found.send(gpus)));
    let mut reporter = Reporter {
        state: Arc::clone(&state),
        composer,
        opt_outs,
        transport: Arc::new(plan.open()?),
        probe: probed,
        probe_deadline: Instant::now() + PROBE_PATIENCE,
        heartbeats_since_initial: None,
        in_flight: None,
        quiet_until: Instant::now(),
    };
    tokio::select! {
        biased;
        () = state.reached(Stage::OptedOut) => {}
        () = reporter.report() => {}
    }
    Ok(())
}

/// A send is a task, so that it goes on when closing interrupts the heartbeats.
struct Attempt {
    task: JoinHandle<Delivery>,
    is_initial: bool,
}

struct Reporter {
    state: Arc<State>,
    composer: Composer,
    opt_outs: ConsentWatch,
    transport: Arc<Transport>,
    probe: oneshot::Receiver<Accelerators>,
    probe_deadline: Instant,
    /// `None` until an initial report has been acknowledged.
    heartbeats_since_initial: Option<u32>,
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
        let state = Arc::clone(&self.state);
        tokio::select! {
            biased;
            () = state.reached(Stage::Running) => {}
            () = self.report_slow_load() => state.reached(Stage::Running).await,
        }
        if self.state.stage() != Stage::Running {
            // It closed, perhaps without ever having run.
            return;
        }
        self.collect_gpus(PROBE_PATIENCE).await;
        self.settle().await;
        // A process with no model, such as a coordinator, opens with a heartbeat.
        if !self.begin_initial() {
            self.begin_heartbeat();
        }
        loop {
            self.settle().await;
            let pause = self.quiet_until.saturating_duration_since(Instant::now());
            tokio::select! {
                () = sleep(next_wait(self.composer.interval(), pause)) => {}
                () = state.report_now.notified() => {}
            }
            self.collect_gpus(Duration::ZERO).await;
            if self.heartbeats_since_initial.is_none_or(|count| count >= HEARTBEATS_PER_INITIAL) {
                self.begin_initial();
                self.settle().await;
            }
            if Instant::now() >= self.quiet_until {
                self.begin_heartbeat();
            }
        }
    }

    /// Sends the early report, once a load has lasted long enough.
    async fn report_slow_load(&mut self) {
        let mut changes = self.state.changes();
        loop {
            let due = self.state.lifecycle().loading_since.map(|since| since + EARLY_REPORT_AFTER);
            let is_due = async {
                match due {
                    Some(due) => sleep_until(due.into()).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = changes.changed() => {}
                () = is_due => break,
            }
        }
        self.collect_gpus(Duration::ZERO).await;
        let early = self.composer.early();
        self.in_flight = self.begin(&early).map(|task| Attempt { task, is_initial: false });
    }

    /// The terminal report goes even within a `Retry-After`, and once more if it is lost.
    async fn report_ending(&mut self) {
        self.collect_gpus(PROBE_GRACE).await;
        let head_start_ends = Instant::now() + HEAD_START;
        let _ = timeout_at(head_start_ends, self.settle()).await;
        let lacks_initial = self.heartbeats_since_initial.is_none() && !self.initial_in_flight();
        if lacks_initial && self.begin_initial() {
            let _ = timeout_at(head_start_ends, self.settle()).await;
        }
        let is_told = match self.composer.exit() {
            Some(exit) => self.send_twice(&exit).await && says_how_it_ended(&exit),
            None => true,
        };
        if is_told {
            self.state.release_supervisor();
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
        let Some(initial) = self.composer.initial() else {
            return false;
        };
        // A repeat that is lost waits for the next, so that an outage does not double the reports.
        self.heartbeats_since_initial = self.heartbeats_since_initial.map(|_| 0);
        self.in_flight = self.begin(&initial).map(|task| Attempt { task, is_initial: true });
        true
    }

    fn begin_heartbeat(&mut self) {
        if let Some(count) = &mut self.heartbeats_since_initial {
            *count = count.saturating_add(1);
        }
        let heartbeat = self.composer.heartbeat();
        self.in_flight = self.begin(&heartbeat).map(|task| Attempt { task, is_initial: false });
    }

    /// Tries again if the first attempt is lost, and returns whether either was acknowledged.
    async fn send_twice(&self, envelope: &Envelope) -> bool {
        let mut delivery = self.send(envelope).await;
        if delivery == Some(Delivery::Lost) {
            sleep(RETRY_PAUSE).await;
            delivery = self.send(envelope).await;
        }
        delivery == Some(Delivery::Acknowledged)
    }

    async fn send(&self, envelope: &Envelope) -> Option<Delivery> {
        self.begin(envelope)?.await.ok()
    }

    /// The one way out of the process, and so where consent is read again.
    fn begin(&self, envelope: &Envelope) -> Option<JoinHandle<Delivery>> {
        if let Some(cause) = self.opt_outs.first_opt_out() {
            self.state.opt_out(cause);
        }
        if self.state.stage() == Stage::OptedOut || envelope.events.is_empty() {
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
        match (&mut attempt.task).await.unwrap_or(Delivery::Lost) {
            Delivery::Acknowledged if attempt.is_initial => self.heartbeats_since_initial = Some(0),
            Delivery::RetryAfter(pause) => self.quiet_until = Instant::now() + pause,
            Delivery::Acknowledged | Delivery::Refused | Delivery::Lost => {}
        }
        self.in_flight = None;
    }
}

/// A supervisor can give an unknown ending its exit code or signal.
fn says_how_it_ended(exit: &Envelope) -> bool {
    exit.events.iter().any(|event| {
        matches!(event, Event::Exit(exit) if exit.ending.termination_kind != TerminationKind::Unknown)
    })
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
