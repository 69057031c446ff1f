//! The proxy that the environment asks for, read as curl reads it.

use url::Url;

use super::collector::Collector;
use crate::environment;
use crate::off::Off;

const FOR_HTTPS: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
/// curl ignores `HTTP_PROXY`, which a CGI request can set. Here that would go around a proxy.
const FOR_HTTP: [&str; 4] = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
const EXCEPTIONS: [&str; 2] = ["no_proxy", "NO_PROXY"];
/// curl's, for every kind of proxy but HTTPS.
const DEFAULT_PORT: u16 = 1080;
/// Stands for the proxy or the target where only the other matters. It is never contacted.
const ANY_URL: &str = "http://any.invalid";

pub(crate) struct Proxy {
    /// Messages name this, since the URL may hold a password.
    pub(crate) variable: &'static str,
    pub(crate) url: String,
}

/// `None` for a direct connection. A proxy that cannot be used is never gone around.
pub(crate) fn choose(collector: &Collector) -> Result<Option<Proxy>, Off> {
    // Through a proxy, a report meant for this machine would leave it in the clear.
    if collector.is_plain_loopback() || is_exempt(collector) {
        return Ok(None);
    }
    asked_for(collector.is_https()).map_err(Off::Proxy)
}

/// The proxy's URL for HTTPS or for HTTP, before any exception, or the variable that is unusable.
pub fn proxy_url(is_https: bool) -> Result<Option<String>, &'static str> {
    Ok(asked_for(is_https)?.map(|proxy| proxy.url))
}

fn asked_for(is_https: bool) -> Result<Option<Proxy>, &'static str> {
    let variables = if is_https { FOR_HTTPS } else { FOR_HTTP };
    let asked = variables.into_iter().find_map(|name| Some((name, environment::text(name)?)));
    let proxy = |(variable, text): (_, String)| {
        Ok(Proxy { variable, url: complete_url(&text).ok_or(variable)? })
    };
    asked.map(proxy).transpose()
}

fn is_exempt(collector: &Collector) -> bool {
    let Some(list) = EXCEPTIONS.into_iter().find_map(environment::text) else {
        return false;
    };
    // A star is a wildcard only when it stands alone.
    let entries: Vec<_> = list.split(',').filter(|entry| entry.trim() != "*").collect();
    list == "*" || !intercepts(ANY_URL, &entries.join(","), collector.base())
}

/// The URL with its scheme and its port spelled out.
fn complete_url(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let scheme = scheme.to_ascii_lowercase();
    let (scheme, default_port) = match scheme.as_str() {
        "https" => ("https", 443),
        "socks" => ("socks4", DEFAULT_PORT),
        known @ ("http" | "socks4" | "socks4a" | "socks5" | "socks5h") => (known, DEFAULT_PORT),
        _ => return None,
    };
    // Under a scheme with no usual port, an explicit 80 is not taken for no port at all.
    let parts = Url::parse(&format!("proxy://{rest}")).ok()?;
    // An unescaped `/`, `?` or `#` in a password would make the user's name the host.
    let is_bare = matches!(parts.path(), "" | "/") && parts.query().or(parts.fragment()).is_none();
    let host = url::Host::parse(parts.host_str()?).ok().filter(|_| is_bare)?;
    let login = &parts[url::Position::BeforeUsername..url::Position::BeforeHost];
    let url = format!("{scheme}://{login}{host}:{}", parts.port().unwrap_or(default_port));
    // The HTTP library connects directly when it cannot read a proxy's URL.
    intercepts(&url, "", ANY_URL).then_some(url)
}

/// Whether the HTTP library would send a request for `target` through `proxy`.
#[cfg(feature = "send")]
fn intercepts(proxy: &str, exceptions: &str, target: &str) -> bool {
    let matcher = hyper_util::client::proxy::matcher::Matcher::builder();
    let matcher = matcher.all(proxy).no(exceptions).build();
    target.parse().ok().is_none_or(|target| matcher.intercept(&target).is_some())
}

#[cfg(not(feature = "send"))]
fn intercepts(_: &str, _: &str, _: &str) -> bool {
    true
}
