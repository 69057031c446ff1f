//! DuckDB on Parquet, as a peer for the pages' summaries, breakdowns and series.
//!
//! It has the easier task where the two differ: each day's increase is worked out beforehand, and
//! the queries about the same days share one table of sessions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use hushbeat_tests::sqlite_file::command;
use serde_json::Value;

use crate::shell;

const TOTALS: &str = "count(*) AS sessions, sum(requests) AS requests, sum(errors), sum(prompt), \
    sum(generated), sum(reused), count(requests), count_if(errors > 0), count_if(saturated), \
    count(DISTINCT deployment) + count_if(deployment IS NULL), count_if(is_new AND is_start), \
    count_if(is_last AND outcome = 'startup_failure'), count_if(is_last AND has_failed)";

const OF_SUMMARY: &str = "count_if(status = 'live'), count_if(status = 'silent'), \
    count_if(status = 'exited'), max(peak_queued), max(peak_active)";

const OF_SERIES: &str = "count_if(is_new), sum(requests) FILTER (follows_gap)";

const BY_SESSION: &str = "SELECT number, sum(requests)::BIGINT AS requests, \
    sum(errors)::BIGINT AS errors, sum(prompt)::BIGINT AS prompt, \
    sum(generated)::BIGINT AS generated, sum(reused)::BIGINT AS reused, \
    bool_or(saturated) AS saturated, bool_or(is_new) AS is_new, bool_or(is_last) AS is_last, \
    max(peak_queued) AS peak_queued, max(peak_active) AS peak_active";

/// A folder with `sessions.parquet` and `days.parquet`.
pub(crate) struct Parquet(PathBuf);

impl Parquet {
    /// Converts the database's exports, unless that has been done.
    pub(crate) fn beside(database: &Path) -> Result<Self> {
        let folder = database.with_extension("parquet");
        std::fs::create_dir_all(&folder)?;
        let steps = [
            ("sessions.parquet", "csv", include_str!("sessions.sql")),
            ("days.parquet", "jsonl", include_str!("days.sql")),
        ];
        for (_, format, sql) in steps.iter().filter(|(file, ..)| !folder.join(file).exists()) {
            let mut export = command(database, "export")?;
            let mut export = export.args(["--format", format]).stdout(Stdio::piped()).spawn()?;
            let lines = export.stdout.take().context("no standard output")?;
            let mut duckdb = Command::new("duckdb");
            let converted = duckdb.args(["-c", sql]).current_dir(&folder).stdin(lines).status();
            let converted = converted.context("this benchmark needs duckdb")?;
            ensure!(converted.success() && export.wait()?.success(), "the conversion failed");
        }
        Ok(Self(folder))
    }

    /// CPU seconds on one thread, and each query's rows.
    pub(crate) fn answer(&self, requests: &[String]) -> Result<(f64, Vec<Value>)> {
        let queries = Vec::from_iter(requests.iter().map(|request| Query::parse(request)));
        let mut script = Vec::new();
        for days in BTreeSet::from_iter(queries.iter().map(|query| (&query.days, query.is_series)))
        {
            let sharing = queries.iter().filter(|query| (&query.days, query.is_series) == days);
            script.push(shared_table(&Vec::from_iter(sharing)));
        }
        script.extend(queries.iter().map(Query::sql));
        let mut duckdb = Command::new("duckdb");
        duckdb.args(["-json", "-cmd", "SET threads = 1"]).current_dir(&self.0);
        let (seconds, output) = shell::timed(&mut duckdb, &script.join("\n"))?;
        let answers = serde_json::Deserializer::from_str(&output).into_iter();
        Ok((seconds, answers.collect::<Result<_, _>>()?))
    }
}

pub(crate) fn can_answer(request: &str) -> bool {
    ["summary?", "breakdown?", "series?"].iter().any(|route| request.starts_with(route))
}

struct Query<'a> {
    is_series: bool,
    days: [&'a str; 2],
    by: Vec<&'a str>,
    terms: Vec<(&'a str, &'a str)>,
}

impl<'a> Query<'a> {
    fn parse(request: &'a str) -> Self {
        let (route, parameters) = request.split_once('?').unwrap_or_default();
        let mut terms = Vec::from_iter(parameters.split('&').filter_map(|one| one.split_once('=')));
        let mut take = |name| terms.extract_if(.., |term| term.0 == name).last().unzip().1;
        let days = ["from", "to"].map(|name| take(name).unwrap_or_default());
        let by = take("by").into_iter().flat_map(|by| by.split(',')).collect();
        Self { is_series: route == "series", days, by, terms }
    }

    fn table(&self) -> String {
        format!("\"{} {} {}\"", self.days[0], self.days[1], self.is_series)
    }

    fn condition(&self) -> String {
        let names = BTreeSet::from_iter(self.terms.iter().map(|(name, _)| *name));
        let term = |name| {
            let values = self.terms.iter().filter(|term| term.0 == name);
            let values = Vec::from_iter(values.map(|(_, value)| format!("'{value}'")));
            format!(" AND \"{name}\" IN ({})", values.join(","))
        };
        format!("(true{})", String::from_iter(names.into_iter().map(term)))
    }

    fn sql(&self) -> String {
        let by = String::from_iter(self.by.iter().map(|name| format!("\"{name}\",")));
        let (day, more) = if self.is_series { ("day,", OF_SERIES) } else { ("", OF_SUMMARY) };
        let (table, condition) = (self.table(), self.condition());
        format!("SELECT {day} {by} {TOTALS}, {more} FROM {table} WHERE {condition} GROUP BY ALL;")
    }
}

/// Only the rows and the dimensions that these queries need.
fn shared_table(queries: &[&Query]) -> String {
    let mut columns = BTreeSet::from(["deployment", "status", "outcome", "is_start", "has_failed"]);
    for query in queries {
        columns.extend(query.by.iter().chain(query.terms.iter().map(|(name, _)| name)));
    }
    let columns = String::from_iter(columns.iter().map(|name| format!(", \"{name}\"")));
    let selected = Vec::from_iter(queries.iter().map(|query| query.condition())).join(" OR ");
    let Query { days: [from, to], is_series, .. } = queries[0];
    let days = format!("FROM 'days.parquet' WHERE day BETWEEN '{from}' AND '{to}'");
    let usage = if *is_series { days } else { format!("{BY_SESSION} {days} GROUP BY number") };
    format!(
        "CREATE TEMP TABLE {} AS FROM ({usage}) JOIN \
         (SELECT number {columns} FROM 'sessions.parquet' WHERE {selected}) USING (number);",
        queries[0].table()
    )
}
