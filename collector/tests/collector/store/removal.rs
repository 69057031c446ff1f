//! Deletion and retention.

use super::*;
use crate::support::eventually;

const AGGREGATES: [&str; 7] = [
    "breakdown?by=gpuName,version",
    "breakdown?by=status&from=2026-03-02",
    "series",
    "latency?phase=generation",
    "usage?of=visualGen.requestsByModality&daily=true",
    "sessions",
    "concurrency",
];

fn two_days(session: u64, gpu: &str) -> [Value; 2] {
    let start =
        [visual_gen_initial(json!({ "gpuName": gpu })), visual_gen_usage(0, json!([[9, 1]]))];
    [
        envelope_at(&march(1), session, start),
        envelope_at(&march(2), session, [visual_gen_usage(1, json!([[9, 5]]))]),
    ]
}

async fn answers(collector: &Collector) -> Vec<Value> {
    let mut answers = Vec::new();
    for route in AGGREGATES {
        answers.push(with(
            api(collector, route).await,
            json!({ "today": null, "todayElapsed": null }),
        ));
    }
    answers
}

#[tokio::test]
async fn a_deleted_session_leaves_no_trace_and_does_not_return() {
    let collector = imported(&two_days(0, "NVIDIA L4")).await;
    let without = answers(&collector).await;
    // More than one transaction deletes.
    let mut doomed = Vec::from_iter((2..302).flat_map(|session| two_days(session, "NVIDIA B200")));
    doomed.extend(two_days(1, "NVIDIA L4"));
    import(&collector.database, &doomed).await;

    for refused in ["", "?gpuName=", "?limit=1", "?gpuNam=NVIDIA+B200"] {
        assert_eq!(
            collector.delete(&format!("/api/v1/sessions{refused}")).await.status,
            400,
            "{refused}"
        );
    }
    let one = format!("/api/v1/sessions/{}", session_id(1));
    assert_eq!(collector.delete(&one).await.status, 204);
    assert_eq!(collector.delete(&one).await.status, 404);
    let many = collector.delete("/api/v1/sessions?gpuName=NVIDIA+B200").await;
    assert_eq!(many.json(), json!({ "deleted": 300 }));
    assert_eq!(answers(&collector).await, without);

    collector.report(&images_at(SENT_AT, 1, 9, 9)).await;
    import(&collector.database, &doomed[..4]).await;
    assert_eq!(collector.get(&one).await.status, 404);
    assert_eq!(answers(&collector).await, without);
}

#[tokio::test]
async fn retention_keeps_the_baseline_of_a_session_that_still_reports() {
    let days_ago = |days: i64| hours_ago(days * 24);
    let database = Database::new().await;
    let mut reports =
        Vec::from_iter((2..302).map(|session| images_at(&days_ago(40), session, 0, 1)));
    let lasting = [(50, 100), (40, 300), (20, 1000), (2, 1010), (1, 1015)];
    reports.extend(
        (0..).zip(lasting).map(|(seq, (days, images))| images_at(&days_ago(days), 1, seq, images)),
    );
    import(&database, &reports).await;

    let collector = Collector::on(&database).args(["--retention", "10d"]).start().await;
    let has_expired = async || rows(&collector, "series", "requests").await == json!([[10], [5]]);
    eventually("only the last two days are left", has_expired).await;
    assert_eq!(summary(&collector, "", "sessions requests").await, json!([1, 1015]));
    assert_eq!(summary(&collector, "from=2000-01-01", "requests").await, json!([15]));
    assert_eq!(
        summary(&collector, &format!("to={}", &days_ago(15)[..10]), "sessions").await,
        json!([0])
    );

    // Expiry is not deletion: an engine that was only cut off may come back.
    collector.report(&images_at(SENT_AT, 2, 1, 4)).await;
    assert_eq!(summary(&collector, "", "sessions").await, json!([2]));
}

#[tokio::test]
async fn a_deleted_sessions_bytes_leave_the_file_and_its_log() {
    const CANARY: &str = "7c1f0e52-9b3d-4a68-8e07-5d2c4b6a1f93";
    let database = Database::sqlite();
    let heartbeat = |day, session, deployment| {
        envelope_at(
            &march(day),
            session,
            [llm_heartbeat(day, json!({ "deploymentId": deployment }))],
        )
    };
    let reports = (1..5).flat_map(|day| {
        (0..200)
            .map(move |session| heartbeat(day, session, if session == 77 { CANARY } else { "" }))
    });
    import(&database, &Vec::from_iter(reports)).await;
    let collector = serve(&database).await;
    collector.report(&heartbeat(6, 77, CANARY)).await;
    let files_with_it = || {
        let files = ["hushbeat.db", "hushbeat.db-wal"].map(|name| database.folder().join(name));
        let contents = files.map(|file| std::fs::read(file).unwrap());
        contents.iter().filter(|bytes| String::from_utf8_lossy(bytes).contains(CANARY)).count()
    };
    assert_eq!(files_with_it(), 2);
    let path = format!("/api/v1/sessions/{}", session_id(77));
    assert_eq!(collector.delete(&path).await.status, 204);
    eventually("its bytes are gone", async || files_with_it() == 0).await;
}
