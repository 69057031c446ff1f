//! Measures the method on generated fleets: its false alarms, and what it finds.
//!
//! `--nocapture` prints the rates, and `HUSHBEAT_TEST_FLEETS` sets the fleets in each case.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{ContinuousCDF, Normal};

use super::contrast::Verdict;
use super::judgement;
use crate::analytics::{Cell, Evidence, Measure, Moments, Phase, Sample};

/// The deviation of the logarithm of a deployment's latency, and of its error rate, within a cell.
const LATENCY_SPREAD: f64 = 0.25;
const ERROR_SPREAD: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    /// From 10% to 20%.
    FailedStarts,
    /// From about 1% to 2%.
    Errors,
    /// By a factor of 1.5, on the first GPU alone.
    Slowdown,
}

#[derive(Clone, Copy, Debug)]
struct Fleet {
    models: usize,
    gpus: usize,
    /// Of the baseline and of the candidate.
    deployments: [usize; 2],
    fault: Fault,
}

fn measures() -> Vec<Measure> {
    let phases = Phase::all().into_iter().take(4);
    let latency = phases.flat_map(|phase| [50, 95].map(|at| Measure::Latency(phase, at)));
    let others = [
        Measure::FailedStarts,
        Measure::FailedExits,
        Measure::Silence { outage: None },
        Measure::Errors(None),
    ];
    others.into_iter().chain(latency).collect()
}

fn normal(dice: &mut StdRng) -> f64 {
    Normal::standard().inverse_cdf(dice.random_range(1e-9..1.0))
}

impl Fleet {
    fn side(&self, is_candidate: bool, measures: &[Measure], dice: &mut StdRng) -> Evidence {
        let factor = |fault, by| if is_candidate && self.fault == fault { by } else { 1.0 };
        let mut samples = vec![BTreeMap::<Cell, Sample>::new(); measures.len()];
        for _ in 0..self.deployments[usize::from(is_candidate)] {
            let model = (dice.random::<f64>().powi(2) * self.models as f64) as usize;
            // The candidate runs more often on the later GPUs, which are slower.
            let lean = if is_candidate && self.fault == Fault::None { 0.6 } else { 1.0 };
            let gpu = (dice.random::<f64>().powf(lean) * self.gpus as f64) as usize;
            let slowness = ((1 + model) * (1 + gpu)) as f64
                * if gpu == 0 { factor(Fault::Slowdown, 1.5) } else { 1.0 };
            let has_failed = dice.random_bool(0.1 * factor(Fault::FailedStarts, 2.0));
            let cell = match has_failed && dice.random_bool(0.3) {
                true => Cell::default(),
                false => Cell { model: Some(model.to_string()), gpu: Some(gpu.to_string()) },
            };
            for (measure, samples) in measures.iter().zip(&mut samples) {
                let value = match measure {
                    Measure::FailedStarts => f64::from(has_failed),
                    _ if has_failed => continue,
                    Measure::FailedExits | Measure::Silence { .. } => {
                        f64::from(dice.random_bool(0.08))
                    }
                    Measure::Errors(_) => {
                        let rate = 0.007 * (ERROR_SPREAD * normal(dice)).exp();
                        // Without a fault, a few deployments have a client that is always wrong.
                        let is_noisy = self.fault == Fault::None && dice.random_bool(0.01);
                        if is_noisy { 1.0 } else { (rate * factor(Fault::Errors, 2.0)).min(1.0) }
                    }
                    Measure::Latency(..) => slowness.ln() + LATENCY_SPREAD * normal(dice),
                };
                let sample = samples.entry(cell.clone()).or_default();
                let value = Moments::of(value);
                *sample = sample.plus(Sample { low: value, high: value, ..Sample::default() });
            }
        }
        Evidence { samples, ..Evidence::default() }
    }

    /// The share of such fleets in which any test gives one of these verdicts.
    fn share_called(&self, verdicts: &[Verdict]) -> f64 {
        let fleets = std::env::var("HUSHBEAT_TEST_FLEETS").map_or(60, |n| n.parse().unwrap());
        let measures = measures();
        let called = (0..fleets).filter(|seed| {
            let dice = &mut StdRng::seed_from_u64(*seed);
            let sides = [false, true].map(|is_candidate| self.side(is_candidate, &measures, dice));
            let tests = judgement::run_tests(&measures, &sides);
            let counted = tests.iter().filter(|test| self.shows_fault(test.measure));
            counted.filter_map(|test| test.verdict().ok()).any(|one| verdicts.contains(&one))
        });
        let share = called.count() as f64 / fleets as f64;
        println!("{self:?}: {:.1}% of {fleets} fleets", share * 100.0);
        share
    }

    /// A slowdown must be found in one percentile of one phase, without help from the others.
    fn shows_fault(&self, measure: Measure) -> bool {
        match (self.fault, measure) {
            (Fault::Slowdown, Measure::Latency(phase, 50)) => phase.name == Phase::all()[0].name,
            (Fault::FailedStarts, Measure::FailedStarts) | (Fault::Errors, Measure::Errors(_)) => {
                true
            }
            (fault, _) => fault == Fault::None,
        }
    }
}

#[test]
fn equal_releases_are_seldom_told_apart_however_many_cells_they_have() {
    for (models, gpus, deployments) in [
        (1, 1, [10, 10]),
        (1, 1, [300, 8]),
        (5, 4, [200, 200]),
        (5, 4, [1000, 60]),
        (40, 6, [1500, 1500]),
    ] {
        let fleet = Fleet { models, gpus, deployments, fault: Fault::None };
        assert!(fleet.share_called(&[Verdict::Worse, Verdict::Better]) < 0.05, "{fleet:?}");
    }
}

#[test]
fn doubled_failures_and_slowdowns_by_half_are_found() {
    for (models, gpus, deployments, fault) in [
        (5, 4, 700, Fault::FailedStarts),
        (5, 4, 200, Fault::Errors),
        (1, 1, 30, Fault::Slowdown),
        (5, 4, 160, Fault::Slowdown),
    ] {
        let fleet = Fleet { models, gpus, deployments: [deployments; 2], fault };
        assert!(fleet.share_called(&[Verdict::Worse]) >= 0.9, "{fleet:?}");
    }
}
