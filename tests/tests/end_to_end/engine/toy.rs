//! A Llama of a few thousand random weights, for tests of everything but what a model says.
//!
//! Each ASCII character is one token, and no token ends a reply.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hushbeat_tests::{Capture, Server, engine};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

/// A reply of this many tokens outlasts any test.
pub(super) const ENDLESS: usize = 1_000_000;
/// Settings with room for one endless reply, and not for two.
pub(super) const ROOM_FOR_ONE: &str = "kv_cache_config: {max_tokens: 1500000}";

pub(super) struct Toy {
    folder: TempDir,
    /// Where its engines report.
    pub capture: Capture,
}

impl Toy {
    pub(super) fn new() -> Result<Self> {
        Self::with_seed(0)
    }

    pub(super) fn with_seed(seed: u64) -> Result<Self> {
        let toy = Self { folder: tempfile::tempdir()?, capture: Capture::start()? };
        let config = json!({
            "architectures": ["LlamaForCausalLM"], "vocab_size": 95, "hidden_size": 16,
            "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2,
            "num_key_value_heads": 1, "max_position_embeddings": 2 * ENDLESS,
            "rms_norm_eps": 1e-5,
        });
        let vocab: Map<_, _> = (' '..='~').zip(0..).map(|(c, id)| (c.into(), json!(id))).collect();
        let tokenizer = json!({"model": {"type": "BPE", "vocab": vocab, "merges": []}, "decoder": {"type": "Fuse"}});
        let template = "{% for m in messages %}{{ m.role.upper() }}: {{ m.content }} {% endfor %}";
        toy.write("config.json", config.to_string())?;
        toy.write("tokenizer.json", tokenizer.to_string())?;
        toy.write("chat_template.jinja", template)?;
        toy.write("model.safetensors", weights(seed))?;
        Ok(toy)
    }

    pub(super) fn path(&self) -> &str {
        self.folder.path().to_str().expect("a UTF-8 path")
    }

    pub(super) fn write(&self, file: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.folder.path().join(file);
        fs::write(&path, content)?;
        Ok(path)
    }

    pub(super) fn command(&self, args: &[&str]) -> Result<Command> {
        let mut command = engine::command(args, &self.capture.url)?;
        command.env("RAYON_NUM_THREADS", "1");
        Ok(command)
    }

    /// `serve` for this model, with `config` as its config file.
    pub(super) fn serve_command(&self, config: &str, args: &[&str]) -> Result<Command> {
        let mut command = self.command(&["serve", self.path()])?;
        command.arg("--config").arg(self.write("engine.yaml", config)?).args(args);
        Ok(command)
    }

    pub(super) fn serve(&self, config: &str, args: &[&str]) -> Result<Server> {
        engine::start(&mut self.serve_command(config, args)?)
    }

    /// The parameters of the last event called `name` that was reported.
    pub(super) fn reported(&self, name: &str) -> Result<Option<Value>> {
        let envelopes = self.capture.envelopes()?;
        let events = envelopes.iter().filter_map(|envelope| envelope["events"].as_array());
        let event = events.flatten().rfind(|event| event["name"] == name);
        Ok(event.map(|event| event["parameters"].clone()))
    }

    /// The LLM totals last reported.
    pub(super) fn metrics(&self) -> Result<Value> {
        Ok(self.reported("hushbeat_usage")?.unwrap_or_default()["llm"]["metrics"].take())
    }
}

fn weights(seed: u64) -> Vec<u8> {
    let layer = [
        ("input_layernorm", &[16][..]),
        ("post_attention_layernorm", &[16]),
        ("self_attn.q_proj", &[16, 16]),
        ("self_attn.k_proj", &[8, 16]),
        ("self_attn.v_proj", &[8, 16]),
        ("self_attn.o_proj", &[16, 16]),
        ("mlp.gate_proj", &[16, 16]),
        ("mlp.up_proj", &[16, 16]),
        ("mlp.down_proj", &[16, 16]),
    ];
    let layer = layer.map(|(name, shape)| (format!("model.layers.0.{name}"), shape));
    let rest =
        [("model.embed_tokens", &[95, 16][..]), ("model.norm", &[16]), ("lm_head", &[95, 16])];
    let mut random = StdRng::seed_from_u64(seed);
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, shape) in layer.into_iter().chain(rest.map(|(name, shape)| (name.into(), shape))) {
        let start = data.len();
        for _ in 0..shape.iter().product::<usize>() {
            data.extend(random.random_range(-1.0..1.0f32).to_le_bytes());
        }
        header[name + ".weight"] =
            json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
    }
    safetensors(&header, &data)
}

pub(super) fn safetensors(header: &Value, data: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

/// A successful completion.
pub(super) fn complete(server: &Server, request: Value) -> Result<Value> {
    server.post("/v1/completions", &request)?.success()?.json()
}

pub(super) fn text(reply: &Value) -> &str {
    reply["choices"][0]["text"].as_str().expect("a completion")
}

/// A request for an endless reply. Dropping it hangs up.
pub(super) struct OpenRequest(pub BufReader<TcpStream>);

impl OpenRequest {
    pub(super) fn send(server: &Server, stream: bool) -> Result<Self> {
        let body = json!({"prompt": "Go on", "max_tokens": ENDLESS, "stream": stream}).to_string();
        let mut socket = TcpStream::connect(server.url.trim_start_matches("http://"))?;
        let head = format!("Host: x\r\nConnection: close\r\nContent-Length: {}", body.len());
        socket.write_all(
            format!("POST /v1/completions HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes(),
        )?;
        Ok(Self(BufReader::new(socket)))
    }

    /// Waits for the first token of a stream.
    pub(super) fn started(mut self) -> Result<Self> {
        let status = (&mut self.0).lines().next().context("no reply")??;
        ensure!(status.contains("200"), "{status}");
        Ok(self)
    }
}
