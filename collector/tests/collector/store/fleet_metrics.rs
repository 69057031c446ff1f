//! `/metrics/fleet`, and the count of sessions that are reporting now.

mod counters;
mod gauges;
mod real_prometheus;
mod sharing;

use std::collections::BTreeMap;

use hushbeat_schemas::{LlmScale, Scale};

use super::*;

/// Each series's value, by its name and labels as they are written, without `hushbeat_fleet_`.
#[derive(Debug, PartialEq)]
struct Scrape(BTreeMap<String, f64>);

impl Scrape {
    async fn of(collector: &Collector) -> Self {
        Self::filtered(collector, "").await
    }

    async fn filtered(collector: &Collector, query: &str) -> Self {
        let reply = collector.get(&format!("/metrics/fleet?{query}")).await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        let mut series = BTreeMap::new();
        for line in reply.text.lines().filter(|line| !line.starts_with('#')) {
            let (name, value) = line.trim_start_matches("hushbeat_fleet_").split_once(' ').unwrap();
            assert!(series.insert(name.to_owned(), value.parse().unwrap()).is_none(), "{line}");
        }
        Self(series)
    }

    /// `selector` is a name, and then any labels as `name=value`, with spaces between.
    fn values(&self, selector: &str) -> Vec<f64> {
        let mut words = selector.split(' ');
        let name = format!("{}{{", words.next().unwrap());
        let labels = Vec::from_iter(words.map(|label| label.replacen('=', "=\"", 1) + "\""));
        let is_selected = |series: &str| {
            series.starts_with(&name) && labels.iter().all(|label| series.contains(label))
        };
        self.0.iter().filter(|(series, _)| is_selected(series)).map(|(_, value)| *value).collect()
    }

    /// `None` if there is no such series.
    fn sum(&self, selector: &str) -> Option<f64> {
        self.values(selector).into_iter().reduce(|sum, value| sum + value)
    }

    #[track_caller]
    fn assert_sums<const N: usize>(&self, sums: [(&str, u32); N]) {
        for (selector, sum) in sums {
            assert_eq!(self.sum(selector), Some(sum.into()), "{selector} in {self:#?}");
        }
    }

    fn counters(&self) -> BTreeMap<&String, f64> {
        let is_counter = |name: &str| name.contains("_total{") || name.starts_with("latency_");
        self.0.iter().filter(|(name, _)| is_counter(name)).map(|(name, n)| (name, *n)).collect()
    }
}

/// The totals of an LLM after so many requests, of which every tenth timed out.
fn served(requests: u32, first_token_sec: f64) -> Value {
    let bins = |seconds| json!([[LlmScale::index_of(seconds), requests]]);
    json!({
        "requests": requests, "errors": { "timeout": requests / 10 }, "reusedTokens": requests * 5,
        "promptTokens": requests * 20, "generatedTokens": requests * 7,
        "latencySec": { "firstToken": bins(first_token_sec), "total": bins(first_token_sec * 4.0) },
    })
}

/// A report of a started LLM on two GPUs, with `changes` to its usage event.
fn serving(session: u64, version: &str, requests: u32, changes: Value) -> Value {
    let events = [llm_initial(json!({})), llm_usage(requests, served(requests, 0.5), changes)];
    with(envelope(session, events), json!({ "clientVer": version }))
}

fn exit(session: u64, version: &str, kind: &str, phase: &str) -> Value {
    let exit = llm_exit(json!({ "terminationKind": kind, "lifecyclePhase": phase }));
    with(envelope(session, [exit]), json!({ "clientVer": version }))
}

fn of_team(team: &str) -> Value {
    json!({ "labels": { "team": team } })
}

async fn serve_teams(database: &Database) -> Collector {
    Collector::on(database).args(["--label", "team=search,team=ads"]).start().await
}

fn minutes_ago(minutes: i64) -> String {
    format!("{:.3}", Timestamp::now() - SignedDuration::from_mins(minutes))
}

/// The same report, dated for an import.
fn dated(mut report: Value, time: &str) -> Value {
    report["events"].as_array_mut().unwrap().iter_mut().for_each(|event| event["ts"] = time.into());
    with(report, json!({ "sentTs": time }))
}
