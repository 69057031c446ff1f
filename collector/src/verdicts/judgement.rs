//! Every measure on two sides: in all, on each GPU, for each model, and in each cell.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::contrast::{Contrast, Doubt, Pair, Verdict};
use super::measures::Family;
use crate::analytics::{Cell, Evidence, Measure, Sample};

/// The chance of a false `worse` that the tests of one family at one level share, however many they
/// are. Five families at four levels make 4% in all.
const FALSE_ALARMS: f64 = 0.002;

/// How much of the fleet a test is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Scope)]
pub(super) enum Level {
    All,
    Gpu,
    Model,
    /// One model on one GPU.
    Pair,
}

impl Level {
    /// The part at this level that has the cell. An unknown model or GPU is no part of its own.
    fn part_of(self, Cell { model, gpu }: &Cell) -> Option<Cell> {
        Some(match self {
            Self::All => Cell::default(),
            Self::Gpu => Cell { model: None, gpu: Some(gpu.clone()?) },
            Self::Model => Cell { model: Some(model.clone()?), gpu: None },
            Self::Pair => Cell { model: model.clone(), gpu: gpu.clone() },
        })
    }
}

/// One measure in one part of the fleet.
#[derive(Clone)]
pub(super) struct Test<'a> {
    pub(super) measure: Measure,
    pub(super) level: Level,
    pub(super) part: Cell,
    pub(super) contrast: Contrast,
    pairs: Vec<Pair<'a>>,
    alpha: f64,
}

impl Test<'_> {
    pub(super) fn family(&self) -> Family {
        Family::of(self.measure)
    }

    pub(super) fn verdict(&self) -> Result<Verdict, Doubt> {
        self.contrast.verdict(self.alpha)
    }

    /// Latency's percentiles are two views of one phase, and share its name.
    fn subject(&self) -> (Family, &'static str) {
        let name = match self.measure {
            Measure::Latency(phase, _) => phase.name,
            Measure::Errors(Some(kind)) => hushbeat_schemas::Vocabulary::label(kind),
            _ => "",
        };
        (self.family(), name)
    }
}

/// In the order of `measures`, which both sides' evidence must have been gathered for.
pub(super) fn run_tests<'a>(measures: &[Measure], sides: &'a [Evidence; 2]) -> Vec<Test<'a>> {
    let mut tests = Vec::new();
    for (position, measure) in measures.iter().copied().enumerate() {
        let mut cells = BTreeMap::<_, [Sample; 2]>::new();
        for (side, evidence) in sides.iter().enumerate() {
            for (cell, sample) in &evidence.samples[position] {
                cells.entry(cell).or_default()[side] = *sample;
            }
        }
        for level in [Level::All, Level::Gpu, Level::Model, Level::Pair] {
            let mut parts = BTreeMap::<_, Vec<_>>::new();
            for (cell, samples) in &cells {
                if let Some(part) = level.part_of(cell) {
                    parts.entry(part).or_default().push((*cell, *samples));
                }
            }
            tests.extend(parts.into_iter().map(|(part, pairs)| {
                let contrast = Contrast::new(measure, &pairs);
                Test { measure, level, part, contrast, pairs, alpha: FALSE_ALARMS }
            }));
        }
    }
    // Bonferroni's correction.
    let mut sharing = BTreeMap::<_, f64>::new();
    for test in tests.iter().filter(|test| test.contrast.was_tested()) {
        *sharing.entry((test.family(), test.level)).or_default() += 1.0;
    }
    for test in &mut tests {
        test.alpha /= sharing.get(&(test.family(), test.level)).unwrap_or(&1.0);
    }
    tests
}

/// The fewest tests that account for every change in one direction.
///
/// A fault on one GPU also shows in its cells, in their models and maybe in all. So the surest test
/// is taken first, and each other only if it still holds without the cells that are accounted for.
pub(super) fn changes<'t, 'a>(tests: &'t [Test<'a>], direction: Verdict) -> Vec<&'t Test<'a>> {
    let p = |test: &Test| match direction {
        Verdict::Worse => test.contrast.p_worse,
        _ => test.contrast.p_better,
    };
    let percentile = |test: &Test| if let Measure::Latency(_, at) = test.measure { at } else { 0 };
    let mut found = Vec::from_iter(tests.iter().filter(|test| test.verdict() == Ok(direction)));
    // The bits of floats that are not negative are in the floats' own order.
    found.sort_by_key(|test| {
        let reach = (Reverse(test.pairs.len()), Reverse(test.level));
        (test.family(), percentile(test), p(test).to_bits(), reach)
    });
    let mut explained = BTreeSet::new();
    found.retain(|test| {
        let left =
            test.pairs.iter().filter(|(cell, _)| !explained.contains(&(test.subject(), *cell)));
        let left = Vec::from_iter(left.copied());
        let holds = Contrast::new(test.measure, &left).verdict(test.alpha) == Ok(direction);
        if holds {
            explained.extend(left.iter().map(|(cell, _)| (test.subject(), *cell)));
        }
        holds
    });
    // Where the rest of a GPU has changed too, the GPU says it all.
    let is_inside = |narrow: &Test, wide: &Test| {
        (narrow.subject(), percentile(narrow)) == (wide.subject(), percentile(wide))
            && wide.level < narrow.level
            && wide.level.part_of(&narrow.part).as_ref() == Some(&wide.part)
    };
    let widest = found.iter().filter(|test| !found.iter().any(|other| is_inside(test, other)));
    widest.copied().collect()
}
