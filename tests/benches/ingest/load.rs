//! A fleet of senders on 64 connections, each waiting for its answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hushbeat_tests::compaction::wait_until_compacted;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::bodies::{Bodies, Halves, REQUESTS_PER_REPORT, session_id};
use crate::servers::{self, Server, Takes};

const CONNECTIONS: usize = 64;

/// A server that answers before it writes does the writing in this time, and is charged for it.
const SETTLE_TIME: Duration = Duration::from_millis(1500);

/// What one round measured.
pub(crate) struct Round {
    pub(crate) cpu_micros: f64,
    pub(crate) per_second: f64,
}

/// How the sending of some reports went.
pub(crate) struct Sent {
    pub(crate) took: Duration,
    /// The longest wait for an answer, from when its report was due.
    pub(crate) latest: Duration,
}

/// A server, and the sessions that report to it.
pub(crate) struct Fleet {
    pub(crate) server: Server,
    keep_alive: bool,
    /// How many reports each session has sent.
    sent: Vec<u32>,
    random: StdRng,
}

impl Fleet {
    /// Has each of `sessions` send its first report.
    pub(crate) fn start(server: Server, sessions: usize, keep_alive: bool) -> Result<Self> {
        let (sent, random) = (vec![0; sessions], StdRng::seed_from_u64(1));
        let mut fleet = Self { server, keep_alive, sent, random };
        fleet.send(0..sessions, Duration::ZERO)?;
        fleet.settle()?;
        Ok(fleet)
    }

    /// Sends the next reports of sessions picked at random.
    pub(crate) fn round(&mut self, reports: usize) -> Result<Round> {
        let sessions: Vec<_> =
            (0..reports).map(|_| self.random.random_range(0..self.sent.len())).collect();
        let before = self.server.cpu_time()?;
        let took = self.send(sessions, Duration::ZERO)?.took;
        self.settle()?;
        Ok(Round {
            cpu_micros: (self.server.cpu_time()? - before).as_secs_f64() * 1e6 / reports as f64,
            per_second: reports as f64 / took.as_secs_f64(),
        })
    }

    /// Waits for the work that the reports have left behind, so that the server is charged for it.
    fn settle(&self) -> Result<()> {
        if self.server.is_collector {
            wait_until_compacted(&self.server.url())?;
        }
        thread::sleep(SETTLE_TIME);
        Ok(())
    }

    /// Has every session report once, spread evenly over `interval`.
    pub(crate) fn send_evenly(&mut self, interval: Duration) -> Result<Sent> {
        self.send(0..self.sent.len(), interval)
    }

    /// Fails unless a collector holds exactly the totals that were sent.
    pub(crate) fn verify(&self) -> Result<()> {
        if !self.server.is_collector {
            return Ok(());
        }
        let summary = servers::summary(&self.server.address)?;
        let reports: u64 = self.sent.iter().copied().map(u64::from).sum();
        let requests = reports * u64::from(REQUESTS_PER_REPORT);
        ensure!(
            summary["sessions"] == self.sent.len() && summary["requests"] == requests,
            "{requests} requests were reported, but the collector has {summary}"
        );
        Ok(())
    }

    fn send(&mut self, sessions: impl IntoIterator<Item = usize>, over: Duration) -> Result<Sent> {
        let next = |session: usize| {
            self.sent[session] += 1;
            (session, self.sent[session] - 1)
        };
        let reports: Vec<_> = sessions.into_iter().map(next).collect();
        let seqs = 0..self.sent.iter().copied().max().unwrap_or(0);
        let requests = Requests::new(self.server.takes, seqs, self.keep_alive);
        let (address, taken) = (&self.server.address, AtomicUsize::new(0));
        let started = Instant::now();
        let sender = || -> Result<Duration> {
            let (mut kept, mut latest) = (None, Duration::ZERO);
            loop {
                let number = taken.fetch_add(1, Ordering::Relaxed);
                let Some(&(session, seq)) = reports.get(number) else {
                    return Ok(latest);
                };
                let due = over.mul_f64(number as f64 / reports.len() as f64);
                thread::sleep(due.saturating_sub(started.elapsed()));
                let mut connection = match kept.take() {
                    Some(connection) => connection,
                    None => BufReader::new(TcpStream::connect(address)?),
                };
                exchange(&mut connection, &requests.of(session, seq))?;
                latest = latest.max(started.elapsed().saturating_sub(due));
                kept = self.keep_alive.then_some(connection);
            }
        };
        let latest = thread::scope(|scope| {
            let senders: Vec<_> = (0..CONNECTIONS).map(|_| scope.spawn(sender)).collect();
            senders.into_iter().try_fold(Duration::ZERO, |latest, sender| {
                sender.join().expect("no sender panics").map(|own| latest.max(own))
            })
        })?;
        Ok(Sent { took: started.elapsed(), latest })
    }
}

/// Bodies by `seq`, made beforehand so that the senders leave the cores to the server.
struct Requests {
    takes: Takes,
    envelopes: Vec<Halves>,
    expositions: Vec<String>,
    connection: &'static str,
}

impl Requests {
    fn new(takes: Takes, seqs: std::ops::Range<u32>, keep_alive: bool) -> Self {
        let bodies = Bodies::new();
        let own = matches!(takes, Takes::OwnEnvelopes);
        Self {
            takes,
            envelopes: seqs.clone().map(|seq| bodies.envelope(seq, 600, own)).collect(),
            expositions: seqs.map(|seq| bodies.exposition(seq)).collect(),
            connection: if keep_alive { "keep-alive" } else { "close" },
        }
    }

    fn of(&self, session: usize, seq: u32) -> String {
        let (id, seq) = (session_id(session), seq as usize);
        let (path, media, body) = match self.takes {
            Takes::Envelopes | Takes::OwnEnvelopes => (
                "/v1.1/events/json".to_owned(),
                "application/json",
                self.envelopes[seq].around(&id),
            ),
            Takes::ExpositionAt(path) => {
                (format!("{path}{id}"), "text/plain", self.expositions[seq].clone())
            }
        };
        format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: {}\r\n\
             Content-Type: {media}\r\nContent-Length: {}\r\n\r\n{body}",
            self.connection,
            body.len()
        )
    }
}

fn exchange(connection: &mut BufReader<TcpStream>, request: &str) -> Result<()> {
    connection.get_mut().write_all(request.as_bytes())?;
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        ensure!(connection.read_line(&mut head)? > 0, "the server hung up");
    }
    ensure!(head.starts_with("HTTP/1.1 2"), "a report was refused:\n{head}");
    let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
    let mut body = vec![0; length.map_or(Ok(0), str::parse)?];
    Ok(connection.read_exact(&mut body)?)
}
