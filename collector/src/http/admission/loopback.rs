//! Keeps web pages away from a collector that has no tokens.
//!
//! Any page can make a browser post to loopback, and DNS rebinding lets it read the answer. The
//! browser then names the page in `Origin` or `Host`.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

/// Whether every `Host` and `Origin` of a request names this machine.
pub(crate) fn is_local(headers: &HeaderMap) -> bool {
    let mut hosts = headers.get_all(header::HOST).iter();
    let mut origins = headers.get_all(header::ORIGIN).iter();
    hosts.all(|host| names_loopback(host.as_bytes()))
        && origins.all(|origin| {
            let origin = origin.as_bytes();
            let authority = origin.strip_prefix(b"http://");
            authority.or(origin.strip_prefix(b"https://")).is_some_and(names_loopback)
        })
}

fn names_loopback(authority: &[u8]) -> bool {
    Authority::try_from(authority).is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.trim_end_matches('.').eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
    })
}
