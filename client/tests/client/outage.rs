//! A collector at its worst holds up neither the start nor the end of its host.

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};
use std::{process, thread};

use hushbeat_client::Session;

use crate::support::*;

const EXIT_CODE: u8 = 7;
/// Closing is promised in half a second, which a loaded machine can stretch. Waiting out even
/// one request would take this long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(2);

fn close_on_cue(_: &str) {
    let session = Session::start(beating_fast());
    let _model = load_llm(&session.recorder());
    say("started");
    pause();
    let began = Instant::now();
    assert_eq!(session.close(EXIT_CODE), EXIT_CODE.into());
    say(began.elapsed().as_millis());
    process::exit(EXIT_CODE.into());
}

#[track_caller]
fn assert_closes_promptly_and_silently(running: Running, case: &str) {
    let finished = running.finish_with(EXIT_CODE.into());
    let took = finished.said.iter().find_map(|line| line.parse().ok()).map(Duration::from_millis);
    println!("{case}: closing took {took:?}");
    assert!(took.unwrap() < REQUEST_TIMEOUT, "{case}: {took:?}");
    assert_eq!(finished.stderr.lines().count(), 1, "{case}: {}", finished.stderr);
}

fn never_answer(mut stream: TcpStream, _: &Log) {
    let _ = io::copy(&mut stream, &mut io::sink());
}

fn drip(mut stream: TcpStream, _: &Log) {
    for byte in b"HTTP/1.1 204 No Content\r\n\r\n" {
        let _ = stream.write_all(&[*byte]);
        thread::sleep(Duration::from_secs(1));
    }
}

fn without_end(mut stream: TcpStream, log: &Log, start: &str, rest: &str) {
    log.take(&mut stream);
    let _ = stream.write_all(start.as_bytes());
    let rest = rest.repeat(100);
    while stream.write_all(rest.as_bytes()).is_ok() {}
}

fn endless_body(stream: TcpStream, log: &Log) {
    without_end(stream, log, "HTTP/1.1 500 No\r\n\r\n", "more ");
}

fn endless_headers(stream: TcpStream, log: &Log) {
    without_end(stream, log, "HTTP/1.1 200 OK\r\n", "x: y\r\n");
}

fn endless_interim_replies(stream: TcpStream, log: &Log) {
    without_end(stream, log, "", "HTTP/1.1 102 Processing\r\n\r\n");
}

#[test]
fn closing_is_prompt_whatever_the_collector_does() {
    let host = Host::new(close_on_cue);
    for (case, scheme, serve) in [
        ("never answers", "http", never_answer as fn(TcpStream, &Log)),
        ("stalls the handshake", "https", never_answer),
        ("drips", "http", drip),
        ("endless body", "http", endless_body),
        ("endless headers", "http", endless_headers),
        ("endless interim replies", "http", endless_interim_replies),
    ] {
        let server = Server::serving(serve);
        let url = format!("{scheme}://{}", server.address);
        let running = host.launch().env("HUSHBEAT_ENDPOINT", url).start();
        wait_until("a report is in flight", || server.connections() > 0);
        assert_closes_promptly_and_silently(running, case);
    }

    // Bound but not listening: it refuses, and no other test can take its port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed_port = socket.local_addr().unwrap();
    let running = host.launch().env("HUSHBEAT_ENDPOINT", format!("http://{closed_port}")).start();
    assert_closes_promptly_and_silently(running, "refuses");
}

#[test]
fn the_terminal_report_passes_a_heartbeat_that_is_stuck() {
    let host = Host::new(close_on_cue);
    let server = Server::serving(|mut stream, log| match log.take(&mut stream) {
        Some(0) => reply(&mut stream, "204 No Content"),
        _ => never_answer(stream, log),
    });
    let running = host.reporting_to(&server).start();
    server.wait_for(3);
    assert_closes_promptly_and_silently(running, "a stuck heartbeat");

    let story = server.story();
    assert_eq!(story[2].first()["seq"], 1, "the one before it timed out");
    assert_eq!(story.last().unwrap().exit()["exitCode"], EXIT_CODE);
}

#[cfg(target_os = "linux")]
#[test]
fn a_resolver_that_blocks_costs_one_thread() {
    let host = Host::new(close_on_cue);
    let resolver = host.library("stuck_resolver.c", "resolver.so");
    let launch = host.launch().env("LD_PRELOAD", resolver);
    let mut running = launch.envs("HUSHBEAT_ENDPOINT=http://localhost:1").start();
    wait_until("the host is up and its lookup stuck", || running.said().len() == 2);

    // The terminal report needs a lookup too, and must wait its turn.
    running.resume();
    wait_until("the host has closed", || running.said().len() > 2);
    assert_eq!(running.said().iter().filter(|line| *line == "lookup").count(), 1);
    assert_closes_promptly_and_silently(running, "a stuck resolver");
}

#[cfg(target_os = "linux")]
#[test]
fn a_thousand_failures_leave_threads_and_descriptors_bounded_and_heartbeats_going() {
    let host = Host::new(|_| serve(config().interval(Duration::from_micros(1))));
    let server = Server::serving(|mut stream, log| match log.take(&mut stream) {
        Some(0) => reply(&mut stream, "204 No Content"),
        Some(nth) if nth % 4 == 0 => reply(&mut stream, "500 No"),
        Some(nth) if nth % 4 == 1 => drop(stream.write_all(b"not HTTP\r\n\r\n")),
        Some(nth) if nth % 4 == 2 => {
            let _ = stream.write_all(b"HTTP/1.1 500 No\r\ncontent-length: 99\r\n\r\n");
            never_answer(stream, log);
        }
        _ => {}
    });
    // By name, so that each attempt makes a lookup too.
    let url = format!("http://localhost:{}", server.address.port());
    let running = host.launch().env("HUSHBEAT_ENDPOINT", url).start();
    for reports in (100..=1100).step_by(100) {
        server.wait_for(reports);
        let (threads, descriptors) = (running.count("task"), running.count("fd"));
        assert!(threads <= 8 && descriptors <= 16, "{threads} threads, {descriptors} descriptors");
    }
    assert_eq!(running.finish().stderr.lines().count(), 1);
    // Every seventh report repeats the initial one.
    assert_eq!(Report::parse(&server.requests()[1098].body).first()["seq"], 1098 - 1098 / 7 - 1);
}
