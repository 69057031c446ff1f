//! What an operator is shown: the line at start, and the calls behind `telemetry …`.

use std::fs;

use hushbeat_client::{Config, Session};
use serde_json::{Value, json};

use crate::support::*;

fn telemetry_command(config: Config, command: &str) {
    match command {
        "status" => say(config.status()),
        "on" => say(config.turn_on().unwrap()),
        "off" => say(config.turn_off().map_or_else(|error| error.to_string(), |s| s.to_string())),
        _ => serve(config),
    }
}

fn answer(launch: Launch, command: &str) -> String {
    launch.case(command).run().said.concat()
}

#[test]
fn status_gives_on_or_off_every_cause_and_the_endpoint() {
    let host =
        Host::new(|command| telemetry_command(config().endpoint("http://127.0.0.1:1/"), command));
    let status = |variables| answer(host.launch().envs(variables), "status");
    assert_eq!(status(""), "on (no opt-out is set), level: full, endpoint: http://127.0.0.1:1");
    assert_eq!(
        status("DO_NOT_TRACK=1 RANK=2"),
        "off (DO_NOT_TRACK is set; this is rank 2, and only rank 0 sends), endpoint: http://127.0.0.1:1"
    );
    assert!(status("HUSHBEAT_ENDPOINT=nonsense").starts_with("off (HUSHBEAT_ENDPOINT is not"));
    assert!(status("HUSHBEAT_LOCAL=seen").ends_with("/seen"));
}

#[test]
fn on_and_off_change_one_product_and_name_what_is_still_in_force() {
    let host = Host::new(|command| match command {
        "neighbour" => serve(Config::new(r#"{"name": "neighbour", "clientId": "7"}"#, "1.0")),
        _ => telemetry_command(config().endpoint("http://127.0.0.1:1"), command),
    });
    for _ in 0..2 {
        assert!(answer(host.launch(), "off").contains("test-engine/do_not_track exists"));
    }
    host.launch().assert_silent();
    host.launch().case("neighbour").assert_reports();

    let shared = host.touch(".config/hushbeat/do_not_track");
    let still_off = answer(host.launch(), "on");
    assert!(still_off.starts_with(&format!("off ({} exists)", shared.display())), "{still_off}");
    fs::remove_file(shared).unwrap();
    assert!(answer(host.launch(), "on").starts_with("on "));
    host.launch().assert_reports();

    let blocked = || host.launch().env("XDG_CONFIG_HOME", host.touch("a-file"));
    assert!(
        answer(blocked().env("HOME", host.path("a-file")), "off").starts_with("cannot create /")
    );
    assert!(answer(blocked(), "off").starts_with("off ("));
}

#[test]
fn an_opt_in_product_waits_for_a_yes() {
    let host = Host::new(|command| telemetry_command(config().opt_in().args([command]), command));
    host.launch().assert_silent();
    host.launch().envs("HUSHBEAT_FORCE=1").assert_silent();
    host.launch().case("--telemetry").assert_reports();

    answer(host.launch(), "on");
    host.launch().assert_reports();
    host.launch().envs("DO_NOT_TRACK=1").assert_silent();

    answer(host.launch(), "off");
    host.launch().case("--telemetry").assert_silent();
}

#[test]
fn a_broken_manifest_turns_it_off_and_says_why() {
    let host =
        Host::new(|command| telemetry_command(Config::new(r#"{"name": "x"}"#, "1.0"), command));
    host.launch().assert_silent();
    assert!(answer(host.launch(), "status").contains("clientId"));
}

#[test]
fn the_manifest_reads_the_same_as_windows_saves_it() {
    let saved = format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n"));
    let shown: Value =
        serde_json::from_str(&Config::new(&saved, "1.0").manifest().unwrap()).unwrap();
    assert_eq!(shown, serde_json::from_str::<Value>(MANIFEST).unwrap());
}

#[test]
fn preview_shows_what_would_be_sent_and_sends_nothing() {
    let host = Host::new(|case| match case {
        "preview" => say(Session::preview(config(), load_llm)),
        _ => serve(config()),
    });
    host.launch().case("preview").assert_silent();

    let preview = Report::parse(&answer(host.launch().envs("DO_NOT_TRACK=1"), "preview"));
    let sent = host.launch().story().remove(0);
    assert_eq!(preview.first(), sent.first());
    assert_eq!(preview.usage()["llm"], sent.usage()["llm"]);
    assert_holds(&preview.0, json!({"clientId": "4242", "clientVer": "1.2.3"}));
}

#[test]
fn one_line_says_where_it_goes_under_which_id_and_how_to_stop_it() {
    let host = Host::new(|case| match case {
        "own" => {
            serve(config().opt_out_variable("QUIET").privacy_url("https://example.org/\nprivacy"))
        }
        _ => serve(config()),
    });
    let server = Server::accepting();
    let notice = host.reporting_to(&server).run().stderr;
    let (url, id) = (server.url(), server.story()[0].0["sessionId"].clone());
    assert_eq!(
        notice,
        format!(
            "test-engine: usage telemetry is on, and goes to {url} as session {}. \
             Set HUSHBEAT_DISABLED=1 to stop it. Its level is full, which HUSHBEAT_LEVEL can lower.\n",
            id.as_str().unwrap()
        )
    );
    let own = host.reporting_to(&server).case("own").run().stderr;
    assert!(own.contains("Set QUIET=1 to stop it."));
    assert!(own.ends_with("What it holds: https://example.org/ privacy\n"));
}

#[test]
fn it_warns_of_a_token_over_plain_http_beyond_loopback() {
    // It opts out before it has anything to send, so no name is looked up.
    let host = Host::new(|_| Session::start(config()).recorder().opt_out());
    for (variables, warns) in [
        ("HUSHBEAT_TOKEN=s3cret HUSHBEAT_ENDPOINT=http://collector.invalid", true),
        ("HUSHBEAT_TOKEN=s3cret HUSHBEAT_ENDPOINT=http://127.0.0.1.invalid", true),
        ("HUSHBEAT_TOKEN=s3cret HUSHBEAT_ENDPOINT=https://collector.invalid", false),
        ("HUSHBEAT_TOKEN=s3cret HUSHBEAT_ENDPOINT=http://localhost:1", false),
        ("HUSHBEAT_TOKEN=s3cret HUSHBEAT_ENDPOINT=http://[::1]:1", false),
        ("HUSHBEAT_ENDPOINT=http://collector.invalid", false),
    ] {
        let notice = host.launch().envs(variables).run().stderr;
        assert_eq!(notice.contains("plain HTTP"), warns, "{variables}");
        assert_eq!((notice.lines().count(), notice.contains("s3cret")), (1, false), "{notice}");
    }
}
