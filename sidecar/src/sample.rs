//! Made-up totals for a preview: something of each metric that the engine gives, and of no other.

use hushbeat_schemas::{LlmEndpoint, LlmPhase};

use crate::engines::{Count, Distribution, Engine, Kind};
use crate::reading::{Counter, Histogram, Reading};
use crate::totals::Totals;

/// More than a batch at the level `coarse`, and no round number.
const REQUESTS: u64 = 137;

pub(crate) fn totals(engine: &'static Engine) -> Totals {
    let (mut totals, mut reading) = (Totals::new(engine), Reading::default());
    for metric in engine.metrics {
        reading.present.insert(metric.name);
        let mut count = |counts: &'static [Count], endpoint| {
            let value = counts.first().map_or(REQUESTS, |count| amount(*count));
            totals.add_counter(&Counter { counts, endpoint, value }, value);
        };
        match &metric.kind {
            Kind::Counter(one) => count(std::slice::from_ref(one), None),
            Kind::CounterBy(_, cases) => count(cases.first().map_or(&[], |case| case.1), None),
            Kind::Replies { .. } => count(&[], Some(LlmEndpoint::ChatCompletions)),
            Kind::Queued => reading.queued = Some(3.0),
            Kind::Active => reading.active = Some(4.0),
            Kind::Peak(peak) | Kind::PeakOfList { peak, .. } => {
                reading.peaks.extend([(*peak, 1.0)])
            }
            Kind::Histogram(of) => totals.add_histogram(&histogram(*of)),
            Kind::Options => {}
        }
    }
    totals.add_state(&reading);
    totals
}

fn amount(count: Count) -> u64 {
    match count {
        Count::Request | Count::Endpoint(_) | Count::Finish(_) => REQUESTS,
        Count::Error(_) | Count::Failure | Count::Preemption => 2,
        Count::PromptTokens => 411 * REQUESTS,
        Count::GeneratedTokens | Count::DraftedTokens => 167 * REQUESTS,
        Count::ReusedTokens | Count::AcceptedTokens => 97 * REQUESTS,
    }
}

fn histogram(of: Distribution) -> Histogram {
    let edge = match of {
        Distribution::Latency(LlmPhase::Total) => 2.5,
        Distribution::Latency(_) => 0.05,
        Distribution::PromptLength => 500.0,
        Distribution::OutputLength => 100.0,
    };
    let buckets = vec![(edge / 2.0, 0), (edge, 100), (edge * 4.0, REQUESTS - 100)];
    Histogram { of, buckets, sum: None }
}
