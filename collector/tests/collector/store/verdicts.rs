//! Comparisons, findings and their webhook, on small fleets whose truth is known.

mod compare;
mod findings;
mod levels;
mod one_sender;
mod webhook;

use hushbeat_schemas::{LlmScale, Scale};

use super::*;

const MODELS: [&str; 4] =
    ["Qwen3ForCausalLM", "LlamaForCausalLM", "MistralForCausalLM", "Gemma2ForCausalLM"];
const L4: &str = "NVIDIA L4";
const H200: &str = "NVIDIA H200";

#[derive(Clone, Copy, PartialEq)]
enum End {
    Clean,
    /// It sends no exit.
    Unsaid,
    WorkerFailure,
    FailedStart,
    /// Before it has named its model or its machine.
    EarlyFailure,
}

/// A kind of session.
#[derive(Clone)]
struct Run {
    version: &'static str,
    model: &'static str,
    gpu: &'static str,
    deployment: &'static str,
    level: &'static str,
    end: End,
    hours_ago: i64,
    requests: u32,
    seconds: f64,
    /// Changes to its LLM's metrics.
    metrics: Value,
}

fn sound(version: &'static str) -> Run {
    Run {
        version,
        model: MODELS[0],
        gpu: H200,
        deployment: "",
        level: "full",
        end: End::Clean,
        hours_ago: 3,
        requests: 100,
        seconds: 1.0,
        metrics: json!({}),
    }
}

fn bin(seconds: f64) -> u16 {
    LlmScale::index_of(seconds).unwrap()
}

impl Run {
    fn envelope(&self, number: u64) -> Value {
        let Self { version, requests, .. } = *self;
        let origin = json!({ "deploymentId": self.deployment });
        let facts = json!({
            "trtllmVersion": version, "architectureClassName": self.model, "gpuName": self.gpu,
        });
        let initial = llm_initial(with(facts, origin.clone()));
        let seconds = self.seconds * (0.9 + 0.05 * (number % 5) as f64);
        let metrics =
            json!({ "requests": requests, "latencySec": { "total": [[bin(seconds), requests]] } });
        let place = with(origin.clone(), json!({ "level": self.level }));
        let usage = llm_usage(1, with(metrics, self.metrics.clone()), place);
        let exit = |kind, phase| {
            llm_exit(with(
                json!({ "terminationKind": kind, "lifecyclePhase": phase }),
                origin.clone(),
            ))
        };
        let events = match self.end {
            End::Clean => vec![initial, exit("clean", "serving"), usage],
            End::Unsaid => vec![initial, usage],
            End::WorkerFailure => vec![initial, exit("worker_failure", "serving"), usage],
            End::FailedStart => vec![initial, exit("exception", "model_initialization")],
            End::EarlyFailure => vec![exit("exception", "config_validation")],
        };
        with(
            envelope_at(&hours_ago(self.hours_ago), number, events),
            json!({ "clientVer": version }),
        )
    }
}

/// So many sessions of each kind, numbered from 1.
fn envelopes(kinds: impl IntoIterator<Item = (usize, Run)>) -> Vec<Value> {
    let runs = kinds.into_iter().flat_map(|(count, run)| std::iter::repeat_n(run, count));
    runs.zip(1..).map(|(run, number)| run.envelope(number)).collect()
}

async fn fleet(kinds: impl IntoIterator<Item = (usize, Run)>) -> Collector {
    imported(&envelopes(kinds)).await
}

/// The same members of each item of a list.
fn each(list: &Value, keys: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| pick(item, keys)).collect()
}
