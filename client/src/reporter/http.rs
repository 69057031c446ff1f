//! One attempt to post an envelope to a collector.

use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, redirect, retry};
use rustls::{ClientConfig, RootCertStore};
use tokio::sync::{Semaphore, oneshot};

use super::{BoxError, Delivery};
use crate::destination::Collector;

/// The wire contract's limit, from the lookup to the reply's last header.
const TIMEOUT: Duration = Duration::from_secs(2);
/// A mistaken `Retry-After` must not silence a fleet until it restarts.
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Http {
    client: Client,
    collector: Collector,
}

impl Http {
    pub(super) fn new(collector: Collector) -> Result<Self, BoxError> {
        let mut builder = Client::builder()
            .timeout(TIMEOUT)
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .pool_max_idle_per_host(0)
            .dns_resolver(OneLookupAtATime(Arc::new(Semaphore::new(1))));
        let mut roots = RootCertStore::empty();
        if collector.is_plain_loopback() {
            // Through a proxy, a report meant for this machine would leave it in the clear.
            builder = builder.no_proxy();
        } else {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        // The provider is ours alone: the process-wide one is the host's to choose.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let client = builder.tls_backend_preconfigured(tls).build()?;
        Ok(Self { client, collector })
    }

    /// The reply's body is never read, so it can be neither slow nor large.
    pub(super) async fn post(&self, envelope: Vec<u8>) -> Delivery {
        let mut request = (self.client.post(self.collector.events_url()))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json")
            .body(envelope);
        if let Some(token) = &self.collector.token {
            request = request.bearer_auth(token);
        }
        match request.send().await {
            Ok(reply) if reply.status().is_success() => Delivery::Acknowledged,
            Ok(reply) => {
                tracing::debug!(status = %reply.status(), "the collector refused a report");
                retry_after(&reply).map_or(Delivery::Failed, Delivery::RetryAfter)
            }
            Err(error) => {
                tracing::debug!(error = ?error.without_url(), "a report was not delivered");
                Delivery::Failed
            }
        }
    }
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

/// The system's resolver cannot be cancelled. While one lookup hangs, later ones wait for its
/// turn until they time out, so that threads do not pile up.
struct OneLookupAtATime(Arc<Semaphore>);

impl Resolve for OneLookupAtATime {
    fn resolve(&self, name: Name) -> Resolving {
        let turns = Arc::clone(&self.0);
        Box::pin(async move {
            let turn = turns.acquire_owned().await?;
            let (answer, answered) = oneshot::channel();
            thread::Builder::new().name("hushbeat-lookup".into()).spawn(move || {
                let _ = answer.send((name.as_str(), 0).to_socket_addrs());
                drop(turn);
            })?;
            Ok(Box::new(answered.await??) as Addrs)
        })
    }
}
