//! The variables of Python's `huggingface_hub`, which the engine obeys too.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, anyhow};
use reqwest::{NoProxy, Proxy, Url};

pub(super) fn endpoint() -> Result<Url> {
    let endpoint = text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
    Url::parse(&format!("{}/", endpoint.trim_end_matches('/')))
        .ok()
        .filter(Url::has_host)
        .context("HF_ENDPOINT is not a URL such as https://huggingface.co")
}

pub(super) fn token() -> Option<String> {
    if is_true("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    text("HF_TOKEN").or_else(|| text("HUGGING_FACE_HUB_TOKEN")).or_else(|| {
        let file = path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?;
        trimmed(&fs::read_to_string(file).ok()?)
    })
}

/// The name of the variable that forbids downloads, if one does.
pub(super) fn offline_switch() -> Option<&'static str> {
    let mut names = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"].into_iter();
    names.find(|name| text(name).is_some()).filter(|name| is_true(name))
}

/// reqwest's own reading of these variables connects directly when one is empty or malformed.
pub(super) fn proxies(endpoint: &Url) -> Result<Vec<Proxy>> {
    let exceptions = text("no_proxy").or_else(|| text("NO_PROXY")).unwrap_or_default();
    if exceptions == "*" {
        return Ok(Vec::new());
    }
    let url = |is_https| {
        hushbeat_client::proxy_url(is_https)
            .map_err(|name| anyhow!("{name} is not a proxy's URL such as http://10.0.0.1:3128"))
    };
    // A mirror on plain HTTP may redirect to storage on HTTPS.
    let mut proxies = Vec::from_iter(url(true)?.map(Proxy::https).transpose()?);
    if endpoint.scheme() == "http" {
        proxies.extend(url(false)?.map(Proxy::http).transpose()?);
    }
    Ok(proxies.into_iter().map(|proxy| proxy.no_proxy(NoProxy::from_string(&exceptions))).collect())
}

pub(super) fn cache_root() -> Result<PathBuf> {
    (path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")))
        .or_else(|| Some(home()?.join("hub")))
        .context("there is no home folder to cache models in; set HF_HOME")
}

fn home() -> Option<PathBuf> {
    path("HF_HOME").or_else(|| {
        let caches = path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        Some(caches?.join("huggingface"))
    })
}

fn is_true(name: &str) -> bool {
    text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

fn text(name: &str) -> Option<String> {
    trimmed(&env::var(name).ok()?)
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    match path.strip_prefix("~") {
        Ok(rest) => Some(env::home_dir()?.join(rest)),
        Err(_) => Some(path),
    }
}
