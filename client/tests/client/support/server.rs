//! A loopback server that keeps what it is sent, and answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;
use std::{fs, thread};

use serde_json::Value;

use super::wait_until;

/// The committed JSON Schema, judged by a validator that shares no code with the client.
static WIRE_SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../schemas/json/envelope.schema.json");
    let schema = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    jsonschema::validator_for(&schema).unwrap()
});

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) head: String,
    pub(crate) body: String,
    pub(crate) at: Instant,
}

impl Request {
    pub(crate) fn read(stream: &mut impl Read) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|&bytes| bytes > 0)?;
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        Some(Self { head, body: String::from_utf8(body).unwrap(), at: Instant::now() })
    }
}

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

#[derive(Default)]
pub(crate) struct Log {
    connections: AtomicUsize,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

impl Log {
    /// Reads a request, and returns how many came before it.
    pub(crate) fn take(&self, stream: &mut impl Read) -> Option<usize> {
        let request = Request::read(stream)?;
        let mut requests = self.requests.lock().unwrap();
        requests.push(request);
        Some(requests.len() - 1)
    }
}

pub(crate) fn reply(stream: &mut impl Write, status_and_headers: &str) {
    let _ = write!(stream, "HTTP/1.1 {status_and_headers}\r\ncontent-length: 0\r\n\r\n");
}

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    log: Arc<Log>,
}

impl Server {
    pub(crate) fn accepting() -> Self {
        Self::answering(|_| "204 No Content".to_owned())
    }

    /// Answers the nth request with a status and, after `\r\n`, any headers.
    pub(crate) fn answering(answer: impl Fn(usize) -> String + Send + Sync + 'static) -> Self {
        Self::serving(move |mut stream, log| {
            if let Some(nth) = log.take(&mut stream) {
                reply(&mut stream, &answer(nth));
            }
        })
    }

    pub(crate) fn serving(serve: impl Fn(TcpStream, &Log) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), log: Arc::default() };
        let (log, serve) = (Arc::clone(&server.log), Arc::new(serve));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if log.stopped.load(Ordering::SeqCst) {
                    break;
                }
                log.connections.fetch_add(1, Ordering::SeqCst);
                let (log, serve) = (Arc::clone(&log), Arc::clone(&serve));
                thread::spawn(move || serve(stream, &log));
            }
        });
        server
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn connections(&self) -> usize {
        self.log.connections.load(Ordering::SeqCst)
    }

    /// Asserts how often hosts connected. Connections are accepted in order, so once one of the
    /// test's own is served, none is left in the backlog.
    #[track_caller]
    pub(crate) fn assert_connections(self, expected: usize, case: &str) {
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
        assert_eq!(self.connections() - 1, expected, "{case}");
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.log.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, requests: usize) {
        wait_until("enough reports arrive", || self.log.requests.lock().unwrap().len() >= requests);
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

impl Drop for Server {
    fn drop(&mut self) {
        self.log.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

pub(crate) fn kinds(reports: &[Report]) -> Vec<String> {
    reports.iter().map(Report::kind).collect()
}
