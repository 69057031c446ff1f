//! The one step that makes counts private: OpenDP's Gaussian noise with a threshold.

use std::collections::HashMap;

use anyhow::{anyhow, ensure};
use opendp::combinators::{make_fix_delta, make_zCDP_to_approxDP};
use opendp::core::Measurement;
use opendp::domains::{AtomDomain, MapDomain};
use opendp::error::Fallible;
use opendp::measurements::make_gaussian_threshold;
use opendp::measures::{Approximate, MaxDivergence, ZeroConcentratedDivergence};
use opendp::metrics::{AbsoluteDistance, L02InfDistance};

use super::answers::COUNTS_A_DAY;
use super::census::Counts;
use super::week::DAYS;
use crate::store::NoisyWeek;

/// The budget for each day of one engine, over all tables and products together.
pub(super) const EPSILON_A_DAY: f64 = 1.0;
pub(super) const DELTA: f64 = 1e-7;

/// The noise's standard deviation, and the count that a noisy one must exceed, in engine-days. They
/// are about the least that keep an engine's whole week within the budget.
const SCALE: f64 = 40.0;
const THRESHOLD: i64 = 264;

/// From counts, keyed by their positions, to those that are shown.
type Mechanism = Measurement<
    MapDomain<AtomDomain<usize>, AtomDomain<i64>>,
    L02InfDistance<AbsoluteDistance<f64>>,
    Approximate<MaxDivergence>,
    HashMap<usize, i64>,
>;

pub(super) struct Noise(Mechanism);

/// How far `days` of one engine can move a week's counts: how many of them, their Euclidean
/// distance, and the most in any one.
///
/// It allows for an engine that changes, and so leaves as many counts as it joins. That also covers
/// one process of a deployment, without which another would describe the deployment.
pub(super) fn sensitivity(days: u32) -> (u32, f64, f64) {
    let moved_a_day = 2 * COUNTS_A_DAY as u32;
    (days * moved_a_day, f64::from(days * days * moved_a_day).sqrt().next_up(), days.into())
}

fn mechanism() -> Fallible<Mechanism> {
    let counts = MapDomain::new(AtomDomain::default(), AtomDomain::default());
    let noisy = make_gaussian_threshold::<_, _, Approximate<ZeroConcentratedDivergence>>(
        counts,
        L02InfDistance::default(),
        SCALE,
        THRESHOLD,
        None,
    )?;
    make_fix_delta(&make_zCDP_to_approxDP(noisy)?, DELTA)
}

impl Noise {
    /// Fails, so that nothing is drawn, if OpenDP finds that a week is over the budget.
    pub(super) fn new() -> anyhow::Result<Self> {
        let noise = Self(mechanism().map_err(failure)?);
        let spent = noise.epsilon(DAYS as u32)?;
        ensure!(spent <= DAYS as f64 * EPSILON_A_DAY, "a week would spend ε = {spent}");
        Ok(noise)
    }

    /// What a week's figures spend on an engine that ran on `days` of it, at `DELTA`.
    fn epsilon(&self, days: u32) -> anyhow::Result<f64> {
        Ok(self.0.map(&sensitivity(days)).map_err(failure)?.0)
    }

    pub(super) fn add_to(&self, exact: Counts) -> anyhow::Result<NoisyWeek> {
        let noisy = self.0.invoke(&exact.values().copied().enumerate().collect());
        let noisy = noisy.map_err(failure)?;
        // OpenDP also returns a count that equals the threshold, but its δ is for those above it.
        let counts = exact.into_keys().enumerate().filter_map(|(position, subject)| {
            Some((subject, *noisy.get(&position).filter(|count| **count > THRESHOLD)?))
        });
        Ok(NoisyWeek { scale: SCALE, threshold: THRESHOLD, counts: counts.collect() })
    }
}

fn failure(error: opendp::error::Error) -> anyhow::Error {
    anyhow!("OpenDP failed: {}", error.message.unwrap_or_else(|| format!("{:?}", error.variant)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_days_of_one_engine_cost_at_most_epsilon_1_each_at_one_in_ten_million() {
        let noise = Noise::new().unwrap();
        for days in 1..=7 {
            let (epsilon, delta) = noise.0.map(&sensitivity(days)).unwrap();
            println!("{days} days: ε = {epsilon:.3}");
            assert!(epsilon <= f64::from(days) && delta <= 1e-7, "{days} days: {epsilon}, {delta}");
        }
    }
}
