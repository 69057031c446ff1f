//! Starts each server on loopback, with its files in a scratch folder.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hushbeat_test_support::collector;
use hushbeat_tests::measure::{cpu_time, peak_resident_mib};
use hushbeat_tests::{Process, binaries, wait_for};
use serde_json::Value;
use tempfile::TempDir;

/// The form of report that a server is sent.
#[derive(Clone, Copy)]
pub(crate) enum Takes {
    Envelopes,
    OwnEnvelopes,
    /// Prometheus's text, at this path with the session's id appended.
    ExpositionAt(&'static str),
}

pub(crate) struct Server {
    pub(crate) address: String,
    pub(crate) takes: Takes,
    pub(crate) is_collector: bool,
    process: Process,
    database: Option<Postgres>,
    _scratch: TempDir,
}

impl Server {
    fn start(takes: Takes, command: impl FnOnce(&str, &Path) -> Result<Command>) -> Result<Self> {
        let scratch = TempDir::new()?;
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let mut process = Process::spawn(command(&address, scratch.path())?.current_dir(&scratch))?;
        wait_for("a server to listen", || {
            ensure!(process.status()?.is_none(), "{}", process.output());
            Ok(TcpStream::connect(&address).ok())
        })?;
        Ok(Self { address, takes, is_collector: false, process, database: None, _scratch: scratch })
    }

    pub(crate) fn collector(takes: Takes) -> Result<Self> {
        Self::collector_on("sqlite://hushbeat.db", takes)
    }

    pub(crate) fn collector_on_postgres() -> Result<Self> {
        let database = Postgres::start()?;
        let server = Self::collector_on(&database.url, Takes::Envelopes)?;
        Ok(Self { database: Some(database), ..server })
    }

    fn collector_on(database: &str, takes: Takes) -> Result<Self> {
        let scratch = TempDir::new()?;
        let server =
            collector::start(binaries::collector(database, "serve")?.current_dir(&scratch))?;
        let (address, process) = (server.url.replace("http://", ""), server.process);
        Ok(Self { address, takes, is_collector: true, process, database: None, _scratch: scratch })
    }

    pub(crate) fn victoria_metrics() -> Result<Self> {
        let takes = Takes::ExpositionAt("/api/v1/import/prometheus?extra_label=session=");
        Self::start(takes, |address, _| {
            Ok(command("victoria-metrics", &["-storageDataPath=data", "-httpListenAddr", address]))
        })
    }

    /// Without its consistency check, with which it takes a few dozen reports a second.
    pub(crate) fn pushgateway() -> Result<Self> {
        Self::start(Takes::ExpositionAt("/metrics/job/app/session/"), |address, _| {
            let flags = [
                "--persistence.file=",
                "--push.disable-consistency-check",
                "--web.listen-address",
                address,
            ];
            Ok(command("prometheus-pushgateway", &flags))
        })
    }

    pub(crate) fn nginx() -> Result<Self> {
        Self::start(Takes::Envelopes, |address, scratch| {
            let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
            let folders = folders.map(|name| format!("{name}_temp_path {name};")).concat();
            let config = format!(
                "daemon off; master_process off; pid pid; events {{}} http {{ {folders} \
                 access_log off; keepalive_requests 1000000000; \
                 server {{ listen {address}; return 204; }} }}"
            );
            fs::write(scratch.join("nginx.conf"), config)?;
            let mut nginx = command("nginx", &["-e", "stderr", "-c", "nginx.conf", "-p"]);
            nginx.arg(scratch);
            Ok(nginx)
        })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// With that of its database server.
    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        let database = self.database.as_ref().map(Postgres::cpu_time).transpose()?;
        Ok(cpu_time(self.process.id())? + database.unwrap_or_default())
    }

    pub(crate) fn peak_mib(&self) -> Result<f64> {
        peak_resident_mib(self.process.id())
    }
}

/// The totals of the collector at `address`.
pub(crate) fn summary(address: &str) -> Result<Value> {
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let mut reply = agent.get(format!("http://{address}/api/v1/summary")).call()?;
    Ok(reply.body_mut().read_json()?)
}

fn command(program: impl AsRef<Path>, args: &[&str]) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(args);
    command
}

/// A PostgreSQL server with its default settings, on a socket in its folder.
struct Postgres {
    url: String,
    pid: u32,
    folder: TempDir,
}

impl Postgres {
    fn start() -> Result<Self> {
        let folder = TempDir::new()?;
        let url = Self::control("start", folder.path())?;
        let lock = fs::read_to_string(folder.path().join("data/postmaster.pid"))?;
        let pid = lock.lines().next().context("PostgreSQL left no process id")?.parse()?;
        Ok(Self { url, pid, folder })
    }

    fn control(action: &str, folder: &Path) -> Result<String> {
        let script = binaries::repository().join("tests/support/postgres");
        let output = command(script, &[action]).arg(folder).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    }

    /// That of the running processes, and of those that have ended, as autovacuum's do.
    fn cpu_time(&self) -> Result<Duration> {
        let parent = self.pid;
        let stat = |pid: &str| -> Option<Vec<u64>> {
            let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
            let fields = stat.rsplit_once(')')?.1.split_whitespace();
            Some(fields.map(|field| field.parse().unwrap_or(0)).collect())
        };
        let mut ticks = 0;
        for entry in fs::read_dir("/proc")? {
            let pid = entry?.file_name().to_string_lossy().into_owned();
            // After the name come the state, the parent, and from the 12th on four times.
            let is_ours =
                |fields: &Vec<u64>| pid == parent.to_string() || fields[1] == u64::from(parent);
            ticks += stat(&pid).filter(is_ours).map_or(0, |fields| fields[11..15].iter().sum());
        }
        Ok(Duration::from_millis(10 * ticks))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(Self::control("stop", self.folder.path()));
    }
}
