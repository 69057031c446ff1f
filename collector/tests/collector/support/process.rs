//! The collector's binary, as a server or as a command.

use std::path::Path;
use std::process::ExitStatus;

use hushbeat_test_support::{Process, collector};
use reqwest::{Client, Method, RequestBuilder};
use rustix::process::{Pid, Signal};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::process::Command;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::reports::session_id;
use super::{Database, EVENTS, PATIENCE, Reply, eventually};

const PROGRAM: &str = env!("CARGO_BIN_EXE_hushbeat-collector");

/// The binary, set to `database` and run in its folder.
pub(crate) fn command(database: &Database) -> Command {
    command_of(PROGRAM, database)
}

/// The same for another release's binary.
pub(crate) fn command_of(program: impl AsRef<Path>, database: &Database) -> Command {
    let mut command = Command::from(collector::command(program, &database.url));
    command.current_dir(database.folder()).kill_on_drop(true);
    command
}

/// What a finished command left.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Runs a command to its end.
pub(crate) async fn run(command: &mut Command) -> Output {
    let output = timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    Output {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// A collector that is yet to start.
pub(crate) struct Launch {
    command: Command,
    database: Database,
}

impl Launch {
    pub(crate) fn args<const N: usize>(mut self, args: [&str; N]) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Returns once the collector is ready.
    pub(crate) async fn start(mut self) -> Collector {
        let start = move || collector::start(self.command.as_std_mut());
        let server = spawn_blocking(start).await.unwrap().unwrap();
        #[allow(deprecated, reason = "reqwest wants a provider, though the tests use no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        Collector {
            url: server.url,
            database: self.database,
            http: http.build().unwrap(),
            process: server.process,
        }
    }
}

/// A running `hushbeat-collector serve`, killed when dropped.
pub(crate) struct Collector {
    /// It is declared first, so that it ends before the database's folder goes.
    process: Process,
    pub(crate) url: String,
    pub(crate) database: Database,
    pub(crate) http: Client,
}

impl Collector {
    /// With the defaults, on an empty database.
    pub(crate) async fn start() -> Self {
        Self::on(&Database::new().await).start().await
    }

    pub(crate) fn on(database: &Database) -> Launch {
        Self::of(PROGRAM, database)
    }

    /// With another release's binary.
    pub(crate) fn of(program: impl AsRef<Path>, database: &Database) -> Launch {
        let mut command = command_of(program, database);
        command.arg("serve");
        let database = database.clone();
        Launch { command, database }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    /// The body of a GET that must succeed.
    pub(crate) async fn json(&self, path: &str) -> Value {
        let reply = self.get(path).await;
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        reply.json()
    }

    pub(crate) async fn delete(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::DELETE, path)).await
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(body)).await
    }

    /// Sends an envelope that must be accepted.
    pub(crate) async fn report(&self, envelope: &Value) {
        let reply = self.post(EVENTS, envelope).await;
        assert_eq!(reply.status, 204, "{}", reply.text);
    }

    /// The `number`th session, which must exist.
    pub(crate) async fn session(&self, number: u64) -> Value {
        self.json(&format!("/api/v1/sessions/{}", session_id(number))).await
    }

    pub(crate) fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// A connection on which a report's head, with `headers`, has been sent.
    pub(crate) async fn begin_report(&self, headers: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address()).await.unwrap();
        let head = format!("POST {EVENTS} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n");
        stream.write_all(head.as_bytes()).await.unwrap();
        stream
    }

    /// All that it has printed.
    pub(crate) fn log(&self) -> String {
        self.process.output()
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.process.id().try_into().unwrap()).unwrap()
    }

    pub(crate) fn terminate(&self) {
        self.process.signal(Signal::TERM).unwrap();
    }

    /// Sends SIGTERM and waits.
    pub(crate) async fn stop(&mut self) -> ExitStatus {
        self.terminate();
        eventually("the collector ends", async || self.process.status().unwrap().is_some()).await;
        self.process.wait().unwrap()
    }

    /// Sends SIGKILL and waits.
    pub(crate) async fn kill(&mut self) {
        self.process.kill().unwrap();
    }
}
