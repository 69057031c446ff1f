//! HTTPS with a private CA.

use crate::support::*;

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
