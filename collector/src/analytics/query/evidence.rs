//! What verdicts rest on: each deployment's value in some measures, summed by model and GPU.
//!
//! One deployment's sessions and requests resemble each other, so it gives one value, however many
//! it has. A session without a deployment id is a deployment of its own.

mod observe;
mod sample;

use std::collections::BTreeMap;

pub(crate) use self::observe::Measure;
pub(crate) use self::sample::{Moments, Sample};
use self::sample::{Observation, Sampler};
use super::grouping::{Grouped, Grouping, Selector};
use super::tally::{Contribution, Count};
use crate::analytics::scan::{Aggregate, Frame, Span};
use crate::analytics::segment::{Column, Number};
use crate::analytics::worker::Snapshot;
use crate::analytics::{Dimension, Filter, Phase, Scan};
use crate::session::{MODEL, Runtime};
use crate::store::StoreError;

/// Pairs of a model and a GPU that one query may hold.
const MAX_CELLS: usize = 20_000;

/// The sessions that run one model on one kind of GPU. `None` is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell {
    pub(crate) model: Option<String>,
    pub(crate) gpu: Option<String>,
}

#[derive(Default)]
pub(crate) struct Evidence {
    /// For each measure that was asked for, in their order.
    pub(crate) samples: Vec<BTreeMap<Cell, Sample>>,
    pub(crate) traffic: BTreeMap<Cell, Traffic>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Traffic {
    pub(crate) requests: u64,
    /// Sessions at each of the two levels that report usage.
    pub(crate) full: u64,
    pub(crate) coarse: u64,
}

impl Scan {
    /// A session with fewer than `fewest_requests` gives no errors and no latency.
    pub(crate) async fn evidence(
        self,
        filter: &Filter,
        measures: &[Measure],
        fewest_requests: u64,
    ) -> Result<Evidence, StoreError> {
        let selector = Selector::new(filter, false);
        let by = |model| [model, "gpuName"].map(|name| Dimension::built_in(name).clone());
        let mut phases: Vec<(Phase, Grouping)> = Vec::new();
        for measure in measures {
            if let Measure::Latency(phase, _) = measure
                && phases.iter().all(|(known, _)| known.name != phase.name)
            {
                // In a process with both runtimes, `model` names only one of its two.
                let model = match phase.runtime {
                    Runtime::Llm => "architectureClassName",
                    Runtime::VisualGen => "modelId",
                };
                let selector = selector.clone().covered_by(&Column::Bins(*phase));
                phases.push((*phase, Grouping::new(selector, &by(model))));
            }
        }
        let gathering = Gathering {
            sessions: Grouping::new(selector, &by(MODEL)),
            phases,
            traffic: Vec::new(),
            fewest_requests: fewest_requests as f64,
            measures: measures.iter().map(|measure| (*measure, Sampler::default())).collect(),
        };
        self.run(gathering).await
    }
}

#[derive(Clone)]
struct Gathering {
    sessions: Grouping,
    phases: Vec<(Phase, Grouping)>,
    /// By group of `sessions`.
    traffic: Vec<Traffic>,
    fewest_requests: f64,
    measures: Vec<(Measure, Sampler)>,
}

impl Aggregate for Gathering {
    type Output = Evidence;

    fn span(&self) -> Option<Span> {
        Some(self.sessions.selector.span)
    }

    fn add(&mut self, frame: &Frame) -> Result<(), StoreError> {
        let Grouped { rows, groups } = self.sessions.group(frame)?;
        if rows.is_empty() {
            return Ok(());
        }
        let (hashes, contributions) =
            (frame.numbers(Number::DEPLOYMENT_HASH)?, Contribution::of_rows(frame)?);
        self.traffic.resize(self.sessions.groups.len(), Traffic::default());
        for (row, group) in rows.iter().zip(&groups) {
            let (sum, session) =
                (&mut self.traffic[*group as usize], &contributions[*row as usize]);
            sum.requests = sum.requests.saturating_add(session.requests());
            sum.coarse += u64::from(session.is(Count::Coarse));
            sum.full += u64::from(!session.is(Count::Coarse) & !session.is(Count::Inventory));
        }
        let is_too_small =
            |seen: Observation| 0.0 < seen.weight && seen.weight < self.fewest_requests;
        for (measure, sampler) in &mut self.measures {
            observe::sessions(frame, &rows, *measure, |at, observation| {
                if !(measure.is_of_requests() && is_too_small(observation)) {
                    sampler.add(groups[at], hashes[rows[at] as usize], observation);
                }
            })?;
        }
        for (phase, grouping) in &mut self.phases {
            let Grouped { rows, groups } = grouping.group(frame)?;
            observe::bins(frame, &rows, *phase, |at, bins| {
                for (measure, sampler) in &mut self.measures {
                    if let Measure::Latency(of, percent) = measure
                        && of.name == phase.name
                        && let Some(observation) = observe::percentile(*phase, bins, *percent)
                        && !is_too_small(observation)
                    {
                        sampler.add(groups[at], hashes[rows[at] as usize], observation);
                    }
                }
            })?;
        }
        Ok(())
    }

    fn fullness(&self) -> f64 {
        self.sessions.groups.len() as f64 / MAX_CELLS as f64
    }

    fn finish(self, _: &Snapshot) -> Result<Evidence, StoreError> {
        let samples = self.measures.into_iter().map(|(measure, sampler)| {
            let of_phase = self.phases.iter().find(
                |(phase, _)| matches!(measure, Measure::Latency(of, _) if of.name == phase.name),
            );
            let cells = cells(of_phase.map_or(&self.sessions, |(_, grouping)| grouping));
            cells.zip(sampler.finish()).filter(|(_, sample)| !sample.is_empty()).collect()
        });
        Ok(Evidence {
            samples: samples.collect(),
            traffic: cells(&self.sessions).zip(self.traffic).collect(),
        })
    }
}

fn cells(grouping: &Grouping) -> impl Iterator<Item = Cell> {
    grouping.groups.iter().map(|(key, _)| {
        let values = grouping.values(*key);
        let name = |position: usize| values[position].as_str().map(str::to_owned);
        Cell { model: name(0), gpu: name(1) }
    })
}
