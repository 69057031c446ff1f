//! HTTPS: a private CA, and a proxy on the way.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::{fs, thread};

use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::*;

/// A collector whose certificate is signed by the CA in `ca.pem`, in the host's `HOME`.
fn private_collector(host: &Host) -> Server {
    let mut ca = rcgen::CertificateParams::default();
    ca.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    ca.distinguished_name.push(rcgen::DnType::CommonName, "test CA");
    let ca = rcgen::CertifiedIssuer::self_signed(ca, rcgen::KeyPair::generate().unwrap()).unwrap();
    fs::write(host.path("ca.pem"), ca.pem()).unwrap();

    let key = rcgen::KeyPair::generate().unwrap();
    let names = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let certificate = names.signed_by(&key, &ca).unwrap();
    #[allow(deprecated, reason = "it is the client's provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(
            vec![certificate.into()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        );
    let tls = Arc::new(tls.unwrap());
    Server::serving(move |stream, log| {
        let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(&tls)).unwrap(), stream);
        if log.take(&mut stream).is_some() {
            reply(&mut stream, "204 No Content");
        }
    })
}

fn over_https(host: &Host, server: &Server) -> Launch {
    host.launch().env("HUSHBEAT_ENDPOINT", format!("https://{}", server.address))
}

fn proxy_to(server: &Server) -> Server {
    let address = server.address;
    Server::serving(move |mut near, log| {
        log.take(&mut near);
        let mut far = TcpStream::connect(address).unwrap();
        let _ = near.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        let (mut from_near, mut to_far) = (near.try_clone().unwrap(), far.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from_near, &mut to_far));
        let _ = io::copy(&mut far, &mut near);
    })
}

#[test]
fn a_private_ca_is_trusted_only_when_it_is_named() {
    let host = Host::new(|_| {
        serve(beating_fast());
        assert!(rustls::crypto::CryptoProvider::get_default().is_none(), "that is the host's");
    });
    let server = private_collector(&host);
    let running = over_https(&host, &server).start();
    wait_until("two handshakes have failed", || server.connections() > 2);
    assert_eq!(running.finish().stderr.lines().count(), 1);
    assert!(server.requests().is_empty());

    let running = over_https(&host, &server).envs("SSL_CERT_FILE=ca.pem").start();
    server.wait_for(2);
    running.finish();
    assert_eq!(server.story()[0].kind(), "initial_report");
}

#[test]
fn https_proxy_is_used_unless_no_proxy_says_not() {
    let host = Host::new(|_| serve(config()));
    for no_proxy in ["example.org", "127.0.0.1"] {
        let server = private_collector(&host);
        let proxy = proxy_to(&server);
        let launch = over_https(&host, &server).envs("SSL_CERT_FILE=ca.pem");
        let running = launch.env("HTTPS_PROXY", proxy.url()).env("NO_PROXY", no_proxy).start();
        server.wait_for(1);
        running.finish();

        let tunnel = format!("CONNECT {} ", server.address);
        let tunnelled = proxy.requests().iter().any(|request| request.head.starts_with(&tunnel));
        assert_eq!(tunnelled, no_proxy == "example.org");
    }
}

#[test]
fn plain_http_to_loopback_never_leaves_through_a_proxy() {
    let host = Host::new(|_| serve(config()));
    let proxy = Server::accepting();
    host.launch().env("HTTP_PROXY", proxy.url()).env("ALL_PROXY", proxy.url()).assert_reports();
    proxy.assert_connections(0, "the proxy");
}
