//! One damaged row stops nothing but its own session.

use futures_util::future::join_all;

use super::*;
use crate::support::{EVENTS, eventually};

/// Three sessions, each with 10 requests on each of three days, the last of them yesterday.
async fn three_sessions() -> Database {
    let database = Database::new().await;
    let reports = (1..=3).flat_map(|day| {
        (1..=3).map(move |session| {
            let events =
                [visual_gen_initial(json!({})), visual_gen_heartbeat(day, day * 10, json!({}))];
            envelope_at(&hours_ago(24 * (4 - i64::from(day))), session, events)
        })
    });
    import(&database, &Vec::from_iter(reports)).await;
    database
}

/// Bytes that are no record, in the SQL of every store.
const RUBBISH: &str = "CAST('rubbish' AS BYTEA)";

async fn damage(database: &Database, table_and_column: &str, condition: &str) {
    let rubbish = if database.url.starts_with("sqlite") { "x'ff'" } else { RUBBISH };
    database.execute(&format!("UPDATE {table_and_column} = {rubbish} WHERE {condition}")).await;
}

async fn assert_checks_as(database: &Database, damaged: &[u64]) {
    let output = run(command(database).arg("check")).await;
    let named = (1..=3).filter(|session| output.stdout.contains(&session_id(*session)));
    assert_eq!(Vec::from_iter(named), damaged, "{output:?}");
    assert_eq!(output.code, Some((!damaged.is_empty()).into()), "{output:?}");
}

#[tokio::test]
async fn a_damaged_session_is_named_counted_left_out_and_restored() {
    let (id, on_disk) = (session_id(2), "sessions requests");
    for (column, condition) in [
        ("sessions SET record", format!("id = '{id}'")),
        ("days SET usage", format!("session = '{id}'")),
    ] {
        let database = three_sessions().await;
        assert_checks_as(&database, &[]).await;
        let backup = database.file("backup", run(command(&database).arg("export")).await.stdout);
        damage(&database, column, &condition).await;
        database.execute("DELETE FROM partitions").await;
        assert_checks_as(&database, &[2]).await;

        let collector = serve(&database).await;
        let is_counted = async || api(&collector, "quality").await["damagedSessions"] == 1;
        eventually("the damage is counted", is_counted).await;
        assert!(collector.log().contains(&id));
        assert_eq!(summary(&collector, "", on_disk).await, json!([2, 60]));
        assert_eq!(rows(&collector, "series", "requests").await, json!([[20], [20], [20]]));
        assert_eq!(api(&collector, "sessions").await["total"], 2);
        let alone = collector.get(&format!("/api/v1/sessions/{id}")).await;
        assert_eq!(alone.json()["error"]["code"], "damaged_session");

        assert_eq!(run(command(&database).arg("import").arg(backup)).await.code, Some(0));
        assert_checks_as(&database, &[]).await;
        assert_eq!(api(&collector, "quality").await["damagedSessions"], 0);
        assert_eq!(summary(&collector, "", on_disk).await, json!([3, 90]));
        assert_eq!(rows(&collector, "series", "requests").await, json!([[30], [30], [30]]));
    }
}

#[tokio::test]
async fn other_sessions_report_and_expire_beside_a_damaged_one() {
    let database = three_sessions().await;
    damage(&database, "sessions SET record", &format!("id = '{}'", session_id(2))).await;
    let collector = Collector::on(&database).args(["--retention", "36h"]).start().await;
    let reports = [1, 2, 3].map(|session| images_at(SENT_AT, session, 9, 35));
    let replies = join_all(reports.iter().map(|report| collector.post(EVENTS, report))).await;
    assert_eq!(Vec::from_iter(replies.iter().map(|reply| reply.status)), [204, 503, 204]);
    assert_eq!(collector.get("/readyz").await.status, 200);
    let has_expired =
        async || rows(&collector, "series", "requests").await.as_array().unwrap().len() < 4;
    eventually("the oldest day has expired", has_expired).await;
    assert_eq!(summary(&collector, "", "sessions requests").await, json!([2, 70]));

    assert_eq!(collector.delete(&format!("/api/v1/sessions/{}", session_id(2))).await.status, 204);
    assert_eq!(api(&collector, "quality").await["damagedSessions"], 0);
    assert_checks_as(&database, &[]).await;
}

#[tokio::test]
async fn damage_to_what_is_derived_changes_no_answer() {
    let database = three_sessions().await;
    let collector = serve(&database).await;
    for (column, condition) in
        [("segment_columns SET data", "name = 'amounts'"), ("segments SET row_keys", "kind = 2")]
    {
        let is_built = "SELECT count(*) FROM partitions WHERE layout <> 0 AND claim = 0";
        eventually("the segments are built", async || database.number(is_built).await == 1).await;
        damage(&database, column, condition).await;
        assert_eq!(rows(&collector, "series", "requests").await, json!([[30], [30], [30]]));
    }
    assert_eq!(collector.log().matches("a segment is damaged").count(), 2);
}

#[tokio::test]
async fn a_damaged_part_is_unknown() {
    let database = three_sessions().await;
    database.execute("UPDATE parts SET document = '{' WHERE kind = '\"system\"'").await;
    assert_checks_as(&database, &[1, 2, 3]).await;
    let session = serve(&database).await.session(1).await;
    assert!(session["system"].is_null() && session["visualGen"]["config"].is_object());
}
