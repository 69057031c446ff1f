//! A 204 means committed, whatever befalls the process or its storage.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use futures_util::future::join_all;
use serde_json::json;

use crate::support::reports::*;
use crate::support::{Collector, Database, EVENTS, eventually};

const SENDERS: u64 = 16;

/// Posts growing totals for one session until the collector is gone.
async fn keep_reporting(http: &reqwest::Client, url: &str, session: u64, acknowledged: &AtomicU32) {
    for images in 1.. {
        let report = envelope(session, [visual_gen_heartbeat(images, images, json!({}))]);
        let Ok(response) = http.post(url).json(&report).send().await else {
            return;
        };
        assert_eq!(response.status(), 204);
        acknowledged.store(images, Ordering::Relaxed);
    }
}

async fn images_of(collector: &Collector, session: u64) -> u64 {
    let metrics = &collector.session(session).await["visualGen"]["metrics"];
    metrics["requestsByModality"]["image"].as_u64().unwrap()
}

#[tokio::test]
async fn twenty_kills_under_load_lose_no_acknowledged_report() {
    let database = Database::new().await;
    let mut promised = Vec::new();
    for round in 0..20 {
        let mut collector = Collector::on(&database).start().await;
        let (http, url) = (collector.http.clone(), format!("{}{EVENTS}", collector.url));
        let sessions = round * SENDERS..(round + 1) * SENDERS;
        let senders: Vec<_> = sessions.map(|session| (session, AtomicU32::new(0))).collect();
        let load =
            senders.iter().map(|(session, count)| keep_reporting(&http, &url, *session, count));
        let kill = async {
            let under_way =
                async || senders.iter().all(|(_, count)| count.load(Ordering::Relaxed) > 2);
            eventually("every sender is under way", under_way).await;
            collector.kill().await;
        };
        tokio::join!(join_all(load), kill);
        promised.extend(senders);
    }
    let collector = Collector::on(&database).start().await;
    for (session, acknowledged) in promised {
        let acknowledged = u64::from(acknowledged.into_inner());
        // One more may have been committed, and its answer lost.
        let allowed = acknowledged..=acknowledged + 1;
        assert!(allowed.contains(&images_of(&collector, session).await), "session {session}");
    }
}

/// Reports through an outage, which must give 503s and then pass without a restart.
async fn ride_out(collector: &Collector, begin: impl AsyncFnOnce(), end: impl AsyncFnOnce()) {
    let (next, stored) = (AtomicU32::new(0), Mutex::new(Vec::new()));
    let report = async || {
        let session = next.fetch_add(1, Ordering::Relaxed).into();
        let reply = collector
            .post(EVENTS, &envelope(session, [visual_gen_heartbeat(0, 7, json!({}))]))
            .await;
        match reply.status {
            204 => stored.lock().unwrap().push(session),
            503 => assert!(reply.headers.contains_key("retry-after")),
            _ => panic!("{reply:?}"),
        }
        reply.status
    };
    assert_eq!(report().await, 204);

    begin().await;
    eventually("reports are refused", async || report().await == 503).await;
    assert_eq!(collector.get("/readyz").await.status, 503);
    assert_eq!(collector.get("/healthz").await.status, 200);

    end().await;
    // A load balancer sends no report until then.
    eventually("it is ready again", async || collector.get("/readyz").await.status == 200).await;
    eventually("reports are stored again", async || report().await == 204).await;
    for session in stored.into_inner().unwrap() {
        assert_eq!(images_of(collector, session).await, 7);
    }
}

/// A limit on file size fails writes as a full disk does, and needs no privilege.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_gives_503_and_then_recovers() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    let collector = Collector::on(&Database::sqlite()).start().await;
    let roomy = getrlimit(Resource::Fsize);
    let set = async |limit| {
        prlimit(Some(collector.pid()), Resource::Fsize, limit).unwrap();
    };
    let full = Rlimit { current: Some(4096), ..roomy };
    ride_out(&collector, async || set(full).await, async || set(roomy).await).await;
    assert!(collector.log().contains("until storage recovers"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_collector_that_has_stored_nothing_is_not_ready_on_a_full_disk() {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    let collector = Collector::on(&Database::sqlite()).start().await;
    // Room for a small write, but not for a report's.
    let full = Rlimit { current: Some(16_384), ..getrlimit(Resource::Fsize) };
    prlimit(Some(collector.pid()), Resource::Fsize, full).unwrap();
    assert_eq!(collector.get("/readyz").await.status, 503);
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server of its own: tests/suites/database-restart"]
async fn a_database_restart_gives_503_and_then_recovers() {
    let control = async |variable| {
        let script = std::env::var(variable).expect(variable);
        let status = tokio::process::Command::new("sh").args(["-c", &script]).status();
        assert!(status.await.unwrap().success(), "{script}");
    };
    let collector = Collector::start().await;
    let stop = async || control("HUSHBEAT_TEST_STOP_DATABASE").await;
    let start = async || control("HUSHBEAT_TEST_START_DATABASE").await;
    ride_out(&collector, stop, start).await;
}
