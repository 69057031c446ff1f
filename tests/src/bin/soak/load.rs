//! The soak's requests, and the totals that they must leave in the collector.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::{fmt, fs, thread};

use anyhow::{Context, Result, ensure};
use hushbeat_tests::{Server, binaries, wait_for};
use serde_json::{Value, json};

/// Each total is known by where a session has it.
const REQUESTS: &str = "/llm/metrics/requests";
const PROMPT_TOKENS: &str = "/llm/metrics/promptTokens";
const GENERATED_TOKENS: &str = "/llm/metrics/generatedTokens";
const REUSED_TOKENS: &str = "/llm/metrics/reusedTokens";
const CANCELLED: &str = "/llm/metrics/finishReason/cancelled";
const LLM_ERRORS: &str = "/llm/metrics/errors/client";
const IMAGES: &str = "/visualGen/metrics/endpointRequests/~1v1~1images~1generations";
const VISUAL_SUCCESSES: &str = "/visualGen/metrics/latencySec/generation/count";
const VISUAL_ERRORS: &str = "/visualGen/metrics/errors/client";

pub(crate) struct Load {
    expected: BTreeMap<&'static str, u64>,
    rounds: u64,
    speech_form: Vec<u8>,
    /// A transcription's reply does not state its prompt and generated tokens.
    speech_tokens: [u64; 2],
}

impl Load {
    /// Transcribes the clip once, to learn its tokens from the collector's `session`.
    pub(crate) fn calibrate(engine: &Server, session: impl Fn() -> Result<Value>) -> Result<Self> {
        let clip = fs::read(binaries::repository().join("tests/fixtures/speech/home.wav"))?;
        let head = b"--soak\r\nContent-Disposition: form-data; name=file; filename=a.wav\r\n\r\n";
        let speech_form = [head, &clip[..], b"\r\n--soak--\r\n"].concat();
        let mut load =
            Self { expected: BTreeMap::new(), rounds: 0, speech_form, speech_tokens: [0; 2] };
        load.transcribe(engine)?;
        load.speech_tokens = wait_for("the first report", || {
            let session = session()?;
            let tokens = [PROMPT_TOKENS, GENERATED_TOKENS]
                .map(|total| session.pointer(total).and_then(Value::as_u64).unwrap_or(0));
            Ok((!tokens.contains(&0)).then_some(tokens))
        })?;
        load.add(PROMPT_TOKENS, load.speech_tokens[0]);
        load.add(GENERATED_TOKENS, load.speech_tokens[1]);
        Ok(load)
    }

    /// Two chats at once, one of them streamed, two bad requests, and one other kind in turn.
    pub(crate) fn round(&mut self, engine: &Server) -> Result<()> {
        self.rounds += 1;
        let round = self.rounds;
        let usages = thread::scope(|scope| {
            let chats =
                [false, true].map(|stream| scope.spawn(move || chat(engine, round, stream)));
            chats.map(|chat| chat.join().expect("a chat does not panic"))
        });
        for usage in usages {
            let usage = usage?;
            self.add(REQUESTS, 1);
            for (total, stated) in [
                (PROMPT_TOKENS, &usage["prompt_tokens"]),
                (GENERATED_TOKENS, &usage["completion_tokens"]),
                (REUSED_TOKENS, &usage["prompt_tokens_details"]["cached_tokens"]),
            ] {
                self.add(total, stated.as_u64().context("a reply without usage")?);
            }
        }
        for (path, total) in [("/v1/completions", LLM_ERRORS), ("/v1/videos", VISUAL_ERRORS)] {
            ensure!(
                engine.post(path, &json!({"seed": "none"}))?.status == 400,
                "{path} took a bad request"
            );
            self.add(total, 1);
        }
        let picture = json!({"size": "8x8", "num_inference_steps": 1, "num_frames": 2});
        match round % 4 {
            0 => self.transcribe(engine)?,
            1 => self.hang_up(engine)?,
            2 => {
                engine.post("/v1/videos/generations", &picture)?.success()?;
                self.add(VISUAL_SUCCESSES, 1);
            }
            _ => {
                let picture = json!({"size": "8x8", "num_inference_steps": 1});
                engine.post("/v1/images/generations", &picture)?.success()?;
                self.add(IMAGES, 1);
                self.add(VISUAL_SUCCESSES, 1);
            }
        }
        Ok(())
    }

    fn transcribe(&mut self, engine: &Server) -> Result<()> {
        let form = "multipart/form-data; boundary=soak";
        engine.post_bytes("/v1/audio/transcriptions", form, &self.speech_form)?.success()?;
        self.add(REQUESTS, 1);
        self.add(PROMPT_TOKENS, self.speech_tokens[0]);
        self.add(GENERATED_TOKENS, self.speech_tokens[1]);
        Ok(())
    }

    fn hang_up(&mut self, engine: &Server) -> Result<()> {
        let body =
            json!({"prompt": "1, 2, 3, 4,", "max_tokens": 500, "temperature": 0, "stream": true})
                .to_string();
        let head =
            format!("POST /v1/completions HTTP/1.1\r\nHost: x\r\nContent-Length: {}", body.len());
        let mut socket = TcpStream::connect(engine.url.trim_start_matches("http://"))?;
        socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        socket.read_exact(&mut [0])?;
        self.add(REQUESTS, 1);
        self.add(CANCELLED, 1);
        Ok(())
    }

    fn add(&mut self, total: &'static str, amount: u64) {
        *self.expected.entry(total).or_default() += amount;
    }

    pub(crate) fn requests(&self) -> u64 {
        [REQUESTS, VISUAL_SUCCESSES].iter().filter_map(|total| self.expected.get(total)).sum()
    }

    pub(crate) fn check(&self, session: &Value) -> Result<()> {
        for (total, expected) in &self.expected {
            let found = session.pointer(total).and_then(Value::as_u64).unwrap_or(0);
            ensure!(found == *expected, "{total} is {found}, and should be {expected}");
        }
        Ok(())
    }
}

impl fmt::Display for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#?}", self.expected)
    }
}

/// The usage that the reply states. New questions keep the pool evicting.
fn chat(engine: &Server, round: u64, stream: bool) -> Result<Value> {
    let question = format!("{round} apples and {stream} pears: how many is that, and why?");
    let request = json!({
        "messages": [{"role": "user", "content": question}], "max_tokens": 4,
        "stream": stream, "stream_options": {"include_usage": true},
    });
    let reply = engine.post("/v1/chat/completions", &request)?.success()?;
    let mut last =
        if stream { reply.events()?.pop().context("an empty stream")? } else { reply.json()? };
    Ok(last["usage"].take())
}
