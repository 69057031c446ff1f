//! What each release wrote, in `tests/released/`, is still read. Those files are never changed.

mod last_release;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::reports::*;
use crate::support::{Collector, Database, command, run};

fn releases() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let releases = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    assert!(!releases.is_empty());
    releases
}

fn lines(file: PathBuf) -> Vec<Value> {
    let text = fs::read_to_string(file).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// An answer may gain members, but loses none and changes none.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let place = format!("{place} {key}");
                assert_holds(now.get(key).expect(&place), then, &place);
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// Release 0.1.0 showed, for days that were over, a peak that a session reached after them.
fn correct(line: &mut Value) {
    if line[0] == "breakdown?by=model&from=2026-12-01&to=2026-12-10" {
        for row in line[1]["rows"].as_array_mut().unwrap() {
            if row["peakQueuedRequests"] == 27 && row["peakActiveRequests"] == 87 {
                (row["peakQueuedRequests"], row["peakActiveRequests"]) = (10.into(), 35.into());
            }
        }
    }
}

/// A collector with the manifests and the label that the release had.
async fn serve(release: &Path, database: &Database) -> Collector {
    let mut launch =
        Collector::on(database).args(["--retention", "100y", "--label", "team=search"]);
    for manifest in fs::read_dir(release.join("manifests")).into_iter().flatten() {
        launch = launch.args(["--manifest", manifest.unwrap().path().to_str().unwrap()]);
    }
    launch.start().await
}

/// Serves a release's sessions, and expects the answers that the release gave, but for `except`.
async fn check(release: &Path, database: &Database, except: &[&str]) {
    let collector = serve(release, database).await;
    for mut line in lines(release.join("answers.jsonl")) {
        correct(&mut line);
        let (route, answer) = (line[0].as_str().unwrap(), &line[1]);
        if !except.contains(&route) {
            assert_holds(&collector.json(&format!("/api/v1/{route}")).await, answer, route);
        }
    }

    // The secret is the same, and the deleted session stays so.
    let (private, deleted) = ("1".repeat(32), "820d0f4c41f24fccb2def1971ac200f2");
    let heartbeat = envelope(7, [llm_heartbeat(0, json!({ "deploymentId": "team-a" }))]);
    collector.report(&heartbeat).await;
    let stored = collector.json(&format!("/api/v1/sessions/{private}")).await;
    assert_eq!(collector.session(7).await["deployment"], stored["deployment"]);
    collector.report(&with(heartbeat, json!({ "sessionId": deleted }))).await;
    assert_eq!(collector.get(&format!("/api/v1/sessions/{deleted}")).await.status, 404);

    // A week that was published is not drawn again. Release 0.1.0 could not publish.
    if !release.ends_with("0.1.0") {
        let output = run(command(database).args(["publish", "--output", "site"])).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        let shares = |folder: &Path| fs::read_to_string(folder.join("shares.csv")).unwrap();
        let (now, then) = (shares(&database.folder().join("site")), shares(release));
        assert!(then.lines().count() > 1);
        assert!(then.lines().all(|share| now.lines().any(|kept| kept == share)), "{now}");
    }
}

fn released_database(release: &Path) -> Database {
    let database = Database::sqlite();
    let mut stored = GzDecoder::new(fs::File::open(release.join("hushbeat.db.gz")).unwrap());
    let mut file = fs::File::create(database.folder().join("hushbeat.db")).unwrap();
    std::io::copy(&mut stored, &mut file).unwrap();
    database
}

#[tokio::test]
async fn a_released_database_opens_whole() {
    for release in releases() {
        check(&release, &released_database(&release), &[]).await;
    }
}

#[tokio::test]
async fn an_upgrade_that_is_killed_again_and_again_ends_whole() {
    for release in releases() {
        let database = released_database(&release);
        // Each start lives half as long again, so that the kills fall all along the upgrade.
        for life_ms in std::iter::successors(Some(4), |ms| Some(ms * 3 / 2)) {
            let mut upgrading = command(&database).args(["import", "/dev/null"]).spawn().unwrap();
            match tokio::time::timeout(Duration::from_millis(life_ms), upgrading.wait()).await {
                Ok(status) => {
                    assert!(status.unwrap().success());
                    break;
                }
                Err(_) => upgrading.kill().await.unwrap(),
            }
        }
        check(&release, &database, &[]).await;
    }
}

#[tokio::test]
async fn a_released_backup_is_restored() {
    for release in releases() {
        let database = Database::new().await;
        let output =
            run(command(&database).arg("import").arg(release.join("backup.jsonl.gz"))).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        let is_unmarked = release.ends_with("0.1.0");
        assert_eq!(output.stderr.contains("cannot be checked"), is_unmarked, "{output:?}");
        check(&release, &database, &["quality"]).await;
    }
}

#[tokio::test]
async fn a_released_clients_envelopes_are_accepted_with_nothing_dropped() {
    for release in releases() {
        let collector = serve(&release, &Database::new().await).await;
        let envelopes = lines(release.join("envelopes.jsonl"));
        for envelope in &envelopes {
            collector.report(envelope).await;
        }
        assert_eq!(collector.json("/api/v1/quality").await["rows"], json!([]));

        let answers = lines(release.join("answers.jsonl"));
        for envelope in &envelopes {
            let route = format!("sessions/{}", envelope["sessionId"].as_str().unwrap());
            let mut then = answers.iter().find(|line| line[0] == route).unwrap()[1].clone();
            // These are the collector's own, and not the sender's.
            for key in ["firstSeen", "lastSeen", "source"] {
                then.as_object_mut().unwrap().remove(key);
            }
            assert_holds(&collector.json(&format!("/api/v1/{route}")).await, &then, &route);
        }
    }
}

/// Release 0.1.0 imported one session dated 9999, and one that went on from 2026 to 2099.
#[tokio::test]
async fn sessions_from_the_future_are_dated_now_and_keep_their_totals() {
    let release = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/0.1.0");
    let (upgraded, restored) = (Database::sqlite(), Database::new().await);
    let mut stored = GzDecoder::new(fs::File::open(release.join("future-dated.db.gz")).unwrap());
    let mut file = fs::File::create(upgraded.folder().join("hushbeat.db")).unwrap();
    std::io::copy(&mut stored, &mut file).unwrap();
    let backup = release.join("future-dated.jsonl.gz");
    assert_eq!(run(command(&restored).arg("import").arg(backup)).await.code, Some(0));

    for database in [upgraded, restored] {
        let collector = Collector::on(&database).args(["--retention", "100y"]).start().await;
        let now = jiff::Timestamp::now();
        for (number, requests) in [(1, json!([7])), (2, json!([2, 3]))] {
            let session = collector.session(number).await;
            assert!(
                session["lastSeen"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() <= now
            );
            assert_eq!(session["system"]["gpuMemoryMB"], Value::Null);
            let history = format!("/api/v1/sessions/{}/history", session_id(number));
            let days = collector.json(&history).await["days"].as_array().unwrap().clone();
            assert_eq!(Value::from_iter(days.iter().map(|day| day["requests"].clone())), requests);
        }
        let until_today = format!("/api/v1/summary?to={}", now.strftime("%F"));
        assert_eq!(collector.json(&until_today).await["requests"], 12);
    }
}
