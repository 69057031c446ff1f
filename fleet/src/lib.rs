//! A seeded, synthetic fleet of any size over 90 days, as envelopes for `import`.
//!
//! Popularity is skewed, releases spread, some deployments are disaggregated and some starts
//! fail. Two things are planted for the dashboards to tell apart: one release is slower on one
//! GPU, and the release before it is merely run on slower GPUs.
//!
//! This library is internal to hushbeat and has no stable API.

mod catalog;
mod config;
mod dice;
mod extras;
mod plan;
mod reports;
mod totals;
mod traffic;

use std::io::{self, Write};

use hushbeat_schemas::Manifests;
use jiff::Timestamp;

use dice::Dice;
pub use extras::LABELS;
pub use totals::{Planted, Tally, Totals};

const DAY_SEC: i64 = 86_400;

/// What to generate. The same size, seed and end give the same bytes.
#[derive(Clone, Copy, Debug)]
pub struct Fleet {
    sessions: u64,
    seed: u64,
    end: Timestamp,
    has_extras: bool,
}

impl Fleet {
    /// A fleet of exactly this many sessions, whose 90 days end now.
    pub fn new(sessions: u64) -> Self {
        Self { sessions, seed: 1, end: Timestamp::now(), has_extras: false }
    }

    /// Another fleet of the same kind.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the moment at which the sessions that are still running are live.
    pub fn ending_at(self, end: Timestamp) -> Self {
        Self { end, ..self }
    }

    /// Adds [`LABELS`], the manifests' declared metrics and hardware details to the reports.
    pub fn with_extras(self) -> Self {
        Self { has_extras: true, ..self }
    }

    /// Writes one envelope a line, a session at a time, in memory that does not grow with the size.
    pub fn write(self, out: impl Write) -> io::Result<Totals> {
        let mut out = io::BufWriter::with_capacity(1 << 16, out);
        let manifests = Manifests::built_in();
        let mut dice = Dice::new(self.seed);
        let mut totals = Totals::default();
        while totals.sessions < self.sessions {
            let room = self.sessions - totals.sessions;
            totals.deployments += 1;
            for session in plan::deployment(&mut dice, self.end.as_second(), room) {
                let manifest = manifests
                    .by_name(session.release.product)
                    .ok_or_else(|| io::Error::other("a product has no built-in manifest"))?;
                totals.add_session(&session);
                let reports = reports::of(&session, manifest, self.has_extras, &mut dice);
                for (envelope, increase) in reports {
                    totals.add_report(&session, &increase);
                    serde_json::to_writer(&mut out, &envelope)?;
                    out.write_all(b"\n")?;
                }
            }
        }
        out.flush()?;
        Ok(totals)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use hushbeat_schemas::Envelope;

    use super::*;

    fn generate(sessions: u64, seed: u64) -> String {
        let end = "2026-03-10T12:00:00Z".parse().unwrap();
        let mut bytes = Vec::new();
        Fleet::new(sessions).seed(seed).ending_at(end).write(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn a_fleet_has_its_size_and_loses_nothing_to_validation() {
        let manifests = Manifests::built_in();
        for size in [0, 1, 3, 150] {
            let mut sessions = BTreeSet::new();
            for line in generate(size, 7).lines() {
                let parsed = Envelope::parse(line.as_bytes(), &manifests).unwrap();
                assert!(parsed.notes.is_empty(), "{:?} in {line}", parsed.notes);
                let sent = parsed.envelope.sent_at.to_string();
                assert!(("2025-12-11".."2026-03-10T12:00:01").contains(&sent.as_str()), "{sent}");
                sessions.insert(parsed.envelope.session_id);
            }
            assert_eq!(sessions.len() as u64, size);
        }
    }

    #[test]
    fn the_seed_decides_the_fleet() {
        assert_eq!(generate(10, 1), generate(10, 1));
        assert_ne!(generate(10, 1), generate(10, 2));
    }
}
