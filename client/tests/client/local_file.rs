//! `HUSHBEAT_LOCAL`: the very bytes, in a file, and no connection.

use std::fs;

use crate::support::*;

const LIMIT: u64 = 8 << 20;

/// Blanks what differs between two runs of one host.
fn without_run_details(envelope: &str) -> String {
    let report = Report::parse(envelope);
    let text = |name| report.0[name].as_str().unwrap();
    let duration = format!(r#""sessionDurationSec":{}"#, report.usage()["sessionDurationSec"]);
    envelope.replace(text("sessionId"), "").replace(text("sentTs"), "").replace(&duration, "")
}

#[test]
fn it_appends_the_bytes_that_would_be_sent() {
    let host = Host::new(|_| serve(config()));
    let server = Server::accepting();
    for _ in 0..2 {
        let notice = host.reporting_to(&server).envs("HUSHBEAT_LOCAL=seen.jsonl").run().stderr;
        assert!(notice.contains("goes to the file /"), "{notice}");
    }
    server.assert_connections(0, "a local file");

    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(1);
    running.finish();
    server.wait_for(2);
    let sent: Vec<_> = server.requests().iter().map(|r| without_run_details(&r.body)).collect();
    let written = fs::read_to_string(host.path("seen.jsonl")).unwrap();
    let written: Vec<_> = written.lines().map(without_run_details).collect();
    assert_eq!(written, [sent.clone(), sent].concat());
}

#[test]
fn a_full_file_makes_way_for_a_new_one() {
    let host = Host::new(|_| serve(config()));
    for _ in 0..2 {
        fs::File::create(host.path("seen.jsonl")).unwrap().set_len(LIMIT - 10).unwrap();
        host.launch().envs("HUSHBEAT_LOCAL=seen.jsonl").run();
        assert_eq!(fs::read_to_string(host.path("seen.jsonl")).unwrap().lines().count(), 2);
        assert_eq!(fs::metadata(host.path("seen.jsonl.1")).unwrap().len(), LIMIT - 10);
        assert_eq!(fs::read_dir(host.path("")).unwrap().count(), 2);
    }
}

#[test]
fn a_place_that_cannot_be_written_means_off_and_says_why() {
    let host = Host::new(|_| {
        become_ordinary_user();
        say(config().status());
        serve(config());
    });
    host.touch("read-only");
    host.chmod("read-only", 0o444);
    host.chmod("", 0o555);
    let server = Server::accepting();
    for (place, cause) in [
        ("", "HUSHBEAT_LOCAL is empty"),
        (" ", "HUSHBEAT_LOCAL is empty"),
        (".", "cannot be written: is a directory"),
        ("missing/folder/file", "cannot be written: entity not found"),
        ("read-only", "cannot be written: permission denied"),
        ("new", "cannot be written: permission denied"),
    ] {
        let finished = host.reporting_to(&server).env("HUSHBEAT_LOCAL", place).run();
        let status = &finished.said[0];
        assert!(status.starts_with("off") && status.contains(cause), "{place}: {status}");
        assert_eq!(finished.stderr, "");
    }
    host.chmod("", 0o755);
    server.assert_connections(0, "a broken local file");
}

#[test]
fn a_fifo_that_nobody_reads_harms_nothing() {
    let host = Host::new(|_| serve(config()));
    make_fifo(&host.path("fifo"));
    assert_eq!(host.launch().envs("HUSHBEAT_LOCAL=fifo").run().stderr.lines().count(), 1);
}

#[test]
fn a_full_file_behind_a_link_is_left_as_it_is() {
    let host = Host::new(|_| serve(config()));
    let log = fs::File::create(host.path("engine.log")).unwrap();
    log.set_len(LIMIT).unwrap();
    std::os::unix::fs::symlink("engine.log", host.path("link")).unwrap();
    host.launch().envs("HUSHBEAT_LOCAL=link").run();
    assert_eq!(fs::metadata(host.path("link")).unwrap().len(), LIMIT);
    assert_eq!(fs::read_dir(host.path("")).unwrap().count(), 2);
}
