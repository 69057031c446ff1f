//! What the targets under `fuzz/` run. Beyond not panicking, no text of the input may get through.

mod api;

use std::sync::LazyLock;

use hushbeat_schemas::{Manifest, Manifests, OperatorLabels, Version};
use percent_encoding::percent_decode_str;
use url::Url;

pub use self::api::Api;
use crate::http::{Role, parse_tokens};
use crate::intake::Format;
use crate::session::{Arrival, Liveness, Session, Usage};
use crate::store::Location;
use crate::transfer::{BackupLine, Completeness, Entry, checksum, records};

/// The fuzzers' dictionary has this word, and no vocabulary, manifest or safe shape does.
const CANARY: &str = "zqcanary";

const LIVENESS: Liveness = Liveness { now_ms: 1_800_000_000_000, silent_after_ms: None };

static MANIFESTS: LazyLock<Manifests> = LazyLock::new(|| {
    let mut manifests = Manifests::built_in();
    manifests.list_label("team=search".parse().expect("it is a label"));
    manifests
});

/// Takes `body` as `/v1.1/events/json` would, and as `/ingest/vllm` would.
pub fn envelope(body: &[u8]) {
    for format in [Format::Envelope, Format::Vllm] {
        match format.parse(body, &MANIFESTS, |at| Arrival { at, source: None }) {
            Ok(kept) => {
                assert_clean(&format!("{:?} {:?} {}", kept.report, kept.notes, kept.version))
            }
            Err(violation) => assert_clean(&format!("{violation} {}", violation.version)),
        }
    }
}

/// Reads `file` as `import` would.
pub fn import(file: &[u8]) {
    let (mut last_line, mut completeness) = (1, Completeness::default());
    for (line, record) in records(file, &MANIFESTS) {
        assert!(line >= last_line, "lines run backwards");
        last_line = line;
        match record.map(|record| record.entry) {
            Ok(Entry::Report(report)) => assert_clean(&format!("{report:?}")),
            Ok(Entry::Backup(line)) => {
                assert_clean(&format!("{line:?} {:?}", completeness.add(&line)));
            }
            Err(cause) => assert_clean(&cause.to_string()),
        }
    }
}

/// Reads `bytes` as each thing that a collector has stored, as if its checksum were right.
pub fn stored(bytes: &[u8]) {
    crate::analytics::copy_column(bytes);
    drop(Usage::from_record(bytes));
    if let Ok(session) = Session::from_record("0".repeat(32), bytes) {
        assert!(session.to_record().is_ok(), "what was read cannot be written");
        drop(session.view(LIVENESS));
    }
    // The seeds have this word where a line has its checksum.
    let Some((line, checksum)) = str::from_utf8(bytes).ok().zip(checksum(bytes)) else { return };
    for (_, record) in records(line.replace("CHECKSUM", &checksum).as_bytes(), &MANIFESTS) {
        if let Ok(Entry::Backup(BackupLine::Session(mut session))) = record.map(|it| it.entry) {
            session.pull_back_to(LIVENESS.now_ms);
            drop(session.view(LIVENESS));
        }
    }
}

/// Reads `text` as each thing that a maintainer or an operator types. It opens no database.
pub fn configuration(text: &[u8]) {
    let Ok(text) = str::from_utf8(text) else { return };
    database_url(text);
    for role in [Role::Ingest, Role::Read] {
        if let Err(cause) = parse_tokens(role, text) {
            assert_clean(&format!("{cause:#}"));
        }
    }
    if let Ok(labels) = text.parse::<OperatorLabels>() {
        assert_eq!(labels.to_string().parse(), Ok(labels));
    }
    if let Ok(manifest) = Manifest::from_json(text) {
        let written = Manifest::from_json(&manifest.to_json());
        assert_eq!(written.ok().as_ref(), Some(&manifest), "it is not read back as it was");
        assert!(!manifest.changes_since(&manifest).is_breaking());
        drop(manifest.changes_since(MANIFESTS.by_name("vllm").expect("it is built in")));
        for metric in manifest.metrics.values() {
            let words = metric.words();
            assert!((0..words.len()).all(|at| !words[..at].contains(&words[at])), "{words:?}");
            let _ = metric.has_expired_in(&Version::new("1.0.0"));
        }
    }
}

fn database_url(text: &str) {
    let url = Url::parse(text.trim()).ok();
    let options = Vec::from_iter(url.iter().flat_map(Url::query_pairs));
    // Their values name files, which would be read.
    if options.iter().any(|(name, _)| name.contains("root") || name == "ssl-ca") {
        return;
    }
    let shown = Location::parse(text).map_or_else(|cause| cause.to_string(), |at| at.to_string());
    let in_options = options.iter().filter(|(name, _)| name == "password");
    let passwords = in_options.map(|(_, value)| &**value).chain(url.iter().flat_map(Url::password));
    let in_passwords: usize = passwords.map(|password| password.matches(CANARY).count()).sum();
    let is_server = url.as_ref().is_some_and(|url| url.scheme().starts_with("postgres"));
    let decoded = percent_decode_str(url.as_ref().map_or("", Url::as_str)).decode_utf8_lossy();
    if is_server && in_passwords > 0 && in_passwords == decoded.matches(CANARY).count() {
        assert_clean(&shown);
    }
}

fn assert_clean(kept: &str) {
    assert!(!kept.contains(CANARY), "a sender's text got through: {kept}");
}
