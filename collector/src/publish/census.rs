//! A week's exact counts, in which no engine counts more than once a day.
//!
//! An engine is a deployment, or a process without a deployment id. Only what runs at noon counts,
//! so a process that restarts 500 times, and is 500 sessions, still counts once at most.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::answers::Answers;
use super::week::Week;
use crate::analytics::Run;
use crate::session::{DAY_MS, Day};
use crate::store::Subject;

/// Engine-days.
pub(super) type Counts = BTreeMap<Subject, i64>;

pub(super) struct Census {
    pub(super) runs: Vec<Run>,
    /// By each run's `profile`.
    pub(super) answers: Vec<Answers>,
}

/// The days at whose noon a session ran. A noon counts if it is after the first report and not after
/// the last, so that of two sessions that meet at noon only one has it.
fn days_of(run: &Run) -> std::ops::RangeInclusive<Day> {
    let last_noon_by = |moment_ms: i64| Day::of(moment_ms - DAY_MS / 2);
    Day(last_noon_by(run.first_seen_ms).0 + 1)..=last_noon_by(run.last_seen_ms)
}

/// Whether a session ran at any noon.
pub(super) fn can_count(run: &Run) -> bool {
    !days_of(run).is_empty()
}

impl Census {
    pub(super) fn count(&self, week: Week) -> Counts {
        let mut counts = HashMap::<_, i64>::default();
        for day in week.days() {
            for (profile, engines) in self.engines_on(day) {
                let answers = &self.answers[profile];
                for (table, value) in answers.counted_on(day) {
                    *counts.entry((&answers.product, table, value)).or_default() += engines;
                }
            }
        }
        let counts = counts.into_iter();
        counts
            .map(|((product, table, value), n)| (Subject::new(product, table, value), n))
            .collect()
    }

    /// How many engines had each profile at noon.
    fn engines_on(&self, day: Day) -> HashMap<usize, i64> {
        // A deployment is described by the session that knows most, which a coordinator is not, and
        // then by its oldest. No other engine has a say in that.
        let rank = |run: &Run| {
            let answers = &self.answers[run.profile];
            (answers.known_facts(), Reverse(run.first_seen_ms), answers)
        };
        let (mut deployments, mut alone) = (HashMap::<i64, &Run>::default(), Vec::new());
        for run in self.runs.iter().filter(|run| days_of(run).contains(&day)) {
            match run.deployment {
                Some(deployment) => {
                    let best = deployments.entry(deployment).or_insert(run);
                    *best = std::cmp::max_by_key(*best, run, |run| rank(run));
                }
                None => alone.push(run),
            }
        }
        let mut engines = HashMap::default();
        for run in alone.into_iter().chain(deployments.into_values()) {
            *engines.entry(run.profile).or_default() += 1;
        }
        engines
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::publish::noise::sensitivity;

    const WEEK: Week = Week(2930);

    /// With up to every feature of both runtimes, and as many choices as a manifest may declare.
    fn any_answers(dice: &mut StdRng) -> Answers {
        let (features, choices) = (dice.random_range(0..=10), dice.random_range(0..=64));
        let mut word = || dice.random_range(0..2_u8).to_string();
        Answers {
            product: word(),
            facts: std::array::from_fn(|_| Some(word()).filter(|_| word() == "0")),
            features: (0..features).map(|at| (format!("feature.{at}"), word() == "0")).collect(),
            choices: (0..choices).map(|at| (format!("choice.{at}"), word())).collect(),
        }
    }

    /// One engine's sessions on the week's first `days`: a deployment's, which overlap, or the
    /// restarts of a process without an id, which often meet exactly at noon.
    fn any_engine(dice: &mut StdRng, days: i64, deployment: Option<i64>) -> Vec<Run> {
        let (step, start) = (DAY_MS / 4, WEEK.monday().start_ms());
        let (end, mut runs) = (start + days * DAY_MS, Vec::<Run>::new());
        for _ in 0..dice.random_range(0..40) {
            let first_seen_ms = match deployment {
                Some(_) => start + step * dice.random_range(0..4 * days),
                None => runs.last().map_or(start, |run| run.last_seen_ms),
            };
            let last_seen_ms = end.min(first_seen_ms + step * dice.random_range(0..8));
            let profile = dice.random_range(0..8);
            runs.push(Run { first_seen_ms, last_seen_ms, deployment, profile });
        }
        runs
    }

    #[test]
    fn whatever_one_engine_does_moves_the_counts_no_further_than_the_noise_allows_for() {
        let dice = &mut StdRng::seed_from_u64(1);
        for case in 0..140 {
            let (days, deployment) = (1 + case % 7, (case % 2 == 0).then_some(1));
            let others = [any_engine(dice, 7, Some(2)), any_engine(dice, 7, None)].concat();
            let answers = (0..8).map(|_| any_answers(dice)).collect();
            let mut census = Census { runs: Vec::new(), answers };
            let [mut differences, neighbour] = [(); 2].map(|()| {
                census.runs = [any_engine(dice, days, deployment), others.clone()].concat();
                census.count(WEEK)
            });
            for (subject, count) in neighbour {
                *differences.entry(subject).or_default() -= count;
            }
            let moved = || differences.values().map(|n| n.abs() as f64).filter(|n| *n > 0.0);
            let (most_counts, most_length, most_in_one) = sensitivity(days as u32);
            assert!(moved().count() <= most_counts as usize, "case {case}");
            assert!(moved().map(|n| n * n).sum::<f64>().sqrt() <= most_length, "case {case}");
            assert!(moved().all(|n| n <= most_in_one), "case {case}");
        }
    }
}
