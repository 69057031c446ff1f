//! A trend's shapes, in percent of its plot, so that it fits any screen without a script.

use serde::Serialize;

use super::wording;
use crate::publish::week::Week;

/// One value over the chart's weeks.
pub(super) struct Series {
    pub(super) name: String,
    /// The end of one of the dashboards' `--series-` colours.
    pub(super) colour: String,
    /// For each week: the height, and the figure in words with its margin.
    pub(super) points: Vec<Option<(f64, String)>>,
}

#[derive(Serialize)]
pub(super) struct Chart {
    /// From the top down.
    levels: Vec<String>,
    dates: Vec<Label>,
    bars: Vec<Shape>,
    lines: Vec<Shape>,
    dots: Vec<Shape>,
    legend: Vec<Key>,
    /// The same figures as a table: a week and each series' words, the newest first.
    rows: Vec<(String, Vec<Option<String>>)>,
}

#[derive(Serialize)]
struct Label {
    x: String,
    text: String,
}

#[derive(Serialize)]
struct Key {
    name: String,
    colour: String,
}

#[derive(Serialize)]
struct Shape {
    /// A bar's corner and size, a line's two ends, or a dot's centre.
    at: Vec<String>,
    colour: String,
    tooltip: String,
}

/// Dates under a chart that still fit on a phone.
const DATES: usize = 4;

/// Fewer weeks than this stand in the middle, so that no bar is as wide as its chart.
const LEAST_SLOTS: usize = 6;

impl Chart {
    /// Shares, one on top of the other.
    pub(super) fn stacked(weeks: &[Week], series: &[Series]) -> Self {
        let mut chart = Self::empty(weeks, series, share_levels());
        let width = 0.8 / weeks.len().max(LEAST_SLOTS) as f64;
        for (at, week) in weeks.iter().enumerate() {
            let points = || series.iter().filter_map(|one| Some((one, one.points[at].as_ref()?)));
            // Noise can make shares add up to more than the whole.
            let whole = points().map(|(_, (share, _))| share).sum::<f64>().max(1.0);
            let (left, mut top) = (centre(at, weeks) - width / 2.0, 1.0);
            for (one, (share, words)) in points() {
                top -= share / whole;
                chart.bars.push(one.shape(&[left, top, width, share / whole], *week, words));
            }
        }
        chart
    }

    pub(super) fn of_shares(weeks: &[Week], series: &[Series]) -> Self {
        Self::empty(weeks, series, share_levels()).with_lines(weeks, series, 1.0)
    }

    pub(super) fn of_counts(weeks: &[Week], series: &[Series]) -> Self {
        let points = series.iter().flat_map(|one| one.points.iter().flatten());
        let most = points.map(|(count, _)| *count as i64).max().unwrap_or(0);
        let steps = (1..17).flat_map(|power| [10, 15, 20, 25, 30, 40, 50, 75].map(|n| (n, power)));
        let mut steps = steps.map(|(n, power)| n * 10_i64.pow(power) / 10);
        let step = steps.find(|step| 4 * step >= most).unwrap_or(most);
        let levels = (0..=4).rev().map(|level| wording::count(level * step)).collect();
        Self::empty(weeks, series, levels).with_lines(weeks, series, 4.0 * step as f64)
    }

    fn with_lines(mut self, weeks: &[Week], series: &[Series], top: f64) -> Self {
        for one in series {
            let mut previous = None;
            for (at, (week, point)) in weeks.iter().zip(&one.points).enumerate() {
                let Some((height, words)) = point else {
                    previous = None;
                    continue;
                };
                let (x, y) = (centre(at, weeks), 1.0 - height / top);
                self.dots.push(one.shape(&[x, y], *week, words));
                if let Some((from_x, from_y)) = previous.replace((x, y)) {
                    self.lines.push(one.shape(&[from_x, from_y, x, y], *week, words));
                }
            }
        }
        self
    }

    fn empty(weeks: &[Week], series: &[Series], levels: Vec<String>) -> Self {
        let dated = weeks.iter().enumerate().rev().step_by(weeks.len().div_ceil(DATES));
        let date = |(at, week): (usize, &Week)| Label {
            x: percent(centre(at, weeks)),
            text: wording::short_date(*week),
        };
        let key = |one: &Series| Key { name: one.name.clone(), colour: one.colour.clone() };
        let rows = weeks.iter().enumerate().rev().map(|(at, week)| {
            let words = series.iter().map(|one| Some(one.points[at].as_ref()?.1.clone()));
            (wording::date(*week), words.collect())
        });
        Self {
            levels,
            dates: dated.map(date).collect(),
            bars: Vec::new(),
            lines: Vec::new(),
            dots: Vec::new(),
            legend: series.iter().map(key).collect(),
            rows: rows.collect(),
        }
    }
}

impl Series {
    fn shape(&self, at: &[f64], week: Week, words: &str) -> Shape {
        Shape {
            at: at.iter().copied().map(percent).collect(),
            colour: self.colour.clone(),
            tooltip: format!("{}, week of {}: {words}", self.name, wording::short_date(week)),
        }
    }
}

fn share_levels() -> Vec<String> {
    ["100%", "75%", "50%", "25%", "0%"].map(str::to_owned).into()
}

/// The middle of a week's slot, from 0 to 1.
fn centre(at: usize, weeks: &[Week]) -> f64 {
    let slots = weeks.len().max(LEAST_SLOTS);
    (at as f64 + 0.5 + (slots - weeks.len()) as f64 / 2.0) / slots as f64
}

fn percent(part: f64) -> String {
    format!("{:.2}%", 100.0 * part.max(0.0))
}
