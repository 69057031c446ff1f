//! Why a report does not arrive, in words that tell an operator what to change.

use std::error::Error;
use std::{io, iter};

use reqwest::StatusCode;
use rustls::CertificateError;

use super::lookup::LookupFailed;

const UNTRUSTED: &str = "the certificate is not signed by an authority that this machine trusts. \
    Name that authority's certificate, or a self-signed one, in SSL_CERT_FILE";
const AUTHORITY_AS_SERVER: &str = "the server presents an authority's certificate as its own, which \
    is what `openssl req -x509` makes by default. Make one for a server by adding \
    `-addext basicConstraints=critical,CA:FALSE -addext subjectAltName=DNS:HOST`, \
    and name it in SSL_CERT_FILE";

/// `proxy` is the variable that names the proxy on the way, if there is one.
pub(super) fn of_error(error: &reqwest::Error, proxy: Option<&str>) -> String {
    let peer = proxy.map_or("the collector".to_owned(), |name| format!("the proxy in {name}"));
    if let Some(tls) = causes(error).find_map(|cause| cause.downcast_ref()) {
        return of_tls(tls);
    }
    if causes(error).any(|cause| cause.is::<LookupFailed>()) {
        return format!("the host name of {peer} cannot be looked up");
    }
    if error.is_timeout() {
        return format!("{peer} did not answer in time");
    }
    let root = causes(error).last().map(ToString::to_string).unwrap_or_default();
    format!("the connection to {peer} failed: {root}")
}

fn of_tls(error: &rustls::Error) -> String {
    match error {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => UNTRUSTED.to_owned(),
        // rustls passes this error of its verifier on without a type of its own.
        rustls::Error::InvalidCertificate(CertificateError::Other(other))
            if format!("{other:?}").contains("CaUsedAsEndEntity") =>
        {
            AUTHORITY_AS_SERVER.to_owned()
        }
        rustls::Error::InvalidMessage(_) => "the server does not speak TLS: try http://".to_owned(),
        other => format!("TLS failed: {other}"),
    }
}

pub(super) fn of_status(status: StatusCode, has_token: bool) -> String {
    let cause = match status {
        StatusCode::UNAUTHORIZED if !has_token => "it needs a token: set HUSHBEAT_TOKEN",
        StatusCode::UNAUTHORIZED => "it does not accept the token",
        StatusCode::FORBIDDEN => "it does not let this token or this sender report",
        StatusCode::PROXY_AUTHENTICATION_REQUIRED => "the proxy needs another user or password",
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => "no collector is at this URL",
        StatusCode::TOO_MANY_REQUESTS => "it is limiting this sender",
        _ if status.is_redirection() => "reports follow no redirect, so give the final URL",
        _ if status.is_server_error() => "the collector, or a proxy before it, is failing",
        _ => "it refuses the report",
    };
    format!("the server answered {status}: {cause}")
}

/// The error and all beneath it. An `io::Error` hides what it wraps from `source`.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    })
}
