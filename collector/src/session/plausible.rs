//! Whether a session's usage can be true for its duration.
//!
//! The limits are far beyond any engine, so they catch broken and invented reports, and no busy one.

use hushbeat_schemas::{LlmScale, Scale, VisualGenScale};

use super::{Edge, Members, Runtime, Session, phases, tagged_bins};

const REQUESTS_PER_SEC: f64 = 20_000.0;
const TOKENS_PER_SEC: f64 = 100_000_000.0;

/// Added to the duration, which is in whole seconds and may be a report behind the counts.
const GRACE_SEC: f64 = 60.0;

/// By how much one request may outlast its session. A sidecar sees requests that began before it.
const OVERHANG_SEC: f64 = 3600.0;

/// The one phase that some engines time for each token, and not for each request.
const TIMED_BY_TOKEN: &str = "interToken";

impl Session {
    /// Segments store the answer, so a change to the rule must raise their `FORMAT`.
    pub(crate) fn is_plausible(&self) -> bool {
        let (state, usage) = (&self.state, self.usage());
        let watched_sec = (state.last_seen_ms - state.first_seen_ms) / 1000;
        let seconds = state.duration_sec().unwrap_or(0).max(watched_sec) as f64 + GRACE_SEC;
        let (most_requests, most_tokens) = (seconds * REQUESTS_PER_SEC, seconds * TOKENS_PER_SEC);

        let amounts = usage.amounts();
        let within = |amounts: &[Option<i64>], most| {
            amounts.iter().flatten().all(|amount| *amount as f64 <= most)
        };
        let has_plausible_buckets = |runtime| {
            // Every report is checked, and few have a number long enough to be worth parsing.
            let json = usage.metrics_json(runtime).unwrap_or_default().as_bytes();
            let mut numbers = json.split(|byte| !byte.is_ascii_digit());
            let safe_digits = most_requests.log10() as usize;
            if numbers.all(|digits| digits.len() <= safe_digits) {
                return true;
            }
            let metrics = usage.metrics(runtime);
            let mut groups = metrics.iter().filter(|(_, json)| json.starts_with('{'));
            groups.all(|(_, counts)| {
                Members::of(counts).iter().all(|(_, n)| within(&[n.parse().ok()], most_requests))
            })
        };
        let has_plausible_bins = |runtime| {
            let Some(bins) = usage.bins(runtime) else { return true };
            phases(bins).all(|phase| {
                let (samples, longest_sec) =
                    samples_and_longest(runtime, &tagged_bins(bins, phase));
                samples <= if phase == TIMED_BY_TOKEN { most_tokens } else { most_requests }
                    && longest_sec <= seconds + OVERHANG_SEC
            })
        };
        let tokens = [amounts.prompt_tokens, amounts.generated_tokens, amounts.reused_tokens];
        within(&[amounts.requests, amounts.errors], most_requests)
            && within(&tokens, most_tokens)
            && [Runtime::Llm, Runtime::VisualGen]
                .into_iter()
                .all(|runtime| has_plausible_buckets(runtime) && has_plausible_bins(runtime))
    }
}

/// How many samples there are, and the seconds that the longest is known to exceed.
fn samples_and_longest(runtime: Runtime, tagged: &[(u16, u64)]) -> (f64, f64) {
    let bins = || tagged.iter().filter_map(|(tagged, count)| Some((Edge::of(*tagged)?, *count)));
    let samples = bins().filter(|((edge, _), _)| *edge != Edge::Lower).map(|(_, n)| n as f64);
    let last = bins().filter(|((edge, _), _)| *edge != Edge::Upper).map(|((_, index), _)| index);
    let before_last = last.max().unwrap_or(0).saturating_sub(1);
    let longest_sec = match runtime {
        Runtime::Llm => LlmScale::upper_edge_sec(before_last),
        Runtime::VisualGen => VisualGenScale::upper_edge_sec(before_last),
    };
    (samples.sum(), longest_sec)
}
