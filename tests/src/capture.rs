//! A stand-in for a collector that keeps every byte that it is sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::Result;
use serde_json::Value;

/// A loopback listener that answers 204 to each request.
pub struct Capture {
    /// Its base URL.
    pub url: String,
    connections: Arc<Mutex<Vec<String>>>,
}

/// The head of the request that [`Capture::connections`] makes of itself.
const OWN_REQUEST: &str = "GET /drained HTTP/1.0\r\n\r\n";

impl Capture {
    /// Starts listening on a free port.
    pub fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        let connections = Arc::<Mutex<Vec<String>>>::default();
        let kept = Arc::clone(&connections);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut request = String::new();
                // A connection that breaks off still counts, with what it sent.
                drop(read_request(&stream, &mut request));
                if request != OWN_REQUEST {
                    kept.lock().unwrap_or_else(PoisonError::into_inner).push(request);
                }
                drop(stream.write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"));
            }
        });
        Ok(Self { url, connections })
    }

    /// All that each connection so far has sent, headers included.
    pub fn connections(&self) -> Result<Vec<String>> {
        // Connections are served in turn, so an answer to this one means that none is waiting.
        let mut own = TcpStream::connect(self.url.trim_start_matches("http://"))?;
        own.write_all(OWN_REQUEST.as_bytes())?;
        own.read_to_end(&mut Vec::new())?;
        Ok(self.connections.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }

    /// The body of each whole request so far.
    pub fn envelopes(&self) -> Result<Vec<Value>> {
        let body = |request: &String| serde_json::from_str(request.split_once("\r\n\r\n")?.1).ok();
        Ok(self.connections()?.iter().filter_map(body).collect())
    }
}

fn read_request(stream: &TcpStream, request: &mut String) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    while reader.read_line(request)? > 0 && !request.ends_with("\r\n\r\n") {}
    let head = request.to_ascii_lowercase();
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(request).map(drop)
}
