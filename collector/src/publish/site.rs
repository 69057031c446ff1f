//! The site's files: a page for each product, and the same figures as JSON and CSV.

mod chart;
mod folder;
mod page;
mod wording;

use serde::Serialize;
use serde_json::{Value, json};

pub(crate) use self::folder::SiteFolder;
use super::figures::{Figures, LEAST_ENGINES};
use super::noise::{DELTA, EPSILON_A_DAY};
use crate::transfer::{csv_cell, csv_line};

const DATA: &str = "data.json";

/// The version of `data.json`. Its key also tells the file from any other of that name.
const FORMAT: u32 = 1;

pub(crate) struct Site {
    /// Each with its name. `DATA` is the first.
    files: Vec<(String, Vec<u8>)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    hushbeat_site: u32,
    /// The others, so that the next publication knows which it may replace.
    files: Vec<&'a str>,
    privacy: Value,
    #[serde(flatten)]
    figures: &'a Figures,
}

impl Site {
    pub(crate) fn new(figures: &Figures) -> anyhow::Result<Self> {
        let mut files = page::render_all(figures)?;
        files.extend(csv_files(figures));
        let privacy = json!({
            "confidence": 0.95,
            "delta": DELTA,
            "epsilonPerDay": EPSILON_A_DAY,
            "leastEngines": LEAST_ENGINES,
            "unit": "one day of one engine: a deployment, or a process without a deployment id",
        });
        let names = files.iter().map(|(name, _)| name.as_str()).collect();
        let data = Data { hushbeat_site: FORMAT, files: names, privacy, figures };
        let data = serde_json::to_string_pretty(&data)? + "\n";
        files.insert(0, (DATA.to_owned(), data.into_bytes()));
        Ok(Self { files })
    }
}

fn csv_files(figures: &Figures) -> [(String, Vec<u8>); 2] {
    let line = |cells: Value| {
        csv_line(cells.as_array().into_iter().flatten().map(|cell| csv_cell(Some(cell))))
    };
    let mut engines = csv_line(["week", "product", "engines", "margin"]);
    let mut shares = csv_line(["week", "product", "table", "value", "share", "margin", "outOf"]);
    for product in &figures.products {
        for week in &product.weeks {
            let (monday, name) = (week.week, &product.name);
            engines.extend(line(json!([monday, name, week.engines, week.margin])));
            for (of, table) in &week.tables {
                for row in &table.rows {
                    let (value, out_of) = (&row.value, table.out_of);
                    let cells = json!([monday, name, of, value, row.share, row.margin, out_of]);
                    shares.extend(line(cells));
                }
            }
        }
    }
    [("engines.csv".to_owned(), engines), ("shares.csv".to_owned(), shares)]
}
