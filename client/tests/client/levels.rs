//! Who sets the level, and what the lower ones take out of a real host's reports.

use std::time::Duration;

use hushbeat_client::{
    Config, ErrorKind, FinishReason, Level, LlmEndpoint, Recorder, Session, Tokens,
    save_level_for_all,
};
use serde_json::{Value, json};

use crate::support::*;

fn level_named(name: &str) -> Level {
    Level::from_text(if name.is_empty() { "full" } else { name })
}

fn answer(recorder: &Recorder, requests: u32) {
    for _ in 0..requests {
        let request = recorder.llm_request(LlmEndpoint::ChatCompletions);
        request.succeed(Tokens::new(49, 23), FinishReason::Stop);
        recorder.counter("tool_calls").add(1);
    }
}

#[test]
fn the_lowest_of_the_hosts_the_variables_and_the_saved_level_holds() {
    let host = Host::new(|level| {
        let session = Session::start(config().level(level_named(level)));
        say(session.status());
        say(format!("{:?}", session.worker_env()));
        let _model = load_llm(&session.recorder());
        session.close(0);
    });
    for (own, variables, saved, expected) in [
        ("", "", "", "full"),
        ("", "HUSHBEAT_LEVEL=Coarse", "", "coarse"),
        ("coarse", "HUSHBEAT_LEVEL=full", "", "coarse"),
        ("coarse", "HUSHBEAT_LEVEL=inventory", "level_coarse", "inventory"),
        ("", "HUSHBEAT_LEVEL=full", "products/test-engine/level_coarse", "coarse"),
        ("", "HUSHBEAT_LEVEL=coarse", "level_inventory", "inventory"),
        ("", "", "products/another/level_inventory", "full"),
    ] {
        let file = (!saved.is_empty()).then(|| host.touch(&format!(".config/hushbeat/{saved}")));
        let server = Server::accepting();
        let finished = host.reporting_to(&server).case(own).envs(variables).run();
        assert!(
            finished.said[0].contains(&format!(", level: {expected}, ")),
            "{:?}",
            finished.said
        );
        assert!(finished.stderr.contains(&format!("Its level is {expected}")));
        assert_eq!(finished.said[1].contains(expected), expected != "full");
        for report in server.story() {
            assert_eq!(report.usage()["level"].as_str().unwrap_or("full"), expected);
        }
        file.into_iter().for_each(|file| std::fs::remove_file(file).unwrap());
    }
}

#[test]
fn any_other_value_means_off_and_says_why() {
    let host = Host::new(|_| {
        say(config().status());
        serve(config());
    });
    for value in ["".into(), "none".into(), "corase".into(), "0".into(), not_utf8()] {
        let status = host.launch().env("HUSHBEAT_LEVEL", &value).run().said.remove(0);
        assert!(status.starts_with("off (HUSHBEAT_LEVEL is none of full, coarse and inventory"));
        host.launch().env("HUSHBEAT_LEVEL", value).assert_silent();
    }
}

#[test]
fn a_saved_level_replaces_the_last_one_and_full_takes_it_back() {
    let host = Host::new(|_| {
        for level in [Level::Inventory, Level::Coarse, Level::Full] {
            say(config().save_level(level).unwrap().level());
        }
        save_level_for_all(Level::Coarse).unwrap();
        say(config().save_level(Level::Full).unwrap().level());
    });
    let said = host.launch().env("XDG_CONFIG_HOME", host.path("xdg")).run().said;
    assert_eq!(said, ["inventory", "coarse", "full", "coarse"]);
}

#[test]
fn coarse_never_sends_what_is_left_over() {
    let host = Host::new(|_| {
        serve_with(beating_fast(), |recorder| {
            answer(recorder, 1);
            pause();
            answer(recorder, 49);
            pause();
            answer(recorder, 49);
            recorder.llm_request(LlmEndpoint::Completions).fail(ErrorKind::Capacity);
            recorder.llm_queue(7, 3);
        });
    });
    let server = Server::accepting();
    let mut running = host.reporting_to(&server).envs("HUSHBEAT_LEVEL=coarse").start();
    server.wait_for(3);
    assert!(server.reports().iter().all(|report| report.usage().get("llm").is_none()));
    running.resume();
    let has_batch = |report: &Report| report.usage().get("llm").is_some();
    wait_until("the batch arrives", || server.reports().iter().any(has_batch));
    running.finish();

    let story = server.story();
    let [first, last] = [story.iter().find(|r| has_batch(r)), story.last()].map(Option::unwrap);
    assert_holds(&last.usage()["llm"]["metrics"], json!({"requests": 50, "errors": {}}));
    assert_eq!(first.usage()["llm"]["metrics"], last.usage()["llm"]["metrics"]);
    assert_eq!(first.usage()["metrics"], last.usage()["metrics"]);
}

#[test]
fn a_level_that_is_saved_lowers_a_running_session() {
    let host = Host::new(|_| {
        serve_with(config(), |recorder| {
            pause();
            answer(recorder, 1);
        });
    });
    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(1);
    host.touch(".config/hushbeat/level_inventory");
    running.finish();
    let exit = server.story().pop().unwrap();
    assert_eq!(exit.usage()["level"], "inventory");
    assert_eq!((exit.usage().get("llm"), exit.usage().get("metrics")), (None, None));
}

#[test]
fn lower_levels_round_tokens_settings_durations_and_times() {
    let manifest = json!({"name": "rounded", "clientId": "1", "settings": {
        "sizes": {"kinds": ["integer"], "listDepth": 1},
        "shares": {"kinds": ["number"], "listDepth": 1},
        "bits": {"kinds": ["enum"], "values": [3, 6]},
    }});
    let settings = json!({
        "sizes": [0, 1, 37, 4096, 5000, -1, -3, i64::MIN, u64::MAX],
        "shares": [0.0, 0.3, 0.95, 0.00123, -0.87, 1.0, 2.5],
        "bits": 6,
    });
    let preview = |level| {
        let config = Config::new(&manifest.to_string(), "1.0").level(level);
        Report::parse(&Session::preview(config, |recorder| {
            let mut load = recorder.llm_load();
            load.settings(&settings);
            let model = load.succeed();
            let mut load = recorder.visual_load();
            load.took(Some(Duration::from_millis(37_201)), Some(Duration::from_millis(456)));
            answer(recorder, 57);
            (model, load.succeed())
        }))
    };
    assert_eq!(embedded(&preview(Level::Full).first()["llmApiConfigJson"]), settings);
    let tokens = json!({"requests": 57, "promptTokens": 2700, "generatedTokens": 1300});
    assert_holds(&preview(Level::Coarse).usage()["llm"]["metrics"], tokens);
    for report in [Level::Coarse, Level::Inventory].map(preview) {
        let rounded = json!({
            "sizes": [0, 1, 32, 4096, 4096, -1, -2, i64::MIN, 1_u64 << 63],
            "shares": [0.0, 0.3, 0.9, 0.001, -0.8, 1.0, 2.0],
            "bits": 6,
        });
        assert_eq!(embedded(&report.first()["llmApiConfigJson"]), rounded);
        let durations = json!({"pipelineLoadDurationSec": 32.0, "warmupDurationSec": 0.4});
        assert_holds(&report.usage()["visualGen"]["config"], durations);
        let times = [&report.0["sentTs"], &report.0["events"][0]["ts"]].map(Value::to_string);
        assert!(times.iter().all(|time| time.ends_with(":00.000Z\"")), "{times:?}");
    }
}
