//! Parameters, refusals, streams and timings.

use anyhow::Result;
use serde_json::{Value, json};

use super::toy::{Toy, complete, text};

const CHAT: &str = "/v1/chat/completions";
const COMPLETIONS: &str = "/v1/completions";

#[test]
fn a_bad_request_gets_a_400_that_names_the_parameter_and_none_is_logged() -> Result<()> {
    let toy = Toy::new()?;
    let mut command = toy.serve_command("", &[])?;
    let mut engine = hushbeat_tests::engine::start(command.env("RUST_LOG", "trace"))?;
    let cases = [
        (COMPLETIONS, "prompt", json!(null)),
        (COMPLETIONS, "prompt", json!("")),
        (COMPLETIONS, "prompt", json!(["CANARY", "two"])),
        (COMPLETIONS, "prompt", json!("CANARY".repeat(200))),
        (COMPLETIONS, "prompt_token_ids", json!([95])),
        (COMPLETIONS, "prompt_token_ids", json!([])),
        (COMPLETIONS, "max_tokens", json!(0)),
        (COMPLETIONS, "max_tokens", json!(u64::MAX)),
        (COMPLETIONS, "temperature", json!(2.5)),
        (COMPLETIONS, "top_p", json!("CANARY")),
        (COMPLETIONS, "seed", json!(1.5)),
        (COMPLETIONS, "stop", json!([1])),
        (COMPLETIONS, "stream", json!("yes")),
        (COMPLETIONS, "n", json!(2)),
        (COMPLETIONS, "model", json!(7)),
        (CHAT, "messages", json!([])),
        (CHAT, "messages", json!([{"role": "CANARY", "content": "a"}])),
        (CHAT, "messages", json!([{"role": "user"}])),
        (CHAT, "messages", json!([{"role": "user", "content": [{"type": "image_url"}]}])),
        (CHAT, "max_completion_tokens", json!(-1)),
        (CHAT, "modalities", json!(["text", "audio"])),
        (CHAT, "audio", json!({"voice": "alloy", "format": "wav"})),
        (CHAT, "tool_choice", json!("required")),
        (CHAT, "top_logprobs", json!(2)),
        (CHAT, "web_search_options", json!({})),
        (CHAT, "moderation", json!({"model": "CANARY"})),
    ];
    for (path, param, value) in &cases {
        let mut request =
            json!({"prompt": "CANARY", "messages": [{"role": "user", "content": "CANARY"}]});
        request[param] = value.clone();
        let reply = engine.post(path, &request)?;
        assert_eq!(
            (reply.status, &reply.json()?["error"]["param"]),
            (400, &json!(param)),
            "{value}"
        );
    }
    assert_eq!(engine.post_bytes(CHAT, "text/plain", b"CANARY")?.status, 400);
    for (path, status) in [("/perf_metrics", 404), (CHAT, 405)] {
        let reply = engine.get(path)?;
        assert!(reply.status == status && reply.json()?["error"]["message"].is_string());
    }
    let neutral = json!({
        "prompt": "CANARY", "max_tokens": 12, "n": 1.0, "modalities": ["text"], "tool_choice": "auto"
    });
    let reply = complete(&engine, neutral)?;

    engine.process.stop()?;
    let told = engine.process.output() + &toy.capture.connections()?.concat();
    assert!(!told.contains("CANARY") && !told.contains(text(&reply)), "{told}");
    let metrics = toy.metrics()?;
    assert_eq!([&metrics["requests"], &metrics["errors"]["client"]], [1, cases.len() + 1]);
    Ok(())
}

#[test]
fn a_caller_that_is_still_sending_an_oversized_body_gets_its_413() -> Result<()> {
    let toy = Toy::new()?;
    let engine = toy.serve("", &[])?;
    let reply = engine.post_bytes(COMPLETIONS, "application/json", &vec![b' '; 32 << 20])?;
    assert!(reply.status == 413 && reply.text().contains("over 2097152 bytes"), "{}", reply.text());
    Ok(())
}

#[test]
fn a_seed_repeats_a_reply_and_a_stop_string_cuts_it() -> Result<()> {
    let toy = Toy::new()?;
    let engine = toy.serve("", &[])?;
    let sample = |seed: i64, stop: Value| {
        complete(
            &engine,
            json!({"prompt": "Hi", "max_tokens": 30, "top_p": 0.95, "seed": seed, "stop": stop}),
        )
    };
    let full = sample(-1, Value::Null)?;
    let full = text(&full);
    assert_eq!(full, text(&sample(-1, Value::Null)?));
    assert_ne!(full, text(&sample(2, Value::Null)?));

    let stop = &full[10..14];
    let cut = sample(-1, json!(["never", stop]))?;
    assert_eq!(text(&cut), &full[..10]);
    assert_eq!(cut["choices"][0]["finish_reason"], "stop");
    assert_eq!(cut["usage"]["completion_tokens"], 14);
    Ok(())
}

#[test]
fn token_ids_stand_in_for_a_prompt_or_for_messages() -> Result<()> {
    let toy = Toy::new()?;
    let engine = toy.serve("", &[])?;
    let ids: Vec<u8> = "USER: Hi ".bytes().map(|byte| byte - b' ').collect();
    let by_ids = json!({"prompt_token_ids": ids, "max_tokens": 12, "seed": 1});
    let by_text =
        json!({"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 12, "seed": 1});
    let expected = complete(&engine, by_ids.clone())?;
    for request in [by_ids, by_text] {
        let reply = engine.post(CHAT, &request)?.json()?;
        assert_eq!(reply["choices"][0]["message"]["content"], text(&expected));
        assert_eq!(reply["usage"], expected["usage"]);
    }
    Ok(())
}

pub(super) fn assert_in_order(record: &Value) {
    let moments = ["arrival_time", "first_scheduled_time", "first_token_time", "last_token_time"];
    assert!(moments.map(|name| record[name].as_f64().expect(name)).is_sorted(), "{record}");
}

#[test]
fn perf_metrics_cover_chats_and_completions_streamed_or_not() -> Result<()> {
    let toy = Toy::new()?;
    let mut engine = toy.serve("", &["--perf-metrics"])?;
    let prompt = "x".repeat(40);
    let mut ids = Vec::new();
    for (path, stream, reused_blocks) in
        [(CHAT, false, 0), (CHAT, true, 2), (COMPLETIONS, true, 0), (COMPLETIONS, false, 2)]
    {
        let messages = json!([{"role": "user", "content": prompt}]);
        let reply = engine.post(
            path,
            &json!({"prompt": prompt, "messages": messages, "max_tokens": 3, "stream": stream}),
        )?;
        assert_eq!(reply.text().ends_with("\n\ndata: [DONE]\n\n"), stream);
        let id = if stream { reply.events()?[0]["id"].take() } else { reply.json()?["id"].take() };

        let records = engine.get_json("/perf_metrics")?;
        let record = &records[ids.len()];
        let facts = ["id", "endpoint", "stream", "reused_blocks"].map(|name| &record[name]);
        assert_eq!(json!(facts), json!([id, path, stream, reused_blocks]));
        assert_in_order(record);
        ids.push(id.as_str().expect("an id").to_owned());
    }
    engine.process.stop()?;
    let sent = toy.capture.connections()?.concat();
    assert!(ids.iter().all(|id| !sent.contains(id)));
    assert_eq!(toy.metrics()?["reusedTokens"], 64);
    Ok(())
}
