//! What a session's recorders write and its reporter reads.

use std::process;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use hushbeat_schemas::{Backend, Level, Manifest, Vocabulary};
use tokio::sync::{Notify, watch};

use crate::Config;
use crate::handover::Handover;
use crate::lifecycle::Lifecycle;
use crate::off::Off;
use crate::totals::shards::Padded;
use crate::totals::{Declared, Tally};

/// A request's hold on the session. There is one for each shard, so that threads do not fight
/// over a reference count either.
pub(crate) type Handle = Arc<Padded<Arc<State>>>;

/// How far a session has come. It only moves forward.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Starting,
    Running,
    Closed,
    OptedOut,
}

pub(crate) struct State {
    pub(crate) manifest: Arc<Manifest>,
    /// The manifest's, in its order. A slice is quicker to search than its set.
    pub(crate) extra_keys: Box<[String]>,
    pub(crate) backend: Backend,
    pub(crate) tally: Tally,
    pub(crate) declared: Declared,
    pub(crate) started: Instant,
    /// Set if the process runs under `hushbeat run`.
    pub(crate) handover: OnceLock<Handover>,
    /// Cuts the wait for the next heartbeat short.
    pub(crate) report_now: Notify,
    /// The level's index. It is no lock, since a forked child reads it too.
    level: AtomicUsize,
    lifecycle: Mutex<Lifecycle>,
    stage: watch::Sender<Stage>,
    late_opt_out: OnceLock<Off>,
    owner_pid: u32,
}

impl State {
    pub(crate) fn new(config: &Config, manifest: Arc<Manifest>) -> Arc<Self> {
        Arc::new(Self {
            extra_keys: manifest.extra_param_keys.iter().cloned().collect(),
            declared: Declared::new(&manifest, &config.version),
            manifest,
            backend: config.backend,
            tally: Tally::default(),
            started: Instant::now(),
            handover: OnceLock::new(),
            report_now: Notify::new(),
            level: AtomicUsize::new(config.consent.level().index()),
            lifecycle: Mutex::default(),
            stage: watch::Sender::new(Stage::Starting),
            late_opt_out: OnceLock::new(),
            owner_pid: process::id(),
        })
    }

    /// A forked child must leave the locks alone: a thread that it lacks may have held one.
    pub(crate) fn is_forked(&self) -> bool {
        process::id() != self.owner_pid
    }

    pub(crate) fn change_lifecycle(&self, change: impl FnOnce(&mut Lifecycle)) {
        if self.is_forked() {
            return;
        }
        let mut lifecycle = self.lifecycle.lock().unwrap_or_else(PoisonError::into_inner);
        if lifecycle.closing.is_none() {
            change(&mut lifecycle);
            self.handover.get().inspect(|handover| handover.note_progress(&lifecycle));
        }
        self.advance(if lifecycle.is_running() { Stage::Running } else { Stage::Starting });
    }

    pub(crate) fn lifecycle(&self) -> Lifecycle {
        self.lifecycle.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn level(&self) -> Level {
        Level::ALL[self.level.load(Relaxed)]
    }

    /// A level never rises again: the next report would give away what was held back.
    pub(crate) fn lower_level(&self, to: Level) {
        if self.level.fetch_min(to.index(), Relaxed) > to.index() {
            self.handover.get().inspect(|handover| handover.note_level(to));
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        *self.stage.borrow()
    }

    pub(crate) fn advance(&self, to: Stage) {
        if !self.is_forked() {
            self.stage.send_modify(|stage| *stage = to.max(*stage));
        }
    }

    /// Stops a session that was on, for good.
    pub(crate) fn opt_out(&self, cause: Off) {
        if !self.is_forked() {
            tracing::debug!(%cause, "telemetry is now off");
            let _ = self.late_opt_out.set(cause);
            self.release_supervisor();
            self.advance(Stage::OptedOut);
        }
    }

    /// Tells `hushbeat run`, if the process is under it, to send nothing for this session.
    pub(crate) fn release_supervisor(&self) {
        self.handover.get().inspect(|handover| handover.close());
    }

    /// Why a session that started no longer sends from this process.
    pub(crate) fn late_cause(&self) -> Option<Off> {
        if self.is_forked() { Some(Off::Forked) } else { self.late_opt_out.get().cloned() }
    }

    /// Wakes at every change of the lifecycle, whether or not the stage moves.
    pub(crate) fn changes(&self) -> watch::Receiver<Stage> {
        self.stage.subscribe()
    }

    pub(crate) async fn reached(&self, wanted: Stage) {
        // It fails only once the sender is gone, and `self` holds the sender.
        let _ = self.changes().wait_for(|stage| *stage >= wanted).await;
    }
}
