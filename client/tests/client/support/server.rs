//! The capture server as these tests use it, and the reports that it was sent.

use std::fs;
use std::net::TcpStream;
use std::ops::Deref;
use std::sync::LazyLock;

use hushbeat_test_support::Capture;
pub(crate) use hushbeat_test_support::capture::{Log, reply};
use serde_json::Value;

use super::wait_until;

/// The committed JSON Schema, judged by a validator that shares no code with the client.
static WIRE_SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../schemas/json/envelope.schema.json");
    let schema = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    jsonschema::validator_for(&schema).unwrap()
});

/// An envelope that has passed the wire's JSON Schema.
#[derive(Clone, Debug)]
pub(crate) struct Report(pub(crate) Value);

impl Report {
    #[track_caller]
    pub(crate) fn parse(body: &str) -> Self {
        let envelope = serde_json::from_str(body).unwrap();
        if let Err(error) = WIRE_SCHEMA.validate(&envelope) {
            panic!("{} breaks the schema: {error}", error.instance_path());
        }
        let report = Self(envelope);
        assert_eq!(report.events().last().unwrap()["name"], "hushbeat_usage");
        report
    }

    fn events(&self) -> &[Value] {
        self.0["events"].as_array().unwrap()
    }

    /// The contract's events in it, such as `initial_report+exit_report`.
    pub(crate) fn kind(&self) -> String {
        let names = self.events().iter().map(|event| event["name"].as_str().unwrap());
        names.filter_map(|name| name.strip_prefix("trtllm_")).collect::<Vec<_>>().join("+")
    }

    pub(crate) fn first(&self) -> &Value {
        &self.events()[0]["parameters"]
    }

    #[track_caller]
    pub(crate) fn exit(&self) -> &Value {
        let exit = self.events().iter().find(|event| event["name"] == "trtllm_exit_report");
        &exit.expect("an exit report")["parameters"]
    }

    pub(crate) fn usage(&self) -> &Value {
        &self.events().last().unwrap()["parameters"]
    }
}

/// The JSON inside a string field.
#[track_caller]
pub(crate) fn embedded(field: &Value) -> Value {
    serde_json::from_str(field.as_str().unwrap()).unwrap()
}

/// Asserts that `actual` has all of `expected`'s keys, at any depth, with those values.
#[track_caller]
pub(crate) fn assert_holds(actual: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        match value.as_object() {
            Some(inner) if !inner.is_empty() => assert_holds(&actual[key], value.clone()),
            _ => assert_eq!(&actual[key], value, "{key} of {actual}"),
        }
    }
}

pub(crate) struct Server(Capture);

impl Server {
    pub(crate) fn accepting() -> Self {
        Self(Capture::start().unwrap())
    }

    /// Answers the nth request with a status and, after `\r\n`, any headers.
    pub(crate) fn answering(answer: impl Fn(usize) -> String + Send + Sync + 'static) -> Self {
        Self(Capture::answering(answer).unwrap())
    }

    pub(crate) fn serving(serve: impl Fn(TcpStream, &Log) + Send + Sync + 'static) -> Self {
        Self(Capture::serving(serve).unwrap())
    }

    pub(crate) fn url(&self) -> String {
        self.0.url.clone()
    }

    pub(crate) fn connections(&self) -> usize {
        self.0.connection_count().unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_connections(self, expected: usize, case: &str) {
        assert_eq!(self.connections(), expected, "{case}");
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, requests: usize) {
        self.0.wait_for_requests(requests).unwrap();
    }

    /// Every report so far, in the order that the client made them.
    #[track_caller]
    pub(crate) fn reports(&self) -> Vec<Report> {
        let mut reports: Vec<_> = self.requests().iter().map(|r| Report::parse(&r.body)).collect();
        reports.sort_by_key(|report| report.usage()["ordinal"].as_u64());
        reports
    }

    /// Every report, once the terminal one is among them.
    #[track_caller]
    pub(crate) fn story(&self) -> Vec<Report> {
        let ended = || self.requests().iter().any(|r| r.body.contains("trtllm_exit_report"));
        wait_until("the terminal report arrives", ended);
        self.reports()
    }
}

impl Deref for Server {
    type Target = Capture;

    fn deref(&self) -> &Capture {
        &self.0
    }
}

pub(crate) fn kinds(reports: &[Report]) -> Vec<String> {
    reports.iter().map(Report::kind).collect()
}
