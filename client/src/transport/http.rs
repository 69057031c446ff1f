//! One attempt to post an envelope to a collector.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use reqwest::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, ClientBuilder, Response, redirect, retry};
use rustls::{ClientConfig, RootCertStore};

use super::delivery::{BoxError, Delivery};
use super::failure;
use super::lookup::Resolver;
use super::trust::Trust;
use crate::config::{Config, Lookup};
use crate::destination::Collector;
use crate::destination::proxy::{self, Proxy};
use crate::off::Off;

/// The wire contract's limit, from the lookup to the reply's last header.
const TIMEOUT: Duration = Duration::from_secs(2);
/// A mistaken `Retry-After` must not silence a fleet until it restarts.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// The header with which a collector answers a check.
const CHECK_HEADER: &str = "hushbeat-check";

/// A collector, and the way to it.
pub(crate) struct Route {
    collector: Collector,
    proxy: Option<Proxy>,
    /// Only if there is TLS on the way.
    trust: Option<Trust>,
    lookup: Option<Lookup>,
}

impl Route {
    pub(crate) fn new(collector: Collector, config: &Config) -> Result<Self, Off> {
        let proxy = proxy::choose(&collector)?;
        let has_tls = collector.is_https() || proxy.iter().any(|p| p.url.starts_with("https:"));
        let trust = has_tls.then(Trust::locate);
        Ok(Self { collector, proxy, trust, lookup: config.foreign_lookup })
    }
}

pub(crate) struct Http {
    client: Client,
    collector: Collector,
    proxy_variable: Option<&'static str>,
}

impl Http {
    pub(crate) fn new(Route { collector, proxy, trust, lookup }: Route) -> Result<Self, BoxError> {
        let mut builder =
            direct_client(trust.as_ref(), lookup)?.timeout(TIMEOUT).pool_max_idle_per_host(0);
        if let Some(proxy) = &proxy {
            builder = builder.proxy(reqwest::Proxy::all(&proxy.url)?);
        }
        let client = builder.build()?;
        Ok(Self { client, collector, proxy_variable: proxy.map(|proxy| proxy.variable) })
    }

    pub(super) async fn deliver(&self, envelope: Vec<u8>) -> Delivery {
        match self.post(self.collector.events_url(), envelope).await {
            Ok(reply) if reply.status().is_success() => Delivery::Acknowledged,
            Ok(reply) => {
                tracing::debug!(status = %reply.status(), "the collector refused a report");
                match retry_after(&reply) {
                    Some(pause) => Delivery::RetryAfter(pause),
                    None if reply.status().is_server_error() => Delivery::Lost,
                    None => Delivery::Refused,
                }
            }
            Err(error) => {
                tracing::debug!(error = ?error.without_url(), "a report was not delivered");
                Delivery::Lost
            }
        }
    }

    /// Asks the collector to admit and validate `envelope`, but not to store it. Returns its word
    /// on that, if it knows of checks, or else why the envelope was not accepted.
    pub(crate) async fn check(&self, envelope: Vec<u8>) -> Result<Option<String>, String> {
        let reply = self.post(format!("{}?check=1", self.collector.events_url()), envelope).await;
        let reply = reply.map_err(|error| failure::of_error(&error, self.proxy_variable))?;
        if !reply.status().is_success() {
            return Err(failure::of_status(reply.status(), self.collector.token.is_some()));
        }
        Ok(reply.headers().get(CHECK_HEADER).and_then(|word| Some(word.to_str().ok()?.to_owned())))
    }

    /// The reply's body is never read, so it can be neither slow nor large.
    async fn post(&self, url: String, envelope: Vec<u8>) -> reqwest::Result<Response> {
        let mut request = (self.client.post(url))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json")
            .body(envelope);
        if let Some(token) = &self.collector.token {
            request = request.bearer_auth(token);
        }
        request.send().await
    }
}

/// The start of a client for the sidecar's requests to its engine: no proxy, and no redirects.
///
/// # Errors
/// If TLS cannot be set up.
pub fn engine_client(has_tls: bool) -> Result<ClientBuilder, BoxError> {
    direct_client(has_tls.then(Trust::locate).as_ref(), None)
}

fn direct_client(trust: Option<&Trust>, lookup: Option<Lookup>) -> Result<ClientBuilder, BoxError> {
    // The provider is ours alone: the process-wide one is the host's to choose.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(trust.map_or_else(RootCertStore::empty, Trust::load))
        .with_no_client_auth();
    Ok(Client::builder()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .dns_resolver(Resolver::new(lookup))
        .no_proxy()
        .tls_backend_preconfigured(tls))
}

fn retry_after(reply: &Response) -> Option<Duration> {
    let value = reply.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let pause = match value.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            let date = httpdate::parse_http_date(value).ok()?;
            date.duration_since(SystemTime::now()).ok()?
        }
    };
    Some(pause.min(LONGEST_PAUSE))
}
