//! Starts each server on loopback, with its files in a scratch folder.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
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
        let folder = database.folder.path().display();
        let url = format!("postgres://postgres@localhost/postgres?host={folder}");
        let server = Self::collector_on(&url, Takes::Envelopes)?;
        Ok(Self { database: Some(database), ..server })
    }

    fn collector_on(database: &str, takes: Takes) -> Result<Self> {
        let server = Self::start(takes, |address, _| {
            let mut serve = binaries::command("hushbeat-collector")?;
            serve.args(["serve", "--listen", address, "--database", database]);
            Ok(serve)
        })?;
        Ok(Self { is_collector: true, ..server })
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
    process: Process,
    folder: TempDir,
}

impl Postgres {
    /// PostgreSQL refuses to run as root.
    const NOBODY: u32 = 65_534;

    fn start() -> Result<Self> {
        let releases =
            fs::read_dir("/usr/lib/postgresql").context("PostgreSQL is not installed")?;
        let newest: Option<PathBuf> = releases.flatten().map(|release| release.path()).max();
        let programs = newest.context("PostgreSQL is not installed")?.join("bin");
        let folder = TempDir::new()?;
        let user = rustix::process::geteuid().is_root().then_some(Self::NOBODY);
        std::os::unix::fs::chown(&folder, user, None)?;
        let spawn = |program: &str, args: &[&str]| {
            let mut command = command(programs.join(program), args);
            if let Some(user) = user {
                command.uid(user);
            }
            Process::spawn(command.current_dir(&folder))
        };
        let mut init = spawn("initdb", &["-D", "data", "--auth=trust", "--username=postgres"])?;
        ensure!(init.wait()?.success(), "{}", init.output());
        let process =
            spawn("postgres", &["-D", "data", "-h", "", "-k", &folder.path().to_string_lossy()])?;
        wait_for("PostgreSQL", || Ok(process.output().contains("ready to accept").then_some(())))?;
        Ok(Self { process, folder })
    }

    /// That of the running processes, and of those that have ended, as autovacuum's do.
    fn cpu_time(&self) -> Result<Duration> {
        let parent = self.process.id();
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
        drop(self.process.stop());
    }
}
