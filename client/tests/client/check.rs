//! `telemetry check` tries the whole way, and names what stands in it.

use std::fs;

use serde_json::Value;

use crate::support::*;

fn checker(_: &str) {
    let check = config().check();
    assert_eq!(check.is_ok(), check.to_string().starts_with("ok"));
    say(check);
}

#[track_caller]
fn assert_finds(launch: Launch, verdict: &str, cause: &str) {
    let line = launch.run().said.remove(0);
    assert!(line.starts_with(verdict) && line.contains(cause), "{line}");
}

#[test]
fn it_tells_each_answer_of_a_server_apart() {
    let host = Host::new(checker);
    for (answer, token, verdict, cause) in [
        (CHECKED, "", "ok", "reports reach http://127.0.0.1"),
        ("204 No Content", "", "unsure", "does not confirm"),
        ("204 No Content\r\nhushbeat-check: unknown-product", "", "failed", "--manifest"),
        ("401 Unauthorized", "", "failed", "set HUSHBEAT_TOKEN"),
        ("401 Unauthorized", "wrong", "failed", "does not accept the token"),
        ("404 Not Found", "", "failed", "no collector is at this URL"),
        ("308 Permanent Redirect\r\nlocation: /elsewhere", "", "failed", "no redirect"),
        ("503 Service Unavailable", "", "failed", "is failing"),
    ] {
        let server = Server::answering(|_| answer.to_owned());
        assert_finds(host.reporting_to(&server).env("HUSHBEAT_TOKEN", token), verdict, cause);

        let [request] = &server.requests()[..] else { panic!("not one request") };
        assert!(request.head.starts_with("POST /v1.1/events/json?check=1 "));
        let events = &serde_json::from_str::<Value>(&request.body).unwrap()["events"];
        assert_eq!((events[0]["name"].as_str(), events.get(1)), (Some("hushbeat_check"), None));
    }
}

#[test]
fn it_names_what_fails_on_the_way() {
    let host = Host::new(checker);
    let server = private_collector(&host);
    let https = || over_https(&host, &server);
    assert_finds(https().envs("SSL_CERT_FILE=ca.pem"), "ok", "https://");
    assert_finds(https(), "failed", "SSL_CERT_FILE");
    assert_finds(https().envs("HTTPS_PROXY=127.0.0.1:1"), "failed", "the proxy in HTTPS_PROXY");
    assert_finds(https().envs("HUSHBEAT_ENDPOINT=http://127.0.0.1:1"), "failed", "refused");

    let by_name = format!("https://localhost:{}", server.address.port());
    let misnamed = https().envs("SSL_CERT_FILE=ca.pem").env("HUSHBEAT_ENDPOINT", by_name);
    assert_finds(misnamed, "failed", "not valid for name");
}

#[test]
fn a_self_signed_certificate_works_or_is_told_how_to() {
    let host = Host::new(checker);
    // The first is what `openssl req -x509` makes by default.
    for (kind, verdict, cause) in [
        (rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained), "failed", "CA:FALSE"),
        (rcgen::IsCa::ExplicitNoCa, "ok", "https://"),
    ] {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut names = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        names.is_ca = kind;
        let certificate = names.self_signed(&key).unwrap();
        fs::write(host.path("own.pem"), certificate.pem()).unwrap();
        let server = collector_presenting(certificate.into(), &key);
        assert_finds(over_https(&host, &server).envs("SSL_CERT_FILE=own.pem"), verdict, cause);
    }
}

#[test]
fn it_sends_nothing_when_off_or_local() {
    let host = Host::new(checker);
    let server = Server::accepting();
    assert_finds(host.reporting_to(&server).envs("DO_NOT_TRACK=1"), "off", "DO_NOT_TRACK");
    assert_finds(host.reporting_to(&server).envs("HUSHBEAT_LOCAL=seen"), "ok", "the file /");
    server.assert_connections(0, "a check");
    assert_eq!(fs::read_dir(host.path("")).unwrap().count(), 0);
}
