//! One measure on two sides, in one part of the fleet: how far apart they are, and how surely.

use serde::Serialize;
use utoipa::ToSchema;

use super::measures::Family;
use super::significance::{self, Stratum};
use crate::analytics::{Cell, Measure, Moments, Sample};

/// What each side needs before anything is said of it.
pub(super) const FEWEST_DEPLOYMENTS: u64 = 5;

/// A rise this unlikely, or of this share, is no all-clear even where it is not proven.
const SUSPICIOUS_P: f64 = 0.05;
const SUSPICIOUS_RISE: f64 = 0.25;

/// With more than this share of events in cells that cannot be paired, all cells are taken as one.
const MOST_UNPAIRED_EVENTS: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Worse,
    Better,
    Unknown,
    Same,
}

/// Why there is no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Doubt {
    /// It looks worse, but chance may explain that.
    Inconclusive,
    /// A slowdown could hide within the engine's latency buckets.
    CoarseBuckets,
    /// The senders cannot see it, hold it back, or have not said.
    Unobserved,
    /// An unknown or unlisted model may be many models.
    MixedModels,
    /// One side has too few deployments.
    TooFew,
}

/// A cell's samples on the baseline's side and on the candidate's.
pub(super) type Pair<'a> = (&'a Cell, [Sample; 2]);

#[derive(Clone, Copy)]
pub(super) struct Contrast {
    family: Family,
    /// Of the cells that were compared or, if there are none, of all.
    pub(super) sides: [Sample; 2],
    /// Each side's least and greatest value: a share, or seconds. NaN for an empty side.
    pub(super) low: [f64; 2],
    pub(super) high: [f64; 2],
    /// Why no test was made.
    obstacle: Option<Doubt>,
    is_partly_unseen: bool,
    /// Each is 1 unless the change is large enough to count.
    pub(super) p_worse: f64,
    pub(super) p_better: f64,
}

impl Contrast {
    pub(super) fn new(measure: Measure, pairs: &[Pair]) -> Self {
        let family = Family::of(measure);
        let is_comparable = |cell: &Cell| {
            family != Family::Latency || cell.model.as_ref().is_some_and(|model| model != "other")
        };
        let all = total(pairs.iter().map(|(_, sides)| *sides));
        let comparable = pairs.iter().filter(|(cell, _)| is_comparable(cell));
        let mut strata = Vec::from_iter(comparable.map(|(_, sides)| *sides));
        let has_comparable = !strata.is_empty();
        if family.is_event() && has_unpaired_events(&strata) {
            strata = vec![all];
        }
        strata.retain(|sides| sides.iter().all(|side| side.deployments() > 0));

        let has_enough =
            |sides: [Sample; 2]| sides.iter().all(|side| side.deployments() >= FEWEST_DEPLOYMENTS);
        let (paired, candidate) = (total(strata.iter().copied()), all[1]);
        // Starts that failed before they named a model are all failures, however few they are.
        let has_only_early_failures = family == Family::FailedStarts
            && pairs.iter().all(|(cell, _)| cell.model.is_none())
            && all.iter().all(|side| side.low.sum >= side.low.count);
        let obstacle = match has_enough(paired) && !has_only_early_failures {
            true => None,
            false if !has_comparable => Some(Doubt::MixedModels),
            false if all.iter().any(|side| side.unseen > side.deployments()) => {
                Some(Doubt::Unobserved)
            }
            false => Some(Doubt::TooFew),
        };
        let bounds = |bound: fn(&Sample) -> Moments| match strata.is_empty() {
            true => all.map(|side| bound(&side).sum / bound(&side).count),
            false => significance::means(&select(&strata, [bound; 2])),
        };
        let (low, high) = (bounds(|sample| sample.low), bounds(|sample| sample.high));
        let (low, high) = match family {
            Family::Latency => (low.map(f64::exp), high.map(f64::exp)),
            _ => (low, low),
        };
        let (p_worse, p_better) = match obstacle {
            None => (p_worse(family, &strata), p_better(family, &strata)),
            Some(_) => (1.0, 1.0),
        };
        // Every fleet has a few sessions whose start or end is unknown, or that hold usage back.
        let expected = if family.is_event() { candidate.unseen } else { candidate.held_back };
        let tolerated = expected.min(candidate.deployments());
        let is_partly_unseen = candidate.unseen > tolerated;
        let sides = if strata.is_empty() { all } else { paired };
        Self { family, sides, low, high, obstacle, is_partly_unseen, p_worse, p_better }
    }

    pub(super) fn was_tested(&self) -> bool {
        self.obstacle.is_none()
    }

    /// A change needs a p of at most `alpha`.
    pub(super) fn verdict(&self, alpha: f64) -> Result<Verdict, Doubt> {
        let is_large = self.low[1] >= self.family.least_change() * self.high[0];
        let is_suspicious = self.family == Family::Latency
            || self.p_worse <= SUSPICIOUS_P
            || self.low[1] - self.high[0] >= SUSPICIOUS_RISE;
        let may_be_slower = self.high[1] >= self.family.least_change() * self.low[0];
        match self.obstacle {
            Some(doubt) => Err(doubt),
            None if self.p_worse <= alpha => Ok(Verdict::Worse),
            None if is_large && is_suspicious => Err(Doubt::Inconclusive),
            None if self.is_partly_unseen => Err(Doubt::Unobserved),
            None if self.p_better <= alpha => Ok(Verdict::Better),
            None if self.family == Family::Latency && may_be_slower => Err(Doubt::CoarseBuckets),
            None => Ok(Verdict::Same),
        }
    }
}

fn total(sides: impl Iterator<Item = [Sample; 2]>) -> [Sample; 2] {
    sides.fold(Default::default(), |sum, more| [sum[0].plus(more[0]), sum[1].plus(more[1])])
}

/// A start that fails early names no model or GPU, so its cell has only failures. Pairing by cell
/// would compare those with each other, and find nothing however many there are.
fn has_unpaired_events(strata: &[[Sample; 2]]) -> bool {
    let events = |sides: &[Sample; 2]| sides[0].low.sum + sides[1].low.sum;
    let unpaired = strata.iter().filter(|[baseline, _]| baseline.low.sum >= baseline.low.count);
    unpaired.map(events).sum::<f64>()
        > MOST_UNPAIRED_EVENTS * strata.iter().map(events).sum::<f64>()
}

fn select(strata: &[[Sample; 2]], bounds: [fn(&Sample) -> Moments; 2]) -> Vec<Stratum> {
    let chosen = strata.iter().map(|[first, second]| [bounds[0](first), bounds[1](second)]);
    chosen.filter(|sides| sides.iter().all(|side| side.count >= 0.5)).collect()
}

/// Latency must be worse wherever in their buckets the samples lie. A running session counts as
/// sound, which favours the newer release: it has had less time to fail.
fn p_worse(family: Family, strata: &[[Sample; 2]]) -> f64 {
    let baseline: fn(&Sample) -> Moments =
        if family.is_event() { |sample| sample.low } else { |sample| sample.high };
    p_of_rise(family, &select(strata, [baseline, |sample| sample.low]))
}

/// For the same reason, fewer events count only if they are also fewer among sessions that ended.
fn p_better(family: Family, strata: &[[Sample; 2]]) -> f64 {
    let swapped = Vec::from_iter(strata.iter().map(|[first, second]| [*second, *first]));
    let p = p_worse(family, &swapped);
    if !family.is_event() {
        return p;
    }
    let ended: fn(&Sample) -> Moments =
        |Sample { low, high, .. }| Moments { count: low.count - (high.sum - low.sum), ..*low };
    p.max(p_of_rise(family, &select(&swapped, [ended; 2])))
}

/// 1 unless the second side is higher by the family's least change.
fn p_of_rise(family: Family, strata: &[Stratum]) -> f64 {
    let ([first, second], factor) = (significance::means(strata), family.least_change());
    match family {
        Family::Latency if second - first >= factor.ln() => significance::of_logarithms(strata),
        Family::Latency => 1.0,
        Family::Errors if second >= factor * first => significance::of_shares(strata),
        _ if second >= factor * first => significance::of_events(strata),
        _ => 1.0,
    }
}
