//! The image and video routes, on the real model. Small pictures and few steps keep it quick.

use std::io::Cursor;
use std::process::Command;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use hushbeat_tests::engine::{self, IMAGE_MODEL};
use hushbeat_tests::{Capture, Reply, Server, wait_for};
use image::codecs::gif::GifDecoder;
use image::{AnimationDecoder, DynamicImage, ImageFormat, Rgb, RgbImage, Rgba, RgbaImage};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::form::Form;

pub(crate) const GENERATIONS: &str = "/v1/images/generations";
pub(crate) const EDITS: &str = "/v1/images/edits";

/// Serves `model` under `config`, after `adjust` has had the command.
pub(crate) fn serve(
    model: &str,
    config: &Value,
    endpoint: &str,
    adjust: impl FnOnce(&mut Command) -> &mut Command,
) -> Result<Server> {
    let file = NamedTempFile::new()?;
    serde_json::to_writer(&file, config)?;
    let mut command = engine::command(&["serve", model, "--config"], endpoint)?;
    engine::start(adjust(command.arg(file.path())))
}

/// With no ffmpeg to be found, whatever this machine has.
fn serve_images(settings: Value) -> Result<Server> {
    let config = json!({"visual_gen": settings});
    serve(IMAGE_MODEL, &config, &Capture::sink()?, |command| command.env("PATH", ""))
}

pub(crate) fn png(image: impl Into<DynamicImage>) -> Result<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, ImageFormat::Png)?;
    Ok(bytes.into_inner())
}

pub(crate) fn gradient() -> RgbImage {
    RgbImage::from_fn(16, 16, |x, y| Rgb([16 * x as u8, 16 * y as u8, 128]))
}

/// Polls a video job until it has ended, and gives its last status.
pub(crate) fn ended(engine: &Server, job: &Value) -> Result<Value> {
    let path = format!("/v1/videos/{}", job["id"].as_str().context("the job has no id")?);
    wait_for("a video job to end", || {
        Ok(Some(engine.get_json(&path)?).filter(|job| !job["completed_at"].is_null()))
    })
}

fn images(reply: Reply) -> Result<Vec<RgbImage>> {
    let decode = |entry: &Value| {
        let bytes = BASE64_STANDARD.decode(entry["b64_json"].as_str().context("no b64_json")?)?;
        Ok(image::load_from_memory_with_format(&bytes, ImageFormat::Png)?.into_rgb8())
    };
    reply.success()?.json()?["data"].as_array().context("no data")?.iter().map(decode).collect()
}

fn frames(reply: Reply) -> Result<Vec<RgbImage>> {
    let reply = reply.success()?;
    assert_eq!(reply.content_type, "image/gif");
    let frames = GifDecoder::new(Cursor::new(reply.body))?.into_frames();
    frames.map(|frame| Ok(DynamicImage::from(frame?.into_buffer()).into_rgb8())).collect()
}

/// The mean difference between two images' values, out of 255.
fn distance(a: &RgbImage, b: &RgbImage) -> f64 {
    assert_eq!(a.dimensions(), b.dimensions());
    let sum: f64 = a.iter().zip(b.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
    sum / a.len() as f64
}

#[test]
fn an_image_of_a_batch_is_the_image_of_its_own_seed() -> Result<()> {
    let engine = serve_images(json!({}))?;
    let generate = |n: u32, seed: u32, prompt: &str| {
        let body = json!({"prompt": prompt, "n": n, "seed": seed, "size": "16x8",
                          "num_inference_steps": 2, "extra_params": {"eta": 0.5}});
        images(engine.post(GENERATIONS, &body)?)
    };
    let batch = generate(3, 40, "a cat")?;
    assert_eq!(batch[0].dimensions(), (16, 8));
    assert!(batch[0] != batch[1] && batch[1] != batch[2]);
    for (seed, image) in (40..).zip(&batch) {
        assert_eq!(generate(1, seed, "a dog")?, std::slice::from_ref(image), "seed {seed}");
    }

    let unseeded = engine.post(GENERATIONS, &json!({"num_inference_steps": 1}))?;
    let seed = &unseeded.json()?["data"][0]["seed"];
    let repeated = engine.post(GENERATIONS, &json!({"num_inference_steps": 1, "seed": seed}))?;
    let unseeded = images(unseeded)?;
    assert_eq!(unseeded[0].dimensions(), (32, 32));
    assert_eq!(unseeded, images(repeated)?);
    assert!(engine.get("/v1/models")?.text().contains("it ignores the prompt"));
    Ok(())
}

#[test]
fn an_edit_changes_as_much_as_its_strength_and_mask_allow() -> Result<()> {
    let engine = serve_images(json!({}))?;
    let edit = |strength: &str, form: Form| -> Result<RgbImage> {
        let form = form.file("image[]", "a.png", &png(gradient())?).text("strength", strength);
        let form = form.text("size", "16x16").text("seed", "1").text("num_inference_steps", "4");
        Ok(images(form.post(&engine, EDITS)?)?.remove(0))
    };
    // As some clients send them: a parameter with a file name, and an unused file input.
    let odd = Form::default().file("strength", "strength", b"0");
    let odd = odd.file("mask", "", b"").text("size", "16x16");
    let odd = odd.file("image", "a.png", &png(gradient())?);
    assert_eq!(images(odd.post(&engine, EDITS)?)?, [gradient()]);

    let change = |strength| anyhow::Ok(distance(&edit(strength, Form::default())?, &gradient()));
    let changes = [change("0")?, change("0.5")?, change("1")?];
    assert!(changes[0] == 0.0 && changes.is_sorted_by(|less, more| less < more), "{changes:?}");

    let right_half = RgbaImage::from_fn(16, 16, |x, _| Rgba([0, 0, 0, 255 * u8::from(x < 8)]));
    let masked = edit("1", Form::default().file("mask", "m.png", &png(right_half)?))?;
    for (x, y, pixel) in masked.enumerate_pixels() {
        assert_eq!(*pixel == gradient()[(x, y)], x < 8, "at {x}, {y}");
    }
    Ok(())
}

#[test]
fn a_clip_moves_smoothly_from_its_seed_or_its_reference() -> Result<()> {
    let engine = serve_images(json!({}))?;
    let body = json!({"seed": 5, "size": "16x16", "num_frames": 4, "num_inference_steps": 2});
    let clip = frames(engine.post("/v1/videos/generations", &body)?)?;
    assert_eq!(clip.len(), 4);
    let away: Vec<f64> = clip.iter().map(|frame| distance(frame, &clip[0])).collect();
    assert!(away.is_sorted_by(|nearer, farther| nearer < farther), "{away:?}");
    // GIF has 256 colours, and so has a picture of this size at most.
    assert_eq!(clip[0], images(engine.post(GENERATIONS, &body)?)?[0]);

    let form = Form::default().file("input_reference", "a.png", &png(gradient())?);
    let form = form.text("size", "16x16").text("seconds", "0.2").text("num_inference_steps", "4");
    let job = ended(&engine, &form.post(&engine, "/v1/videos")?.success()?.json()?)?;
    let (Some(id), "completed") = (job["id"].as_str(), job["status"].as_str().unwrap_or("")) else {
        bail!("{job}");
    };
    let clip = frames(engine.get(&format!("/v1/videos/{id}/content"))?)?;
    assert!(clip.len() == 2 && clip[0] == gradient() && clip[1] != gradient());
    assert_eq!(engine.get("/v1/videos/video_0")?.status, 404);
    Ok(())
}

#[test]
fn a_refusal_names_its_cause_and_leaves_the_engine_serving() -> Result<()> {
    let engine = serve_images(json!({"max_upload_bytes": 4096, "max_upload_pixels": 255}))?;
    let videos = "/v1/videos";
    let inline = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png(gradient())?));
    let requests = [
        (GENERATIONS, json!({"size": "264x8"}), "visual_gen.max_size"),
        (GENERATIONS, json!({"size": "4294967288x4294967288"}), "visual_gen.max_size"),
        (GENERATIONS, json!({"size": "30x32"}), "multiples of 8"),
        (GENERATIONS, json!({"size": "0x0"}), "multiples of 8"),
        (GENERATIONS, json!({"size": "large"}), "WIDTHxHEIGHT"),
        (GENERATIONS, json!({"n": 11}), "visual_gen.max_batch_size"),
        (GENERATIONS, json!({"n": 0}), "`n` must be from 1"),
        (GENERATIONS, json!({"num_inference_steps": 1001}), "visual_gen.max_steps"),
        (GENERATIONS, json!({"seed": -1}), "`seed`"),
        (GENERATIONS, json!({"response_format": "url"}), "b64_json"),
        (GENERATIONS, json!({"background": "transparent"}), "`background` is not supported"),
        (GENERATIONS, json!({"frame_count": 8}), "`frame_count` is not supported"),
        (EDITS, json!({"image": inline, "markup": inline}), "`markup` is not supported"),
        (GENERATIONS, json!({"extra_params": [1]}), "`extra_params`"),
        (GENERATIONS, json!({"extra_params": {"eta": 2}}), "`eta` must be from 0 to 1"),
        (EDITS, json!({}), "`image` is required"),
        (EDITS, json!({"image": inline, "strength": 1.5}), "`strength` must be from 0 to 1"),
        (EDITS, json!({"image": inline}), "visual_gen.max_upload_pixels"),
        (videos, json!({"num_frames": 129}), "visual_gen.max_frames"),
        (videos, json!({"seconds": "13"}), "visual_gen.max_frames"),
        (videos, json!({"n": 2}), "`n` can only be 1"),
        (videos, json!({"input_reference": "http://127.0.0.1:1/a.png"}), "an uploaded file"),
    ];
    let upload = |bytes: &[u8]| Form::default().file("image", "a.png", bytes).post(&engine, EDITS);
    let mut replies = vec![
        (upload(&vec![0; 8 << 20])?, "visual_gen.max_upload_bytes"),
        (engine.post_bytes(EDITS, "image/png", &png(gradient())?)?, "multipart/form-data"),
        (upload(b"")?, "`image` is an empty file"),
        (engine.post_bytes(EDITS, "multipart/form-data; boundary=b", b"--b\r\n")?, "multipart"),
    ];
    for (path, body, cause) in requests {
        replies.push((engine.post(path, &body)?, cause));
    }
    for (reply, cause) in replies {
        let message = reply.json()?["error"]["message"].to_string();
        assert!(reply.status == 400 && message.contains(cause), "{cause}: {message}");
    }
    let body = json!({"size": "8x8", "num_inference_steps": 1, "extra_params": {"unknown": []}});
    assert_eq!(images(engine.post(GENERATIONS, &body)?)?.len(), 1);
    Ok(())
}
