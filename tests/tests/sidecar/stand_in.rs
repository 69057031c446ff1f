//! A loopback server whose replies a test sets, and which can go away and come back on its port.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::process;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use hushbeat_tests::wait_for;

#[derive(Clone)]
pub(crate) enum Answer {
    Body(String),
    /// The first body once, and from then on the second.
    Once(String, String),
    Status(u16),
    /// The bytes of the whole reply.
    Raw(Vec<u8>),
    /// A reply that repeats this text until its reader leaves.
    Endless(&'static str),
    /// The head of a reply, and then nothing.
    Stalled,
    /// Not even a head.
    Silent,
}

#[derive(Default)]
struct Shared {
    answers: HashMap<String, Answer>,
    /// The head of each request.
    requests: Vec<String>,
    is_closing: bool,
}

pub(crate) struct StandIn {
    pub(crate) address: SocketAddr,
    shared: Arc<Mutex<Shared>>,
    listener: Option<JoinHandle<()>>,
}

impl StandIn {
    /// It has an address of its own, so that no other test can take its port while it is closed.
    pub(crate) fn closed() -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(1);
        let [.., high, low] = process::id().to_be_bytes();
        let host = Ipv4Addr::new(127, high | 0x80, low, NEXT.fetch_add(1, Ordering::Relaxed));
        Self { address: (host, 18_000).into(), shared: Arc::default(), listener: None }
    }

    pub(crate) fn serving(route: &str, body: &str) -> Result<Self> {
        let mut server = Self::closed();
        server.set(route, body);
        server.open()?;
        Ok(server)
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(crate) fn open(&mut self) -> Result<()> {
        let (listener, shared) = (TcpListener::bind(self.address)?, Arc::clone(&self.shared));
        shared.lock().unwrap().is_closing = false;
        self.listener = Some(thread::spawn(move || {
            let is_open = |_: &TcpStream| !shared.lock().unwrap().is_closing;
            for stream in listener.incoming().flatten().take_while(is_open) {
                let shared = Arc::clone(&shared);
                thread::spawn(move || answer(&stream, &shared));
            }
        }));
        Ok(())
    }

    pub(crate) fn close(&mut self) {
        self.shared.lock().unwrap().is_closing = true;
        drop(TcpStream::connect(self.address));
        self.listener.take().map(JoinHandle::join);
    }

    pub(crate) fn set(&self, route: &str, body: &str) {
        self.set_answer(route, Answer::Body(body.to_owned()));
    }

    /// The route `*` stands for all that have no answer of their own.
    pub(crate) fn set_answer(&self, route: &str, answer: Answer) {
        self.shared.lock().unwrap().answers.insert(route.to_owned(), answer);
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.shared.lock().unwrap().requests.clone()
    }

    pub(crate) fn reads_of(&self, route: &str) -> usize {
        self.requests().iter().filter(|head| head.starts_with(&format!("GET {route} "))).count()
    }

    /// Waits until `route` has been asked for so many more times.
    pub(crate) fn wait_for_reads(&self, route: &str, more: usize) -> Result<()> {
        let wanted = self.reads_of(route) + more;
        wait_for("a scrape", || Ok((self.reads_of(route) >= wanted).then_some(())))
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.close();
    }
}

fn answer(mut stream: &TcpStream, shared: &Mutex<Shared>) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > 0 && !head.ends_with("\r\n\r\n") {}
    let answer = {
        let mut shared = shared.lock().unwrap();
        shared.requests.push(head.clone());
        let route = head.split(' ').nth(1).filter(|route| shared.answers.contains_key(*route));
        let answer = shared.answers.get_mut(route.unwrap_or("*"));
        answer.map(|answer| match answer.clone() {
            Answer::Once(_, next) => std::mem::replace(answer, Answer::Body(next)),
            lasting => lasting,
        })
    };
    let head = |status| format!("HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n");
    match answer.unwrap_or(Answer::Status(404)) {
        Answer::Body(body) | Answer::Once(body, _) => {
            stream.write_all((head(200) + &body).as_bytes())
        }
        Answer::Status(status) => stream.write_all(head(status).as_bytes()),
        Answer::Raw(bytes) => stream.write_all(&bytes),
        Answer::Endless(text) => {
            stream.write_all(head(200).as_bytes())?;
            let text = text.repeat(1000);
            loop {
                stream.write_all(text.as_bytes())?;
            }
        }
        Answer::Silent => io::copy(&mut reader, &mut io::sink()).map(drop),
        Answer::Stalled => {
            stream.write_all(head(200).as_bytes())?;
            io::copy(&mut reader, &mut io::sink()).map(drop)
        }
    }
}
