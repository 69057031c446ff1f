//! The lines of a JSON Lines export, and their way back.
//!
//! A session's line is its JSON in the API, with one more key that holds its stored record. The
//! record is restored as it is, without the manifests that once allowed it, so a checksum makes
//! sure that it is still what a collector wrote.

use std::collections::BTreeMap;

use hushbeat_schemas::SessionId;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::checksum::checksum;
use crate::session::{Day, History, Liveness, Part, PartId, Secret, Session, SessionView, State};
use crate::store::WeekDocument;

/// The newest kind of line. Each line states the oldest version that can read it: 3 for a
/// published week, 2 for a backup's start and end, and 1 for the rest.
const VERSION: u64 = 3;

#[derive(Debug)]
pub(crate) enum BackupLine {
    Start,
    Secret(Secret),
    Deleted(String),
    /// By its Monday.
    PublishedWeek(Day, WeekDocument),
    Session(Session),
    End(Summary),
}

/// What a backup's last line says of it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    /// The lines between its start and its end.
    pub(super) lines: u64,
    /// The database was damaged, so something may be missing.
    pub(super) met_damage: bool,
}

/// Why a line of an export cannot be restored. It repeats nothing of the line.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BackupError {
    #[error("this export is from a newer release of hushbeat; upgrade the collector")]
    Newer,
    #[error("this line of an export was changed after it was written; export it again")]
    Changed,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Record {
    Start,
    Secret(String),
    Deleted(String),
    PublishedWeek { monday: Day, document: WeekDocument },
    Session { state: Box<State>, days: History, parts: BTreeMap<PartId, Part> },
    End(Summary),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WrittenLine {
    #[serde(flatten)]
    view: Option<SessionView>,
    hushbeat_export: Payload<Record>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReadLine<'a> {
    session_id: Option<String>,
    #[serde(borrow)]
    hushbeat_export: Payload<Option<&'a RawValue>>,
}

#[derive(Serialize, Deserialize)]
struct Payload<R> {
    version: u64,
    /// The line's `sessionId` again, since the checksum leaves that one out. Release 0.1.0 did not
    /// write it.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    record: R,
    #[serde(skip_serializing)]
    checksum: Option<String>,
}

impl BackupLine {
    pub(super) fn parse(text: &str) -> Result<Self, BackupError> {
        let line: ReadLine = serde_json::from_str(text).map_err(|_| BackupError::Changed)?;
        match line.hushbeat_export.version {
            ..=VERSION => Self::verify(text, line).ok_or(BackupError::Changed),
            _ => Err(BackupError::Newer),
        }
    }

    fn verify(
        text: &str,
        ReadLine { session_id, hushbeat_export: payload }: ReadLine,
    ) -> Option<Self> {
        if payload.checksum? != checksum(text.as_bytes())? {
            return None;
        }
        let canonical = |id: &str| Some(id.parse::<SessionId>().ok()?.to_string());
        Some(match serde_json::from_str(payload.record?.get()).ok()? {
            Record::Start => Self::Start,
            Record::Secret(secret) => Self::Secret(Secret(secret)),
            Record::Deleted(id) => Self::Deleted(canonical(&id)?),
            Record::PublishedWeek { monday, document } => Self::PublishedWeek(monday, document),
            Record::Session { state, days, parts } => {
                let id = canonical(&session_id?)?;
                if payload.id.is_some_and(|written| written != id) {
                    return None;
                }
                Self::Session(Session { id, state, history: days, parts })
            }
            Record::End(summary) => Self::End(summary),
        })
    }

    /// Appends the line, with its end. It says whether it could: a stored document may be damaged.
    pub(super) fn write(self, liveness: Liveness, out: &mut Vec<u8>) -> bool {
        let (mut view, mut id) = (None, None);
        let (version, record) = match self {
            Self::Start => (2, Record::Start),
            Self::Secret(secret) => (1, Record::Secret(secret.0)),
            Self::Deleted(id) => (1, Record::Deleted(id)),
            Self::PublishedWeek(monday, document) => {
                (3, Record::PublishedWeek { monday, document })
            }
            Self::Session(session) => {
                view = Some(session.view(liveness));
                id = Some(session.id);
                let Session { state, history: days, parts, .. } = session;
                (1, Record::Session { state, days, parts })
            }
            Self::End(summary) => (2, Record::End(summary)),
        };
        let hushbeat_export = Payload { version, id, record, checksum: None };
        let line = serde_json::to_vec(&WrittenLine { view, hushbeat_export }).unwrap_or_default();
        // The checksum becomes the last member of the line's last object.
        let Some((open, checksum)) = line.strip_suffix(b"}}").zip(checksum(&line)) else {
            return false;
        };
        out.extend_from_slice(open);
        out.extend_from_slice(format!(",\"checksum\":\"{checksum}\"}}}}\n").as_bytes());
        true
    }
}
