//! How often chance alone would put one side as far above the other.
//!
//! A stratum is a part of the fleet, such as one model on one GPU, with the values of the first side
//! and of the second. Sides are compared only within strata, so a change in their mix shows nothing.

use statrs::distribution::{ContinuousCDF, Discrete, Hypergeometric, Normal, StudentsT};

use crate::analytics::Moments;

pub(super) type Stratum = [Moments; 2];

/// From this variance of a count, the normal distribution stands in for the exact one.
const NORMAL_VARIANCE: f64 = 100.0;

/// Values that share a latency bin still differ, by about this much in their logarithm.
const LEAST_LOG_DEVIATION: f64 = 0.03;

fn mean(values: Moments) -> f64 {
    values.sum / values.count
}

/// The sum of squared distances from the mean.
fn scatter(values: Moments) -> f64 {
    (values.squares - values.sum * mean(values)).max(0.0)
}

/// Mantel and Haenszel's: a stratum tells as much as its smaller side allows.
fn weight([first, second]: &Stratum) -> f64 {
    first.count * second.count / (first.count + second.count)
}

/// Each side's mean, had both had the same mix of strata.
pub(super) fn means(strata: &[Stratum]) -> [f64; 2] {
    let weights: f64 = strata.iter().map(weight).sum();
    [0, 1].map(|side| strata.iter().map(|s| weight(s) * mean(s[side])).sum::<f64>() / weights)
}

/// For values from 0 to 1 that say whether something happened: the exact Cochran-Mantel-Haenszel
/// test, which for one stratum is Fisher's. It gives the one-sided p of "more on the second side".
pub(super) fn of_events(strata: &[Stratum]) -> f64 {
    let (mut observed, mut expected, mut variance) = (0.0, 0.0, 0.0);
    let mut tables = Vec::new();
    for [first, second] in strata {
        let [draws, others, seen] = [second.count, first.count, second.sum].map(f64::round);
        let (all, events) = (draws + others, seen + first.sum.round());
        // Where nothing or everything happened, chance has no say.
        if draws > 0.0 && others > 0.0 && events > 0.0 && events < all {
            observed += seen;
            expected += draws * events / all;
            variance += draws * others * events * (all - events) / (all * all * (all - 1.0));
            tables.push([all, events, draws].map(|count| count as u64));
        }
    }
    if variance >= NORMAL_VARIANCE {
        return Normal::standard().sf((observed - 0.5 - expected) / variance.sqrt());
    }
    // The chance of each total of events on the second side, from the least that is possible.
    let (mut chances, mut least) = (vec![1.0], 0);
    for [all, events, draws] in tables {
        let Ok(distribution) = Hypergeometric::new(all, events, draws) else { return 1.0 };
        let possible = (events + draws).saturating_sub(all)..=events.min(draws);
        least += possible.start();
        let own = Vec::from_iter(possible.map(|count| distribution.ln_pmf(count).exp()));
        chances = convolve(&chances, &own);
    }
    chances.iter().skip((observed as u64).saturating_sub(least) as usize).sum()
}

fn convolve(first: &[f64], second: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; first.len() + second.len() - 1];
    for (offset, a) in first.iter().enumerate().filter(|(_, chance)| **chance > 0.0) {
        sums[offset..].iter_mut().zip(second).for_each(|(sum, b)| *sum += a * b);
    }
    sums
}

/// For shares of requests, where a few deployments lie far above the rest. The spread is taken over
/// both sides together, as a permutation test would.
pub(super) fn of_shares(strata: &[Stratum]) -> f64 {
    t_test(strata, |[first, second]| joint_variance(first.plus(second)))
}

/// For logarithms of times, which lie evenly around each side's own mean.
pub(super) fn of_logarithms(strata: &[Stratum]) -> f64 {
    t_test(strata, |[first, second]| {
        let variance = match first.count.min(second.count) < 2.0 {
            true => joint_variance(first.plus(second)),
            false => (scatter(first) + scatter(second)) / (first.count + second.count - 2.0),
        };
        variance.max(LEAST_LOG_DEVIATION.powi(2))
    })
}

fn joint_variance(values: Moments) -> f64 {
    scatter(values) / (values.count - 1.0)
}

/// The one-sided p of "the second side's mean is higher".
///
/// It takes the larger of two standard errors. Welch's is too small if a small side happens to
/// agree, and the pooled one if a small side has an outlier.
fn t_test(strata: &[Stratum], pooled_variance: impl Fn(Stratum) -> f64) -> f64 {
    let (mut difference, mut pooled, mut welch, mut freedom) = (0.0, 0.0, 0.0, 0.0);
    for stratum @ [first, second] in strata {
        let (weight, shared) = (weight(stratum), pooled_variance(*stratum));
        let of_mean = |side: Moments| match side.count < 2.0 {
            true => shared,
            false => joint_variance(side) / side.count,
        };
        difference += weight * (mean(*second) - mean(*first));
        pooled += weight * shared;
        welch += weight * weight * (of_mean(*first) + of_mean(*second));
        freedom += (2.0 * first.count.min(second.count) - 2.0).max(1.0);
    }
    let t = difference / f64::max(pooled, welch).sqrt();
    match StudentsT::new(0.0, 1.0, freedom) {
        Ok(distribution) if t.is_finite() => distribution.sf(t),
        _ => 1.0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(count: u32, of: u32) -> Moments {
        Moments { count: of.into(), sum: count.into(), squares: count.into() }
    }

    #[test]
    fn events_get_the_chances_that_counting_gives() {
        let all_on_one_side = [events(0, 4), events(4, 4)];
        for (strata, chance) in [
            (vec![[events(1, 4), events(3, 4)]], 17.0 / 70.0),
            (vec![all_on_one_side], 1.0 / 70.0),
            (vec![all_on_one_side, all_on_one_side], 1.0 / 4900.0),
            (vec![all_on_one_side, [events(9, 9), events(2, 2)]], 1.0 / 70.0),
            (vec![[events(0, 60), events(0, 60)]], 1.0),
        ] {
            assert!((of_events(&strata) / chance - 1.0).abs() < 1e-9, "{chance}");
        }
    }
}
