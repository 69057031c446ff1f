//! Downloading from a stand-in for the model hub, and running from the cache.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use anyhow::{Context, Result};
use hushbeat_tests::engine;
use serde_json::json;

use super::lifecycle::{failure, run};
use super::toy::{Toy, complete};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// Serves `toy` as `acme/toy`. Returns its URL, and the head of each request that it gets.
fn hub(toy: &Toy) -> Result<(String, Receiver<String>)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let (log, requests) = mpsc::channel();
    let folder = toy.path().to_owned();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            drop(log.send(head.clone()));
            drop(answer(stream, &head, Path::new(&folder)));
        }
    });
    Ok((url, requests))
}

/// A download from the start breaks off half way, so each must be resumed.
fn answer(mut stream: TcpStream, head: &str, folder: &Path) -> Result<()> {
    let path = head.split(' ').nth(1).context("no path")?;
    let file = path.splitn(6, '/').last().context("no file")?;
    let content =
        fs::read(folder.join(file)).ok().filter(|_| path.starts_with("/acme/toy/resolve/"));
    let Some(content) = content else {
        return Ok(stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")?);
    };
    let from = head
        .lines()
        .find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    let (status, sent) = match from {
        Some(from) => (206, &content[from..]),
        None if head.starts_with("HEAD") => (200, &[][..]),
        None => (200, &content[..content.len() / 2]),
    };
    let (length, etag) = (content.len() - from.unwrap_or(0), file.replace(['.', '_', '/'], "-"));
    let headers =
        format!("Content-Length: {length}\r\nETag: \"{etag}\"\r\nX-Repo-Commit: {COMMIT}");
    write!(stream, "HTTP/1.1 {status} OK\r\n{headers}\r\n\r\n")?;
    Ok(stream.write_all(sent)?)
}

fn serve(toy: &Toy, id: &str, hub_url: &str) -> Result<Command> {
    through_hub(toy, &["serve", id], hub_url)
}

fn through_hub(toy: &Toy, args: &[&str], hub_url: &str) -> Result<Command> {
    let mut command = toy.command(args)?;
    command.env_remove("HF_HUB_CACHE").env_remove("HF_HUB_OFFLINE");
    command.env("HF_HOME", toy.path()).env("HF_ENDPOINT", hub_url).env("HF_TOKEN", "hf_test");
    Ok(command)
}

#[test]
fn a_model_is_downloaded_once_into_the_hugging_face_layout() -> Result<()> {
    let toy = Toy::new()?;
    let (url, requests) = hub(&toy)?;
    engine::start(&mut serve(&toy, "acme/toy", &url)?)?.process.stop()?;
    assert!(requests.try_iter().all(|head| head.contains("authorization: Bearer hf_test")));

    let home = Path::new(toy.path());
    let cached = home.join("hub/models--acme--toy");
    assert_eq!(fs::read_to_string(cached.join("refs/main"))?, COMMIT);
    let weights = cached.join("snapshots").join(COMMIT).join("model.safetensors");
    assert_eq!(fs::read_link(&weights)?, Path::new("../../blobs/model-safetensors"));
    assert!(fs::read(weights)? == fs::read(home.join("model.safetensors"))?);

    fs::rename(home.join("hub"), home.join("moved"))?;
    let again =
        engine::start(serve(&toy, "acme/toy", &url)?.env("HF_HUB_CACHE", home.join("moved")))?;
    complete(&again, json!({"model": "acme/toy", "prompt": "Hi"}))?;
    assert_eq!(requests.try_iter().count(), 0);
    assert!(!toy.capture.connections()?.concat().contains("acme"));
    Ok(())
}

#[test]
fn a_file_found_absent_before_the_first_download_is_not_asked_for_again() -> Result<()> {
    let toy = Toy::new()?;
    let folder = Path::new(toy.path());
    fs::create_dir(folder.join("unet"))?;
    fs::remove_file(folder.join("config.json"))?;
    toy.write("model_index.json", r#"{"_class_name": "DDPMPipeline"}"#)?;
    toy.write("unet/config.json", "{}")?;
    toy.write("scheduler_config.json", "{}")?;
    let (url, requests) = hub(&toy)?;
    for asks in [true, false] {
        let (code, output) =
            run(&mut through_hub(&toy, &["telemetry", "preview", "acme/toy"], &url)?)?;
        assert_eq!((code, requests.try_iter().count() > 0), (0, asks), "{output}");
    }
    Ok(())
}

#[test]
fn a_model_that_cannot_be_fetched_gets_one_line_with_the_cure() -> Result<()> {
    let toy = Toy::new()?;
    let (url, requests) = hub(&toy)?;
    let line = failure(serve(&toy, "acme/toy", &url)?.env("HF_HUB_OFFLINE", "1"))?;
    assert!(line.contains("unset HF_HUB_OFFLINE"), "{line}");
    assert_eq!(requests.try_iter().count(), 0);

    let unwritable = toy.write("a-file", "")?;
    let line = failure(serve(&toy, "acme/toy", &url)?.env("HF_HOME", unwritable))?;
    assert!(line.contains("set HF_HOME"), "{line}");

    for (id, url, cure) in [
        ("acme/typo", url.as_str(), "check its spelling"),
        ("acme/typo", &url, &url),
        ("./missing", &url, "no such folder"),
        ("acme/toy", &Toy::new()?.capture.url, "check HF_ENDPOINT"),
    ] {
        let line = failure(&mut serve(&toy, id, url)?)?;
        assert!(line.contains(cure), "{line}");
    }
    Ok(())
}
