//! Requests to the engine: only GETs, to one address, with limits on time and size.

use std::error::Error;
use std::ffi::OsStr;
use std::net::{TcpStream, UdpSocket};
use std::str::FromStr;
use std::time::Duration;
use std::{env, io, iter};

use clap::builder::TypedValueParser;
use hushbeat_client::sidecar;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use url::Url;

use crate::say;

pub(crate) const KEY_VARIABLE: &str = "HUSHBEAT_ENGINE_API_KEY";

/// From the lookup to the last byte of the reply.
const TIMEOUT: Duration = Duration::from_secs(5);
/// SGLang's `/server_info`, the largest known, has 41 kB for one scheduler, and 20 kB for each more.
const LARGEST_DOCUMENT: usize = 1 << 20;

/// An engine's base URL.
#[derive(Clone)]
pub(crate) struct Address(Url);

impl FromStr for Address {
    type Err = &'static str;

    /// Also takes `host:port`, and the URL that Prometheus or an OpenAI client was given.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}", text.trim())).ok();
        let mut url = url
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none())
            .ok_or("the engine's URL must be like http://127.0.0.1:8000")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the engine's URL may hold no user; give a key in HUSHBEAT_ENGINE_API_KEY");
        }
        let path = url.path().trim_end_matches('/').to_owned();
        let routes = ["/prometheus/metrics", "/metrics", "/v1"];
        url.set_path(routes.iter().find_map(|route| path.strip_suffix(route)).unwrap_or(&path));
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl Address {
    pub(crate) fn parser() -> impl TypedValueParser<Value = Self> {
        /// Unlike clap's own parsers, it does not repeat a value that may hold a password.
        #[derive(Clone)]
        struct Discreet;

        impl TypedValueParser for Discreet {
            type Value = Address;

            fn parse_ref(
                &self,
                command: &clap::Command,
                _: Option<&clap::Arg>,
                value: &OsStr,
            ) -> Result<Address, clap::Error> {
                let refuse = |why| command.clone().error(clap::error::ErrorKind::InvalidValue, why);
                value.to_string_lossy().parse().map_err(refuse)
            }
        }
        Discreet
    }

    /// Whether it is one of this machine's, which are the only ones that a socket can be bound to.
    pub(crate) fn is_local(&self) -> bool {
        let addresses = self.0.socket_addrs(|| None).unwrap_or_default();
        addresses.iter().any(|address| UdpSocket::bind((address.ip(), 0)).is_ok())
    }

    /// Whether something listens there now. A name is not looked up, since that could take long.
    pub(crate) fn is_taken(&self) -> bool {
        let is_numeric = self.0.domain().is_none_or(|name| name == "localhost");
        let addresses = is_numeric.then(|| self.0.socket_addrs(|| None).ok()).flatten();
        let listens = |to| TcpStream::connect_timeout(to, Duration::from_millis(100)).is_ok();
        addresses.unwrap_or_default().iter().any(listens)
    }
}

/// Why a request gave nothing to read. None holds anything of the reply or the address.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("nothing listens at its address")]
    Refused,
    #[error("its address cannot be reached, or its certificate is not trusted")]
    Unreachable,
    #[error("it answers {0}")]
    Status(StatusCode),
    #[error("a reply took over {} s", TIMEOUT.as_secs())]
    Slow,
    #[error("a reply broke off")]
    Broken,
    #[error("a reply is too large")]
    Huge,
    #[error("a reply is not in the expected format")]
    Garbled,
}

impl Failure {
    pub(crate) const UNAVAILABLE: Self = Self::Status(StatusCode::SERVICE_UNAVAILABLE);

    pub(crate) fn wants_key(self) -> bool {
        matches!(self, Self::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN))
    }

    /// llama.cpp answers 501 for a route that is switched off.
    pub(crate) fn is_missing_route(self) -> bool {
        matches!(self, Self::Status(StatusCode::NOT_FOUND | StatusCode::NOT_IMPLEMENTED))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let mut causes = iter::successors(error.source(), |cause| (*cause).source());
        let cause = causes.find_map(|cause| cause.downcast_ref::<io::Error>());
        match cause.map(io::Error::kind) {
            Some(io::ErrorKind::ConnectionRefused) => Self::Refused,
            _ if error.is_connect() => Self::Unreachable,
            _ if error.is_timeout() => Self::Slow,
            _ => Self::Broken,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) address: Address,
    client: Client,
}

impl Target {
    /// `own_key` is what the engine's command line gave it, which the operator's variable replaces.
    pub(crate) fn new(address: Address, own_key: Option<String>) -> Option<Self> {
        let given = env::var(KEY_VARIABLE).ok().filter(|key| !key.trim().is_empty());
        let mut headers = HeaderMap::new();
        if let Some(key) = given.or(own_key) {
            match HeaderValue::try_from(format!("Bearer {}", key.trim())) {
                Ok(header) => drop(headers.insert(AUTHORIZATION, header)),
                Err(_) => say("the engine's API key holds a character that a header cannot"),
            }
        }
        // With no proxy and no redirects, the key reaches the engine alone.
        let client = sidecar::engine_client(address.0.scheme() == "https").and_then(|builder| {
            // Engines close an idle connection after 5 s, which is just when the next scrape comes.
            let builder = builder.pool_max_idle_per_host(0);
            Ok(builder.default_headers(headers).timeout(TIMEOUT).build()?)
        });
        let client =
            client.map_err(|error| say(format!("cannot read the engine: {error}"))).ok()?;
        Some(Self { address, client })
    }

    /// A reply with status 200, whose body is still to be read.
    pub(crate) async fn get(&self, route: &str) -> Result<Response, Failure> {
        let base = self.address.0.as_str().trim_end_matches('/');
        let reply = self.client.get(format!("{base}{route}")).send().await?;
        match reply.status() {
            StatusCode::OK => Ok(reply),
            status => Err(Failure::Status(status)),
        }
    }

    pub(crate) async fn get_json(&self, route: &str) -> Result<Value, Failure> {
        let mut reply = self.get(route).await?;
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await? {
            if body.len() + chunk.len() > LARGEST_DOCUMENT {
                return Err(Failure::Huge);
            }
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body).map_err(|_| Failure::Garbled)
    }
}
