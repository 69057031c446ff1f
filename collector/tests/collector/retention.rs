//! The `--retention` setting. `store/removal.rs` tests what it erases.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::reports::*;
use crate::support::{Collector, Database, Output, command, eventually, run};

/// Imports a report of the first session for each age in days.
async fn import(database: &Database, ages: &[i64]) -> Output {
    let line = |days: &i64| {
        let at = format!("{:.3}", Timestamp::now() - SignedDuration::from_hours(24 * days));
        format!("{}\n", envelope_at(&at, 1, [llm_heartbeat(0, json!({}))]))
    };
    let file = database.file("in.jsonl", ages.iter().map(line).collect::<String>());
    run(command(database).arg("import").arg(file)).await
}

async fn serve(database: &Database, retention: &str) -> Collector {
    Collector::on(database).args(["--retention", retention]).start().await
}

#[tokio::test]
async fn a_bare_m_may_not_erase_earlier_days() {
    // An old session, and an old day of one that still reports.
    for ages in [&[30][..], &[30, 0]] {
        let database = Database::new().await;
        import(&database, ages).await;
        let flags = ["serve", "--listen", "127.0.0.1:0", "--retention", "6m"];
        let output = run(command(&database).args(flags)).await;
        assert_eq!(output.code, Some(1), "{output:?}");
        assert!(output.stderr.contains("6min") && output.stderr.contains("6mo"), "{output:?}");

        let collector = serve(&database, "6mo").await;
        assert!(collector.log().contains("retention=6mo "), "{}", collector.log());
        assert_eq!(collector.json("/api/v1/sessions").await["total"], 1);
    }
}

#[tokio::test]
async fn minutes_that_are_plainly_meant_are_obeyed() {
    for (before, retention) in [("400d", "6min"), ("400d", "1h30m"), ("6m", "6m")] {
        let database = Database::sqlite();
        serve(&database, before).await.stop().await;
        import(&database, &[30]).await;
        let collector = serve(&database, retention).await;
        eventually(retention, async || collector.json("/api/v1/sessions").await["total"] == 0)
            .await;
    }
}

#[tokio::test]
async fn an_import_warns_of_what_the_retention_will_erase() {
    let database = Database::sqlite();
    assert!(!import(&database, &[399]).await.stderr.contains("retention"));
    assert!(import(&database, &[401, 0]).await.stderr.contains("retention of 400d"));
    serve(&database, "90d").await.stop().await;
    assert!(import(&database, &[91]).await.stderr.contains("retention of 90d"));
}
