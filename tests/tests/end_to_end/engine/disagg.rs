//! A coordinator and its workers.

use std::io::Read;

use anyhow::Result;
use hushbeat_tests::{Server, engine, wait_for};
use serde_json::json;

use super::requests::assert_in_order;
use super::toy::{OpenRequest, ROOM_FOR_ONE, Toy, complete, safetensors};

fn worker(toy: &Toy, role: &str) -> Result<Server> {
    let mut command = toy.serve_command(ROOM_FOR_ONE, &["--role", role])?;
    engine::start(command.env("RUST_LOG", "hushbeat_engine=debug"))
}

fn coordinator(toy: &Toy, context: &[&Server], generation: &[&Server]) -> Result<Server> {
    let mut command = toy.command(&["disagg", "--perf-metrics", "--context"])?;
    command.args(context.iter().map(|server| &server.url));
    command.arg("--generation").args(generation.iter().map(|server| &server.url));
    engine::start(&mut command)
}

#[test]
fn the_generation_server_never_tokenizes_and_the_coordinator_joins_both_sides() -> Result<()> {
    // The same weights in another folder, with a template that cannot be used.
    let (toy, twin) = (Toy::new()?, Toy::new()?);
    twin.write("chat_template.jinja", "{{ raise_exception('templated again') }}")?;
    let (mut context, mut generation) = (worker(&toy, "context")?, worker(&twin, "generation")?);
    let coordinator = coordinator(&toy, &[&context], &[&generation])?;

    let content = "A prompt of more than one block";
    let chat = json!({"messages": [{"role": "user", "content": content}], "max_tokens": 5, "stream": true});
    let streamed = coordinator.post("/v1/chat/completions", &chat)?;
    assert_eq!(streamed.events()?.len(), 5, "{}", streamed.text());
    assert!(streamed.text().ends_with("data: [DONE]\n\n"));
    coordinator.post("/v1/chat/completions", &chat)?.success()?;
    complete(&coordinator, json!({"prompt": "a", "model": toy.path()}))?;
    complete(&coordinator, json!({"prompt_token_ids": [1, 2, 3]}))?;
    assert_eq!(coordinator.get_json("/v1/models")?["data"][0]["id"], toy.path());

    let record = &coordinator.get_json("/perf_metrics")?[1];
    assert_in_order(record);
    assert_in_order(&record["generation"]);
    assert_eq!([&record["reused_blocks"], &record["context"]["reused_blocks"]], [2, 2]);
    assert!(record["kv_transfer_bytes"].as_u64() > Some(38 * 64), "{record}");
    assert!(record["kv_transfer_sec"].as_f64() > Some(0.0), "{record}");

    for (server, calls) in [(&mut context, 3), (&mut generation, 0)] {
        server.process.stop()?;
        assert_eq!(server.process.output().matches("tokenizing a prompt").count(), calls);
    }
    Ok(())
}

#[test]
fn a_dead_worker_fails_its_own_requests_and_is_counted_and_the_others_go_on() -> Result<()> {
    let (toy, reports) = (Toy::new()?, Toy::new()?);
    let (mut context, spare_context) = (worker(&toy, "context")?, worker(&toy, "context")?);
    let (mut generation, mut spare) = (worker(&toy, "generation")?, worker(&toy, "generation")?);
    let mut coordinator =
        coordinator(&reports, &[&context, &spare_context], &[&generation, &spare])?;

    // The first of equally idle workers takes the first request.
    let mut open = OpenRequest::send(&coordinator, true)?.started()?;
    generation.process.kill()?;
    context.process.kill()?;
    let mut rest = String::new();
    open.0.read_to_string(&mut rest)?;
    let (_, ending) = rest.split_once("data: {\"error\"").expect("an error event");
    assert!(ending.contains("the generation server was lost") && ending.contains("data: [DONE]"));

    for _ in 0..4 {
        complete(&coordinator, json!({"prompt": "Still there?"}))?;
    }
    let one_left = json!({"up": 1, "total": 2, "failures": 1});
    let health = coordinator.get_json("/health")?;
    assert_eq!([&health["context"], &health["generation"]], [&one_left; 2]);

    spare.process.kill()?;
    wait_for("no worker", || Ok((coordinator.get("/health")?.status == 503).then_some(())))?;
    let refused = coordinator.post("/v1/completions", &json!({"prompt": "Anyone?"}))?;
    assert!(refused.status == 503 && refused.text().contains("no generation server"));

    coordinator.process.stop()?;
    let metrics = reports.metrics()?;
    assert_eq!(metrics["errors"], json!({"capacity": 1, "unclassified": 1}));
    assert_eq!(metrics["requests"], 0);
    Ok(())
}

#[test]
fn each_refusal_and_cancellation_is_counted_by_one_process() -> Result<()> {
    let toys = [Toy::new()?, Toy::new()?, Toy::new()?];
    let (context, generation) = (worker(&toys[0], "context")?, worker(&toys[1], "generation")?);
    let coordinator = coordinator(&toys[2], &[&context], &[&generation])?;
    for (param, value) in [("top_p", 7), ("max_tokens", 9_000_000)] {
        let reply = coordinator.post("/v1/completions", &json!({"prompt": "a", param: value}))?;
        assert_eq!((reply.status, &reply.json()?["error"]["param"]), (400, &json!(param)));
    }
    // The second starts only if hanging up on the first reached the generation server.
    for _ in 0..2 {
        OpenRequest::send(&coordinator, true)?.started()?;
    }
    for mut server in [coordinator, context, generation] {
        server.process.stop()?;
    }
    let expected = [json!([0, {}]), json!([2, {"client": 1}]), json!([0, {"client": 1}])];
    for (toy, expected) in toys.iter().zip(expected) {
        let metrics = toy.metrics()?;
        assert_eq!(json!([metrics["requests"], metrics["errors"]]), expected);
    }
    Ok(())
}

#[test]
fn a_generation_server_takes_only_a_whole_transfer_of_its_own_model() -> Result<()> {
    let (toy, other) = (Toy::new()?, Toy::with_seed(1)?);
    let (context, generation) = (worker(&toy, "context")?, worker(&toy, "generation")?);
    let prompt = json!({"prompt": "abc"});
    let transfer = context.post("/disagg/context/v1/completions", &prompt)?.success()?.body;
    let hand_over = |server: &Server, bytes: &[u8]| {
        server.post_bytes("/disagg/generation/v1/completions", "application/octet-stream", bytes)
    };
    hand_over(&generation, &transfer)?.success()?;

    let (head, kv) = transfer[8..].split_at(transfer.len() - 8 - 3 * 64);
    let altered = |from, to| -> Result<Vec<u8>> {
        Ok(safetensors(&serde_json::from_str(&str::from_utf8(head)?.replace(from, to))?, kv))
    };
    for (case, bytes) in [
        ("empty", Vec::new()),
        ("cut short", transfer[..transfer.len() - 1].to_vec()),
        ("a huge header", vec![0xff; 64]),
        ("another shape", altered("[1,2,3,1,8]", "[1,2,3,2,4]")?),
        ("another type", altered("F32", "I32")?),
        ("more tokens than KV", altered("[65,66,67]", "[65,66,67,68]")?),
        ("a token out of range", altered("[65,66,67]", "[65,66,99]")?),
    ] {
        assert_eq!(hand_over(&generation, &bytes)?.status, 400, "{case}");
    }
    let mismatch = hand_over(&worker(&other, "generation")?, &transfer)?;
    assert!(mismatch.text().contains("different weights"), "{}", mismatch.text());
    Ok(())
}
