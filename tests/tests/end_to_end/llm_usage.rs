//! The collector's account of an LLM's work is the one that its replies gave.

use anyhow::Result;
use hushbeat_tests::Collector;
use hushbeat_tests::engine::{self, CHAT_MODEL};
use serde_json::{Value, json};

const CANARY: &str = "zebrafinch";

#[test]
fn totals_equal_those_of_the_replies_and_no_text_is_kept() -> Result<()> {
    let collector = Collector::start()?;
    let mut engine = engine::start(&mut engine::command(&["serve", CHAT_MODEL], &collector.url)?)?;

    let messages = [json!({"role": "user", "content": format!("What is a {CANARY}?")})];
    let chat = json!({"messages": messages, "max_tokens": 4, "temperature": 0});
    let mut streamed = chat.clone();
    streamed["stream"] = true.into();
    streamed["stream_options"] = json!({"include_usage": true});
    let completion =
        json!({"prompt": format!("The {CANARY} is"), "max_tokens": 3, "temperature": 0});
    let replies = [
        engine.post("/v1/chat/completions", &chat)?.success()?.json()?,
        engine.post("/v1/chat/completions", &streamed)?.events()?.pop().expect("a last chunk"),
        engine.post("/v1/completions", &completion)?.success()?.json()?,
    ];
    let refused =
        engine.post("/v1/completions", &json!({"prompt": CANARY, "temperature": CANARY}))?;
    assert_eq!(refused.status, 400);

    let live =
        collector.wait_for_session(|session| session["llm"]["metrics"]["errors"]["client"] == 1)?;
    assert_eq!((&live["status"], &live["exit"]), (&json!("live"), &Value::Null));
    assert_eq!(engine.process.stop()?.code(), Some(128 + 15));
    let session = collector.wait_for_session(|session| session["status"] == "exited")?;

    let stated = |path| -> u64 {
        replies
            .iter()
            .map(|reply| reply["usage"].pointer(path).and_then(Value::as_u64).expect(path))
            .sum()
    };
    let metrics = &session["llm"]["metrics"];
    assert_eq!(metrics["requests"], 3);
    assert_eq!(metrics["promptTokens"], stated("/prompt_tokens"));
    assert_eq!(metrics["generatedTokens"], stated("/completion_tokens"));
    assert_eq!(metrics["reusedTokens"], stated("/prompt_tokens_details/cached_tokens"));
    assert_ne!(metrics["reusedTokens"], 0, "the second chat repeats the first");
    assert_eq!(
        metrics["endpointRequests"],
        json!({"/v1/chat/completions": 2, "/v1/completions": 2})
    );
    assert_eq!(metrics["finishReason"], json!({"length": 3}));
    assert_eq!(metrics["latencySec"]["firstToken"]["count"], 3);
    assert_eq!(session["product"], "hushbeat-engine");
    assert_eq!(session["llm"]["config"]["architectureClassName"], "LlamaForCausalLM");
    assert_eq!(session["exit"]["terminationKind"], "signal");
    assert_eq!(session["exit"]["component"], "server");
    assert_eq!(session["exit"]["exitCode"], 128 + 15);

    let summary = collector.get_json("/api/v1/summary")?;
    assert_eq!([&summary["sessions"], &summary["requests"], &summary["errors"]], [1, 3, 1]);
    for kept in [session.to_string(), engine.process.output(), collector.process.output()] {
        assert!(!kept.contains(CANARY), "{kept}");
    }
    Ok(())
}

#[test]
fn a_model_that_cannot_load_shows_as_a_failed_start() -> Result<()> {
    let collector = Collector::start()?;
    let folder = collector.scratch().join(CANARY);
    std::fs::create_dir(&folder)?;
    let config = json!({"architectures": ["LlamaForCausalLM"], "model_type": "llama"});
    std::fs::write(folder.join("config.json"), config.to_string())?;

    let mut command = engine::command(&["serve", "--listen", "127.0.0.1:0"], &collector.url)?;
    assert_eq!(command.arg(&folder).output()?.status.code(), Some(1));

    let session = collector.wait_for_session(|session| session["status"] == "exited")?;
    assert_eq!(session["initialReport"], "partial");
    assert_eq!(session["exit"]["lifecyclePhase"], "model_initialization");
    assert!(!session.to_string().contains(CANARY));
    assert_eq!(collector.get_json("/api/v1/summary")?["startupFailures"], 1);
    Ok(())
}
