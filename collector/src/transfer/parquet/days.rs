//! The tables `days`, `counts` and `bins`: by how much a session's usage rose on each day.
//!
//! The rules are those of `/series`, `/usage` and `/latency`. A day counts from the session's day
//! before, or from its baseline. What another session also reports counts there, and not here.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::LazyLock;

use hushbeat_schemas::{LlmScale, Scale, VisualGenScale};
use parquet::errors::Result;
use serde::{Deserialize, Serialize};

use super::table::{Cell, Kind, TableWriter};
use crate::analytics::{Group, Phase, declared_lanes};
use crate::session::{
    Amounts, Day, Days, Edge, METRIC_PREFIX, Members, Runtime, Session, State, Usage, tagged_bins,
};

/// The day is in the folder's name alone, since some readers refuse a column that repeats it.
const DAYS: [(&str, Kind); 14] = [
    ("sessionId", Kind::Text),
    ("requests", Kind::Integer),
    ("errors", Kind::Integer),
    ("promptTokens", Kind::Integer),
    ("generatedTokens", Kind::Integer),
    ("reusedTokens", Kind::Integer),
    ("gapRequests", Kind::Integer),
    ("newSessions", Kind::Integer),
    ("starts", Kind::Integer),
    ("startupFailures", Kind::Integer),
    ("failedExits", Kind::Integer),
    ("peakQueuedRequests", Kind::Integer),
    ("peakActiveRequests", Kind::Integer),
    ("saturated", Kind::Boolean),
];

const COUNTS: [(&str, Kind); 4] = [
    ("sessionId", Kind::Text),
    ("metric", Kind::Text),
    ("label", Kind::Text),
    ("count", Kind::Integer),
];

const BINS: [(&str, Kind); 5] = [
    ("sessionId", Kind::Text),
    ("phase", Kind::Text),
    ("le", Kind::Number),
    ("count", Kind::Integer),
    ("floorCount", Kind::Integer),
];

static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(Group::all);

/// A phase that happens once has its seconds in `sessions`.
static PHASES: LazyLock<Vec<Phase>> =
    LazyLock::new(|| Phase::all().into_iter().filter(|phase| phase.once.is_none()).collect());

/// A session's rows of one day, in the compact form in which they wait for their files.
#[derive(Serialize, Deserialize)]
pub(super) struct DayOfSession {
    id: String,
    /// The integer columns of `DAYS`, in their order.
    integers: Vec<Option<i64>>,
    is_saturated: bool,
    /// Each metric, with its labels that rose.
    counts: Vec<(String, Vec<(String, i64)>)>,
    /// For each of `PHASES`, by the bin's index.
    bins: Vec<BTreeMap<u16, Bin>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Bin {
    /// With samples from an engine's coarser buckets at their upper edges.
    count: i64,
    /// With those at their lower edges.
    floor_count: i64,
}

/// Cumulative counts, by metric and label.
type Counts = BTreeMap<String, BTreeMap<String, i64>>;

impl DayOfSession {
    /// One for each day of `period` on which the session reported.
    pub(super) fn all(session: &Session, period: Days) -> impl Iterator<Item = (Day, Self)> {
        let mut previous = None;
        session.history.days().filter_map(move |(day, usage)| {
            let before = previous.replace((day, usage));
            period.contains(day).then(|| (day, Self::new(session, day, usage, before)))
        })
    }

    fn new(session: &Session, day: Day, usage: &Usage, before: Option<(Day, &Usage)>) -> Self {
        let (state, none) = (&*session.state, Usage::default());
        let base = before.map_or(&none, |(_, usage)| usage);
        let amounts @ [requests, ..] = counted(usage.amounts().since(base.amounts()), state);
        let follows_gap = before.is_some_and(|(earlier, _)| earlier.leaves_gap_before(day));
        let gap_requests = requests.map(|requests| if follows_gap { requests } else { 0 });
        let (is_new, is_last) = (Day::of(state.first_seen_ms) >= day, day == session.last_day());
        let events = [
            is_new,
            is_new && state.is_start(),
            is_last && state.failed_to_start(),
            is_last && state.exited_in_failure(),
        ];
        let integers = amounts.into_iter().chain([gap_requests]);
        let integers = integers.chain(events.map(|happened| Some(happened.into())));
        let bins = |phase: &Phase| match phase.covers(state) {
            true => risen_bins(phase, usage, base),
            false => BTreeMap::new(),
        };
        Self {
            id: session.id.clone(),
            integers: integers.chain([usage.peak_queued(), usage.peak_active()]).collect(),
            is_saturated: usage.is_saturated(),
            counts: risen_counts(counts_of(usage, state), &counts_of(base, state)),
            bins: PHASES.iter().map(bins).collect(),
        }
    }
}

/// Requests, errors and the three kinds of tokens, with zero for what another session counts.
pub(super) fn counted(amounts: Amounts, state: &State) -> [Option<i64>; 5] {
    let Amounts { requests, errors, prompt_tokens, generated_tokens, reused_tokens } = amounts;
    let only_if = |counts: bool, amount: Option<i64>| amount.map(|n| if counts { n } else { 0 });
    let [requests, prompt, generated, reused] =
        [requests, prompt_tokens, generated_tokens, reused_tokens]
            .map(|amount| only_if(state.counts_requests(), amount));
    [requests, only_if(state.counts_errors(), errors), prompt, generated, reused]
}

fn counts_of(usage: &Usage, state: &State) -> Counts {
    let mut counts = Counts::new();
    for runtime in [Runtime::Llm, Runtime::VisualGen] {
        let metrics = usage.metrics(runtime);
        for group in GROUPS.iter().filter(|group| group.runtime == runtime && group.covers(state)) {
            let labels = metrics.get(group.key).map(Members::of).unwrap_or_default();
            let labels =
                labels.iter().filter_map(|(label, n)| Some((label.into(), n.parse().ok()?)));
            counts.insert(group.name(), labels.collect());
        }
    }
    for (lane, count) in declared_lanes(usage) {
        if let Some((name, label)) = lane.split_once(' ') {
            counts.entry(format!("{METRIC_PREFIX}{name}")).or_default().insert(label.into(), count);
        }
    }
    counts
}

fn risen_counts(end: Counts, base: &Counts) -> Vec<(String, Vec<(String, i64)>)> {
    let mut risen = Vec::new();
    for (metric, labels) in end {
        let earlier = |label: &String| base.get(&metric)?.get(label).copied();
        let increases = Vec::from_iter(labels.into_iter().filter_map(|(label, count)| {
            let increase = count - earlier(&label).unwrap_or(0);
            (increase > 0).then_some((label, increase))
        }));
        if !increases.is_empty() {
            risen.push((metric, increases));
        }
    }
    risen
}

fn risen_bins(phase: &Phase, end: &Usage, base: &Usage) -> BTreeMap<u16, Bin> {
    let [end, base] = [end, base].map(|usage| {
        usage.bins(phase.runtime).map(|bins| tagged_bins(bins, phase.name)).unwrap_or_default()
    });
    let mut bins = BTreeMap::<u16, Bin>::new();
    for (tagged, count) in end.iter() {
        let earlier = base.binary_search_by_key(tagged, |bin| bin.0).map_or(0, |at| base[at].1);
        let increase = i64::try_from(count.saturating_sub(earlier)).unwrap_or(i64::MAX);
        if let Some((edge, index)) = Edge::of(*tagged).filter(|_| increase > 0) {
            let bin = bins.entry(index).or_default();
            if edge != Edge::Lower {
                bin.count = increase;
            }
            if edge != Edge::Upper {
                bin.floor_count = increase;
            }
        }
    }
    bins
}

/// Infinite past the last edge. A null would sort first in some engines, and pandas would drop it.
fn upper_edge_sec<S: Scale>(index: u16) -> f64 {
    if index < S::OVERFLOW { S::upper_edge_sec(index) } else { f64::INFINITY }
}

/// One day's three files.
pub(super) struct DayWriter {
    days: TableWriter,
    counts: TableWriter,
    bins: TableWriter,
}

impl DayWriter {
    pub(super) fn new([days, counts, bins]: [File; 3]) -> Result<Self> {
        Ok(Self {
            days: TableWriter::new(days, &DAYS)?,
            counts: TableWriter::new(counts, &COUNTS)?,
            bins: TableWriter::new(bins, &BINS)?,
        })
    }

    pub(super) fn push(&mut self, day: &DayOfSession) -> Result<()> {
        use Cell::{Boolean, Integer, Number, Text};

        let integers = day.integers.iter().map(|integer| integer.map(Integer));
        let cells = [Some(Text(&*day.id))].into_iter().chain(integers);
        let cells = cells.chain([Some(Boolean(day.is_saturated))]).enumerate();
        self.days.push(cells.filter_map(|(position, cell)| Some((position, cell?))))?;

        for (metric, labels) in &day.counts {
            for (label, count) in labels {
                let cells = [Text(&*day.id), Text(metric), Text(label), Integer(*count)];
                self.counts.push(cells.into_iter().enumerate())?;
            }
        }
        for (phase, bins) in PHASES.iter().zip(&day.bins) {
            for (index, bin) in bins {
                let le = match phase.runtime {
                    Runtime::Llm => upper_edge_sec::<LlmScale>(*index),
                    Runtime::VisualGen => upper_edge_sec::<VisualGenScale>(*index),
                };
                let (count, floor_count) = (Integer(bin.count), Integer(bin.floor_count));
                let cells = [Text(&*day.id), Text(phase.name), Number(le), count, floor_count];
                self.bins.push(cells.into_iter().enumerate())?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Result<()> {
        [self.days, self.counts, self.bins].into_iter().try_for_each(TableWriter::finish)
    }
}
