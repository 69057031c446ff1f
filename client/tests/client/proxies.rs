//! A proxy that was asked for is used, or nothing is sent.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;

use crate::support::*;

fn relay(mut near: TcpStream, to: SocketAddr) {
    let mut far = TcpStream::connect(to).unwrap();
    let (mut from_near, mut to_far) = (near.try_clone().unwrap(), far.try_clone().unwrap());
    thread::spawn(move || io::copy(&mut from_near, &mut to_far));
    let _ = io::copy(&mut far, &mut near);
}

fn http_proxy_to(server: &Server) -> Server {
    let address = server.address;
    Server::serving(move |mut near, log| {
        log.take(&mut near);
        let _ = near.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        relay(near, address);
    })
}

/// It speaks versions 4 and 5, with no password.
fn socks_proxy_to(server: &Server) -> Server {
    let address = server.address;
    Server::serving(move |mut near, _| {
        let mut message = [0; 512];
        assert!(near.read(&mut message).unwrap() > 0);
        if message[0] == 5 {
            near.write_all(&[5, 0]).unwrap();
            assert!(near.read(&mut message).unwrap() > 0);
            near.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
        } else {
            near.write_all(&[0, 90, 0, 0, 0, 0, 0, 0]).unwrap();
        }
        relay(near, address);
    })
}

#[test]
fn the_variables_are_read_as_curl_reads_them() {
    let host = Host::new(|_| serve(config()));
    for (variables, is_used) in [
        ("HTTPS_PROXY=http://{proxy}", true),
        ("HTTPS_PROXY={proxy}", true),
        ("HTTPS_PROXY=HTTP://user:p%40ss@{proxy}/", true),
        ("HTTPS_PROXY= https_proxy=http://{proxy}", true),
        ("https_proxy= HTTPS_PROXY=http://{proxy}", true),
        ("HTTPS_PROXY=http://127.0.0.1:1 https_proxy=http://{proxy}", true),
        ("HTTPS_PROXY= ALL_PROXY=http://{proxy}", true),
        ("HTTP_PROXY=http://{proxy}", false),
        ("HTTPS_PROXY=socks://{proxy}", true),
        ("HTTPS_PROXY=socks4://{proxy}", true),
        ("HTTPS_PROXY=socks5://{proxy}", true),
        ("ALL_PROXY=socks5h://{proxy}", true),
        ("HTTPS_PROXY=http://{proxy} NO_PROXY=example.org", true),
        ("HTTPS_PROXY=http://{proxy} NO_PROXY=example.org,*", true),
        ("HTTPS_PROXY=http://{proxy} NO_PROXY=127.0.0.1 no_proxy=example.org", true),
        ("HTTPS_PROXY=http://{proxy} NO_PROXY=127.0.0.1", false),
        ("HTTPS_PROXY=http://{proxy} NO_PROXY=127.0.0.0/8", false),
        ("HTTPS_PROXY=http://{proxy} NO_PROXY=*", false),
        ("HTTPS_PROXY=ftp://{proxy} NO_PROXY=*", false),
    ] {
        let server = private_collector(&host);
        let make_proxy = if variables.contains("socks") { socks_proxy_to } else { http_proxy_to };
        let proxy = make_proxy(&server);
        let assignments = variables.replace("{proxy}", &proxy.address.to_string());
        let running =
            over_https(&host, &server).envs("SSL_CERT_FILE=ca.pem").envs(&assignments).start();
        server.wait_for(1);
        running.finish();
        assert_eq!(proxy.connections() > 0, is_used, "{variables}");
    }
}

#[test]
fn a_proxy_that_cannot_be_used_means_off_and_its_password_stays_unsaid() {
    let host = Host::new(|_| {
        say(config().status());
        serve(config());
    });
    let server = private_collector(&host);
    for url in [
        "ftp://127.0.0.1:1",
        "http://",
        "http://127.0.0.1:99999",
        "http://[::1",
        "http://exa mple:3128",
        "http://user:12/secret@127.0.0.1:1",
        "http://user:secret#1@127.0.0.1:1",
    ] {
        let launch = over_https(&host, &server).envs("SSL_CERT_FILE=ca.pem");
        let status = launch.env("HTTPS_PROXY", url).run().said.remove(0);
        assert!(status.starts_with("off (HTTPS_PROXY is not the URL"), "{url}: {status}");
        assert!(!status.contains("secret"), "{status}");
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn plain_http_to_loopback_never_leaves_through_a_proxy() {
    let host = Host::new(|_| serve(config()));
    let proxy = Server::accepting();
    host.launch().env("HTTP_PROXY", proxy.url()).env("ALL_PROXY", proxy.url()).assert_reports();
    proxy.assert_connections(0, "the proxy");
}
