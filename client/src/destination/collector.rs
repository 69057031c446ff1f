//! A collector's URL, and the token that belongs to it.

use std::fmt;

use url::{Host, Url};

const EVENTS_PATH: &str = "/v1.1/events/json";

#[derive(Clone)]
pub(crate) struct Collector {
    pub(super) base: Url,
    pub(crate) token: Option<String>,
}

impl Collector {
    /// Also right when the operator gave the whole route in place of the base.
    pub(super) fn base(&self) -> &str {
        let base = self.base.as_str().trim_end_matches('/');
        base.strip_suffix(EVENTS_PATH).unwrap_or(base)
    }

    pub(crate) fn events_url(&self) -> String {
        format!("{}{EVENTS_PATH}", self.base())
    }

    pub(crate) fn is_https(&self) -> bool {
        self.base.scheme() == "https"
    }

    pub(crate) fn is_plain_loopback(&self) -> bool {
        let loopback = match self.base.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
            None => false,
        };
        loopback && !self.is_https()
    }

    pub(crate) fn exposes_token(&self) -> bool {
        self.token.is_some() && !self.is_https() && !self.is_plain_loopback()
    }
}

impl fmt::Display for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base())
    }
}

// By hand, to keep the token out of a host's logs.
impl fmt::Debug for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.base())
    }
}
