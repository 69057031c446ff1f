//! The demo's requests to the engine.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use hushbeat_tests::Server;
use serde_json::json;

use crate::report::Totals;

const QUESTIONS: [&str; 3] = [
    "What is the capital of France?",
    "Name three primary colours.",
    "In one sentence, what is a heartbeat?",
];

/// The model takes no prompt. These seeds give a car, a deer and a plane.
const IMAGE_SEEDS: [u32; 3] = [0, 2, 5];

/// Sends every request and prints its result. Gives the totals that the replies stated.
pub(crate) fn send_all(engine: &Server, output_folder: &Path) -> Result<Totals> {
    let mut totals = Totals::default();
    for question in QUESTIONS {
        chat(engine, question, &mut totals)?;
    }
    fs::create_dir_all(output_folder)?;
    println!("\nDrawing three images of 32 by 32 pixels and a short clip: a minute on two cores.");
    for seed in IMAGE_SEEDS {
        draw_image(engine, seed, output_folder, &mut totals)?;
    }
    draw_clip(engine, output_folder, &mut totals)?;
    Ok(totals)
}

fn chat(engine: &Server, question: &str, totals: &mut Totals) -> Result<()> {
    println!("\n> {question}");
    let messages = [json!({"role": "user", "content": question})];
    let request = json!({"messages": messages, "max_tokens": 40, "temperature": 0});
    let reply = engine.post("/v1/chat/completions", &request)?.success()?.json()?;
    let answer =
        reply["choices"][0]["message"]["content"].as_str().context("the reply has no text")?;
    let tokens = |kind: &str| reply["usage"][kind].as_u64().context("the reply has no usage");
    let (prompt, generated) = (tokens("prompt_tokens")?, tokens("completion_tokens")?);
    println!("{}\n({prompt} prompt tokens, {generated} generated)", answer.trim());
    totals.chat_requests += 1;
    totals.prompt_tokens += prompt;
    totals.generated_tokens += generated;
    Ok(())
}

fn draw_image(engine: &Server, seed: u32, folder: &Path, totals: &mut Totals) -> Result<()> {
    let request = json!({"seed": seed, "num_inference_steps": 20});
    let reply = engine.post("/v1/images/generations", &request)?.success()?.json()?;
    let png = reply["data"][0]["b64_json"].as_str().context("the reply has no image")?;
    totals.visual_requests += 1;
    save(&folder.join(format!("image-{seed}.png")), &BASE64_STANDARD.decode(png)?)
}

fn draw_clip(engine: &Server, folder: &Path, totals: &mut Totals) -> Result<()> {
    let request = json!({"seed": 2, "num_frames": 6, "num_inference_steps": 10});
    let reply = engine.post("/v1/videos/generations", &request)?.success()?;
    let extension = if reply.content_type == "video/mp4" { "mp4" } else { "gif" };
    totals.visual_requests += 1;
    save(&folder.join("clip").with_extension(extension), &reply.body)
}

fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    println!("Saved {}", path.display());
    Ok(())
}
