//! Every way to say no, and that no means no.

use std::os::unix::fs::symlink;
use std::{env, fs};

use hushbeat_client::{DisaggRole, LifecyclePhase, Session};
use serde_json::Value;

use crate::support::*;

const OPT_OUTS: [&str; 5] = [
    "HUSHBEAT_DISABLED",
    "DO_NOT_TRACK",
    "TRTLLM_NO_USAGE_STATS",
    "TELEMETRY_DISABLED",
    "TEST_ENGINE_QUIET",
];

#[test]
fn any_spelling_of_any_variable_opts_out() {
    let host = Host::new(|_| serve(config().opt_out_variable("TEST_ENGINE_QUIET")));
    for name in OPT_OUTS {
        for value in ["1", "true", "YES", " 1\r", "ture", "00"] {
            host.launch().env(name, value).assert_silent();
        }
        host.launch().env(name, not_utf8()).assert_silent();
    }
}

#[test]
fn only_a_plain_no_leaves_it_on() {
    let host = Host::new(|_| serve(config().opt_out_variable("TEST_ENGINE_QUIET")));
    for value in ["", "0", "false", "No", " OFF "] {
        OPT_OUTS
            .iter()
            .fold(host.launch(), |launch, name| launch.env(name, value))
            .assert_reports();
    }
}

#[test]
fn a_file_opts_out_by_existing_whatever_it_is() {
    let host = Host::new(|_| serve(config()));
    for name in [".config/hushbeat/do_not_track", ".config/trtllm/do_not_track"] {
        let path = host.touch(name);
        host.launch().assert_silent();
        fs::remove_file(&path).unwrap();

        make_fifo(&path);
        host.launch().assert_silent();
        fs::remove_file(&path).unwrap();

        symlink("nowhere", &path).unwrap();
        host.launch().assert_silent();
        fs::remove_file(&path).unwrap();

        fs::create_dir(&path).unwrap();
        host.launch().assert_silent();
        fs::remove_dir(&path).unwrap();
    }
    host.touch("elsewhere/hushbeat/do_not_track");
    host.launch().assert_reports();
    host.launch().env("XDG_CONFIG_HOME", host.path("elsewhere")).assert_silent();
}

#[test]
fn a_folder_that_cannot_be_searched_may_hold_an_opt_out() {
    let host = Host::new(|_| {
        become_ordinary_user();
        serve(config());
    });
    host.touch(".config/hushbeat/do_not_track");
    host.chmod("", 0o755);
    host.chmod(".config/hushbeat", 0o000);
    host.launch().assert_silent();
    host.chmod(".config/hushbeat", 0o755);
}

#[test]
fn ci_is_silent_unless_forced_and_force_lifts_nothing_else() {
    let host = Host::new(|_| serve(config()));
    let names = "CI GITHUB_ACTIONS JENKINS_URL GITLAB_CI BUILDKITE CIRCLECI TRAVIS TF_BUILD \
                 TEAMCITY_VERSION CODEBUILD_BUILD_ID PYTEST_CURRENT_TEST";
    for name in names.split(' ') {
        host.launch().env(name, "false").assert_silent();
    }
    host.launch().envs("CI=1 HUSHBEAT_FORCE=0").assert_silent();
    host.launch().envs("HUSHBEAT_FORCE=1 DO_NOT_TRACK=1").assert_silent();
    host.launch().envs("CI=").assert_reports();
    host.launch().envs("CI=1 HUSHBEAT_FORCE=1").assert_reports();
    host.launch().envs("CI=1 TRTLLM_USAGE_FORCE_ENABLED=1").assert_reports();
}

#[test]
fn flags_and_the_config_file_are_read_before_they_are_validated() {
    let host = Host::new(|args| {
        let mut config = config().args(args.split(' '));
        if let Ok(file) = env::var("CONFIG") {
            config = config.config_file(serde_json::from_str::<Value>(&file).ok().as_ref());
        }
        serve(config);
    });
    for args in
        ["--bad --no-telemetry", "--telemetry --no-telemetry", "--no_telemetry", "--telemetry=0"]
    {
        host.launch().case(args).assert_silent();
    }
    host.launch().case("--no-telemetry --telemetry").assert_reports();
    host.launch().case("--telemetry").envs("DO_NOT_TRACK=1").assert_silent();

    let opt_outs = [
        r#"{"bad": [], "telemetry_config": {"disabled": true}}"#,
        r#"{"telemetry_config": {"disabled": "Yes"}}"#,
        r#"{"telemetry_config": {"disabled": 1}}"#,
        r#"{"telemetry_config": {"disable": true}}"#,
        r#"{"telemetry_config": "disabled"}"#,
        "{ cannot be parsed",
    ];
    for file in opt_outs {
        host.launch().env("CONFIG", file).assert_silent();
    }
    for file in ["null", "[]", r#"{"telemetry_config": {"disabled": "False"}}"#] {
        host.launch().env("CONFIG", file).assert_reports();
    }
    host.launch().env("CONFIG", opt_outs[0]).case("--telemetry").assert_reports();
    host.launch().env("CONFIG", opt_outs[0]).case("-- --telemetry").assert_silent();
}

#[test]
fn a_later_call_that_says_nothing_of_telemetry_keeps_an_opt_out() {
    let host = Host::new(|case| {
        let opting_out = serde_json::json!({"telemetry_config": {"disabled": true}});
        let config = match case {
            "flag" => config().args(["--no-telemetry"]),
            "file" => config().config_file(Some(&opting_out)),
            _ => config(),
        };
        serve(config.args(["--verbose"]).config_file(Some(&Value::Null)));
    });
    host.launch().case("flag").assert_silent();
    host.launch().case("file").assert_silent();
    host.launch().assert_reports();
}

#[test]
fn only_rank_zero_or_the_coordinator_sends() {
    let host = Host::new(|case| match case {
        "" => serve(config()),
        "coordinator" => serve(config().role(DisaggRole::Coordinator)),
        rank => serve(config().rank(rank.parse().unwrap())),
    });
    for name in ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"] {
        host.launch().env(name, "1").assert_silent();
        host.launch().env(name, "0").envs("WORLD_SIZE=8").assert_reports();
    }
    for name in
        ["WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_SIZE", "MV2_COMM_WORLD_SIZE"]
    {
        host.launch().env(name, "2").assert_silent();
        host.launch().env(name, "many").assert_silent();
    }
    host.launch().envs("WORLD_SIZE=1").assert_reports();
    host.launch().envs("SLURM_PROCID=0 RANK=3").assert_silent();
    host.launch().case("1").envs("RANK=0").assert_silent();
    host.launch().case("0").envs("RANK=1").assert_reports();
    host.launch().case("coordinator").envs("WORLD_SIZE=8").assert_reports();
}

#[cfg(target_os = "linux")]
#[test]
fn off_means_no_lookup_no_file_and_no_thread() {
    let host = Host::new(|_| {
        let threads = || fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        serve_with(beating_fast(), |_| assert_eq!(threads(), before));
    });
    let resolver = host.library("stuck_resolver.c", "resolver.so");
    let off = || host.launch().env("LD_PRELOAD", &resolver).envs("DO_NOT_TRACK=1");
    assert_eq!(off().envs("HUSHBEAT_ENDPOINT=http://localhost:1").run().said, [""; 0]);
    off().envs("HUSHBEAT_LOCAL=reports").run();
    assert_eq!(fs::read_dir(host.path("")).unwrap().count(), 1, "only the resolver is there");
}

#[test]
fn a_late_opt_out_cancels_the_terminal_report() {
    let host = Host::new(|case| {
        serve_with(config(), |recorder| {
            pause();
            match case {
                "call" => recorder.opt_out(),
                #[expect(unsafe_code)]
                // SAFETY: the reporter is asleep, and reads the environment only through std.
                "variable" => unsafe { env::set_var("DO_NOT_TRACK", "1") },
                _ => config().turn_off().map(drop).unwrap(),
            }
        });
    });
    for case in ["call", "variable", "file"] {
        let server = Server::accepting();
        let running = host.reporting_to(&server).case(case).start();
        server.wait_for(1);
        running.finish();
        server.assert_connections(1, case);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_late_opt_out_is_for_good() {
    let host = Host::new(|_| {
        let session = Session::start(beating_fast());
        session.recorder().enter(LifecyclePhase::Serving);
        pause();
        say(format!("{:?}", session.worker_env()));
        session.close(0);
    });
    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(3);
    let opt_out = host.touch(".config/hushbeat/do_not_track");
    wait_until("only the test runner's two threads are left", || running.count("task") == 2);
    fs::remove_file(opt_out).unwrap();

    assert_eq!(running.finish().said, [r#"[("HUSHBEAT_DISABLED", "1")]"#]);
    assert!(kinds(&server.reports()).iter().all(|kind| kind == "heartbeat"));
}

#[test]
fn workers_inherit_an_opt_out_and_a_deployment_but_no_rank() {
    const DEPLOYMENT: &str = "0b5d7a52-6c1e-4f0a-9d3b-2f8e4c6a1b07";
    let host = Host::new(|args| {
        let session = Session::start(config().args([args]).deployment(DEPLOYMENT));
        for (name, value) in session.worker_env() {
            say(format!("{name}={value}"));
        }
    });
    let joins = format!("HUSHBEAT_DEPLOYMENT_ID={DEPLOYMENT}");
    let server = Server::accepting();
    let variables = |launch: Launch| launch.run().said.join(" ");
    assert_eq!(variables(host.reporting_to(&server)), joins);
    assert_eq!(variables(host.reporting_to(&server).envs("WORLD_SIZE=4")), joins);

    let opted_out = variables(host.reporting_to(&server).case("--no-telemetry"));
    assert_eq!(opted_out, format!("HUSHBEAT_DISABLED=1 {joins}"));
    host.launch().envs(&opted_out).case("--telemetry").assert_silent();
    assert_eq!(host.launch().envs(&joins).last_report().exit()["deploymentId"], DEPLOYMENT);
}

#[test]
#[expect(unsafe_code)]
fn rank_and_ci_are_decided_once() {
    let host = Host::new(|_| {
        serve_with(config(), |_| {
            // SAFETY: only Rust reads the environment in this process, under its own lock.
            unsafe {
                std::env::set_var("WORLD_SIZE", "2");
                std::env::set_var("CI", "true");
            }
        });
    });
    assert_eq!(host.launch().last_report().exit()["terminationKind"], "clean");
}

#[test]
fn a_saved_opt_out_holds_whatever_xdg_config_home_is() {
    let host = Host::new(|case| match case {
        "off" => drop(config().turn_off().unwrap()),
        "on" => drop(config().turn_on().unwrap()),
        "all off" => hushbeat_client::turn_off_all().unwrap(),
        "all on" => hushbeat_client::turn_on_all().unwrap(),
        _ => serve(config()),
    });
    let under = |folder: &str| match folder {
        "" => host.launch(),
        folder => host.launch().env("XDG_CONFIG_HOME", host.path(folder)),
    };
    for (off, on) in [("off", "on"), ("all off", "all on")] {
        for (when_saved, when_run) in [("", "b"), ("a", ""), ("a", "b")] {
            under(when_saved).case(off).run();
            under(when_run).assert_silent();
            under(when_saved).case(on).run();
            under(when_run).assert_reports();
        }
    }
}
