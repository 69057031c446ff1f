//! A file of reports in plain sentences: the answer of `telemetry explain`.
//!
//! It reads the JSON as it stands, not as a collector would keep it, so that nothing is left out.

mod facts;
mod reports;
mod wording;

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use hushbeat_schemas::{Level, Manifest, Manifests};
use serde_json::Value;

use self::facts::{Dictionary, Fact};
use self::reports::Reports;
use self::wording::plain;
use crate::{Config, sample};

/// Facts that are remembered, so as not to repeat them. Past this, they are all told again.
const REMEMBERED_FACTS: usize = 100_000;

impl Config {
    /// Puts a file of reports into plain sentences, such as one that `HUSHBEAT_COPY` named.
    ///
    /// It says each fact once for a session, and again when it changes. The reports may be one a
    /// line, indented, or in an array. It holds one report in memory at a time.
    ///
    /// # Errors
    /// If the file cannot be read, or holds anything but reports. All that it does hold has been
    /// explained by then. A reader of `output` that leaves early is no error.
    pub fn explain(&self, file: &Path, output: impl Write) -> io::Result<()> {
        let mut manifests = Manifests::built_in();
        self.manifest.iter().for_each(|own| manifests.insert(Manifest::clone(own)));
        let mut output = BufWriter::new(output);
        let explained = explain(file, &manifests, &mut output);
        match explained.and(output.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            done => done.map_err(|e| io::Error::new(e.kind(), format!("{}: {e}", file.display()))),
        }
    }
}

fn explain(file: &Path, manifests: &Manifests, output: &mut impl Write) -> io::Result<()> {
    let mut reports = Reports::new(File::open(file)?)?;
    let (dictionary, mut told) = (Dictionary::new(), Told::default());
    while let Some((number, report)) = reports.next()? {
        let manifest = report["clientId"].as_str().and_then(|id| manifests.by_client_id(id));
        writeln!(output, "Report {number}. {}", heading(&report, manifest))?;
        let (mut repeats, session) = (0, report["sessionId"].to_string());
        for fact in dictionary.facts(&report, manifest) {
            match told.sentence(&session, number, &fact) {
                Said::Anew(sentence) => writeln!(output, "  {sentence}")?,
                Said::InThisReport => {}
                Said::Earlier => repeats += 1,
            }
        }
        if repeats > 0 {
            writeln!(output, "  Its {repeats} other facts are as this session last gave them.")?;
        }
        writeln!(output)?;
    }
    reports.finish()
}

fn heading(report: &Value, manifest: Option<&Manifest>) -> String {
    let events = || report["events"].as_array().into_iter().flatten();
    let has = |name: &str| events().any(|e| e["name"].as_str().is_some_and(|n| n.ends_with(name)));
    let news = if has("exit_report") {
        "says how it ended"
    } else if has("initial_report") {
        "describes itself"
    } else if has("heartbeat") {
        "says that it is still running"
    } else if has("hushbeat_check") {
        "tries the way to its collector"
    } else {
        "says how far it has come"
    };
    let product = manifest.map_or_else(|| plain(&report["clientId"]), |m| m.name.clone());
    let (time, session) = (plain(&report["sentTs"]), plain(&report["sessionId"]));
    let mut heading = format!("At {time}, session {session} of {product} {news}.");
    let level = events().find_map(|event| event["parameters"]["level"].as_str());
    heading += match level.map(Level::from_text) {
        _ if !has("hushbeat_usage") => "",
        None | Some(Level::Full) => " Its level is full: its numbers are exact.",
        Some(Level::Inventory) => " Its level is inventory: any count of usage is a blank.",
        Some(_) => " Its level is coarse: usage moves by 50 requests or more, and is rounded down.",
    };
    if report.get(sample::MARK).is_some() {
        heading += " This is a preview, and its usage is made up.";
    }
    heading
}

/// What has been said of each session, by hashes so that long values take no room.
#[derive(Default)]
struct Told {
    hasher: RandomState,
    facts: HashMap<u64, LastTold>,
}

struct LastTold {
    report: u64,
    value: u64,
    total: Option<u64>,
}

enum Said {
    Anew(String),
    /// The events of one report repeat some of each other's fields.
    InThisReport,
    Earlier,
}

impl Told {
    fn sentence(&mut self, session: &str, report: u64, fact: &Fact) -> Said {
        if self.facts.len() >= REMEMBERED_FACTS {
            self.facts.clear();
        }
        let Fact { subject, value, field, total } = fact;
        let now = LastTold { report, value: self.hasher.hash_one(value), total: *total };
        let (key, hash) = (self.hasher.hash_one((session, subject)), now.value);
        let rise = match self.facts.insert(key, now) {
            Some(last) if last.value == hash && last.report == report => return Said::InThisReport,
            Some(last) if last.value == hash => return Said::Earlier,
            last => last.and_then(|last| total.as_ref()?.checked_sub(last.total?)),
        };
        let rise = rise.map_or(String::new(), |rise| format!(", which is {rise} more"));
        Said::Anew(format!("{subject}: {value}{rise}. [{field}]"))
    }
}
