//! The lines of a JSON Lines export, and their way back.
//!
//! A session's line is its JSON in the API, with one more key that holds its stored record. The
//! record is restored as it is, without the manifests that once allowed it, so a checksum makes
//! sure that it is still what a collector wrote.

use std::collections::BTreeMap;

use hushbeat_schemas::SessionId;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::session::{
    History, Liveness, Part, PartId, Secret, Session, State, canonical_text, hex,
};

/// The key that marks a line as ours.
const MARK: &str = "hushbeatExport";

/// Rises when an older release would misread a line.
const VERSION: u64 = 1;

const CHECKSUM_BYTES: usize = 8;

#[derive(Debug)]
pub(crate) enum BackupLine {
    Session(Session),
    Deleted(String),
    Secret(Secret),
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
    Session { state: Box<State>, days: History, parts: BTreeMap<PartId, Part> },
    Deleted(String),
    Secret(String),
}

impl BackupLine {
    /// `None` if the line is not from an export.
    pub(crate) fn parse(line: &Value) -> Option<Result<Self, BackupError>> {
        Some(match line.get(MARK)?["version"].as_u64() {
            Some(version) if version > VERSION => Err(BackupError::Newer),
            _ => Self::read(line.clone()).ok_or(BackupError::Changed),
        })
    }

    fn read(mut line: Value) -> Option<Self> {
        let stated = take(&mut line[MARK], "checksum")?;
        if stated != checksum(line.clone()) {
            return None;
        }
        let id = |text: &str| Some(text.parse::<SessionId>().ok()?.to_string());
        Some(match Record::deserialize(&line[MARK]["record"]).ok()? {
            Record::Session { state, days, parts } => Self::Session(Session {
                id: id(line["sessionId"].as_str()?)?,
                state,
                history: days,
                parts,
            }),
            Record::Deleted(deleted) => Self::Deleted(id(&deleted)?),
            Record::Secret(secret) => Self::Secret(Secret(secret)),
        })
    }

    /// Appends the line, with its end.
    pub(crate) fn write(self, liveness: Liveness, out: &mut Vec<u8>) {
        let (mut line, record) = match self {
            Self::Session(session) => {
                let view = json!(session.view(liveness));
                let record = Record::Session {
                    state: session.state,
                    days: session.history,
                    parts: session.parts,
                };
                (view, record)
            }
            Self::Deleted(id) => (json!({}), Record::Deleted(id)),
            Self::Secret(secret) => (json!({}), Record::Secret(secret.0)),
        };
        line[MARK] = json!({"version": VERSION, "record": record});
        line[MARK]["checksum"] = checksum(line.clone()).into();
        out.extend(line.to_string().bytes().chain(*b"\n"));
    }
}

/// Blind to the order of keys and to spacing. The id is left out, since it is checked by itself.
fn checksum(mut line: Value) -> String {
    take(&mut line, "sessionId");
    hex(&Sha256::digest(canonical_text(line))[..CHECKSUM_BYTES])
}

fn take(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}
