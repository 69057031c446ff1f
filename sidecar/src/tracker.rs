//! Follows each series from scrape to scrape: what it has gained, and whether the engine restarted.

use std::collections::HashMap;

use crate::reading::{Histogram, MOST_SAMPLES, Reading, SeriesId};
use crate::totals::Totals;

/// The highest value of each series of one run of an engine. A series that is missing from a reply,
/// or is lower in it, keeps its value here, so nothing is counted twice when it comes back.
#[derive(Default)]
pub(crate) struct Tracker {
    started: Option<f64>,
    counters: HashMap<SeriesId, u64>,
    histograms: HashMap<SeriesId, Histogram>,
    /// Counters and buckets. Labels that keep changing must not grow them without end.
    size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Continuity {
    SameRun,
    /// Counts fell, or vanished while the engine was away, and it does not say when it started.
    LooksRestarted,
    Restarted,
    /// A process that started earlier than the one before, as behind a load balancer.
    OlderProcess,
}

impl Tracker {
    /// `was_down` says that its port has been closed since the last reading.
    pub(crate) fn compare(&self, reading: &Reading, was_down: bool) -> Continuity {
        if let (Some(before), Some(now)) = (self.started, reading.started) {
            return match now - before {
                later if later > 1.0 => Continuity::Restarted,
                // llama.cpp counts from the machine's boot.
                earlier if earlier < -1.0 && was_down => Continuity::Restarted,
                earlier if earlier < -1.0 => Continuity::OlderProcess,
                _ if was_down && self.has_fallen(reading, was_down) => Continuity::LooksRestarted,
                _ => Continuity::SameRun,
            };
        }
        match self.has_fallen(reading, was_down) || (was_down && self.is_idle()) {
            true => Continuity::LooksRestarted,
            false => Continuity::SameRun,
        }
    }

    fn has_fallen(&self, reading: &Reading, was_down: bool) -> bool {
        self.counters.iter().any(|(id, highest)| match reading.counters.get(id) {
            Some(counter) => counter.value < *highest,
            None => was_down && *highest > 0,
        })
    }

    fn is_idle(&self) -> bool {
        self.counters.values().all(|highest| *highest == 0)
    }

    /// Adds to `totals` what each series has gained. A new one has gained all that it holds.
    pub(crate) fn advance(&mut self, reading: Reading, totals: &mut Totals) {
        self.started = reading.started.or(self.started);
        for (id, counter) in &reading.counters {
            if self.counters.contains_key(id) || self.make_room(1) {
                let highest = self.counters.entry(*id).or_default();
                totals.add_counter(counter, raise(highest, counter.value));
            }
        }
        for (id, mut now) in reading.histograms {
            // Without its last bucket it was cut short.
            if now.buckets.last().is_none_or(|(edge, _)| edge.is_finite()) {
                continue;
            }
            if !self.histograms.contains_key(&id) && self.make_room(now.buckets.len()) {
                let buckets = now.buckets.iter().map(|(edge, _)| (*edge, 0)).collect();
                self.histograms.insert(id, Histogram { of: now.of, buckets, sum: Some(0.0) });
            }
            let highest = self.histograms.get_mut(&id);
            if let Some(highest) = highest.filter(|highest| edges(highest).eq(edges(&now))) {
                keep_gain(highest, &mut now);
                totals.add_histogram(&now);
            }
        }
    }

    fn make_room(&mut self, values: usize) -> bool {
        self.size = self.size.saturating_add(values);
        self.size <= MOST_SAMPLES
    }
}

fn edges(histogram: &Histogram) -> impl Iterator<Item = f64> {
    histogram.buckets.iter().map(|(edge, _)| *edge)
}

/// Returns by how much `highest` rose.
fn raise(highest: &mut u64, value: u64) -> u64 {
    let gain = value.saturating_sub(*highest);
    *highest += gain;
    gain
}

/// Raises `highest` to `now`, and leaves in `now` only what is new.
fn keep_gain(highest: &mut Histogram, now: &mut Histogram) {
    for ((_, highest), (_, count)) in highest.buckets.iter_mut().zip(&mut now.buckets) {
        *count = raise(highest, *count);
    }
    let sum = now.sum;
    now.sum = sum.zip(highest.sum).map(|(now, before)| now - before);
    highest.sum = sum;
}
