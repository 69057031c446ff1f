//! The client lives in any kind of host, and costs it nothing that grows.

use std::time::Duration;
use std::{fs, mem};

use hushbeat_client::{
    ErrorKind, FinishReason, Instance, LlmEndpoint, LlmLoad, LlmRequest, Modality, Recorder,
    Session, Tokens, VisualEndpoint, VisualLoad, VisualPhase, VisualRequest, VisualShape,
};

use crate::support::*;

// A host may keep any of these in a task, or share it between threads.
const _: fn() = || {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Session, Recorder, Instance, LlmLoad, VisualLoad, LlmRequest, VisualRequest)>();
};

#[test]
fn it_works_inside_a_current_thread_runtime_that_it_blocks() {
    let host = Host::new(|_| {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async { serve(beating_fast()) });
    });
    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(2);
    running.finish();
    assert_eq!(server.story().last().unwrap().exit()["terminationKind"], "clean");
}

#[test]
fn it_runs_whatever_home_is() {
    let host = Host::new(|case| {
        if case == "ordinary" {
            become_ordinary_user();
        }
        serve(config());
    });
    // Without HOME the account's own folder is searched, whose opt-outs are not the test's to know.
    let server = Server::accepting();
    assert!(host.reporting_to(&server).without("HOME").run().stderr.lines().count() <= 1);

    host.launch().env("HOME", host.path("missing")).assert_reports();
    make_fifo(&host.path("odd/.config"));
    host.launch().env("HOME", host.path("odd")).assert_reports();

    fs::create_dir(host.path("read-only")).unwrap();
    host.chmod("", 0o755);
    host.chmod("read-only", 0o555);
    host.launch().case("ordinary").env("HOME", host.path("read-only")).assert_reports();
}

#[test]
fn a_fifo_for_a_certificate_file_does_not_hang_the_host() {
    let host = Host::new(|_| serve(config()));
    make_fifo(&host.path("ca.pem"));
    let launch = host.launch().envs("HUSHBEAT_ENDPOINT=https://127.0.0.1:1 SSL_CERT_FILE=ca.pem");
    assert_eq!(launch.run().stderr.lines().count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
#[expect(unsafe_code)]
fn a_forked_child_never_sends_under_its_parents_id() {
    let host = Host::new(|_| {
        let session = Session::start(config());
        let _model = load_llm(&session.recorder());
        pause();
        // SAFETY: the reporter is asleep, and the child leaves by `_exit`.
        unsafe {
            if libc::fork() == 0 {
                record_every_way(&session.recorder(), 1);
                session.recorder().opt_out();
                session.close(3);
                Session::start(config()).close(4);
                libc::_exit(0);
            }
            let mut status = -1;
            libc::wait(&mut status);
            assert_eq!(status, 0);
        }
        session.close(0);
    });
    let server = Server::accepting();
    let running = host.reporting_to(&server).start();
    server.wait_for(1);
    running.finish();
    server.wait_for(3);

    let reports: Vec<_> = server.requests().iter().map(|r| Report::parse(&r.body)).collect();
    let [initial, child, parent] = &reports[..] else { panic!("{:?}", kinds(&reports)) };
    assert_eq!([&child.exit()["exitCode"], &parent.exit()["exitCode"]], [4, 0]);
    assert_ne!(child.0["sessionId"], initial.0["sessionId"]);
    assert_eq!(parent.0["sessionId"], initial.0["sessionId"]);
    assert_eq!(parent.usage()["llm"]["metrics"]["requests"], 0);
}

/// Every call that a request can make, with `size` for every number.
fn record_every_way(recorder: &Recorder, size: u32) {
    let mut text = recorder.llm_request(LlmEndpoint::Completions);
    text.queued();
    text.started();
    text.first_token();
    text.audio(Duration::MAX / size.max(1));
    text.kv_transfer(Duration::MAX / size.max(1));
    text.succeed(Tokens::new(size, size).reused(size), FinishReason::Stop);
    recorder.llm_request(None).fail(ErrorKind::Client);

    let mut image = recorder.visual_request(VisualEndpoint::Videos);
    image.queued(Modality::Video);
    image.resolved(VisualShape::default().size(size, size).steps(size));
    image.extra_key("eta");
    image.timing(VisualPhase::Denoise, f64::from(size) / 0.0);
    image.timing(VisualPhase::Generation, f64::from(size));
    image.succeed();
    recorder.clone().visual_request(None).queued(Modality::Image);

    recorder.llm_queue(usize::MAX, size as usize);
    recorder.visual_queue(size as usize, usize::MAX);
}

#[test]
fn recording_takes_any_number_and_allocates_nothing() {
    let host = Host::new(|_| {
        let mut started = None;
        let held = allocation_counter::measure(|| started = Some(Session::start(config())));
        assert!(held.bytes_current < 256 << 10, "{held:?}");

        let session = mem::take(&mut started).unwrap();
        let recorder = session.recorder();
        let recording = allocation_counter::measure(|| {
            for size in (0..32).map(|bits| 1 << bits).chain([0, u32::MAX]) {
                record_every_way(&recorder, size);
            }
        });
        assert_eq!(recording.count_total, 0);
        session.close(0);
    });
    let metrics = &host.launch().last_report().usage()["llm"]["metrics"].clone();
    assert_eq!([&metrics["requests"], &metrics["peakNumQueuedRequests"]], [34, u32::MAX]);
}

#[cfg(target_os = "linux")]
#[test]
#[expect(unsafe_code)]
fn an_opted_out_host_reads_no_clock() {
    let host = Host::new(|_| {
        // SAFETY: the preloaded library defines the function so.
        let readings: extern "C" fn() -> libc::c_long =
            unsafe { mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"clock_readings".as_ptr())) };
        let session = Session::start(config());
        let before = readings();
        record_every_way(&session.recorder(), 1);
        say(readings() - before);
    });
    let (clock, server) = (host.library("counted_clock.c", "clock.so"), Server::accepting());
    let launch = || host.reporting_to(&server).env("LD_PRELOAD", &clock);
    assert_ne!(launch().run().said, ["0"]);
    assert_eq!(launch().envs("DO_NOT_TRACK=1").run().said, ["0"]);
}
