//! Fetches a model's files from the Hugging Face hub. What is cached needs no connection.

use std::cell::RefCell;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url, header};

use super::cache::{self, Cache, is_hash};
use crate::http_client::{USER_AGENT, prepare_tls, root_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A mirror may fetch a whole file before it sends the first byte.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);
/// Each attempt resumes where the last one broke off.
const DOWNLOAD_ATTEMPTS: usize = 3;
const MAX_REDIRECTS: usize = 5;
/// Smaller files arrive too soon to be worth a progress bar.
const PROGRESS_FROM_BYTES: u64 = 4 << 20;

pub(super) fn is_model_id(name: &str) -> bool {
    let is_part = |part: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        !part.is_empty() && !part.starts_with(['.', '-']) && part.chars().all(allowed)
    };
    name.split('/').count() <= 2 && name.split('/').all(is_part) && !name.contains("--")
}

pub(super) struct Repository {
    id: String,
    endpoint: Url,
    token: Option<String>,
    offline: bool,
    cache: Cache,
    /// Files that the hub lacks. The cache can note them only once it has a commit.
    absent: RefCell<Vec<String>>,
}

/// What the hub says of a file.
struct Metadata {
    commit: String,
    etag: String,
    size: Option<u64>,
}

impl Repository {
    pub(super) fn from_env(id: &str) -> Result<Self> {
        let variable =
            |name| Some(env::var(name).ok()?.trim().to_owned()).filter(|v| !v.is_empty());
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let saved_token = || {
            let token = fs::read_to_string(cache::hf_home()?.join("token")).ok()?;
            Some(token.trim().to_owned())
        };
        Ok(Self {
            id: id.to_owned(),
            endpoint: Url::parse(&format!("{}/", endpoint.trim_end_matches('/')))
                .ok()
                .filter(Url::has_host)
                .context("HF_ENDPOINT is not a URL such as https://huggingface.co")?,
            token: variable("HF_TOKEN").or_else(saved_token),
            offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
            cache: Cache::from_env(id)?,
            absent: RefCell::default(),
        })
    }

    pub(super) fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        // Every file comes from the commit of the first, so that they fit one another.
        let pinned = self.cache.commit();
        if let Some(commit) = &pinned {
            let cached = self.cache.file(commit, file);
            if cached.is_some() || self.cache.is_known_absent(commit, file) {
                return Ok(cached);
            }
        }
        if self.offline {
            return Ok(None);
        }
        let Some(metadata) = self.metadata(pinned.as_deref().unwrap_or("main"), file)? else {
            self.absent.borrow_mut().push(file.to_owned());
            if let Some(commit) = &pinned {
                self.note_absent(commit);
            }
            return Ok(None);
        };
        self.fetch(file, &metadata).map(Some).map_err(|error| {
            if error.is::<io::Error>() {
                let folder = self.cache.folder().display();
                anyhow!("cannot write to {folder}: {error}; free some space or set HF_HOME")
            } else {
                error
            }
        })
    }

    pub(super) fn missing(&self, file: &str) -> String {
        if self.offline {
            format!("{file} is not in the cache; unset HF_HUB_OFFLINE to download it")
        } else {
            let host = self.host();
            format!("no such folder, and {host} has no {file} under this id; check its spelling")
        }
    }

    fn fetch(&self, file: &str, metadata: &Metadata) -> Result<PathBuf> {
        let Metadata { commit, etag, .. } = metadata;
        let path = self.cache.add(commit, file, etag, |content| {
            let mut outcome = self.download(file, metadata, content);
            for _ in 1..DOWNLOAD_ATTEMPTS {
                outcome = outcome.or_else(|_| self.download(file, metadata, content));
            }
            outcome
        })?;
        self.cache.set_commit(commit)?;
        self.note_absent(commit);
        Ok(path)
    }

    /// So that the next start need not ask again. A read-only cache is no failure.
    fn note_absent(&self, commit: &str) {
        for file in self.absent.take() {
            let _ = self.cache.set_absent(commit, &file);
        }
    }

    fn metadata(&self, revision: &str, file: &str) -> Result<Option<Metadata>> {
        // The hub's own answer has the metadata; the storage that it redirects to has none.
        let within_hub = Policy::custom(|attempt| {
            let hops = attempt.previous();
            if hops.len() <= MAX_REDIRECTS && attempt.url().origin() == hops[0].origin() {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let response = self.send(self.request(Method::HEAD, revision, file, within_hub)?, file)?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let etag = header("x-linked-etag").or(header("etag"));
        let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let own_length = header("content-length").filter(|_| response.status().is_success());
        match (header("x-repo-commit"), etag) {
            (Some(commit), Some(etag)) if is_hash(commit) && is_hash(etag) => Ok(Some(Metadata {
                commit: commit.to_owned(),
                etag: etag.to_owned(),
                size: (header("x-linked-size").or(own_length)).and_then(|size| size.parse().ok()),
            })),
            _ => bail!("{} does not answer as a model hub; check HF_ENDPOINT", self.host()),
        }
    }

    /// Appends to `content` what it lacks.
    fn download(&self, file: &str, metadata: &Metadata, content: &mut File) -> Result<()> {
        let policy = Policy::limited(MAX_REDIRECTS);
        let mut request = self.request(Method::GET, &metadata.commit, file, policy)?;
        let held = content.metadata()?.len();
        if held > 0 && metadata.size.is_some_and(|size| held < size) {
            request = request.header(header::RANGE, format!("bytes={held}-"));
        }
        let mut response = self.send(request, file)?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            StatusCode::OK => content.set_len(0)?,
            status => bail!("cannot download {file}: the hub answered {status}"),
        }
        let progress = progress_bar(&format!("{}/{file}", self.id), metadata.size)?;
        progress.set_position(content.metadata()?.len());
        let copied = io::copy(&mut response, &mut progress.wrap_write(&mut *content));
        progress.abandon();
        if let Err(error) = copied {
            let cause = root_cause(&error);
            bail!("the download of {file} broke off ({cause}); start again to resume it");
        }
        let held = content.metadata()?.len();
        ensure!(
            metadata.size.is_none_or(|size| size == held),
            "{file} arrived with the wrong size; start again to retry"
        );
        Ok(())
    }

    fn request(
        &self,
        method: Method,
        revision: &str,
        file: &str,
        redirects: Policy,
    ) -> Result<RequestBuilder> {
        prepare_tls();
        let client = Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(SILENCE_TIMEOUT)
            .redirect(redirects)
            .build()?;
        let path = format!("{}/resolve/{revision}/{file}", self.id);
        let request = client.request(method, self.endpoint.join(&path)?);
        Ok(match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }

    /// Any answer but a refusal or a fault. A 404 is an answer.
    fn send(&self, request: RequestBuilder, file: &str) -> Result<Response> {
        let host = self.host();
        let response = request.send().map_err(|error| {
            anyhow!(
                "cannot download {file} from {host} ({}); check the network, HTTPS_PROXY and \
                 HF_ENDPOINT, or set HF_HUB_OFFLINE=1 to use the cache alone",
                root_cause(&error)
            )
        })?;
        match response.status() {
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => bail!(
                "no such folder, and {host} answered {status}; check the id, or set HF_TOKEN if \
                 the model is private or gated"
            ),
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                bail!("cannot download {file}: {host} answered {status}; try again later")
            }
            _ => Ok(response),
        }
    }

    /// The endpoint without any password that it holds.
    fn host(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }
}

fn progress_bar(name: &str, size: Option<u64>) -> Result<ProgressBar> {
    let Some(size) = size.filter(|size| *size >= PROGRESS_FROM_BYTES) else {
        return Ok(ProgressBar::hidden());
    };
    // The bar shows only on a terminal, so a log gets this line.
    tracing::info!("downloading {name} ({} MB)", size / 1_000_000);
    let template = "{wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
    Ok(ProgressBar::new(size).with_style(ProgressStyle::with_template(template)?))
}
