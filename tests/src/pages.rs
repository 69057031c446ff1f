//! What each dashboard page asks of the API, for the benchmarks.

use anyhow::{Context, Result, ensure};
use hushbeat_test_support::http;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::Reply;

/// A page, or another group of requests.
#[derive(Clone)]
pub struct Page {
    /// What to call it in a table.
    pub name: &'static str,
    /// Paths under `/api/v1/`.
    pub requests: Vec<String>,
}

impl Page {
    /// Every page, the Overview first, for the 30 days up to today.
    pub fn all() -> Vec<Self> {
        let mut pages: Vec<Self> = Vec::new();
        for line in include_str!("pages.txt").lines().filter(|line| !line.starts_with('#')) {
            match (line.strip_prefix("  "), pages.last_mut()) {
                (Some(request), Some(page)) => page.requests.push(dated(request)),
                _ => pages.push(Self { name: line, requests: Vec::new() }),
            }
        }
        pages
    }

    /// Asks them of the collector at `url` in one batch. Each must succeed.
    pub fn ask(&self, url: &str) -> Result<Vec<Value>> {
        let queries = Vec::from_iter(self.requests.iter().map(|path| format!("/api/v1/{path}")));
        let request = http::agent().post(format!("{url}/api/v1/batch"));
        let mut reply = Reply::read(request.send_json(json!({ "queries": queries }))?)?.json()?;
        let answers = reply["answers"].as_array_mut().context("the batch was refused")?;
        let body = |answer: &mut Value| {
            ensure!(answer["status"] == 200, "a query was refused: {answer}");
            Ok(answer["body"].take())
        };
        answers.iter_mut().map(body).collect()
    }
}

fn dated(request: &str) -> String {
    (0..90).fold(request.to_owned(), |request, days| {
        let moment = Timestamp::now() - SignedDuration::from_hours(24 * days);
        let request = request.replace(&format!("{{{days}}}"), &moment.to_string()[..10]);
        request.replace(&format!("{{{days}ms}}"), &moment.as_millisecond().to_string())
    })
}
