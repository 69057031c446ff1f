//! Runs a closure as the `main` of a host process of its own.
//!
//! The test binary starts itself again, running only the calling test. There, [`Host::new`]
//! runs the closure and exits, so it has to be the test's first statement.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::{env, fs, thread};

use tempfile::TempDir;

use super::{Report, Server, wait_until};

const CASE: &str = "HOST_CASE";

pub(crate) struct Host {
    home: TempDir,
}

impl Host {
    /// `main` gets the case that [`Launch::case`] named.
    pub(crate) fn new(main: impl FnOnce(&str)) -> Self {
        if let Ok(case) = env::var(CASE) {
            main(&case);
            process::exit(0);
        }
        Self { home: TempDir::new().unwrap() }
    }

    /// A path under the host's `HOME`.
    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub(crate) fn touch(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "").unwrap();
        path
    }

    pub(crate) fn chmod(&self, relative: &str, mode: u32) {
        fs::set_permissions(self.path(relative), PermissionsExt::from_mode(mode)).unwrap();
    }

    /// A launch whose environment holds nothing of the test's own.
    pub(crate) fn launch(&self) -> Launch {
        let mut command = Command::new(env::current_exe().unwrap());
        command
            .args([thread::current().name().unwrap(), "--exact", "--nocapture", "--quiet"])
            .arg("--include-ignored")
            .env_clear()
            .env(CASE, "")
            .env("HOME", self.home.path())
            .current_dir(self.home.path());
        Launch(command)
    }

    pub(crate) fn reporting_to(&self, server: &Server) -> Launch {
        self.launch().env("HUSHBEAT_ENDPOINT", server.url())
    }
}

pub(crate) struct Launch(pub(crate) Command);

impl Launch {
    pub(crate) fn case(self, case: &str) -> Self {
        self.env(CASE, case)
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// Sets variables written as `A=1 B=2`.
    pub(crate) fn envs(mut self, assignments: &str) -> Self {
        self.0.envs(assignments.split_whitespace().map(|pair| pair.split_once('=').unwrap()));
        self
    }

    pub(crate) fn without(mut self, name: &str) -> Self {
        self.0.env_remove(name);
        self
    }

    pub(crate) fn start(mut self) -> Running {
        let logs = TempDir::new().unwrap();
        let log = |name| fs::File::create(logs.path().join(name)).unwrap();
        let command = self.0.stdin(Stdio::piped()).stdout(log("out")).stderr(log("err"));
        Running { child: command.spawn().unwrap(), logs }
    }

    /// Runs to a successful end against a server of its own, and returns all that was sent.
    #[track_caller]
    pub(crate) fn story(self) -> Vec<Report> {
        let server = Server::accepting();
        self.env("HUSHBEAT_ENDPOINT", server.url()).run();
        server.story()
    }

    /// The terminal report of [`story`](Self::story).
    #[track_caller]
    pub(crate) fn last_report(self) -> Report {
        self.story().pop().unwrap()
    }

    /// Asserts that a server sees no connection, and the operator no word.
    #[track_caller]
    pub(crate) fn assert_silent(self) {
        let (server, case) = (Server::accepting(), format!("{:?}", self.0));
        assert_eq!(self.env("HUSHBEAT_ENDPOINT", server.url()).run().stderr, "", "{case}");
        server.assert_connections(0, &case);
    }

    #[track_caller]
    pub(crate) fn assert_reports(self) {
        let (server, case) = (Server::accepting(), format!("{:?}", self.0));
        let notice = self.env("HUSHBEAT_ENDPOINT", server.url()).run().stderr;
        assert!(notice.contains("telemetry is on"), "{case}");
        assert_eq!(server.story()[0].kind(), "initial_report", "{case}");
    }

    /// Runs to the end, which must be a success.
    #[track_caller]
    pub(crate) fn run(self) -> Finished {
        self.start().finish()
    }
}

pub(crate) struct Running {
    child: Child,
    logs: TempDir,
}

impl Running {
    /// Lets the host past its next [`pause`].
    pub(crate) fn resume(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
    }

    /// How many entries the process has under `task` (threads) or `fd` (descriptors).
    #[cfg(target_os = "linux")]
    pub(crate) fn count(&self, kind: &str) -> usize {
        fs::read_dir(format!("/proc/{}/{kind}", self.child.id())).unwrap().count()
    }

    pub(crate) fn said(&self) -> Vec<String> {
        let out = fs::read_to_string(self.logs.path().join("out")).unwrap();
        out.lines().filter_map(|line| line.strip_prefix("> ")).map(str::to_owned).collect()
    }

    #[track_caller]
    pub(crate) fn finish(self) -> Finished {
        self.finish_with(0)
    }

    /// Lets the host past every [`pause`], and waits for it to exit with `code`.
    #[track_caller]
    pub(crate) fn finish_with(mut self, code: i32) -> Finished {
        drop(self.child.stdin.take());
        wait_until("the host exits", || self.child.try_wait().unwrap().is_some());
        let stderr = fs::read_to_string(self.logs.path().join("err")).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{stderr}");
        Finished { said: self.said(), stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) struct Finished {
    pub(crate) said: Vec<String>,
    pub(crate) stderr: String,
}

/// In the host: waits for the test's word.
pub(crate) fn pause() {
    io::stdin().read_line(&mut String::new()).unwrap();
}

/// In the host: prints a line that the test can tell from the test runner's.
pub(crate) fn say(line: impl std::fmt::Display) {
    println!("\n> {line}");
}

pub(crate) fn make_fifo(path: &Path) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// In the host: gives up root, for whom no folder is closed.
#[expect(unsafe_code)]
pub(crate) fn become_ordinary_user() {
    // SAFETY: setuid has no preconditions. It fails, harmlessly, for anyone but root.
    unsafe { libc::setuid(65534) };
}

pub(crate) fn not_utf8() -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(vec![0xff, 0xfe])
}
