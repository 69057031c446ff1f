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

/// The ways in which hubs differ.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Its 404s say what is missing.
    Hub,
    /// Its 404s do not.
    Mirror,
    /// It redirects from `acme/old` to `acme/toy`, and from there to storage on its own origin.
    Redirecting,
}

/// Serves `toy` as `acme/toy`. Returns its URL, and the head of each request that it gets.
fn hub(toy: &Toy, kind: Kind) -> Result<(String, Receiver<String>)> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let (log, requests) = mpsc::channel();
    let folder = toy.path().to_owned();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            drop(log.send(head.clone()));
            drop(answer(stream, &head, Path::new(&folder), kind));
        }
    });
    Ok((url, requests))
}

/// A download from the start breaks off half way, so each must be resumed.
fn answer(mut stream: TcpStream, head: &str, folder: &Path, kind: Kind) -> Result<()> {
    let path = head.split(' ').nth(1).context("no path")?;
    let file = path.splitn(6, '/').last().context("no file")?;
    let (model, etag) = (path.split('/').nth(2), file.replace(['.', '_', '/'], "-"));
    let commit = format!("X-Repo-Commit: {COMMIT}");
    let mut empty = |status: u16, headers: &[&str]| {
        let headers = [&["Content-Length: 0", "Connection: close"], headers].concat().join("\r\n");
        Ok(write!(stream, "HTTP/1.1 {status} No\r\n{headers}\r\n\r\n")?)
    };
    let moved = |from, to| format!("Location: {}", path.replacen(from, to, 1));
    let content = match (model, fs::read(folder.join(file))) {
        (Some("old"), _) => return empty(307, &[&moved("old", "toy")]),
        (Some("toy" | "storage"), Ok(content)) => content,
        _ if kind == Kind::Mirror => return empty(404, &[]),
        (Some("toy"), _) => return empty(404, &["X-Error-Code: EntryNotFound", &commit]),
        _ => return empty(404, &["X-Error-Code: RepoNotFound"]),
    };
    if kind == Kind::Redirecting && model == Some("toy") {
        let linked = format!("X-Linked-Etag: \"{etag}\"\r\nX-Linked-Size: {}", content.len());
        return empty(302, &[&moved("toy", "storage"), &linked, &commit]);
    }
    let from = head
        .lines()
        .find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-')?.parse().ok());
    let (status, sent) = match from {
        Some(from) => (206, &content[from..]),
        None if head.starts_with("HEAD") => (200, &[][..]),
        None => (200, &content[..content.len() / 2]),
    };
    let mut headers = format!("Content-Length: {}", content.len() - from.unwrap_or(0));
    if model == Some("toy") {
        headers += &format!("\r\nETag: \"{etag}\"\r\n{commit}");
    }
    write!(stream, "HTTP/1.1 {status} OK\r\n{headers}\r\n\r\n")?;
    Ok(stream.write_all(sent)?)
}

fn serve(toy: &Toy, id: &str, hub_url: &str) -> Result<Command> {
    through_hub(toy, &["serve", id], hub_url)
}

fn through_hub(toy: &Toy, args: &[&str], hub_url: &str) -> Result<Command> {
    let mut command = toy.command(args)?;
    for variable in [
        "HF_HUB_CACHE",
        "HUGGINGFACE_HUB_CACHE",
        "HF_HUB_OFFLINE",
        "TRANSFORMERS_OFFLINE",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN",
        "HUGGING_FACE_HUB_TOKEN",
        "HF_TOKEN_PATH",
    ] {
        command.env_remove(variable);
    }
    command.env("HF_HOME", toy.path()).env("HF_ENDPOINT", hub_url).env("HF_TOKEN", "hf_test");
    Ok(command)
}

#[test]
fn a_model_is_downloaded_once_into_the_hugging_face_layout() -> Result<()> {
    let toy = Toy::new()?;
    let (url, requests) = hub(&toy, Kind::Hub)?;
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
    let (url, requests) = hub(&toy, Kind::Hub)?;
    for asks in [true, false] {
        let (code, output) =
            run(&mut through_hub(&toy, &["telemetry", "preview", "acme/toy"], &url)?)?;
        assert_eq!((code, requests.try_iter().count() > 0), (0, asks), "{output}");
    }
    Ok(())
}

#[test]
fn a_bare_404_is_kept_from_python_and_asked_again_yet_needs_no_hub() -> Result<()> {
    let toy = Toy::new()?;
    let (url, requests) = hub(&toy, Kind::Mirror)?;
    let cached = Path::new(toy.path()).join("hub/models--acme--toy");
    let start = |url: &str| engine::start(&mut serve(&toy, "acme/toy", url)?);
    start(&url)?;
    assert!(requests.try_iter().any(|head| head.contains("generation_config.json")));
    assert!(!cached.join(".no_exist").exists());

    let closed_port = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    start(&format!("http://{closed_port}"))?;

    toy.write("generation_config.json", "{}")?;
    start(&url)?;
    assert!(cached.join("snapshots").join(COMMIT).join("generation_config.json").is_file());
    Ok(())
}

#[test]
fn redirects_and_another_tools_partial_file_leave_the_weights_whole() -> Result<()> {
    let toy = Toy::new()?;
    let (url, _requests) = hub(&toy, Kind::Redirecting)?;
    let blobs = Path::new(toy.path()).join("hub/models--acme--old/blobs");
    fs::create_dir_all(&blobs)?;
    let foreign = blobs.join("model-safetensors.incomplete");
    fs::write(&foreign, [0; 100])?;

    engine::start(&mut serve(&toy, "acme/old", &url)?)?;
    let weights = fs::read(Path::new(toy.path()).join("model.safetensors"))?;
    assert!(fs::read(blobs.join("model-safetensors"))? == weights);
    assert_eq!(fs::read(foreign)?, [0; 100]);
    Ok(())
}

#[test]
fn the_token_is_found_and_withheld_as_in_python() -> Result<()> {
    let toy = Toy::new()?;
    let (url, requests) = hub(&toy, Kind::Hub)?;
    toy.write("token", "hf_saved\n")?;
    let elsewhere = toy.write("elsewhere", "hf_elsewhere\r\n")?.display().to_string();
    let empty = toy.write("empty", "\n")?.display().to_string();
    let withhold = ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    for (variables, want) in [
        (&[][..], Some("hf_saved")),
        (&[("HF_TOKEN_PATH", elsewhere.as_str())], Some("hf_elsewhere")),
        (&[("HF_TOKEN_PATH", &empty)], None),
        (&[("HUGGING_FACE_HUB_TOKEN", "hf_old")], Some("hf_old")),
        (&[withhold], None),
        (&[withhold, ("HF_TOKEN", "hf_test")], None),
    ] {
        let mut command = serve(&toy, "acme/typo", &url)?;
        failure(command.env_remove("HF_TOKEN").envs(variables.iter().copied()))?;
        let head = requests.try_iter().last().context("no request")?;
        let sent = head.lines().find_map(|line| line.strip_prefix("authorization: Bearer"));
        assert_eq!(sent.map(str::trim), want, "{variables:?}");
    }
    Ok(())
}

#[test]
fn a_download_never_goes_around_a_proxy() -> Result<()> {
    let toy = Toy::new()?;
    let (url, direct) = hub(&toy, Kind::Hub)?;
    let (proxy, proxied) = hub(&toy, Kind::Hub)?;
    for (variables, want, cause) in [
        (&[("HTTP_PROXY", ""), ("http_proxy", proxy.as_str())][..], (false, true), "spelling"),
        (&[("http_proxy", "ftp://127.0.0.1:1")], (false, false), "http_proxy is not a proxy's"),
        (&[("http_proxy", &proxy), ("no_proxy", "*")], (true, false), "spelling"),
        (&[("http_proxy", &proxy), ("no_proxy", "127.0.0.1")], (true, false), "spelling"),
    ] {
        let mut command = serve(&toy, "acme/typo", &url)?;
        command.env_remove("NO_PROXY").env_remove("no_proxy").envs(variables.iter().copied());
        let line = failure(command.arg("--no-telemetry"))?;
        let asked = (direct.try_iter().count() > 0, proxied.try_iter().count() > 0);
        assert!(asked == want && line.contains(cause), "{variables:?}: {asked:?}, {line}");
    }
    Ok(())
}

#[test]
fn a_model_that_cannot_be_fetched_gets_one_line_with_the_cure() -> Result<()> {
    let toy = Toy::new()?;
    let (url, requests) = hub(&toy, Kind::Hub)?;
    for switch in ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"] {
        let line = failure(serve(&toy, "acme/toy", &url)?.env(switch, "1"))?;
        assert!(line.contains(&format!("unset {switch}")), "{line}");
    }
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
