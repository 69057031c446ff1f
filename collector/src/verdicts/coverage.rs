//! How much of the candidate's traffic was judged, and so what can be said of the release.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::contrast::{Doubt, Verdict};
use super::judgement::{Level, Test};
use super::measures::Family;
use crate::analytics::{Cell, Evidence};

/// Measures that have no verdict for one model on one GPU.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Unjudged {
    #[schema(required)]
    pub(super) model: Option<String>,
    #[schema(required)]
    pub(super) gpu_name: Option<String>,
    measures: Vec<Family>,
    reason: Doubt,
    /// The candidate's, on this model and GPU. Null if they are held back.
    #[schema(required)]
    requests: Option<u64>,
    deployments: u64,
}

/// Of the pairs of a model and a GPU that the candidate ran on.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Judged)]
pub(super) struct Coverage {
    pub(super) pairs: u64,
    pub(super) judged_pairs: u64,
    /// The judged pairs' share of its requests or, if it reports none, of its deployments. One that
    /// holds its usage back counts as an average one.
    pub(super) judged_share: f64,
    /// Measures of which neither version reports anything.
    pub(super) not_reported: Vec<Family>,
    /// The candidate's deployments whose level has let none of their usage through.
    pub(super) held_back: u64,
}

impl Coverage {
    /// Also lists what was not judged, with the most traffic first.
    pub(super) fn of(tests: &[Test], candidate: &Evidence) -> (Self, Vec<Unjudged>) {
        let mut by_cell = BTreeMap::<&Cell, Vec<&Test>>::new();
        for test in tests.iter().filter(|test| test.level == Level::Pair) {
            by_cell.entry(&test.part).or_default().push(test);
        }
        let are_starts_judged = tests.iter().any(|test| {
            (test.family(), test.level) == (Family::FailedStarts, Level::All)
                && test.verdict().is_ok()
        });
        let all_requests: f64 = candidate.traffic.values().map(|cell| cell.requests as f64).sum();
        let sizes = candidate.traffic.keys().filter_map(|cell| deployments(candidate, cell));
        let reporting: u64 = sizes.map(|(all, held_back)| all - held_back).sum();
        let mean_requests = all_requests / reporting.max(1) as f64;
        let (mut coverage, mut unjudged) = (Self::default(), Vec::new());
        let (mut traffic, mut judged_traffic) = (0.0, 0.0);
        for (cell, tests) in by_cell {
            let Some((deployments, held_back)) = deployments(candidate, cell) else { continue };
            let requests = candidate.traffic.get(cell).map_or(0, |cell| cell.requests);
            let doubts = doubts(&tests, are_starts_judged);
            let weight = match all_requests > 0.0 {
                true => requests as f64 + held_back as f64 * mean_requests,
                false => deployments as f64,
            };
            let requests = (requests > 0 || held_back == 0).then_some(requests);
            coverage.held_back += held_back;
            coverage.pairs += 1;
            traffic += weight;
            if doubts.is_empty() {
                coverage.judged_pairs += 1;
                judged_traffic += weight;
            }
            unjudged.extend(doubts.into_iter().map(|(reason, measures)| {
                let Cell { model, gpu } = cell.clone();
                Unjudged { model, gpu_name: gpu, measures, reason, requests, deployments }
            }));
        }
        unjudged.sort_by_key(|entry| std::cmp::Reverse((entry.requests, entry.deployments)));
        coverage.judged_share = judged_traffic / f64::max(traffic, 1.0);
        let has_values = |test: &&Test| test.contrast.sides.iter().any(|s| s.deployments() > 0);
        let is_missing =
            |family: &Family| tests.iter().filter(has_values).all(|test| test.family() != *family);
        coverage.not_reported = Family::ALL.into_iter().filter(is_missing).collect();
        (coverage, unjudged)
    }

    pub(super) fn is_most(&self) -> bool {
        self.judged_share >= 0.5
    }

    /// The verdict on the release as a whole.
    pub(super) fn verdict(&self, tests: &[Test]) -> Verdict {
        let any = |verdict| tests.iter().any(|test| test.verdict() == Ok(verdict));
        if any(Verdict::Worse) {
            Verdict::Worse
        } else if !self.is_most() || suspicion(tests).is_some() {
            Verdict::Unknown
        } else if any(Verdict::Better) {
            Verdict::Better
        } else {
            Verdict::Same
        }
    }
}

/// The cell's deployments, and those of them whose usage is held back. `None` if it has no sample.
fn deployments(side: &Evidence, cell: &Cell) -> Option<(u64, u64)> {
    let samples = side.samples.iter().filter_map(|samples| samples.get(cell));
    let sizes = samples.map(|sample| (sample.deployments() + sample.unseen, sample.held_back));
    sizes.reduce(|most, next| (most.0.max(next.0), most.1.max(next.1)))
}

/// A measure that looks worse over the whole fleet, without proof.
pub(super) fn suspicion<'t, 'a>(tests: &'t [Test<'a>]) -> Option<&'t Test<'a>> {
    tests.iter().find(|test| test.level == Level::All && test.verdict() == Err(Doubt::Inconclusive))
}

/// The families that one cell's tests leave open, by reason.
fn doubts(tests: &[&Test], are_starts_judged: bool) -> BTreeMap<Doubt, Vec<Family>> {
    let mut doubts = BTreeMap::<_, Vec<_>>::new();
    let verdicts = |of| tests.iter().filter(move |test| test.family() == of).map(|t| t.verdict());
    let is_judged = |family| verdicts(family).any(|verdict| verdict.is_ok());
    for family in Family::ALL {
        let Some(doubt) = verdicts(family).filter_map(Result::err).min() else { continue };
        let is_excused = match (family, doubt) {
            // Servers that run for months seldom start, and a failed start may name no cell.
            (Family::FailedStarts, Doubt::TooFew) => are_starts_judged || tests.len() > 1,
            // The endings that nobody reported are judged as silence.
            (Family::FailedExits, Doubt::Unobserved | Doubt::TooFew) => is_judged(Family::Silent),
            // A phase that few deployments have does not undo the verdict on the others.
            (_, Doubt::TooFew) => is_judged(family),
            _ => false,
        };
        if !is_excused {
            doubts.entry(doubt).or_default().push(family);
        }
    }
    doubts
}
