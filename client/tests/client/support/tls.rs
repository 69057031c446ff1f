//! Servers behind TLS.

use std::fs;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::{Host, Launch, Server, reply};

/// What a collector answers to a check. To a report, the header does no harm.
pub(crate) const CHECKED: &str = "204 No Content\r\nhushbeat-check: ok";

/// A collector whose certificate is signed by the CA in `ca.pem`, in the host's `HOME`.
pub(crate) fn private_collector(host: &Host) -> Server {
    let mut ca = rcgen::CertificateParams::default();
    ca.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    ca.distinguished_name.push(rcgen::DnType::CommonName, "test CA");
    let ca = rcgen::CertifiedIssuer::self_signed(ca, rcgen::KeyPair::generate().unwrap()).unwrap();
    fs::write(host.path("ca.pem"), ca.pem()).unwrap();

    let key = rcgen::KeyPair::generate().unwrap();
    let names = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let certificate = names.signed_by(&key, &ca).unwrap();
    collector_presenting(certificate.into(), &key)
}

pub(crate) fn collector_presenting(
    certificate: CertificateDer<'static>,
    key: &rcgen::KeyPair,
) -> Server {
    #[allow(deprecated, reason = "it is the client's provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], PrivatePkcs8KeyDer::from(key.serialize_der()).into());
    let tls = Arc::new(tls.unwrap());
    Server::serving(move |stream, log| {
        let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(&tls)).unwrap(), stream);
        if log.take(&mut stream).is_some() {
            reply(&mut stream, CHECKED);
        }
    })
}

pub(crate) fn over_https(host: &Host, server: &Server) -> Launch {
    host.launch().env("HUSHBEAT_ENDPOINT", format!("https://{}", server.address))
}
