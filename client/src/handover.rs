//! The embedding side of the hand-over, by which a process and its wrapper make one session.
//!
//! `hushbeat run` names a private folder in `HUSHBEAT_SUPERVISOR`, with its session's id in a file.
//! The first session to start takes that id. Every session keeps a record there of how far it has
//! come, from which the wrapper reports the ending of one that could not report its own.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use std::{env, fs, process};

use hushbeat_schemas::{Level, LifecyclePhase, RuntimeKind, SessionId};
use uuid::Uuid;

use crate::Config;
use crate::child_record::Record;
use crate::lifecycle::Lifecycle;

pub(crate) const VARIABLE: &str = "HUSHBEAT_SUPERVISOR";
pub(crate) const OFFER: &str = "session";
pub(crate) const RECORD_EXTENSION: &str = "json";

/// Above any ordinal that the wrapper has used, so that the child's reports are the newer.
const FIRST_ORDINAL: u32 = 1 << 24;

pub(crate) struct Handover {
    file: PathBuf,
    record: Mutex<Record>,
    pub(crate) session_id: SessionId,
    pub(crate) first_ordinal: u32,
}

impl Handover {
    /// `None` unless the process runs under `hushbeat run`. It reads the environment.
    pub(crate) fn begin(config: &Config) -> Option<Self> {
        Self::announce(config, true)
    }

    /// Tells the wrapper of an opt-out, such as a flag, that only this process can see.
    pub(crate) fn decline(config: &Config) {
        if !config.consent.opt_outs().is_empty() {
            Self::announce(config, false);
        }
    }

    fn announce(config: &Config, is_on: bool) -> Option<Self> {
        let folder = env::var_os(VARIABLE).filter(|_| config.observation.is_none())?;
        let (folder, manifest) = (PathBuf::from(folder), config.manifest.as_ref().ok()?);
        let offered = take_offer(&folder.join(OFFER));
        let session_id = offered.unwrap_or_else(|| Uuid::new_v4().into());
        let record = Record {
            session_id,
            pid: process::id(),
            product: manifest.name.clone(),
            client_id: manifest.client_id.clone(),
            version: config.version.clone(),
            started: SystemTime::now(),
            phase: LifecyclePhase::Unknown,
            runtime_kind: RuntimeKind::Unknown,
            level: config.consent.level(),
            needs_ending: is_on,
        };
        let file = folder.join(session_id.to_string()).with_extension(RECORD_EXTENSION);
        save(&file, &record);
        let first_ordinal = offered.map_or(0, |_| FIRST_ORDINAL);
        Some(Self { file, record: Mutex::new(record), session_id, first_ordinal })
    }

    pub(crate) fn note_progress(&self, lifecycle: &Lifecycle) {
        self.change(|record| {
            record.phase = lifecycle.cause.map_or(lifecycle.phase, |(_, phase)| phase);
            record.runtime_kind = match (lifecycle.llm_intended, lifecycle.visual.attempts > 0) {
                (true, true) => RuntimeKind::Mixed,
                (true, false) => RuntimeKind::Llm,
                (false, true) => RuntimeKind::VisualGen,
                (false, false) => RuntimeKind::Unknown,
            };
        });
    }

    pub(crate) fn note_level(&self, level: Level) {
        self.change(|record| record.level = level.min(record.level));
    }

    /// Tells the wrapper to send nothing for this session.
    pub(crate) fn close(&self) {
        self.change(|record| record.needs_ending = false);
    }

    fn change(&self, change: impl FnOnce(&mut Record)) {
        let mut record = self.record.lock().unwrap_or_else(PoisonError::into_inner);
        let before = record.clone();
        change(&mut record);
        if *record != before {
            save(&self.file, &record);
        }
    }
}

/// Of processes that race for it, only one can remove the file.
fn take_offer(file: &Path) -> Option<SessionId> {
    let id = fs::read_to_string(file).ok()?.parse().ok()?;
    fs::remove_file(file).ok().map(|()| id)
}

/// Through a rename, so that a process that is killed here leaves its last record whole.
fn save(file: &Path, record: &Record) {
    let draft = file.with_extension("new");
    let json = serde_json::to_vec(record).unwrap_or_default();
    if let Err(error) = fs::write(&draft, json).and_then(|()| fs::rename(&draft, file)) {
        tracing::debug!(%error, "the wrapper was not told of this session");
    }
}
