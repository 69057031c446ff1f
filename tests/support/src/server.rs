//! An engine or a collector that is ready for requests.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;
use ureq::Agent;

use crate::wait::wait_at_most;
use crate::{Process, Reply, http};

/// A first start downloads its models.
const START_PATIENCE: Duration = Duration::from_secs(3600);

/// A process that serves HTTP.
pub struct Server {
    /// The process.
    pub process: Process,
    /// Its base URL, with no trailing slash.
    pub url: String,
    agent: Agent,
}

impl Server {
    /// Waits until `process` has said where it listens.
    pub fn when_listening(mut process: Process) -> Result<Self> {
        let url = wait_for_start(&mut process, |output| {
            output.lines().find_map(|line| Some(line.split_once(" listening on ")?.1.to_owned()))
        })?;
        Ok(Self { process, url, agent: http::agent() })
    }

    /// Waits until it also answers 200 at `ready_path`.
    pub fn when_ready(process: Process, ready_path: &str) -> Result<Self> {
        let mut server = Self::when_listening(process)?;
        let url = format!("{}{ready_path}", server.url);
        wait_for_start(&mut server.process, |_| {
            server.agent.get(&url).call().ok().filter(|reply| reply.status() == 200)
        })?;
        Ok(server)
    }

    /// Sends a GET.
    pub fn get(&self, path: &str) -> Result<Reply> {
        Reply::read(self.agent.get(format!("{}{path}", self.url)).call()?)
    }

    /// Sends a GET that must succeed with JSON.
    pub fn get_json(&self, path: &str) -> Result<Value> {
        self.get(path)?.success()?.json()
    }

    /// Sends a DELETE.
    pub fn delete(&self, path: &str) -> Result<Reply> {
        Reply::read(self.agent.delete(format!("{}{path}", self.url)).call()?)
    }

    /// Sends a POST of JSON.
    pub fn post(&self, path: &str, body: &Value) -> Result<Reply> {
        self.post_bytes(path, "application/json", body.to_string().as_bytes())
    }

    /// Sends a POST of anything.
    pub fn post_bytes(&self, path: &str, content_type: &str, body: &[u8]) -> Result<Reply> {
        let request = self.agent.post(format!("{}{path}", self.url)).content_type(content_type);
        Reply::read(request.send(body)?)
    }
}

/// Asks `check`, with what `process` has printed, until it gives a value or the process ends.
fn wait_for_start<T>(process: &mut Process, check: impl Fn(&str) -> Option<T>) -> Result<T> {
    wait_at_most(START_PATIENCE, "a server to start", || {
        if let Some(status) = process.status()? {
            bail!("a server ended as it started ({status})\n{}", process.output());
        }
        Ok(check(&process.output()))
    })
}
