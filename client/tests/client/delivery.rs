//! Where reports go, and how a collector's answers are heeded.

use std::ffi::OsString;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use hushbeat_client::Session;

use crate::support::*;

fn first_head(server: &Server) -> String {
    server.wait_for(1);
    server.requests().remove(0).head
}

#[test]
fn a_token_goes_only_to_the_endpoint_that_it_came_with() {
    let host = Host::new(|url| serve(config().endpoint(url).token("of-the-host")));
    for (operator_endpoint, operator_token, expected) in [
        (false, "", Some("of-the-host")),
        (false, "of-the-operator", Some("of-the-host")),
        (true, "of-the-operator\n", Some("of-the-operator")),
        (true, "", None),
    ] {
        let (default, chosen) = (Server::accepting(), Server::accepting());
        let launch = host.launch().case(&default.url()).env("HUSHBEAT_TOKEN", operator_token);
        let (launch, used, unused) = match operator_endpoint {
            true => (launch.env("HUSHBEAT_ENDPOINT", chosen.url()), chosen, default),
            false => (launch, default, chosen),
        };
        launch.run();
        let head = first_head(&used);
        assert_eq!(
            head.lines().find_map(|line| line.strip_prefix("authorization: Bearer ")),
            expected
        );
        unused.assert_connections(0, "the other endpoint");
    }
}

#[test]
fn an_unusable_endpoint_or_token_means_off_and_never_the_default() {
    let host = Host::new(|url| serve(config().endpoint(url)));
    let server = Server::accepting();
    let at = server.address;
    let urls = [
        String::new(),
        at.to_string(),
        format!("ftp://{at}"),
        format!("http://u:p@{at}"),
        format!("http://{at}?k=v"),
    ];
    for url in urls.map(OsString::from).into_iter().chain([not_utf8()]) {
        assert_eq!(
            host.launch().case(&server.url()).env("HUSHBEAT_ENDPOINT", url).run().stderr,
            ""
        );
    }
    server.assert_connections(0, "an unusable endpoint");
    host.launch().env("HUSHBEAT_TOKEN", "two\r\nlines: yes").assert_silent();
}

#[test]
fn the_route_is_added_to_any_form_of_base_url() {
    let host = Host::new(|_| serve(config()));
    for (suffix, prefix) in
        [("/ ", ""), ("/behind/proxy/", "/behind/proxy"), ("/v1.1/events/json", "")]
    {
        let server = Server::accepting();
        host.launch().env("HUSHBEAT_ENDPOINT", server.url() + suffix).run();
        assert!(
            first_head(&server).starts_with(&format!("POST {prefix}/v1.1/events/json ")),
            "{suffix}"
        );
    }
}

#[test]
fn the_interval_is_a_positive_whole_number_or_the_default() {
    let host = Host::new(|_| serve(config()));
    for (variables, seconds) in [
        ("", 600),
        ("HUSHBEAT_INTERVAL=5 TRTLLM_USAGE_HEARTBEAT_INTERVAL=7", 5),
        ("TRTLLM_USAGE_HEARTBEAT_INTERVAL=7", 7),
        ("HUSHBEAT_INTERVAL=0", 600),
        ("HUSHBEAT_INTERVAL=-1", 600),
        ("HUSHBEAT_INTERVAL=0.001", 600),
        ("HUSHBEAT_INTERVAL=99999999999999999999999", u32::MAX),
    ] {
        let server = Server::accepting();
        let running = host.reporting_to(&server).envs(variables).start();
        server.wait_for(1);
        running.finish();
        assert_eq!(server.story()[1].usage()["heartbeatIntervalSec"], seconds, "{variables}");
    }
}

#[test]
fn the_initial_report_goes_with_each_heartbeat_until_it_is_acknowledged() {
    let host = Host::new(|_| serve(beating_fast()));
    let server = Server::answering(|nth| if nth < 3 { "500 No" } else { "204 Yes" }.to_owned());
    let running = host.reporting_to(&server).start();
    server.wait_for(6);
    running.finish();

    let story = server.story();
    let [initial, heartbeat] = ["initial_report", "heartbeat"];
    assert_eq!(kinds(&story[..6]), [initial, initial, heartbeat, initial, heartbeat, heartbeat]);
    assert_eq!(story[4].first()["seq"], 1, "a failed heartbeat used up its number");
    assert!(story[6..].iter().all(|report| report.kind() != initial));
}

#[test]
fn an_initial_report_that_was_refused_goes_again_at_the_end() {
    let host = Host::new(|_| serve(config()));
    static HOST_HUNG_UP: AtomicBool = AtomicBool::new(false);
    let server = Server::serving(|mut stream, log| {
        let is_first = log.take(&mut stream) == Some(0);
        reply(&mut stream, if is_first { "503 No" } else { "204 Yes" });
        let _ = io::copy(&mut stream, &mut io::sink());
        HOST_HUNG_UP.store(true, Ordering::SeqCst);
    });
    let running = host.reporting_to(&server).start();
    wait_until("the host has its answer", || HOST_HUNG_UP.load(Ordering::SeqCst));
    running.finish();
    assert_eq!(kinds(&server.story()), ["initial_report", "initial_report", "exit_report"]);
}

#[test]
fn no_redirect_is_followed() {
    let host = Host::new(|_| serve(beating_fast()));
    let elsewhere = Server::accepting();
    let location = elsewhere.url();
    let server = Server::answering(move |nth| {
        format!("{} Go\r\nlocation: {location}", [301, 302, 303, 307, 308][nth % 5])
    });
    let running = host.reporting_to(&server).start();
    server.wait_for(6);
    running.finish();
    elsewhere.assert_connections(0, "a redirect");
}

#[test]
fn retry_after_holds_heartbeats_back_but_not_the_end() {
    let host = Host::new(|_| serve(beating_fast()));
    let server = Server::answering(|nth| {
        let soon = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3));
        match nth {
            0 => "429 Later\r\nretry-after: 1".to_owned(),
            1 => format!("503 Later\r\nretry-after: {soon}"),
            _ => format!("503 Later\r\nretry-after: {}", u64::MAX),
        }
    });
    let running = host.reporting_to(&server).start();
    server.wait_for(3);
    running.finish();

    assert!(!kinds(&server.story()).contains(&"heartbeat".to_owned()));
    for pair in server.requests()[..3].windows(2) {
        assert!(pair[1].at - pair[0].at >= Duration::from_secs(1));
    }
}

#[test]
fn heartbeats_may_come_early_so_that_a_fleet_drifts_apart() {
    // Without jitter no wait could be shorter than the interval, however idle the machine.
    const INTERVAL: Duration = Duration::from_millis(300);
    let host = Host::new(|_| serve(config().interval(INTERVAL)));
    let server = Server::accepting();
    let _running = host.reporting_to(&server).start();
    wait_until("a heartbeat is early", || {
        server.requests().windows(2).any(|pair| pair[1].at - pair[0].at < INTERVAL)
    });
}

#[test]
fn the_initial_report_is_repeated_for_a_collector_that_has_forgotten_it() {
    let host = Host::new(|_| serve(beating_fast()));
    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(15);
    running.finish();
    let kinds = kinds(&server.story());
    let initials: Vec<_> = (0..15).filter(|&at| kinds[at] == "initial_report").collect();
    assert_eq!(initials, [0, 7, 14]);
}

#[test]
fn a_terminal_report_goes_once_more_if_it_was_lost_but_not_if_it_was_refused() {
    let host = Host::new(|_| Session::start(config()).finish(Some(3)));
    for (answer, attempts) in [("", 2), ("502 Bad Gateway", 2), ("401 Unauthorized", 1)] {
        let server = Server::serving(move |mut stream, log| {
            if log.take(&mut stream).is_some() && !answer.is_empty() {
                reply(&mut stream, answer);
            }
        });
        host.reporting_to(&server).run();
        assert_eq!(kinds(&server.story()), vec!["exit_report"; attempts], "{answer}");
    }
}
