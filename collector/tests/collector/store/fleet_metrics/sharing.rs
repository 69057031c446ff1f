//! Several collectors on one database.

use futures_util::future::join_all;

use super::*;
use crate::support::eventually;

#[tokio::test]
async fn two_collectors_count_each_report_once_and_agree() {
    let database = Database::new().await;
    let collectors = [serve(&database).await, serve(&database).await];
    let sending = (0..4).map(async |session| {
        for requests in 1..=10 {
            let report = serving(session, "1.0.0", requests, json!({}));
            join_all(collectors.iter().map(|collector| collector.report(&report))).await;
        }
    });
    let scraping = [0, 1].map(async |first| {
        let mut seen = None;
        for collector in collectors.iter().cycle().skip(first).take(6) {
            let before = seen;
            seen = Scrape::of(collector).await.sum("requests_total");
            assert!(seen >= before, "it fell from {before:?} to {seen:?}");
        }
    });
    tokio::join!(join_all(sending), join_all(scraping));
    let scrape = Scrape::of(&collectors[0]).await;
    scrape.assert_sums([("requests_total", 40), ("starts_total", 4), ("live_sessions", 4)]);
    assert_eq!(scrape, Scrape::of(&collectors[1]).await);
}

#[tokio::test]
async fn on_a_large_database_the_collectors_share_one_reading() {
    let database = Database::new().await;
    let [first, second] = [serve(&database).await, serve(&database).await];
    first.report(&serving(1, "1.0.0", 1, json!({}))).await;
    // The size is told from the sessions' numbers.
    database.execute("UPDATE counters SET value = 2000000 WHERE name = 'sessions'").await;
    first.report(&serving(2, "1.0.0", 1, json!({}))).await;
    let shows = async |collector, live: f64| {
        let scrape = Scrape::of(collector).await;
        (scrape.sum("live_sessions"), scrape.sum("open_findings")) == (Some(live), Some(0.0))
    };
    eventually("the first reading is made", async || shows(&first, 2.0).await).await;

    second.report(&serving(3, "1.0.0", 1, json!({}))).await;
    Scrape::of(&second).await.assert_sums([("live_sessions", 2), ("requests_total", 3)]);
    database.execute("UPDATE cached_results SET claimed_ms = 1").await;
    eventually("it is renewed", async || shows(&second, 3.0).await).await;
    assert!(shows(&first, 3.0).await);

    // Renewals have begun and failed for a long time.
    database.execute("UPDATE cached_results SET made_ms = 1").await;
    let scrape = Scrape::of(&first).await;
    assert_eq!((scrape.sum("live_sessions"), scrape.sum("open_findings")), (None, None));
}
