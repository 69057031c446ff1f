//! What the collector knows of a session, and the pure merge that builds it from reports.
//!
//! A report becomes a [`Session`] that holds only what it said. Merging two sessions keeps, of
//! each fact, the greater by rank and then by content, so neither order nor repeats matter.

mod arrival;
mod bins;
mod buckets;
mod counters;
mod day;
mod details;
mod document;
mod history;
mod increase;
mod keyed_hash;
mod part;
mod part_id;
mod plain;
mod plausible;
mod rank;
mod record;
mod report;
mod series;
mod state;
mod trailer;
mod usage;
mod view;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub(crate) use arrival::Arrival;
pub(crate) use bins::{Edge, phases, tagged_bins};
pub(crate) use buckets::BUCKET_EDGES;
pub(crate) use day::{DAY_MS, Day, Days, format_moment, is_future};
pub(crate) use details::{LABEL_PREFIX, METRIC_PREFIX};
pub(crate) use document::{Document, Members, canonical, canonical_text};
pub(crate) use history::History;
pub(crate) use increase::{BeforeMerge, FleetCounts};
pub(crate) use keyed_hash::{Secret, hex};
pub(crate) use part::{MODEL, Part, PartKind, SETTING_PREFIX};
pub(crate) use part_id::PartId;
pub(crate) use record::Damaged;
pub(crate) use report::{Description, Report};
pub(crate) use series::{FOLDED, SeriesKey, SeriesTable};
pub(crate) use state::{InitialReport, OUTCOMES, Pipeline, State};
pub(crate) use usage::{Amounts, Runtime, Usage};
pub(crate) use view::{Liveness, STATUSES, SessionView};

/// One engine process, or as much of it as one report tells.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Session {
    /// 32 hexadecimal digits.
    pub(crate) id: String,
    /// Boxed, as each day's usage is: a report moves many times on its way to the database.
    pub(crate) state: Box<State>,
    pub(crate) history: History,
    /// The parts that `state` names, as far as they have been loaded.
    pub(crate) parts: BTreeMap<PartId, Part>,
}

impl Session {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.state.merge(&other.state);
        self.history.merge(&other.history);
        self.parts.extend(other.parts.clone());
        let named = self.state.part_ids();
        self.parts.retain(|id, _| named.contains(&Some(*id)));
    }

    pub(crate) fn last_day(&self) -> Day {
        Day::of(self.state.last_seen_ms)
    }

    /// The first of its days that is at hand. The baseline is no day.
    pub(crate) fn oldest_day(&self) -> Day {
        let mut days = self.history.days().map(|(day, _)| day);
        days.find(|day| *day != Day::BASELINE).unwrap_or(self.last_day())
    }

    /// Whether every part that its state names is at hand.
    pub(crate) fn has_its_parts(&self) -> bool {
        self.state.part_ids().iter().flatten().all(|id| self.parts.contains_key(id))
    }

    /// Visits the facts of each of its parts. Of two for one dimension, the later holds.
    pub(crate) fn for_each_fact(&self, mut visit: impl FnMut(&str, &str)) {
        let named = self.state.part_ids();
        let ids = PartKind::PRECEDENCE.into_iter().rev().filter_map(|kind| named[kind as usize]);
        ids.filter_map(|id| self.parts.get(&id)).for_each(|part| part.for_each_fact(&mut visit));
    }

    /// Dates at `now_ms` whatever a wrong clock dated in the future, so that the session can fall
    /// silent and expire. It needs the whole history, and says whether anything changed.
    pub(crate) fn pull_back_to(&mut self, now_ms: i64) -> bool {
        if !is_future(self.state.last_seen_ms, now_ms) {
            return false;
        }
        self.state.last_seen_ms = now_ms;
        self.state.first_seen_ms = self.state.first_seen_ms.min(now_ms);
        self.history.end_on(Day::of(now_ms));
        true
    }

    /// The newest totals.
    pub(crate) fn usage(&self) -> &Usage {
        static NONE: LazyLock<Usage> = LazyLock::new(Usage::default);
        self.history.latest().unwrap_or(&NONE)
    }
}
