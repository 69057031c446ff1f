//! Measures what privacy costs in accuracy, on generated fleets.
//!
//! `--nocapture` prints the figures, and `HUSHBEAT_TEST_FLEETS` sets the fleets of each size.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::answers::{Answers, ENGINES, OFF};
use super::census::Census;
use super::figures::Figures;
use super::noise::Noise;
use super::week::Week;
use crate::analytics::Run;
use crate::session::DAY_MS;
use crate::store::Subject;

const WEEK: Week = Week(2930);
const PRODUCT: &str = "engine";

/// Each fact and choice has a long tail: the nth value is n times as rare as the first.
fn any_value(dice: &mut StdRng, values: usize) -> String {
    let mut left = dice.random_range(0.0..(1..=values).map(|n| 1.0 / n as f64).sum::<f64>());
    let chosen = (1..values).find(|n| {
        left -= 1.0 / *n as f64;
        left < 0.0
    });
    chosen.unwrap_or(values).to_string()
}

/// A tenth of the engines report no feature, and a fifth make no choice.
fn any_answers(dice: &mut StdRng) -> Answers {
    let facts = [12, 30, 60, 8].map(|values| Some(any_value(dice, values)));
    let features = [0.9, 0.6, 0.3, 0.12, 0.06].into_iter().enumerate();
    let features = features.map(|(at, on)| (format!("feature.{at}"), dice.random_bool(on)));
    let mut features = Vec::from_iter(features);
    let choices = (2..6).map(|labels| (format!("choice.{labels}"), any_value(dice, labels)));
    let mut choices = Vec::from_iter(choices);
    features.truncate(if dice.random_bool(0.1) { 0 } else { usize::MAX });
    choices.truncate(if dice.random_bool(0.2) { 0 } else { usize::MAX });
    Answers { product: PRODUCT.to_owned(), facts, features, choices }
}

/// `engines` run at any moment. Each is replaced by another once in the week.
fn fleet(engines: usize, dice: &mut StdRng) -> Census {
    let (start, mut runs) = (WEEK.monday().start_ms(), Vec::new());
    for _ in 0..engines {
        let (change, end) = (start + dice.random_range(0..7 * DAY_MS), start + 7 * DAY_MS);
        for (first_seen_ms, last_seen_ms) in [(start, change), (change, end)] {
            runs.push(Run { first_seen_ms, last_seen_ms, deployment: None, profile: runs.len() });
        }
    }
    Census { answers: runs.iter().map(|_| any_answers(dice)).collect(), runs }
}

/// For each exact share above 5%: its error in points, and whether that is within its margin. One
/// that is not shown has an infinite error.
fn errors(engines: usize, fleets: u64, draws: usize) -> Vec<(f64, bool)> {
    let (noise, mut errors) = (Noise::new().unwrap(), Vec::new());
    for seed in 0..fleets {
        let exact = fleet(engines, &mut StdRng::seed_from_u64(seed)).count(WEEK);
        let total = |table: &str| exact.get(&Subject::new(PRODUCT, table, None));
        for _ in 0..draws {
            let kept = BTreeMap::from([(WEEK, noise.add_to(exact.clone()).unwrap())]);
            let figures = Figures::new(&kept, WEEK, None);
            for (Subject { table, value, .. }, count) in &exact {
                let share = *count as f64 / *total(table).or(total(ENGINES)).unwrap() as f64;
                let Some(value) = value.as_ref().filter(|value| share > 0.05 && *value != OFF)
                else {
                    continue;
                };
                errors.push(match figures.products[0].latest().tables[table].row(value) {
                    Some(row) => {
                        let error = (row.share - share).abs();
                        (100.0 * error, error <= row.margin)
                    }
                    None => (f64::INFINITY, false),
                });
            }
        }
    }
    errors
}

/// Prints the figures, and returns the error in points that 95 shares in 100 stay within.
fn measure(engines: usize, fleets: u64, draws: usize) -> f64 {
    let mut errors = errors(engines, fleets, draws);
    errors.sort_by(|a, b| a.0.total_cmp(&b.0));
    let part = |count: usize| 100.0 * count as f64 / errors.len() as f64;
    let hidden = part(errors.iter().filter(|(error, _)| error.is_infinite()).count());
    let covered = part(errors.iter().filter(|(_, is_within)| *is_within).count());
    let (shares, error) = (errors.len(), errors[errors.len() * 95 / 100].0);
    println!(
        "{engines} engines, {shares} shares: 95 in 100 within {error:.3} points, \
         {covered:.1}% within their margins, {hidden:.2}% not shown"
    );
    // Over a thousand shares, chance moves this by about one point.
    assert!(covered > 88.0, "the margins are too narrow");
    error
}

#[test]
fn shares_above_5_percent_of_1000_engines_are_within_two_points() {
    assert!(measure(1000, 1, 40) <= 2.0);
}

#[test]
#[ignore = "a measurement, which takes minutes"]
fn accuracy_by_the_size_of_the_fleet() {
    let fleets = std::env::var("HUSHBEAT_TEST_FLEETS").map_or(5, |text| text.parse().unwrap());
    for (engines, target) in [(1000, 2.0), (10_000, 0.25), (100_000, 0.025)] {
        assert!(measure(engines, fleets, 40) <= target);
    }
}
