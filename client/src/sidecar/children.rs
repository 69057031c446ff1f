//! The wrapper's side of the hand-over, which `handover` describes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use hushbeat_schemas::{Component, Ending, SessionId};
use serde_json::json;
use uuid::Uuid;

use super::observer::Observer;
use crate::Config;
use crate::child_record::Record;
use crate::handover::{OFFER, RECORD_EXTENSION, VARIABLE};
use crate::observation::{Facts, Observation};

/// A process that died this long before the command did not die with it, and gets no ending.
const LONGEST_SHUTDOWN: Duration = Duration::from_secs(60);

/// The sessions of the processes, under one command, that have the client built in.
pub struct Children {
    folder: PathBuf,
    session_id: SessionId,
    have_appeared: bool,
    /// Those that need an ending, and since when each one's process has been gone.
    open: BTreeMap<SessionId, (Record, Option<Instant>)>,
}

impl Children {
    /// Makes the folder in which they will announce themselves, and names it to `command`.
    ///
    /// # Errors
    /// If there is nowhere to write.
    pub fn expect(command: &mut Command) -> io::Result<Self> {
        // A container whose root is read-only still has /dev/shm.
        let folder =
            private_folder(&env::temp_dir()).or_else(|_| private_folder("/dev/shm".as_ref()))?;
        let session_id = Uuid::new_v4().into();
        let children = Self { folder, session_id, have_appeared: false, open: BTreeMap::new() };
        fs::write(children.folder.join(OFFER), session_id.to_string())?;
        command.env(VARIABLE, &children.folder);
        Ok(children)
    }

    /// The id that the first of them takes, and so the one for the wrapper to use until then.
    pub fn session_id(&self) -> SessionId {
        self.session_id
    }

    /// Whether any had started a session, or opted out, at the last refresh.
    pub fn have_appeared(&self) -> bool {
        self.have_appeared
    }

    /// Reads their records.
    pub fn refresh(&mut self) {
        let files =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|file| file.path());
        for file in files.filter(|file| file.extension().is_some_and(|end| end == RECORD_EXTENSION))
        {
            self.have_appeared = true;
            let record = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
            let Some(record): Option<Record> = record else { continue };
            let known_gone = self.open.remove(&record.session_id).and_then(|(_, since)| since);
            let gone_since = known_gone.or_else(|| (!is_running(record.pid)).then(Instant::now));
            if record.needs_ending && gone_since.is_none_or(|at| at.elapsed() < LONGEST_SHUTDOWN) {
                self.open.insert(record.session_id, (record, gone_since));
            } else {
                let _ = fs::remove_file(file);
            }
        }
    }

    /// Gives the command's ending to each session that had ended without one at the last refresh.
    pub fn end(mut self, ending: &Ending) {
        let open = std::mem::take(&mut self.open).into_values();
        drop(self);
        // Side by side, since each may wait for the collector.
        thread::scope(|scope| {
            for (record, _) in open.filter(|(_, gone_since)| gone_since.is_some()) {
                let _ = thread::Builder::new().spawn_scoped(scope, || end(record, ending.clone()));
            }
        });
    }
}

impl Drop for Children {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// As the child's product, so that an opt-out from that product holds.
fn end(record: Record, ending: Ending) {
    let manifest = json!({"name": record.product, "clientId": record.client_id});
    let mut config =
        Config::new(&manifest.to_string(), "").component(Component::Server).level(record.level);
    config.prints_notice = false;
    let facts = Facts { version: record.version.clone(), ..Facts::default() };
    let session_id = Some(record.session_id);
    let observation = Observation { session_id, of_child: Some(record), ..Observation::default() };
    Observer::with(config, observation, facts).end(ending);
}

fn private_folder(parent: &Path) -> io::Result<PathBuf> {
    let folder = std::path::absolute(parent.join(format!("hushbeat-{}", Uuid::new_v4().simple())))?;
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(&folder).map(|()| folder)
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library cannot ask after another process")]
fn is_running(pid: u32) -> bool {
    // SAFETY: it takes no pointer, and signal 0 is never delivered.
    unsafe { libc::kill(pid.cast_signed(), 0) == 0 }
}

#[cfg(not(unix))]
fn is_running(_: u32) -> bool {
    false
}
