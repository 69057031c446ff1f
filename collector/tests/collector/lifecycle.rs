//! Starting and stopping.

use crate::support::Collector;

#[tokio::test]
async fn serves_until_sigterm_and_exits_cleanly() {
    let mut collector = Collector::start().await;
    assert_eq!(collector.get("/healthz").await.status, 200);
    assert!(collector.stop().await.success());
}
