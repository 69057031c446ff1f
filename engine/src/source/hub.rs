//! Fetches a model's files from the Hugging Face hub. What is cached needs no connection.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url, header};

use super::cache::{Absence, Cache, is_hash};
use super::environment;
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
    /// The variable that forbids downloads.
    offline_switch: Option<&'static str>,
    cache: Cache,
    /// Files that got a bare 404. The cache can note them only once it has a commit.
    not_found: RefCell<Vec<String>>,
}

/// What the hub says of a file.
enum Lookup {
    Found(Metadata),
    /// This commit has no such file.
    NotIn {
        commit: String,
    },
    /// A 404 that does not say what is missing.
    NotFound,
}

struct Metadata {
    commit: String,
    etag: String,
    size: Option<u64>,
}

impl Repository {
    pub(super) fn from_env(id: &str) -> Result<Self> {
        Ok(Self {
            id: id.to_owned(),
            endpoint: environment::endpoint()?,
            token: environment::token(),
            offline_switch: environment::offline_switch(),
            cache: Cache::from_env(id)?,
            not_found: RefCell::default(),
        })
    }

    pub(super) fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        // Every file comes from the commit of the first, so that they fit one another.
        let pinned = self.cache.commit();
        if let Some(commit) = &pinned {
            let cached = self.cache.file(commit, file);
            if cached.is_some() || self.cache.is_absent(commit, file, Absence::Confirmed) {
                return Ok(cached);
            }
        }
        if self.offline_switch.is_some() {
            return Ok(None);
        }
        let presumed_absent = |commit| self.cache.is_absent(commit, file, Absence::Presumed);
        let metadata = match self.look_up(pinned.as_deref().unwrap_or("main"), file) {
            Ok(Lookup::Found(metadata)) => metadata,
            Ok(Lookup::NotIn { commit }) => {
                // A read-only cache is no failure.
                let _ = self.cache.set_absent(&commit, file, Absence::Confirmed);
                return Ok(None);
            }
            Ok(Lookup::NotFound) => {
                self.not_found.borrow_mut().push(file.to_owned());
                if let Some(commit) = &pinned {
                    self.note_not_found(commit);
                }
                return Ok(None);
            }
            Err(_) if pinned.as_deref().is_some_and(presumed_absent) => return Ok(None),
            Err(error) => return Err(error),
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
        if let Some(variable) = self.offline_switch {
            format!("{file} is not in the cache; unset {variable} to download it")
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
        self.note_not_found(commit);
        Ok(path)
    }

    /// So that the next start works without the hub.
    fn note_not_found(&self, commit: &str) {
        for file in self.not_found.take() {
            let _ = self.cache.set_absent(commit, &file, Absence::Presumed);
        }
    }

    fn look_up(&self, revision: &str, file: &str) -> Result<Lookup> {
        let response = self.head(revision, file)?;
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let commit = header("x-repo-commit").filter(|commit| is_hash(commit)).map(str::to_owned);
        if response.status() == StatusCode::NOT_FOUND {
            return match (header("x-error-code"), commit) {
                (Some("EntryNotFound"), Some(commit)) => Ok(Lookup::NotIn { commit }),
                (Some("EntryNotFound") | None, _) => Ok(Lookup::NotFound),
                _ => bail!(
                    "no such folder, and {} has no such model at {revision}; check its spelling, \
                     or delete {} if the model was replaced",
                    self.host(),
                    self.cache.folder().display()
                ),
            };
        }
        let etag = header("x-linked-etag").or(header("etag"));
        let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let own_length = header("content-length").filter(|_| response.status().is_success());
        match (commit, etag) {
            (Some(commit), Some(etag)) if is_hash(etag) => Ok(Lookup::Found(Metadata {
                commit,
                etag: etag.to_owned(),
                size: (header("x-linked-size").or(own_length)).and_then(|size| size.parse().ok()),
            })),
            _ => bail!("{} does not answer as a model hub; check HF_ENDPOINT", self.host()),
        }
    }

    /// The hub's own answer about a file. It may redirect to a renamed model, which is followed,
    /// or to storage, which has no metadata and may share the hub's origin.
    fn head(&self, revision: &str, file: &str) -> Result<Response> {
        let mut url = self.url(revision, file)?;
        for _ in 0..=MAX_REDIRECTS {
            let response =
                self.send(self.request(Method::HEAD, url.clone(), Policy::none())?, file)?;
            let headers = response.headers();
            let next = (headers.get(header::LOCATION))
                .filter(|_| response.status().is_redirection())
                .filter(|_| !headers.contains_key("x-linked-etag"))
                .and_then(|location| url.join(location.to_str().ok()?).ok());
            match next {
                Some(next) if next.origin() == self.endpoint.origin() => url = next,
                _ => return Ok(response),
            }
        }
        bail!("{} redirects without end; check HF_ENDPOINT", self.host())
    }

    /// Writes to `content` what it lacks.
    fn download(&self, file: &str, metadata: &Metadata, content: &mut File) -> Result<()> {
        let url = self.url(&metadata.commit, file)?;
        let mut request = self.request(Method::GET, url, Policy::limited(MAX_REDIRECTS))?;
        let held = content.seek(SeekFrom::End(0))?;
        if held > 0 && metadata.size.is_some_and(|size| held < size) {
            request = request.header(header::RANGE, format!("bytes={held}-"));
        }
        let mut response = self.send(request, file)?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            StatusCode::OK => content.rewind()?,
            status => bail!("cannot download {file}: the hub answered {status}"),
        }
        let progress = progress_bar(&format!("{}/{file}", self.id), metadata.size)?;
        progress.set_position(content.stream_position()?);
        let copied = io::copy(&mut response, &mut progress.wrap_write(&mut *content));
        progress.abandon();
        if let Err(error) = copied {
            let cause = root_cause(&error);
            bail!("the download of {file} broke off ({cause}); start again to resume it");
        }
        let written = content.stream_position()?;
        if metadata.size.is_some_and(|size| size != written) {
            content.set_len(0)?;
            bail!("{file} arrived with the wrong size; start again to retry");
        }
        Ok(content.set_len(written)?)
    }

    fn url(&self, revision: &str, file: &str) -> Result<Url> {
        Ok(self.endpoint.join(&format!("{}/resolve/{revision}/{file}", self.id))?)
    }

    fn request(&self, method: Method, url: Url, redirects: Policy) -> Result<RequestBuilder> {
        prepare_tls();
        let client = environment::proxies(&self.endpoint)?
            .into_iter()
            .fold(Client::builder().no_proxy(), ClientBuilder::proxy)
            .user_agent(USER_AGENT)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(SILENCE_TIMEOUT)
            .redirect(redirects)
            .build()?;
        let request = client.request(method, url);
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
