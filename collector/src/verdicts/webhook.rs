//! Posts each new finding to a chat's incoming webhook. Its URL is a secret, and is never logged.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, redirect};
use serde_json::{Value, json};
use url::{Host, Url};

use super::findings::{Finding, findings};
use crate::analytics::{Filter, Scan};
use crate::store::Store;

const POST_TIME: Duration = Duration::from_secs(10);

/// Longer than a post and the write after it. Then another collector may take the finding over.
const CLAIM_TIME: Duration = Duration::from_secs(120);

/// The pause between two searches for findings.
const SHORTEST_PAUSE: Duration = Duration::from_secs(5);

/// On a large fleet, the pause is this many times what a search takes beyond `QUICK_SEARCH`.
const PAUSE_FACTOR: u32 = 50;
const QUICK_SEARCH: Duration = Duration::from_secs(1);

/// The pause doubles with each failure, and never exceeds this.
const LONGEST_PAUSE: Duration = Duration::from_secs(900);

pub(crate) struct Webhook {
    client: Client,
    url: Url,
    /// Where the dashboards are, for links.
    public_url: Option<Url>,
}

impl Webhook {
    pub(crate) fn new(url: &str, public_url: Option<&str>) -> anyhow::Result<Self> {
        let url = web_url(url, "--webhook")?;
        let public_url = public_url.map(|text| format!("{}/", text.trim().trim_end_matches('/')));
        let public_url = public_url.map(|text| web_url(&text, "--public-url")).transpose()?;
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = Client::builder().redirect(redirect::Policy::none()).timeout(POST_TIME);
        if url.scheme() == "http" {
            // A machine without certificates can still post in the clear.
            client = client.tls_certs_only([]);
        }
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        let client = client.build().context("cannot set up TLS for --webhook")?;
        Ok(Self { client, url, public_url })
    }

    pub(crate) async fn keep_posting(&self, store: &Store) {
        let mut backoff = SHORTEST_PAUSE;
        loop {
            let began = Instant::now();
            let found = findings(store, Scan::alone(store), Filter::default()).await;
            let rest = began.elapsed().saturating_sub(QUICK_SEARCH) * PAUSE_FACTOR;
            let posted = async { self.post_new(store, &found?).await };
            backoff = match posted.await {
                Ok(()) => SHORTEST_PAUSE,
                Err(cause) => {
                    tracing::warn!("findings were not posted, and will be tried again: {cause:#}");
                    (backoff * 2).min(LONGEST_PAUSE)
                }
            };
            tokio::time::sleep(rest.clamp(backoff, LONGEST_PAUSE)).await;
        }
    }

    async fn post_new(&self, store: &Store, findings: &[Finding]) -> anyhow::Result<()> {
        let ids = Vec::from_iter(findings.iter().map(|finding| finding.id.clone()));
        let unposted = store.note_findings(&ids).await?;
        for finding in findings.iter().filter(|finding| unposted.contains(&finding.id)) {
            if store.claim_finding(&finding.id, CLAIM_TIME).await? {
                let outcome = self.post(finding).await;
                store.release_finding(&finding.id, outcome.is_ok()).await?;
                outcome?;
                tracing::info!("a finding was posted");
            }
        }
        Ok(())
    }

    async fn post(&self, finding: &Finding) -> anyhow::Result<()> {
        let request = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let reply = request.body(self.message(finding).to_string()).send().await;
        let status = reply.map_err(reqwest::Error::without_url)?.status();
        anyhow::ensure!(status.is_success(), "the webhook answered {status}");
        Ok(())
    }

    /// Slack and Mattermost show `text`, and ignore the rest.
    fn message(&self, finding: &Finding) -> Value {
        // Slack reads these three as markup, by which a message could notify a whole channel.
        let summary =
            finding.summary.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let text = match &self.public_url {
            Some(root) => format!("hushbeat: {summary}\n{root}{}", finding.link),
            None => format!("hushbeat: {summary}"),
        };
        json!({ "text": text, "finding": finding })
    }
}

/// A proxy would take such a URL to mean its own machine.
fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The message never repeats the text.
fn web_url(text: &str, flag: &str) -> anyhow::Result<Url> {
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => bail!("{flag} must be a URL that begins with https:// or http://"),
    }
}
