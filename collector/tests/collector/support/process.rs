//! The collector's binary, as a server or as a command.

use std::process::{ExitStatus, Stdio};

use reqwest::{Client, Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::reports::session_id;
use super::{Database, EVENTS, PATIENCE, Reply};

/// The binary, set to `database` and blind to the developer's own `HUSHBEAT_` variables.
pub(crate) fn command(database: &Database) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hushbeat-collector"));
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("HUSHBEAT_") {
            command.env_remove(name);
        }
    }
    command.env("HUSHBEAT_DATABASE", &database.url);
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
        let log = NamedTempFile::new().unwrap();
        self.command.stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut child = self.command.spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let line = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap();
        let line = line.unwrap_or_else(|| panic!("{:?}", std::fs::read_to_string(&log)));
        let url = line.strip_prefix("hushbeat-collector listening on ").unwrap();
        #[allow(deprecated, reason = "reqwest wants a provider, though the tests use no TLS")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        Collector {
            url: url.to_owned(),
            database: self.database,
            http: http.build().unwrap(),
            child,
            log,
        }
    }
}

/// A running `hushbeat-collector serve`, killed when dropped.
pub(crate) struct Collector {
    pub(crate) url: String,
    pub(crate) database: Database,
    pub(crate) http: Client,
    child: Child,
    log: NamedTempFile,
}

impl Collector {
    /// With the defaults, on an empty database.
    pub(crate) async fn start() -> Self {
        Self::on(&Database::new().await).start().await
    }

    pub(crate) fn on(database: &Database) -> Launch {
        let mut command = command(database);
        command.arg("serve").env("HUSHBEAT_LISTEN", "127.0.0.1:0");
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

    /// All that it has written to standard error.
    pub(crate) fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap().try_into().unwrap()).unwrap()
    }

    pub(crate) fn terminate(&self) {
        kill_process(self.pid(), Signal::TERM).unwrap();
    }

    /// Sends SIGTERM and waits.
    pub(crate) async fn stop(&mut self) -> ExitStatus {
        self.terminate();
        timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap()
    }

    /// Sends SIGKILL and waits.
    pub(crate) async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }
}
