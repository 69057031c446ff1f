//! What depends on the database itself: its release and its nodes.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use sqlx::{Connection, PgConnection, SqliteConnection};

use super::*;
use crate::support::{EVENTS, eventually};

fn variable(name: &str) -> String {
    std::env::var(name).expect(name)
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused_untouched() {
    const LATER_MIGRATION: &str = "INSERT INTO _sqlx_migrations \
        (version, description, success, checksum, execution_time) \
        SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    let database = Database::new().await;
    import(&database, &[images_at(SENT_AT, 1, 0, 1)]).await;
    if database.url.starts_with("sqlite") {
        let mut file = SqliteConnection::connect(&database.url).await.unwrap();
        sqlx::query(LATER_MIGRATION).execute(&mut file).await.unwrap();
        file.close().await.unwrap();
    } else {
        let mut server = PgConnection::connect(&database.direct_url).await.unwrap();
        sqlx::query(LATER_MIGRATION).execute(&mut server).await.unwrap();
    }

    let bytes = || std::fs::read(database.folder().join("hushbeat.db")).ok();
    let before = bytes();
    for arguments in
        [&["serve", "--listen", "127.0.0.1:0"][..], &["import", "reports.jsonl"], &["export"]]
    {
        let output = run(command(&database).args(arguments)).await;
        assert!(output.code == Some(1) && output.stderr.contains("newer release"), "{output:?}");
    }
    assert!(bytes() == before);
}

#[tokio::test]
#[ignore = "needs three CockroachDB nodes: tests/suites/cockroach"]
async fn a_node_killed_under_load_loses_no_acknowledged_report() {
    const SESSIONS: u64 = 16;
    let database = Database::new().await;
    let mut on_doomed_node = database.clone();
    let mut url = url::Url::parse(&database.url).unwrap();
    url.set_port(variable("HUSHBEAT_TEST_NODE_PORT").parse().ok()).unwrap();
    on_doomed_node.url = url.into();
    let collectors = [serve(&database).await, serve(&on_doomed_node).await];

    // Each sender turns from one collector to the other, as a load balancer would have it.
    let (acknowledged, done) =
        (Vec::from_iter((0..SESSIONS).map(|_| AtomicU32::new(0))), AtomicBool::new(false));
    let send = async |session: u64| {
        for images in (1..).take_while(|_| !done.load(Ordering::Relaxed)) {
            let report = images_at(SENT_AT, session, images, images);
            let reply =
                collectors[(session as usize + images as usize) % 2].post(EVENTS, &report).await;
            match reply.status {
                204 => acknowledged[session as usize].store(images, Ordering::Relaxed),
                status => assert_eq!(status, 503),
            }
        }
    };
    let counts = || acknowledged.iter().map(|count| count.load(Ordering::Relaxed));
    let kill = async {
        eventually("the load is under way", async || counts().all(|count| count > 5)).await;
        let node = Pid::from_raw(variable("HUSHBEAT_TEST_NODE_PID").parse().unwrap());
        kill_process(node.unwrap(), Signal::KILL).unwrap();
        let at_kill = Vec::from_iter(counts());
        for (session, before) in at_kill.into_iter().enumerate() {
            let goes_on = async || acknowledged[session].load(Ordering::Relaxed) > before + 2;
            eventually("reports are stored on two nodes", goes_on).await;
        }
        done.store(true, Ordering::Relaxed);
    };
    tokio::join!(join_all((0..SESSIONS).map(send)), kill);

    for (session, promised) in (0..).zip(counts()) {
        let stored =
            &collectors[0].session(session).await["visualGen"]["metrics"]["requestsByModality"];
        assert_eq!(stored["image"], promised, "session {session}");
    }
    assert_eq!(collectors[1].get("/readyz").await.status, 503);
}
