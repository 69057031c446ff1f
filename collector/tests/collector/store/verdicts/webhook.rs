//! Each new finding is posted once, and a webhook that is down loses and delays nothing.

use hushbeat_test_support::Capture;
use tokio::net::TcpListener;

use super::*;
use crate::support::eventually;

const SECRET: &str = "hook-secret-7f3a";

/// A chat server on loopback.
struct Chat {
    url: String,
    capture: Capture,
    failures: usize,
}

impl Chat {
    /// It fails its first `failures` requests.
    fn start(failures: usize) -> Self {
        let answer = move |nth| if nth < failures { "502 Bad Gateway" } else { "200 OK" };
        let capture =
            Capture::answering(move |nth| format!("{}\r\nconnection: close", answer(nth))).unwrap();
        Self { url: format!("{}/{SECRET}", capture.url), capture, failures }
    }

    /// The messages that it accepted.
    async fn once_it_has(&self, count: usize) -> Vec<Value> {
        let has_enough = async || self.capture.requests().len() >= self.failures + count;
        eventually("the findings are posted", has_enough).await;
        let accepted = self.capture.requests().into_iter().skip(self.failures);
        Vec::from_iter(accepted.map(|request| {
            assert!(request.head.starts_with(&format!("POST /{SECRET} ")), "{request:?}");
            assert!(request.head.contains("content-type: application/json"), "{request:?}");
            serde_json::from_str(&request.body).unwrap()
        }))
    }
}

async fn posting_to(url: &str, database: &Database) -> Collector {
    let args = ["--webhook", url, "--public-url", "https://telemetry.example/hushbeat"];
    Collector::on(database).args(args).start().await
}

async fn with_a_worse_release() -> Database {
    let database = Database::new().await;
    let failing = Run { end: End::WorkerFailure, ..sound("1.4.0") };
    import(&database, &envelopes([(20, sound("1.3.0")), (20, failing)])).await;
    database
}

#[tokio::test]
async fn a_finding_is_posted_once_across_collectors_and_restarts() {
    let (chat, database) = (Chat::start(0), with_a_worse_release().await);
    let (mut first, mut second) =
        tokio::join!(posting_to(&chat.url, &database), posting_to(&chat.url, &database));
    let text = chat.once_it_has(1).await[0]["text"].as_str().unwrap().to_owned();
    assert!(text.starts_with("hushbeat: tensorrt-llm 1.4.0 is worse than 1.3.0. "), "{text}");
    assert!(text.contains("\nhttps://telemetry.example/hushbeat/#/compare?"), "{text}");

    // Findings are posted in their order, so a repeat of an earlier one would come before this.
    first.report(&Run { requests: 900_000, ..sound("1.3.0") }.envelope(99)).await;
    chat.once_it_has(2).await;
    eventually("both are recorded", async || {
        (first.log() + &second.log()).matches("a finding was posted").count() == 2
    })
    .await;
    tokio::join!(first.stop(), second.stop());
    let wordy = Run { metrics: json!({ "generatedTokens": 5000 }), ..sound("1.3.0") };
    import(&database, &[wordy.envelope(98)]).await;
    let _restarted = posting_to(&chat.url, &database).await;

    let messages = chat.once_it_has(3).await;
    let ids = Vec::from_iter(messages.iter().map(|message| &message["finding"]["id"]));
    let expected = [
        "worse_release:tensorrt-llm:1.4.0",
        "dominant_session:request",
        "dominant_session:generated_token",
    ];
    assert_eq!(ids, expected);
    assert!(!json!(messages).to_string().contains(&session_id(99)));
}

#[tokio::test]
async fn a_post_that_fails_is_tried_again_and_its_url_is_not_logged() {
    let chat = Chat::start(1);
    let collector = posting_to(&chat.url, &with_a_worse_release().await).await;
    assert_eq!(chat.once_it_has(1).await[0]["finding"]["kind"], "worse_release");
    let log = collector.log();
    assert!(log.contains("the webhook answered 502") && !log.contains(SECRET), "{log}");
}

#[tokio::test]
async fn a_webhook_that_never_answers_holds_up_no_report_query_or_exit() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/{SECRET}", listener.local_addr().unwrap());
    let mut collector = posting_to(&url, &with_a_worse_release().await).await;
    let _unanswered = listener.accept().await.unwrap();
    collector.report(&sound("1.3.0").envelope(99)).await;
    assert_eq!(api(&collector, "findings").await["findings"][0]["kind"], "worse_release");
    assert!(collector.stop().await.success());
    assert!(!collector.log().contains("not posted"), "it waited for the post to time out");
}

#[tokio::test]
async fn a_webhook_that_is_no_url_is_refused_without_repeating_it() {
    let database = Database::new().await;
    let mut serve = command(&database);
    serve.args(["serve", "--listen", "127.0.0.1:0", "--webhook", SECRET]);
    let output = run(&mut serve).await;
    assert_eq!(output.code, Some(1));
    assert!(output.stderr.contains("--webhook must be a URL") && !output.stderr.contains(SECRET));
}
