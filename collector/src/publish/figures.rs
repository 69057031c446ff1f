//! From noisy counts to shares and their margins. These types are the site's `data.json`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::answers::{ENGINES, FACTS, FEATURE_PREFIX, OFF, ON};
use super::week::{DAYS, Week};
use crate::store::{NoisyWeek, Subject};

/// With fewer, by the noisy count, margins pass ten points and the threshold hides most values.
pub(crate) const LEAST_ENGINES: i64 = 100;

/// Standard deviations within which Gaussian noise stays 95 times in 100.
const MARGIN_DEVIATIONS: f64 = 1.96;

/// Stands for all the values that are too rare to show.
pub(super) const REST: &str = "(rest)";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Figures {
    /// The newest finished week, whether or not it has figures.
    pub(super) last_week: Week,
    /// Those with figures: first the one with the newest, and then the largest.
    pub(super) products: Vec<Product>,
}

#[derive(Serialize)]
pub(super) struct Product {
    pub(super) name: String,
    /// Those with enough engines, oldest first. There is at least one.
    pub(super) weeks: Vec<ProductWeek>,
}

#[derive(Serialize)]
pub(super) struct ProductWeek {
    pub(super) week: Week,
    /// On an average day.
    pub(super) engines: i64,
    pub(super) margin: i64,
    pub(super) tables: BTreeMap<String, Table>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Table {
    /// The engines, on an average day, that its shares are of.
    pub(super) out_of: i64,
    /// A value whose noisy share was below this is left out.
    pub(super) least_share: f64,
    /// The largest first, and `REST` last. A feature has only `ON`.
    pub(super) rows: Vec<Row>,
}

#[derive(Serialize)]
pub(super) struct Row {
    pub(super) value: String,
    pub(super) share: f64,
    pub(super) margin: f64,
}

impl Figures {
    /// Of one product, or of all. No week after `last_week` is shown.
    pub(crate) fn new(
        kept: &BTreeMap<Week, NoisyWeek>,
        last_week: Week,
        only: Option<&str>,
    ) -> Self {
        let mut weeks = BTreeMap::<&str, Vec<ProductWeek>>::new();
        for (week, noisy) in kept.range(..=last_week) {
            for (Subject { product, table, .. }, total) in &noisy.counts {
                let is_wanted = only.is_none_or(|only| only == product);
                if table == ENGINES && is_wanted && is_enough(*total) {
                    let figures = ProductWeek::new(*week, noisy, product, *total);
                    weeks.entry(product).or_default().push(figures);
                }
            }
        }
        let products = weeks.into_iter().map(|(name, weeks)| Product { name: name.into(), weeks });
        let mut products = Vec::from_iter(products);
        products.sort_by_key(|one| std::cmp::Reverse((one.latest().week, one.latest().engines)));
        Self { last_week, products }
    }

    /// Each product with figures, and how many weeks of them it has.
    pub(crate) fn weeks_by_product(&self) -> impl Iterator<Item = (&str, usize)> {
        self.products.iter().map(|product| (product.name.as_str(), product.weeks.len()))
    }
}

impl Product {
    pub(super) fn latest(&self) -> &ProductWeek {
        self.weeks.last().expect("a product has a week")
    }
}

impl ProductWeek {
    fn new(week: Week, noisy: &NoisyWeek, product: &str, total: i64) -> Self {
        let counts = || noisy.counts.iter().filter(|(subject, _)| subject.product == product);
        let own_totals = counts().filter(|(of, _)| of.value.is_none() && of.table != ENGINES);
        let own_totals = own_totals.map(|(subject, total)| (subject.table.as_str(), *total));
        let totals = FACTS.iter().map(|fact| (fact.table, total)).chain(own_totals);
        let tables = totals.filter(|(_, total)| is_enough(*total)).filter_map(|(table, total)| {
            let values = counts().filter(|(subject, _)| subject.table == table);
            let values = values.filter_map(|(of, count)| Some((of.value.as_deref()?, *count)));
            let figures = match table.starts_with(FEATURE_PREFIX) {
                true => Table::of_feature(noisy, total, values.collect())?,
                false => Table::of_values(noisy, total, values.collect()),
            };
            Some((table.to_owned(), figures))
        });
        let margin = (MARGIN_DEVIATIONS * noisy.scale / DAYS as f64).ceil() as i64;
        Self { week, engines: a_day(total), margin, tables: tables.collect() }
    }
}

impl Table {
    fn of_values(noisy: &NoisyWeek, total: i64, mut values: Vec<(&str, i64)>) -> Self {
        values.sort_by_key(|(value, count)| (-count, *value));
        let rows = values.iter().map(|(value, n)| Share::of(*n, 1, total).row(value, noisy));
        let mut rows = Vec::from_iter(rows);
        let shown = Share::of(values.iter().map(|(_, count)| count).sum(), values.len(), total);
        // A smaller remainder may be noise alone.
        rows.extend(Some(shown.remainder().row(REST, noisy)).filter(|row| row.share > row.margin));
        let least_share = rounded(noisy.threshold as f64 / total as f64);
        Self { out_of: a_day(total), least_share, rows }
    }

    /// Either of its two counts tells the share, and both together tell it more exactly.
    fn of_feature(noisy: &NoisyWeek, total: i64, counts: BTreeMap<&str, i64>) -> Option<Self> {
        let on = match (counts.get(ON), counts.get(OFF)) {
            (Some(on), Some(off)) => Share::against(*on, *off),
            (Some(on), None) => Share::of(*on, 1, total),
            (None, off) => Share::of(*off?, 1, total).remainder(),
        };
        Some(Self { out_of: a_day(total), least_share: 0.0, rows: vec![on.row(ON, noisy)] })
    }

    pub(super) fn row(&self, value: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.value == value)
    }
}

/// A ratio of noisy counts.
struct Share {
    share: f64,
    /// Its standard deviation, to first order, if that of each count is 1.
    deviation: f64,
}

impl Share {
    /// `sum` adds up `counts` counts, and `total` is another.
    fn of(sum: i64, counts: usize, total: i64) -> Self {
        let share = (sum as f64 / total as f64).min(1.0);
        Self { share, deviation: (counts as f64 + share * share).sqrt() / total as f64 }
    }

    /// The share of one count in its sum with another.
    fn against(one: i64, other: i64) -> Self {
        let total = (one + other) as f64;
        let (share, rest) = (one as f64 / total, other as f64 / total);
        Self { share, deviation: (share * share + rest * rest).sqrt() / total }
    }

    fn remainder(self) -> Self {
        Self { share: 1.0 - self.share, ..self }
    }

    fn row(self, value: &str, noisy: &NoisyWeek) -> Row {
        let margin = MARGIN_DEVIATIONS * noisy.scale * self.deviation;
        Row { value: value.to_owned(), share: rounded(self.share), margin: rounded(margin) }
    }
}

fn is_enough(engine_days: i64) -> bool {
    engine_days >= LEAST_ENGINES * DAYS
}

fn a_day(engine_days: i64) -> i64 {
    (engine_days + DAYS / 2) / DAYS
}

/// To a thousandth of a point, which is below the margin of a million engines.
fn rounded(share: f64) -> f64 {
    (share * 1e5).round() / 1e5
}
