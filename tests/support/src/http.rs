//! Plain HTTP requests to loopback.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body};

use crate::wait::PATIENCE;

/// An HTTP reply, read to its end.
#[derive(Debug)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// The `Content-Type`, or empty.
    pub content_type: String,
    /// The body.
    pub body: Vec<u8>,
}

impl Reply {
    /// Reads the rest of `response`.
    pub fn read(response: Response<Body>) -> Result<Self> {
        let (head, body) = response.into_parts();
        let content_type = head.headers.get("content-type").and_then(|value| value.to_str().ok());
        Ok(Self {
            status: head.status.as_u16(),
            content_type: content_type.unwrap_or_default().to_owned(),
            body: body.into_with_config().limit(u64::MAX).read_to_vec()?,
        })
    }

    /// The reply if it is a success, or else an error that shows it.
    pub fn success(self) -> Result<Self> {
        ensure!((200..300).contains(&self.status), "HTTP {}: {}", self.status, self.text());
        Ok(self)
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON.
    pub fn json(&self) -> Result<Value> {
        serde_json::from_slice(&self.body).with_context(|| format!("not JSON: {}", self.text()))
    }

    /// The JSON of each server-sent event, without the closing `[DONE]`.
    pub fn events(&self) -> Result<Vec<Value>> {
        let text = self.text();
        let data = text.lines().filter_map(|line| line.strip_prefix("data: "));
        data.filter(|data| *data != "[DONE]").map(|data| Ok(serde_json::from_str(data)?)).collect()
    }
}

/// A client that uses no proxy, and takes any status for an answer.
pub fn agent() -> Agent {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false);
    // A kept connection may be one that the server has since closed.
    config.max_idle_connections(0).timeout_global(Some(PATIENCE)).build().into()
}
