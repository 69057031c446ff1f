//! Compacted or pending, every answer equals a plain count, whatever changes next.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::support::eventually;

const SESSIONS: u64 = 300;
const GPUS: [&str; 3] = ["NVIDIA B200", "NVIDIA H200", "NVIDIA L4"];

/// Days are counted back from the start of the test. Sessions span several weeks of them.
const RANGES: [(i64, i64); 6] = [(60, 0), (30, 30), (33, 12), (20, 3), (9, 0), (0, 0)];

/// What has been reported.
struct Fleet {
    start: Timestamp,
    /// For each session: by how many days ago, the requests that it served on that day.
    served: BTreeMap<u64, BTreeMap<i64, u64>>,
}

fn gpu(session: u64) -> &'static str {
    GPUS[session as usize % GPUS.len()]
}

impl Fleet {
    fn time(&self, days_ago: i64) -> String {
        format!("{:.3}", self.start - SignedDuration::from_hours(24 * days_ago))
    }

    fn total(&self, session: u64, newest: i64) -> u64 {
        self.served[&session].range(newest..).map(|(_, requests)| requests).sum()
    }

    fn report(&self, session: u64, days_ago: i64) -> Value {
        let total = self.total(session, days_ago);
        let metrics = json!({
            "requests": total, "finishReason": { "stop": total / 2, "length": total - total / 2 },
            "latencySec": { "total": [[session % 7, total / 2], [300, total - total / 2]] },
        });
        let usage = llm_usage(100 - days_ago as u32, metrics, json!({}));
        let initial = llm_initial(json!({ "gpuName": gpu(session) }));
        envelope_at(&self.time(days_ago), session, [initial, usage])
    }

    fn serve(&mut self, session: u64, days_ago: i64, requests: u64) -> Value {
        self.served.entry(session).or_default().insert(days_ago, requests);
        self.report(session, days_ago)
    }

    /// Sessions and requests on one GPU.
    fn count(&self, on: &str, (oldest, newest): (i64, i64)) -> (u64, u64) {
        let sessions = self.served.iter().filter(|(session, _)| gpu(**session) == on);
        let in_range = sessions.filter_map(|(_, days)| {
            days.range(newest..=oldest).map(|(_, requests)| *requests).reduce(|a, b| a + b)
        });
        in_range.fold((0, 0), |(sessions, sum), requests| (sessions + 1, sum + requests))
    }

    async fn check(&self, collector: &Collector) {
        let sum = |rows: Value| -> u64 {
            rows.as_array().unwrap().iter().map(|row| row[0].as_u64().unwrap()).sum()
        };
        for range @ (oldest, newest) in RANGES {
            let days = format!("from={}&to={}", &self.time(oldest)[..10], &self.time(newest)[..10]);
            for on in GPUS {
                let (sessions, requests) = self.count(on, range);
                let filter = format!("{days}&gpuName={}", on.replace(' ', "+"));
                let totals = summary(collector, &filter, "sessions requests").await;
                assert_eq!(
                    totals,
                    json!([sessions, (sessions > 0).then_some(requests)]),
                    "{filter}"
                );
                let listed = api(collector, &format!("sessions?{filter}&limit=1")).await;
                assert_eq!(listed["total"], sessions, "{filter}");
            }
            let requests: u64 = GPUS.iter().map(|on| self.count(on, range).1).sum();
            for (route, key) in [
                ("breakdown?by=gpuName,setting.max_batch_size", "requests"),
                ("series?by=gpuName", "requests"),
                ("latency?phase=total&by=gpuName", "count"),
                ("usage?of=llm.finishReason", "count"),
                ("usage?of=llm.finishReason&daily=true", "count"),
            ] {
                let rows = rows(collector, &format!("{route}&{days}"), key).await;
                assert_eq!(sum(rows), requests, "{route}&{days}");
            }
        }
        let mut by_requests = Vec::from_iter(self.served.keys().copied());
        by_requests.sort_by_key(|session| std::cmp::Reverse((self.total(*session, 0), *session)));
        let expected = Vec::from_iter(by_requests.into_iter().map(session_id));
        assert_eq!(listed_by_requests(collector).await, expected);
    }
}

async fn listed_by_requests(collector: &Collector) -> Vec<Value> {
    let (mut ids, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = api(collector, &format!("sessions?sort=requests&limit=70{cursor}")).await;
        ids.extend(page["sessions"].as_array().unwrap().iter().map(|s| s["sessionId"].clone()));
        match page["next"].as_str() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => return ids,
        }
    }
}

async fn pending_changes(database: &Database) -> i64 {
    database.number("SELECT count(*) FROM changes").await
}

/// Sessions that last reported at least two days ago, some with gaps, and their reports.
fn random_fleet(sessions: u64) -> (Fleet, Vec<Value>) {
    let mut dice = StdRng::seed_from_u64(1);
    let mut fleet = Fleet { start: Timestamp::now(), served: BTreeMap::new() };
    let mut reports = Vec::new();
    for session in 0..sessions {
        let mut days_ago = dice.random_range(2..45);
        while days_ago >= 2 {
            reports.push(fleet.serve(session, days_ago, dice.random_range(0..20)));
            days_ago -= [1, 1, 9, 99][dice.random_range(0..4)];
        }
    }
    (fleet, reports)
}

#[tokio::test]
async fn a_newer_releases_segments_are_neither_trusted_nor_touched() {
    let (fleet, reports) = random_fleet(100);
    let database = Database::new().await;
    import(&database, &reports).await;
    database.execute("UPDATE partitions SET layout = 2, built_by = 99999999999").await;
    database.execute("DELETE FROM segment_columns").await;
    let collector = serve(&database).await;
    fleet.check(&collector).await;
    assert_eq!(gauge(&collector, "pending_changes").await, 100.0);
    assert_eq!(database.number("SELECT count(*) FROM segment_columns").await, 0);

    // An older release's are built again.
    database.execute("UPDATE partitions SET built_by = 0").await;
    eventually("they are built", async || gauge(&collector, "pending_changes").await == 0.0).await;
    fleet.check(&collector).await;
}

async fn gauge(collector: &Collector, name: &str) -> f64 {
    let (metrics, name) =
        (collector.get("/metrics").await.text, format!("hushbeat_compaction_{name} "));
    metrics.lines().find_map(|line| line.strip_prefix(&name)).unwrap().parse().unwrap()
}

#[tokio::test]
async fn compacted_sessions_answer_as_a_plain_count_does() {
    let (mut fleet, reports) = random_fleet(SESSIONS);
    let database = Database::new().await;
    import(&database, &reports).await;
    assert_eq!(pending_changes(&database).await, 0);
    let collector = serve(&database).await;
    fleet.check(&collector).await;

    // A few change: by a later report, by an earlier one, and by deletion.
    let mut reports = Vec::from_iter((0..40).map(|session| fleet.serve(session, 1, 5)));
    reports.extend((30..60).map(|session| fleet.serve(session, 50, 0)));
    import(&database, &reports).await;
    for session in [0, 59, 60, 299] {
        let path = format!("/api/v1/sessions/{}", session_id(session));
        assert_eq!(collector.delete(&path).await.status, 204);
        fleet.served.remove(&session);
    }
    fleet.check(&collector).await;
}

#[tokio::test]
async fn a_killed_collectors_claim_lapses_and_the_lag_shows_meanwhile() {
    let database = Database::new().await;
    import(&database, &[images_at(SENT_AT, 0, 0, 2)]).await;
    let claim_until = async |seconds| {
        let until_ms = (Timestamp::now() + SignedDuration::from_secs(seconds)).as_millisecond();
        database
            .execute(&format!("UPDATE partitions SET claim = 7, free_at_ms = {until_ms}"))
            .await;
    };
    let collector = serve(&database).await;
    for session in 1..=150 {
        claim_until(if session < 150 { 50 } else { 5 }).await;
        collector.report(&images_at(SENT_AT, session, 0, 2)).await;
    }
    assert_eq!(gauge(&collector, "pending_changes").await, 150.0);
    assert!(gauge(&collector, "lag_seconds").await > 0.0);
    eventually("all is compacted", async || pending_changes(&database).await == 0).await;
    assert_eq!(gauge(&collector, "lag_seconds").await, 0.0);
    assert_eq!(summary(&collector, "", "sessions live requests").await, json!([151, 150, 302]));
}

#[tokio::test]
async fn importing_the_same_reports_again_writes_no_session() {
    let (database, (_, reports)) = (Database::new().await, random_fleet(50));
    let revisions = "SELECT CAST(sum(revision % 1000000) AS BIGINT) FROM sessions";
    import(&database, &reports).await;
    let before = database.number(revisions).await;
    import(&database, &reports[..reports.len() / 2]).await;
    import(&database, &reports).await;
    assert_eq!(database.number(revisions).await, before);
}

#[tokio::test]
async fn retention_reaches_into_segments() {
    let database = Database::new().await;
    let days = (0..).zip([(50, 100), (40, 300), (2, 310), (1, 315)]);
    let reports = days.flat_map(|(seq, (days_ago, images))| {
        (0..150).map(move |session| images_at(&hours_ago(days_ago * 24), session, seq, images))
    });
    import(&database, &Vec::from_iter(reports)).await;

    let collector = Collector::on(&database).args(["--retention", "10d"]).start().await;
    let has_expired =
        async || rows(&collector, "series", "requests").await == json!([[1500], [750]]);
    eventually("only the last two days are left", has_expired).await;
    assert_eq!(summary(&collector, "", "sessions requests").await, json!([150, 150 * 315]));
}
