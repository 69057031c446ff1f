//! A stand-in for a collector, a proxy or a webhook, which keeps every byte that it is sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use anyhow::Result;
use serde_json::Value;

use crate::wait_for;

/// A whole HTTP request.
#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers, with the empty line after them.
    pub head: String,
    /// The body.
    pub body: String,
    /// When its last byte arrived.
    pub at: Instant,
}

/// What a [`Capture`] has been sent.
#[derive(Default)]
pub struct Log(Mutex<State>);

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    /// What came of requests that broke off.
    fragments: Vec<String>,
    accepted: usize,
    open: usize,
    /// Where the capture's own connections come from. They are neither served nor counted.
    own: Vec<SocketAddr>,
    is_stopped: bool,
}

impl Log {
    /// Reads a request and keeps it. Returns how many came before it, or `None` if it broke off.
    pub fn take(&self, stream: &mut impl Read) -> Option<usize> {
        let (mut head, mut body) = (Vec::new(), Vec::new());
        let is_whole = read_request(stream, &mut head, &mut body).unwrap_or(false);
        let [head, body] = [head, body].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let mut state = self.state();
        if !is_whole {
            state.fragments.push(head + &body);
            return None;
        }
        state.requests.push(Request { head, body, at: Instant::now() });
        Some(state.requests.len() - 1)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Returns whether the request was whole.
fn read_request(stream: impl Read, head: &mut Vec<u8>, body: &mut Vec<u8>) -> io::Result<bool> {
    let mut reader = BufReader::new(stream);
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', head)? == 0 {
            return Ok(false);
        }
    }
    let head = String::from_utf8_lossy(head).to_ascii_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:"));
    let length = length.and_then(|length| length.trim().parse().ok()).unwrap_or(0);
    Ok(reader.take(length).read_to_end(body)? as u64 == length)
}

/// Answers with a status and, after `\r\n`, any headers.
pub fn reply(stream: &mut impl Write, status_and_headers: &str) {
    let head = format!("HTTP/1.1 {status_and_headers}\r\ncontent-length: 0\r\n\r\n");
    drop(stream.write_all(head.as_bytes()));
}

/// A listener on a free loopback port. Dropping it frees the port.
pub struct Capture {
    /// Where it listens.
    pub address: SocketAddr,
    /// The same, as a base URL.
    pub url: String,
    log: Arc<Log>,
}

impl Capture {
    /// One that answers 204 to each request.
    pub fn start() -> Result<Self> {
        Self::answering(|_| "204 No Content\r\nconnection: close".to_owned())
    }

    /// One that gives the nth request that [`reply`].
    pub fn answering(answer: impl Fn(usize) -> String + Send + Sync + 'static) -> Result<Self> {
        Self::serving(move |mut stream, log| {
            if let Some(nth) = log.take(&mut stream) {
                reply(&mut stream, &answer(nth));
            }
        })
    }

    /// One that hands each connection to `serve`, on a thread of its own.
    pub fn serving(serve: impl Fn(TcpStream, &Log) + Send + Sync + 'static) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let address = listener.local_addr()?;
        let capture = Self { address, url: format!("http://{address}"), log: Arc::default() };
        let (log, serve) = (Arc::clone(&capture.log), Arc::new(serve));
        thread::spawn(move || {
            for (stream, peer) in std::iter::repeat_with(|| listener.accept()).flatten() {
                let mut state = log.state();
                if state.is_stopped {
                    break;
                }
                if let Some(own) = state.own.iter().position(|own| *own == peer) {
                    state.own.swap_remove(own);
                    continue;
                }
                state.accepted += 1;
                state.open += 1;
                let (log, serve) = (Arc::clone(&log), Arc::clone(&serve));
                thread::spawn(move || {
                    serve(stream, &log);
                    log.state().open -= 1;
                });
            }
        });
        Ok(capture)
    }

    /// The URL of one that listens until the tests end, for reports that no test reads.
    pub fn sink() -> Result<String> {
        Ok(Box::leak(Box::new(Self::start()?)).url.clone())
    }

    /// The whole requests that it has read.
    pub fn requests(&self) -> Vec<Request> {
        self.log.state().requests.clone()
    }

    /// Waits until it has read that many whole requests.
    pub fn wait_for_requests(&self, count: usize) -> Result<()> {
        wait_for("enough requests", || Ok((self.log.state().requests.len() >= count).then_some(())))
    }

    /// How many connections have been made to it, including any that still wait to be accepted.
    pub fn connection_count(&self) -> Result<usize> {
        let mut state = self.log.state();
        let mut own = TcpStream::connect(self.address)?;
        state.own.push(own.local_addr()?);
        drop(state);
        // Connections are accepted in order, so none is waiting once this one has been closed.
        own.read_to_end(&mut Vec::new())?;
        Ok(self.log.state().accepted)
    }

    /// All that each connection so far has sent, headers included, even if it broke off.
    pub fn connections(&self) -> Result<Vec<String>> {
        self.wait_until_idle()?;
        let state = self.log.state();
        let whole = state.requests.iter().map(|request| request.head.clone() + &request.body);
        Ok(whole.chain(state.fragments.iter().cloned()).collect())
    }

    /// The JSON body of each whole request so far.
    pub fn envelopes(&self) -> Result<Vec<Value>> {
        self.wait_until_idle()?;
        let body = |request: &Request| serde_json::from_str(&request.body).ok();
        Ok(self.requests().iter().filter_map(body).collect())
    }

    fn wait_until_idle(&self) -> Result<()> {
        self.connection_count()?;
        wait_for("connections to end", || Ok((self.log.state().open == 0).then_some(())))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.log.state().is_stopped = true;
        // Wakes the thread that accepts.
        drop(TcpStream::connect(self.address));
    }
}
