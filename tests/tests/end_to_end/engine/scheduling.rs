//! Batching, reuse, the queue and cancelling.

use std::thread;

use anyhow::Result;
use hushbeat_tests::engine::{self, CHAT_MODEL};
use hushbeat_tests::{Server, wait_for};
use serde_json::{Value, json};

use super::toy::{ENDLESS, OpenRequest, ROOM_FOR_ONE, Toy, complete, text};

fn together(server: &Server, requests: &[Value]) -> Result<Vec<Value>> {
    thread::scope(|scope| {
        let spawn = |request: &Value| {
            let request = request.clone();
            scope.spawn(|| complete(server, request))
        };
        let threads: Vec<_> = requests.iter().map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().expect("no panic")).collect()
    })
}

fn cached_tokens(reply: &Value) -> &Value {
    &reply["usage"]["prompt_tokens_details"]["cached_tokens"]
}

#[test]
fn greedy_output_is_the_same_alone_in_a_batch_with_reuse_and_disaggregated() -> Result<()> {
    let toy = Toy::new()?;
    let serve = |role, config: &str| {
        let mut command = toy.command(&["serve", CHAT_MODEL, "--perf-metrics", "--role", role])?;
        engine::start(command.arg("--config").arg(toy.write("real.yaml", config)?))
    };
    // Workers take whole requests too, so two processes do for all four ways.
    let plain = serve("generation", "kv_cache_config: {enable_block_reuse: no}")?;
    let reusing = serve("context", "{max_num_tokens: 9, kv_cache_config: {tokens_per_block: 4}}")?;
    let coordinator = engine::start(&mut toy.command(&[
        "disagg",
        "--context",
        &reusing.url,
        "--generation",
        &plain.url,
    ])?)?;

    let requests = ["first day of the", "longest night of the year, the", "hill"].map(|end| {
        let prompt = format!("It is written in the old book that on the {end}");
        json!({"prompt": prompt, "max_tokens": 12, "temperature": 0})
    });
    let in_turn = |server| -> Result<Vec<_>> {
        requests.iter().map(|request| complete(server, request.clone())).collect()
    };
    let alone = in_turn(&plain)?;
    let batched = together(&plain, &requests)?;
    let reused = in_turn(&reusing)?;
    let disaggregated = together(&coordinator, &requests)?;

    for replies in [&batched, &reused, &disaggregated] {
        assert_eq!(
            Vec::from_iter(replies.iter().map(text)),
            Vec::from_iter(alone.iter().map(text))
        );
    }
    assert_eq!(Vec::from_iter(batched.iter().map(cached_tokens)), [0, 0, 0]);
    assert_eq!(Vec::from_iter(reused.iter().map(cached_tokens)), [0, 8, 8]);
    assert_eq!(cached_tokens(&disaggregated[0]), 12);
    let records = plain.get_json("/perf_metrics")?;
    let began = records[4]["first_scheduled_time"].as_f64();
    assert!(began < records[3]["last_token_time"].as_f64(), "not decoded together: {records}");
    Ok(())
}

#[test]
fn requests_that_crowd_a_small_pool_all_get_the_reply_that_they_get_alone() -> Result<()> {
    let toy = Toy::new()?;
    let engine = toy.serve(
        "{max_num_tokens: 7, kv_cache_config: {max_tokens: 128, tokens_per_block: 4}}",
        &[],
    )?;
    let alone = toy.serve("kv_cache_config: {enable_block_reuse: false}", &[])?;
    let requests = Vec::from_iter((0..40).map(|n| {
        let prompt = format!("{} then {}", (n % 3).to_string().repeat(10 + n % 7), n % 5);
        json!({"prompt": prompt, "max_tokens": 5 + n, "seed": n})
    }));
    for (request, reply) in requests.iter().zip(together(&engine, &requests)?) {
        assert_eq!(text(&reply), text(&complete(&alone, request.clone())?), "{request}");
    }

    let refused =
        engine.post("/v1/completions", &json!({"prompt": "0123456789", "max_tokens": 119}))?;
    let numbers =
        "10 prompt tokens and 119 to generate need 33 KV blocks of 4 tokens, and the pool has 32";
    assert!(refused.status == 400 && refused.text().contains(numbers), "{}", refused.text());
    Ok(())
}

#[test]
fn hanging_up_stops_a_generation_and_frees_its_blocks_for_the_queue() -> Result<()> {
    let toy = Toy::new()?;
    let mut engine = toy.serve(&format!("max_queue_size: 1\n{ROOM_FOR_ONE}"), &[])?;
    let reaches = |pointer, value: u32| {
        wait_for(pointer, || {
            Ok(toy.metrics()?.pointer(pointer).filter(|seen| **seen == value).map(drop))
        })
    };
    let streamed = OpenRequest::send(&engine, true)?.started()?;
    let unstreamed = OpenRequest::send(&engine, false)?;
    reaches("/peakNumQueuedRequests", 1)?;
    let over = engine.post("/v1/completions", &json!({"prompt": "a", "max_tokens": ENDLESS}))?;
    assert!(over.status == 503 && over.text().contains("max_queue_size"), "{}", over.text());

    // Each can start only on the blocks of the one before.
    drop(streamed);
    wait_for("the second to start", || {
        let cancelled = toy.metrics()?["finishReason"]["cancelled"].take();
        let short = engine.post("/v1/completions", &json!({"prompt": "a", "max_tokens": 1}))?;
        Ok((cancelled == 1 && short.status == 200).then_some(()))
    })?;
    drop(unstreamed);
    drop(OpenRequest::send(&engine, true)?.started()?);

    engine.process.stop()?;
    assert_eq!(toy.metrics()?["finishReason"]["cancelled"], 3);
    Ok(())
}
