//! What the target under `fuzz/` runs. Beyond not panicking, no text of the input may be reported.

use std::ffi::OsString;

use hushbeat_client::sidecar::Machine;

use crate::description::describe;
use crate::engines::{ENGINES, Engine};
use crate::exposition::Lines;
use crate::launch::Launch;
use crate::options::Options;
use crate::reading::Reading;
use crate::target::Failure;
use crate::totals::Totals;
use crate::tracker::Tracker;

/// The fuzzers' dictionary has this word, and no vocabulary, manifest or safe shape does.
const CANARY: &str = "zqcanary";

/// Reads `bytes` as an engine's scrapes, with a form feed between two; as its info route's JSON;
/// and as a command, with a word on each line. It connects to nothing.
pub fn engine(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let any = ENGINES[bytes.len() % ENGINES.len()];
    // Reading it as every engine's would only be slower.
    for engine in ENGINES.into_iter().filter(|it| it.name == any.name || text.contains(it.prefix)) {
        let mut options = Options::new(engine);
        scrapes(bytes, &mut options);
        options.add_document(serde_json::from_slice(bytes).unwrap_or_default());
        assert_clean(&options);
    }
    // A command may name a file to read. After this, no path leads out of the working folder.
    let command = text.replace('/', "_/");
    let command = Vec::from_iter(command.lines().map(OsString::from));
    for named in [None, Some(any)] {
        if let Some(launch) = Launch::read(&command, named) {
            drop((launch.is_query(), launch.rank(), launch.address(), launch.api_key()));
            assert_clean(&launch.options);
        }
    }
}

fn scrapes(bytes: &[u8], options: &mut Options) {
    let engine = options.engine;
    let (mut tracker, mut totals) = (Tracker::default(), Totals::new(engine));
    for reply in bytes.split(|byte| *byte == b'\x0c') {
        let whole = read(engine, reply, usize::MAX, options);
        let in_pieces = read(engine, reply, 61, &mut Options::new(engine));
        let counters =
            |reading: &Result<Reading, _>| reading.as_ref().ok().map(|it| it.counters.len());
        assert_eq!(counters(&whole), counters(&in_pieces), "it matters where a packet ends");
        let Ok(reading) = whole else { continue };
        let before = totals.to_wire().requests;
        let _ = tracker.compare(&reading, false);
        totals.add_state(&reading);
        tracker.advance(reading, &mut totals);
        assert!(totals.to_wire().requests >= before, "a total fell");
    }
    let sent = format!("{} {:?}", totals.to_wire().to_plain(), totals.declared());
    assert!(!sent.contains(CANARY), "an engine's text got through: {sent}");
}

fn read(
    engine: &Engine,
    reply: &[u8],
    piece: usize,
    options: &mut Options,
) -> Result<Reading, Failure> {
    let (mut lines, mut reading) = (Lines::default(), Reading::default());
    for chunk in reply.chunks(piece) {
        lines.add(chunk, |line| reading.add(engine, &line, Some(options)))?;
    }
    lines.finish()?;
    reading.finish()
}

fn assert_clean(options: &Options) {
    let sent = format!("{:?}", describe(options, Machine::Other));
    assert!(!sent.contains(CANARY), "an engine's text got through: {sent}");
}
