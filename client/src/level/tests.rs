//! The promises of the lower levels, over random sequences of requests and reports.
//!
//! They are held against the JSON that would be sent, in every event that has usage.

use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use hushbeat_schemas::{
    Envelope, ErrorKind, FinishReason, Level, LlmEndpoint, LlmPhase, Modality, VisualEndpoint,
    VisualPhase, Vocabulary,
};
use serde_json::{Value, json};

use crate::compose::Composer;
use crate::ending::Closing;
use crate::state::State;
use crate::{Config, LlmRequest, LlmResult, Recorder, Tokens, VisualRequest, VisualShape};

const MANIFEST: &str = r#"{"name": "levels-test", "clientId": "1", "extraParamKeys": ["eta"], "metrics": {
    "calls": {"kind": "counter", "description": "Calls."},
    "drafted": {"kind": "counter", "labels": ["kept"], "description": "Tokens."},
    "adapters": {"kind": "peak", "edges": [1, 4, 16], "description": "Adapters."}
}}"#;

const ACTIONS: usize = 12;

struct Engine {
    dice: Rng,
    recorder: Recorder,
    /// Each action as often as it is likely. In some engines nearly all requests fail, or hang.
    habits: Vec<usize>,
    llm: Vec<LlmRequest>,
    visual: Vec<VisualRequest>,
}

impl Engine {
    fn new(seed: u64, recorder: Recorder) -> Self {
        let mut dice = Rng::with_seed(seed);
        let habits = (0..ACTIONS).flat_map(|action| vec![action; [0, 1, 10, 40][dice.usize(..4)]]);
        let habits = habits.chain([0]).collect();
        Self { dice, recorder, habits, llm: Vec::new(), visual: Vec::new() }
    }

    fn act(&mut self) {
        let (dice, recorder) = (&mut self.dice, &self.recorder);
        let (size, error) = (dice.u32(1..5000), ErrorKind::ALL[dice.usize(..ErrorKind::ALL.len())]);
        let took = Duration::from_millis(size.into());
        match self.habits[dice.usize(..self.habits.len())] {
            0 => {
                let mut request = recorder.llm_request(LlmEndpoint::Completions);
                request.queued();
                self.llm.push(request);
                recorder.llm_queue(self.llm.len(), 1);
            }
            1 => drop(self.llm.pop().map(|r| r.succeed(Tokens::new(size, 9), FinishReason::Stop))),
            2 => drop(self.llm.pop().map(|request| request.fail(error))),
            3 => drop((self.llm.pop(), self.visual.pop())),
            4 => recorder.llm_request(LlmEndpoint::Responses).fail(error),
            5 => {
                let result = LlmResult {
                    prompt_tokens: dice.bool().then_some(size),
                    reused_tokens: dice.bool().then_some(size / 2),
                    generated_tokens: Some(dice.u32(..900)),
                    audio: (dice.u8(..20) == 0).then_some(took),
                    total: Some(took),
                    ..LlmResult::default()
                };
                recorder.record_llm(None, &result);
            }
            6 => recorder.llm_timing(LlmPhase::KvTransfer, took),
            7 => {
                let mut request = recorder.visual_request(VisualEndpoint::Videos);
                request.queued(Modality::Video);
                if dice.u8(..4) > 0 {
                    request.resolved(VisualShape::default().size(size, 1).steps(size % 99));
                    request.extra_key("eta");
                }
                request.timing(VisualPhase::Denoise, took.as_secs_f64());
                self.visual.push(request);
                recorder.visual_queue(self.visual.len(), 1);
            }
            8 => drop(self.visual.pop().map(VisualRequest::succeed)),
            9 => drop(self.visual.pop().map(|request| request.fail(error))),
            10 => recorder.counter("drafted").label("kept").add(size),
            _ => {
                recorder.counter("calls").add(1);
                recorder.peak("adapters").observe(f64::from(size) / 250.0);
                recorder.counter("misspelt").add(1);
            }
        }
    }
}

/// One report's usage, in the parts that move together.
#[derive(Debug, PartialEq)]
struct Shown {
    llm: Value,
    visual: Value,
    declared: Value,
}

impl Shown {
    fn of(envelope: &Envelope) -> Self {
        let events = json!(envelope)["events"].take();
        let events = Vec::from_iter(events.as_array().unwrap().iter().map(|e| &e["parameters"]));
        let (usage, others) = events.split_last().unwrap();
        let summary = |of: &Value| {
            let counts = of["visualGenMetricsJson"].as_str()?;
            let mut counts: Value = serde_json::from_str(counts).unwrap();
            counts["peaks"] = json!([of["peakNumQueuedRequests"], of["peakNumActiveRequests"]]);
            Some(counts)
        };
        let part = &usage["visualGen"];
        let mut visual = summary(&part["summary"]).unwrap();
        for theirs in others.iter().filter_map(|event| summary(event)) {
            assert_eq!(theirs, visual, "the events of one report agree");
        }
        (visual["bins"], visual["keys"]) =
            (part["bins"].clone(), part["extraParamsKeysUsed"].clone());
        let declared = json!([usage["metrics"], usage["unlistedMetrics"]]);
        Self { llm: usage["llm"]["metrics"].clone(), visual, declared }
    }

    fn requests(&self) -> [u64; 2] {
        [sum(&self.llm["requests"]), sum(&self.visual["requestsByModality"])]
    }
}

/// Of a number, an object of counts, or a histogram's pairs.
fn sum(counts: &Value) -> u64 {
    match counts {
        Value::Object(counts) => counts.values().map(sum).sum(),
        Value::Array(bins) => bins.iter().map(|bin| sum(&bin[1])).sum(),
        number => number.as_u64().unwrap_or(0),
    }
}

/// Every report of one engine's life, with the requests that it had really taken by then.
fn life(seed: u64, level_at: impl Fn(usize) -> Level) -> Vec<(Shown, [u64; 2])> {
    let config = Config::new(MANIFEST, "1.0").level(level_at(0));
    let state = State::new(&config, config.manifest.clone().unwrap());
    let mut composer = Composer::new(&config, Arc::clone(&state));
    let mut engine = Engine::new(seed, Recorder::writing_to(&state));
    let recorder = engine.recorder.clone();
    let _models = match seed % 2 {
        0 => [recorder.llm_load().succeed(), recorder.visual_load().succeed()],
        _ => [recorder.visual_load().succeed(), recorder.llm_load().succeed()],
    };
    let report = |number| {
        let most = [2, 40, 400][engine.dice.usize(..3)];
        (0..engine.dice.usize(..most)).for_each(|_| engine.act());
        state.lower_level(level_at(number));
        let envelope = match number {
            24 => {
                state.change_lifecycle(|lifecycle| lifecycle.closing = Some(Closing::Exit(0)));
                composer.exit().unwrap()
            }
            _ if number % 6 == 0 => composer.initial().unwrap(),
            _ => composer.heartbeat(),
        };
        let visual = state.tally.visual(&state.manifest).summary.metrics.requests_by_modality;
        (Shown::of(&envelope), [state.tally.llm().requests.into(), visual.total()])
    };
    (0..25).map(report).collect()
}

#[track_caller]
fn assert_whole_batch(earlier: &Value, later: &Value, samples: &str, with: &[&str]) {
    let count = |of: &Value| of.pointer(samples).map_or(0, sum);
    let rise = count(later).checked_sub(count(earlier)).expect("no total falls");
    assert!(rise == 0 || rise >= 50, "{samples} rose by {rise}");
    for path in with.iter().chain([&samples]).filter(|_| rise == 0) {
        assert_eq!(earlier.pointer(path), later.pointer(path), "{path} moved without {samples}");
    }
}

fn assert_batches_apart(earlier: &Shown, later: &Shown) {
    // Before its first batch, the LLM's part may be left out.
    if earlier.requests()[0] > 0 || later.requests()[0] > 0 {
        let (earlier, later) = (&earlier.llm, &later.llm);
        assert_whole_batch(earlier, later, "/requests", &[""]);
        for samples in ["/promptLength", "/outputLength", "/audioSeconds"] {
            if !earlier.is_null() {
                let tokens: &[&str] = match samples {
                    "/promptLength" if sum(&later["promptLength"]) > 0 => &["/promptTokens"],
                    "/outputLength" => &["/generatedTokens"],
                    _ => &[],
                };
                assert_whole_batch(earlier, later, samples, tokens);
            }
        }
        assert_whole_batch(earlier, later, "/latencySec/total", &[]);
        assert_whole_batch(earlier, later, "/latencySec/kvTransfer", &[]);
        for total in ["promptTokens", "generatedTokens", "reusedTokens", "errors"] {
            assert!(sum(&later[total]) >= sum(&earlier[total]), "{total} fell");
        }
    }
    let visual = |samples, with| assert_whole_batch(&earlier.visual, &later.visual, samples, with);
    visual("/requestsByModality", &[""]);
    visual("/resolution", &["/numInferenceSteps", "/inputReferenceKind"]);
    visual("/inputReferenceKind", &["/keys"]);
    visual("/bins/denoise", &["/latencySec"]);
    if earlier.requests() == later.requests() {
        assert_eq!(earlier.declared, later.declared);
    }
    for metric in ["calls", "drafted"] {
        assert!(sum(&later.declared[0][metric]) >= sum(&earlier.declared[0][metric]), "{metric}");
    }
}

#[test]
fn any_two_coarse_reports_differ_by_nothing_or_by_whole_batches() {
    let mut with_tokens = 0;
    for seed in 0..60 {
        println!("seed {seed}");
        let reports = life(seed, |_| Level::Coarse);
        for (at, (later, taken)) in reports.iter().enumerate() {
            reports[..at].iter().for_each(|(earlier, _)| assert_batches_apart(earlier, later));
            for (shown, taken) in later.requests().into_iter().zip(*taken) {
                assert!((shown == 0 || shown >= 50) && (shown..shown + 50).contains(&taken));
            }
            if at > 0 && later.declared != reports[at - 1].0.declared {
                assert_eq!(later.requests(), *taken, "declared metrics show a leftover request");
            }
            for total in ["promptTokens", "generatedTokens", "reusedTokens"] {
                assert!(sum(&later.llm[total]).to_string().trim_end_matches('0').len() <= 2);
            }
        }
        with_tokens += usize::from(sum(&reports[24].0.llm["generatedTokens"]) > 0);
    }
    assert!(with_tokens > 30, "only {with_tokens} engines got as far as showing tokens");
}

#[test]
fn a_session_that_is_lowered_to_coarse_goes_on_from_its_last_exact_report() {
    for seed in 0..20 {
        println!("seed {seed}");
        let reports = life(seed, |number| if number < 12 { Level::Full } else { Level::Coarse });
        assert_eq!(reports[11].0.requests(), reports[11].1);
        for (at, (later, _)) in reports.iter().enumerate().skip(12) {
            reports[11..at].iter().for_each(|(earlier, _)| assert_batches_apart(earlier, later));
        }
    }
}

#[test]
fn no_request_changes_a_report_at_inventory() {
    for seed in 0..20 {
        let reports = life(seed, |_| Level::Inventory);
        assert!(reports[24].1 != [0, 0] && reports[24].0.requests() == [0, 0], "seed {seed}");
        assert!(reports.iter().all(|(shown, _)| *shown == reports[0].0), "seed {seed}");
    }
}
