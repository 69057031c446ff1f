//! What a session's recorders write and its reporter reads.

use std::process;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use hushbeat_schemas::Manifest;
use tokio::sync::watch;

use crate::lifecycle::Lifecycle;
use crate::recording::Tally;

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
    pub(crate) tally: Tally,
    pub(crate) started: Instant,
    lifecycle: Mutex<Lifecycle>,
    stage: watch::Sender<Stage>,
    owner_pid: u32,
}

impl State {
    pub(crate) fn new(manifest: Arc<Manifest>) -> Arc<Self> {
        Arc::new(Self {
            extra_keys: manifest.extra_param_keys.iter().cloned().collect(),
            manifest,
            tally: Tally::default(),
            started: Instant::now(),
            lifecycle: Mutex::default(),
            stage: watch::Sender::new(Stage::Starting),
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
        }
        if lifecycle.is_running() {
            self.advance(Stage::Running);
        }
    }

    pub(crate) fn lifecycle(&self) -> Lifecycle {
        self.lifecycle.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn stage(&self) -> Stage {
        *self.stage.borrow()
    }

    pub(crate) fn advance(&self, to: Stage) {
        if !self.is_forked() {
            self.stage.send_modify(|stage| *stage = to.max(*stage));
        }
    }

    pub(crate) async fn reached(&self, wanted: Stage) {
        // It fails only once the sender is gone, and `self` holds the sender.
        let _ = self.stage.subscribe().wait_for(|stage| *stage >= wanted).await;
    }
}
