//! Fills `page.html` with a product's figures. Each page is one file, with no script.

use std::collections::BTreeMap;

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use super::chart::{Chart, Series};
use super::wording;
use crate::publish::answers::{CHOICE_PREFIX, FACTS, FEATURE_PREFIX, FEATURES, ON, UNKNOWN};
use crate::publish::figures::{Figures, LEAST_ENGINES, Product, ProductWeek, REST, Row, Table};
use crate::publish::noise::{DELTA, EPSILON_A_DAY};
use crate::publish::week::Week;

const INDEX: &str = "index.html";
const DASHBOARD_STYLES: [&str; 3] = ["styles/base.css", "styles/layout.css", "styles/figures.css"];

/// The dashboards' series colours.
const COLOURS: usize = 6;

/// Weeks in a chart. The JSON and the CSV have every week.
const CHARTED_WEEKS: i64 = 52;

/// Each page with its name. The first product has the index, which also says if there is none.
pub(super) fn render_all(figures: &Figures) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    // The name's ending turns on the escaping of every value.
    jinja.add_template("page.html", include_str!("page.html"))?;

    let asset = |path| hushbeat_dashboards::asset(path).context("the dashboards lack a file");
    let mut styles = String::new();
    for path in DASHBOARD_STYLES {
        styles += str::from_utf8(asset(path)?.bytes)?;
    }
    styles += include_str!("page.css");
    let icon = BASE64_STANDARD.encode(asset("icon.svg")?.bytes);

    let links = figures.products.iter().enumerate();
    let links = Vec::from_iter(links.map(|(at, product)| (file_name(at, product), &product.name)));
    let render = |file: &str, product: Option<&Product>| {
        let page = jinja.get_template("page.html")?.render(context! {
            styles => styles.as_str(),
            icon => icon.as_str(),
            file => file,
            links => Serde(&links),
            product => Serde(product.map(|product| ProductPage::new(product, figures.last_week))),
            last_week => wording::date(figures.last_week),
            least_engines => LEAST_ENGINES,
            epsilon => EPSILON_A_DAY.to_string(),
            one_in => wording::count(DELTA.recip().round() as i64),
        })?;
        Ok((file.to_owned(), page.into_bytes()))
    };
    if figures.products.is_empty() {
        return Ok(vec![render(INDEX, None)?]);
    }
    links.iter().zip(&figures.products).map(|((file, _), one)| render(file, Some(one))).collect()
}

/// Safe in a URL and on any file system, whatever the product is called.
fn file_name(position: usize, product: &Product) -> String {
    let spelling = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' => char::from(byte).to_string(),
        other => format!("_{other:02x}"),
    };
    match position {
        0 => INDEX.to_owned(),
        _ => format!("product-{}.html", String::from_iter(product.name.bytes().map(spelling))),
    }
}

#[derive(Serialize)]
struct ProductPage<'a> {
    name: &'a str,
    /// The newest with figures.
    week: String,
    /// Later weeks have finished, with too few engines.
    is_outdated: bool,
    engines: Bar,
    /// The most common known value of each fact, under the fact's title.
    leaders: Vec<(&'static str, Bar)>,
    engines_chart: Chart,
    sections: Vec<Section>,
}

/// A trend, and beside it the newest week.
#[derive(Serialize)]
struct Section {
    title: String,
    chart: Chart,
    bars: Vec<Bar>,
    note: String,
}

#[derive(Default, Serialize)]
struct Bar {
    name: String,
    /// The figure as `data.json` has it.
    value: String,
    text: String,
    margin: String,
    length: String,
    /// Drawn in grey: what is unknown, or too rare to show.
    is_apart: bool,
}

impl Bar {
    fn new(name: &str, row: &Row, longest: f64) -> Self {
        let (text, margin) = wording::share(row);
        Self {
            name: name.to_owned(),
            value: row.share.to_string(),
            text,
            margin,
            length: format!("{:.3}", row.share / longest),
            is_apart: is_apart(&row.value),
        }
    }
}

fn is_apart(value: &str) -> bool {
    value == UNKNOWN || value == REST
}

/// The weeks of a product's charts, with those between that have no figures.
struct Timeline<'a> {
    weeks: Vec<Week>,
    figures: BTreeMap<Week, &'a ProductWeek>,
    latest: &'a ProductWeek,
}

impl<'a> ProductPage<'a> {
    fn new(product: &'a Product, last_week: Week) -> Self {
        let (latest, timeline) = (product.latest(), Timeline::new(product));
        let leaders = FACTS.iter().filter_map(|fact| {
            let row =
                latest.tables.get(fact.table)?.rows.iter().find(|row| !is_apart(&row.value))?;
            Some((fact.title, Bar::new(wording::value(fact.table, &row.value), row, 1.0)))
        });
        let engines = timeline.series("Engines", "1".to_owned(), |week| {
            Some((
                week.engines as f64,
                format!("{} ± {}", wording::count(week.engines), week.margin),
            ))
        });

        let facts = FACTS.iter().filter_map(|fact| timeline.values(fact.table, fact.title, ""));
        let choices = latest.tables.keys().filter_map(|table| {
            timeline.values(table, table.strip_prefix(CHOICE_PREFIX)?, " that made this choice")
        });
        Self {
            name: &product.name,
            week: wording::date(latest.week),
            is_outdated: latest.week < last_week,
            engines: Bar {
                value: latest.engines.to_string(),
                text: wording::count(latest.engines),
                margin: format!("± {}", latest.margin),
                ..Bar::default()
            },
            leaders: leaders.collect(),
            engines_chart: Chart::of_counts(&timeline.weeks, &[engines]),
            sections: facts.chain(timeline.features()).chain(choices).collect(),
        }
    }
}

impl<'a> Timeline<'a> {
    fn new(product: &'a Product) -> Self {
        let latest = product.latest();
        let recent = product.weeks.iter().filter(|one| latest.week.0 - one.week.0 < CHARTED_WEEKS);
        let figures = BTreeMap::from_iter(recent.map(|one| (one.week, one)));
        let first = figures.keys().next().unwrap_or(&latest.week);
        Self { weeks: (first.0..=latest.week.0).map(Week).collect(), figures, latest }
    }

    fn series(
        &self,
        name: &str,
        colour: String,
        point: impl Fn(&ProductWeek) -> Option<(f64, String)>,
    ) -> Series {
        let points = self.weeks.iter().map(|week| point(self.figures.get(week)?));
        Series { name: name.to_owned(), colour, points: points.collect() }
    }

    fn shares(&self, name: &str, colour: String, table: &str, value: &str) -> Series {
        self.series(name, colour, |week| {
            let row = week.tables.get(table)?.row(value)?;
            let (share, margin) = wording::share(row);
            Some((row.share, format!("{share} {margin}")))
        })
    }

    /// A table whose values add up to the whole. `whose` says which engines its shares are of.
    fn values(&self, table: &str, title: &str, whose: &str) -> Option<Section> {
        let newest = self.latest.tables.get(table)?;
        let name = |value| wording::value(table, value);
        let coloured = self.main_values(table, newest);
        let series = (1..).zip(&coloured);
        let series = series.map(|(n, value)| self.shares(name(value), n.to_string(), table, value));
        let mut series = Vec::from_iter(series);
        series.push(self.series("All others", "rest".to_owned(), |week| {
            let rows = week.tables.get(table)?.rows.iter();
            let is_other = |row: &&Row| row.value != UNKNOWN && !coloured.contains(&&*row.value);
            // The sum of their margins errs on the wide side.
            let sums = rows.filter(is_other).map(|row| (row.share, row.margin));
            let (share, margin) = sums.reduce(|sum, more| (sum.0 + more.0, sum.1 + more.1))?;
            let (text, margin) = wording::share(&Row { value: String::new(), share, margin });
            Some((share, format!("{text} {margin}")))
        }));
        series.push(self.shares(name(UNKNOWN), "unknown".to_owned(), table, UNKNOWN));
        series.retain(|one| one.points.iter().any(Option::is_some));

        let longest = newest.rows.iter().map(|row| row.share).fold(f64::MIN_POSITIVE, f64::max);
        let bars = newest.rows.iter().map(|row| Bar::new(name(&row.value), row, longest));
        let mut bars = Vec::from_iter(bars);
        bars.sort_by_key(|bar| bar.is_apart);
        let (engines, least) =
            (wording::count(newest.out_of), (100.0 * newest.least_share * 10.0).ceil() / 10.0);
        Some(Section {
            title: title.to_owned(),
            chart: Chart::stacked(&self.weeks, &series),
            bars,
            note: format!(
                "Of about {engines} engines{whose}. Values under {least}% are not named."
            ),
        })
    }

    /// The values that get a colour: those that are largest now, or were at their peak.
    fn main_values(&self, table: &str, newest: &Table) -> Vec<&'a str> {
        let mut peaks = BTreeMap::<&str, f64>::new();
        let tables = self.figures.values().filter_map(|week| week.tables.get(table));
        for row in tables.flat_map(|table| &table.rows).filter(|row| !is_apart(&row.value)) {
            let peak = peaks.entry(&row.value).or_default();
            *peak = peak.max(row.share);
        }
        let now = |value| newest.row(value).map_or(0.0, |row| row.share);
        let mut ranked =
            Vec::from_iter(peaks.into_iter().map(|(v, peak)| (v, peak + 4.0 * now(v))));
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(COLOURS).map(|(value, _)| value).collect()
    }

    fn features(&self) -> Option<Section> {
        let reported = FEATURES.iter().filter_map(|(name, title, _)| {
            let table = format!("{FEATURE_PREFIX}{name}");
            Some((*title, self.latest.tables.get(&table)?.row(ON)?, table))
        });
        let mut reported = Vec::from_iter(reported);
        reported.sort_by(|(_, a, _), (_, b, _)| b.share.total_cmp(&a.share));
        let series = (1..=COLOURS).zip(&reported);
        let series =
            series.map(|(n, (title, _, table))| self.shares(title, n.to_string(), table, ON));
        let series = Vec::from_iter(series);
        let bars = reported.iter().map(|(title, row, _)| Bar::new(title, row, 1.0));
        (!reported.is_empty()).then(|| Section {
            title: "Features".to_owned(),
            chart: Chart::of_shares(&self.weeks, &series),
            bars: bars.collect(),
            note: "Each share is of the engines that report that feature, on or off.".to_owned(),
        })
    }
}
