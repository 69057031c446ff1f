//! Reads a file of envelopes, vLLM bodies or exported sessions, telling each record's kind itself.

use std::collections::BTreeMap;
use std::io::Read;

use hushbeat_schemas::{Manifests, OTHER, Violation};
use serde::de::IgnoredAny;

use super::backup::{BackupError, BackupLine};
use super::load::Entry;
use super::split::{Broken, Splitter};
use crate::intake::Format;
use crate::intake::REPORT_BYTES;
use crate::intake::text;
use crate::session::Arrival;

/// A record that may be stored.
#[derive(Debug)]
pub(crate) struct Record {
    pub(crate) entry: Entry,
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

fn parse(record: &[u8], manifests: &Manifests) -> Result<Record, BadRecord> {
    let text = str::from_utf8(record).map_err(|_| Broken::Encoding)?;
    let report = |format: Format| {
        if record.len() > REPORT_BYTES {
            return Err(BadRecord::TooLarge);
        }
        let accepted = format.parse(record, manifests, |at| Arrival { at, source: None })?;
        let lacks_manifest = accepted.product == OTHER;
        Ok(Record { entry: Entry::Report(accepted.report), lacks_manifest })
    };
    // Most records are good envelopes, which need no first look at their keys.
    if text.contains("eventSchemaVer")
        && let Ok(record) = report(Format::Envelope)
    {
        return Ok(record);
    }
    let keys: BTreeMap<String, IgnoredAny> =
        serde_json::from_str(text).map_err(|_| BadRecord::UnknownKind)?;
    if keys.contains_key("events") || keys.contains_key("eventSchemaVer") {
        report(Format::Envelope)
    } else if keys.contains_key("uuid") || keys.contains_key("log_time") {
        report(Format::Vllm)
    } else {
        let value = serde_json::from_str(text).map_err(|_| BadRecord::UnknownKind)?;
        let entry = Entry::Backup(BackupLine::parse(&value).ok_or(BadRecord::UnknownKind)??);
        Ok(Record { entry, lacks_manifest: false })
    }
}
