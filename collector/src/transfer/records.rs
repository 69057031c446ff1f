//! Reads a file of envelopes, vLLM bodies or exported sessions, telling each record's kind itself.

use std::collections::BTreeMap;
use std::io::Read;

use hushbeat_schemas::{Manifests, OTHER, Violation};
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::backup::{BackupError, BackupLine};
use super::load::Entry;
use super::split::{Broken, Splitter};
use crate::intake::Format;
use crate::intake::REPORT_BYTES;
use crate::intake::text;
use crate::session::{Arrival, is_future};

/// A record that may be stored.
#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) entry: Entry,
    /// Its length in the file.
    pub(crate) bytes: usize,
    /// Its product has no manifest here, so its models and settings were dropped.
    pub(crate) lacks_manifest: bool,
}

/// Why a record is left out. None quotes the record.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadRecord {
    #[error(transparent)]
    Broken(#[from] Broken),
    #[error("not an envelope, a vLLM report or a line of a hushbeat export")]
    UnknownKind,
    #[error("a report may have at most {} KiB", REPORT_BYTES / 1024)]
    TooLarge,
    #[error("`{0}` is more than a day in the future; check the sender's clock, and this machine's")]
    Future(&'static str),
    #[error("an envelope in a file needs `sentTs`, which says what day it belongs to")]
    Undated,
    #[error(transparent)]
    Refused(#[from] Violation),
    #[error(transparent)]
    Backup(#[from] BackupError),
}

/// Each record with its first line, as it is read.
pub(crate) fn records<'a>(
    source: impl Read + 'a,
    manifests: &'a Manifests,
) -> impl Iterator<Item = (u64, Result<Record, BadRecord>)> {
    let (values, failure) = match text::decode(source) {
        Ok(text) => (Some(Splitter::new(text)), None),
        Err(cause) => (None, Some((1, Err(Broken::Unreadable(cause))))),
    };
    let values = values.into_iter().flatten().chain(failure);
    values.map(|(line, value)| match value {
        Ok(record) => (line, parse(&record, manifests)),
        Err(broken) => (line, Err(broken.into())),
    })
}

/// The keys that tell a record's kind. The first of these that it has decides.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Key {
    HushbeatExport,
    #[serde(alias = "events")]
    EventSchemaVer,
    #[serde(alias = "log_time")]
    Uuid,
    #[serde(other)]
    Other,
}

fn parse(record: &[u8], manifests: &Manifests) -> Result<Record, BadRecord> {
    let text = str::from_utf8(record).map_err(|_| Broken::Encoding)?;
    let bytes = record.len();
    let report = |format: Format| {
        if bytes > REPORT_BYTES {
            return Err(BadRecord::TooLarge);
        }
        let accepted = format.parse(record, manifests, |at| Arrival { at, source: None })?;
        if !accepted.is_dated {
            return Err(BadRecord::Undated);
        }
        if is_future(accepted.report.arrived_ms(), Timestamp::now().as_millisecond()) {
            return Err(BadRecord::Future(format.time_field()));
        }
        let lacks_manifest = accepted.product == OTHER;
        Ok(Record { entry: Entry::Report(accepted.report), bytes, lacks_manifest })
    };
    // Most records are good envelopes, which need no first look at their keys.
    if text.contains("eventSchemaVer")
        && let Ok(record) = report(Format::Envelope)
    {
        return Ok(record);
    }
    let keys: BTreeMap<Key, IgnoredAny> =
        serde_json::from_str(text).map_err(|_| BadRecord::UnknownKind)?;
    match keys.into_keys().next() {
        Some(Key::HushbeatExport) => {
            let entry = Entry::Backup(BackupLine::parse(text)?);
            Ok(Record { entry, bytes, lacks_manifest: false })
        }
        Some(Key::EventSchemaVer) => report(Format::Envelope),
        Some(Key::Uuid) => report(Format::Vllm),
        Some(Key::Other) | None => Err(BadRecord::UnknownKind),
    }
}
