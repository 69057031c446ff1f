//! The header by which a sign-in proxy says that it knows the caller.

use std::str::FromStr;

use axum::http::{HeaderMap, HeaderName};

/// `HEADER`, or `HEADER=NAME` to give its callers the limits of the read token of that name.
#[derive(Clone)]
pub(crate) struct SignInHeader {
    header: HeaderName,
    pub(super) token_name: Option<String>,
}

impl SignInHeader {
    /// Its value names a person, so it is never kept or logged.
    pub(super) fn is_in(&self, headers: &HeaderMap) -> bool {
        headers.get(&self.header).is_some_and(|value| !value.is_empty())
    }
}

impl FromStr for SignInHeader {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (header, name) = text.split_once('=').map_or((text, None), |(h, n)| (h, Some(n)));
        let header = header.trim().parse();
        Ok(Self {
            header: header.map_err(|_| "give a header's name, such as X-Forwarded-User")?,
            token_name: name.map(|name| name.trim().to_owned()),
        })
    }
}
