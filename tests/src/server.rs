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
    /// Waits until `process` has said where it listens, and answers 200 at `ready_path`.
    pub fn when_ready(mut process: Process, ready_path: &str) -> Result<Self> {
        let agent = http::agent();
        let url = wait_at_most(START_PATIENCE, "a server to start", || {
            if let Some(status) = process.status()? {
                bail!("a server ended as it started ({status})\n{}", process.output());
            }
            let output = process.output();
            let url = output.lines().find_map(|line| Some(line.split_once(" listening on ")?.1));
            let is_ready = |url: &&str| {
                agent
                    .get(format!("{url}{ready_path}"))
                    .call()
                    .is_ok_and(|reply| reply.status() == 200)
            };
            Ok(url.filter(is_ready).map(str::to_owned))
        })?;
        Ok(Self { process, url, agent })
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
