//! A real collector, on a scratch database.

use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hushbeat_test_support::collector::sqlite_url;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Process, Reply, Server, binaries, wait_for};

/// A collector process. Dropping it removes its database.
pub struct Collector {
    /// The process. It is declared first, so that it ends before its folder goes.
    pub server: Server,
    scratch: TempDir,
}

impl Collector {
    /// Starts one on a free port.
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// Starts one with these arguments to `serve`.
    pub fn start_with(args: &[&str]) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("hushbeat-").tempdir()?;
        Ok(Self { server: binaries::serve(&database(scratch.path()), args)?, scratch })
    }

    /// The folder that holds its database.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Runs `import` on its database.
    pub fn import(&self, file: &Path) -> Result<()> {
        let mut import =
            Process::spawn(binaries::collector(&database(self.scratch()), "import")?.arg(file))?;
        ensure!(import.wait()?.success(), "the import failed\n{}", import.output());
        Ok(())
    }

    /// Posts one envelope.
    pub fn ingest(&self, envelope: &str) -> Result<Reply> {
        self.post_bytes("/v1.1/events/json", "application/json", envelope.as_bytes())
    }

    /// The first page of sessions for `query`, such as `status=exited`.
    pub fn sessions(&self, query: &str) -> Result<Vec<Value>> {
        let page = self.get_json(&format!("/api/v1/sessions?{query}"))?;
        page["sessions"].as_array().cloned().context("the reply lists no sessions")
    }

    /// Waits for a session on the first page that `is_wanted`.
    pub fn wait_for_session(&self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        wait_for("a session", || Ok(self.sessions("")?.into_iter().find(&is_wanted)))
    }
}

impl Deref for Collector {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}

fn database(scratch: &Path) -> String {
    sqlite_url(&scratch.join("hushbeat.db"))
}
