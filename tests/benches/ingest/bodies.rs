//! One VisualGen session's growing totals, as each server takes them.

use std::fmt::Write;

use hushbeat_schemas::{
    Bins, Envelope, Event, Manifests, Timestamp, Usage, VisualGenUsage, VisualPhase, Vocabulary,
};
use serde_json::{Value, json};

/// Requests that a session serves between two reports.
pub(crate) const REQUESTS_PER_REPORT: u32 = 18;

const FIRST_SENT_MS: i64 = 1_773_100_800_000;

/// A real initial report and heartbeat, whose numbers are replaced.
const TEMPLATE: &str = include_str!("../../../fuzz/seeds/envelope/visual-gen.json");

/// Spread over the whole range, as random ids are.
pub(crate) fn session_id(session: usize) -> String {
    const ODD: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
    format!("{:032x}", (session as u128 + 1).wrapping_mul(ODD))
}

fn metrics(seq: u32) -> Value {
    let n = REQUESTS_PER_REPORT * (seq + 1);
    let phase = |p50, p95| json!({ "count": n, "p50": p50, "p95": p95 });
    json!({
        "batchSize": { "le_1": n / 3, "le_4": n - n / 3 },
        "endpointRequests": { "/v1/images/generations": n },
        "inputReferenceKind": { "none": n },
        "latencySec": {
            "denoise": phase(2.727, 4.391), "generation": phase(3.299, 4.83),
            "post_denoise": phase(0.252, 0.405), "pre_denoise": phase(0.129, 0.189),
        },
        "numFrames": { "unknown": n },
        "numInferenceSteps": { "le_30": n },
        "requestsByModality": { "image": n },
        "resolution": { "le_1024": n / 2, "le_512": n - n / 2 },
    })
}

pub(crate) struct Bodies {
    template: Value,
    manifests: Manifests,
}

/// A body for any session: its id goes between the two halves.
pub(crate) struct Halves(String, String);

impl Halves {
    pub(crate) fn around(&self, id: &str) -> String {
        [&self.0, id, &self.1].concat()
    }
}

impl Bodies {
    pub(crate) fn new() -> Self {
        Self {
            template: serde_json::from_str(TEMPLATE).expect("the template is JSON"),
            manifests: Manifests::built_in(),
        }
    }

    fn parameters(&self, seq: u32) -> Value {
        let mut parameters = self.template["events"][1]["parameters"].clone();
        parameters["seq"] = seq.into();
        parameters["sessionDurationSec"] = (600 * (seq + 1)).into();
        parameters["visualGenMetricsJson"] = metrics(seq).to_string().into();
        parameters
    }

    /// Report `seq`, the first of which also has the initial report. With `own`, it is as the
    /// hushbeat client sends it, bins included.
    pub(crate) fn envelope(&self, seq: u32, interval_sec: i64, own: bool) -> Halves {
        let mut json = self.template.clone();
        json["events"][1]["parameters"] = self.parameters(seq);
        let parsed = Envelope::parse(json.to_string().as_bytes(), &self.manifests);
        let mut envelope = parsed.expect("the template is valid").envelope;
        envelope.sent_at =
            Timestamp::from_unix_millis(FIRST_SENT_MS + i64::from(seq) * interval_sec * 1000);
        if own {
            envelope.events.push(usage(&envelope, seq));
        }
        if seq > 0 {
            envelope.events.remove(0);
        }
        let text = serde_json::to_string(&envelope).expect("an envelope is JSON");
        let (before, after) =
            text.split_once(&envelope.session_id.to_string()).expect("it has its id");
        Halves(before.to_owned(), after.to_owned())
    }

    /// The numbers of the same heartbeat, in Prometheus's text format.
    pub(crate) fn exposition(&self, seq: u32) -> String {
        let mut text = String::new();
        let members = |object: &Value| object.as_object().cloned().into_iter().flatten();
        for (name, value) in members(&self.parameters(seq)).filter(|(_, value)| value.is_number()) {
            let _ = writeln!(text, "{name} {value}");
        }
        for (group, counts) in members(&metrics(seq)) {
            for (label, count) in members(&counts) {
                if count.is_number() {
                    let _ = writeln!(text, "{group}{{label=\"{label}\"}} {count}");
                }
                for (figure, value) in members(&count) {
                    let _ =
                        writeln!(text, "{group}{{phase=\"{label}\",figure=\"{figure}\"}} {value}");
                }
            }
        }
        text
    }
}

/// Each phase's times fall in 18 bins, a factor of five from the quickest to the slowest.
fn usage(envelope: &Envelope, seq: u32) -> Event {
    let Event::VisualGenHeartbeat(heartbeat) = &envelope.events[1] else {
        unreachable!("the template's second event is a heartbeat")
    };
    let bins = Bins::from_iter(
        (70..).take(REQUESTS_PER_REPORT as usize).map(|bin| (bin, u64::from(seq) + 1)),
    );
    let usage = Usage {
        ordinal: seq,
        session_duration_sec: heartbeat.summary.session_duration_sec,
        runtime_kind: hushbeat_schemas::RuntimeKind::VisualGen,
        visual_gen: Some(VisualGenUsage {
            summary: heartbeat.summary.clone(),
            bins: VisualPhase::ALL.iter().map(|phase| (*phase, bins.clone())).collect(),
            ..VisualGenUsage::default()
        }),
        ..Usage::default()
    };
    Event::Usage(usage)
}
