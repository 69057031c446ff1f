//! The fleet's metric families. A figure that is unknown has no series.

use std::collections::BTreeMap;
use std::fmt;

use hushbeat_schemas::{ErrorKind, Vocabulary};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge, Histogram};
use prometheus_client::registry::Registry;

use crate::analytics::Live;
use crate::session::{BUCKET_EDGES, FleetCounts, OUTCOMES, SeriesKey};

/// How many findings are open, by what they are about and by kind.
pub(super) type OpenFindings = BTreeMap<(SeriesKey, String), u64>;

pub(super) struct Fleet {
    pub(super) counters: Vec<(SeriesKey, FleetCounts)>,
    pub(super) live: Vec<(SeriesKey, Live)>,
    pub(super) findings: OpenFindings,
}

impl Fleet {
    /// Leaves only the series whose labels are wanted.
    pub(super) fn retain(&mut self, is_wanted: impl Fn(&SeriesKey) -> bool) {
        self.counters.retain(|(key, _)| is_wanted(key));
        self.live.retain(|(key, _)| is_wanted(key));
        self.findings.retain(|(key, _), _| is_wanted(key));
    }

    pub(super) fn render(self) -> String {
        let (mut registry, mut text) = (Registry::with_prefix("hushbeat_fleet"), String::new());
        registry.register_collector(Box::new(self));
        prometheus_text::encode(&mut text, &registry).expect("a String takes any write");
        text
    }

    fn encode_gauges(&self, to: &mut DescriptorEncoder) -> fmt::Result {
        let live = &self.live;
        let help = "Sessions that reported within three of their intervals, and have not exited";
        family(to, Gauge, "live_sessions", help, plain(live, |of| Some(of.sessions)))?;
        let help = "Live sessions whose next report is not overdue";
        family(to, Gauge, "reporting_sessions", help, plain(live, |of| Some(of.reporting_now)))?;
        let gpus = |of: &Live| (of.without_gpus < of.sessions.max(1)).then_some(of.gpus);
        family(to, Gauge, "live_gpus", "GPUs that the live sessions can see", plain(live, gpus))?;
        let unobserved = split(live, "measure", ["gpus", "requests", "errors"], |of| {
            Some([of.without_gpus, of.without_requests, of.without_errors])
        });
        let help = "Live sessions that do not report a measure, whose sum is then a lower bound";
        family(to, Gauge, "unobserved_sessions", help, unobserved)?;
        let findings = self.findings.iter();
        let findings = findings.map(|((key, kind), n)| (labels(key, Some(("kind", kind))), *n));
        family(to, Gauge, "open_findings", "Things that need attention", findings)
    }

    fn encode_counters(&self, to: &mut DescriptorEncoder) -> fmt::Result {
        type Figure = fn(&FleetCounts) -> Option<u64>;
        let figures: [(_, _, Figure); 6] = [
            ("starts", "Sessions that tried to start", |of| Some(of.starts)),
            ("failed_starts", "Exits before serving, neither clean nor by a signal", |of| {
                Some(of.failed_starts)
            }),
            ("requests", "Requests that were queued", |of| of.requests),
            ("prompt_tokens", "Tokens in prompts", |of| of.prompt_tokens),
            ("generated_tokens", "Tokens that were generated", |of| of.generated_tokens),
            ("reused_tokens", "Prompt tokens that came from the KV cache", |of| of.reused_tokens),
        ];
        for (name, help, figure) in figures {
            family(to, Counter, name, help, plain(&self.counters, figure))?;
        }
        // `increase()` cannot see what a new series begins with, and a bad release is a new series.
        let since = plain(&self.counters, |of| Some(of.since_ms?.cast_unsigned() / 1000));
        let help = "When the counters with these labels began at zero, in Unix time";
        family(to, Gauge, "counting_since_seconds", help, since)?;
        let endings = split(&self.counters, "outcome", OUTCOMES, |of| Some(of.endings));
        family(to, Counter, "endings", "Sessions that said how they ended", endings)?;
        let kinds = std::array::from_fn(|kind| ErrorKind::ALL[kind].label());
        let errors = split(&self.counters, "kind", kinds, |of| of.errors);
        family(to, Counter, "errors", "Requests that were refused, failed or timed out", errors)
    }

    fn encode_latency(&self, to: &mut DescriptorEncoder) -> fmt::Result {
        let help = "How long a phase of a request took";
        let mut family = to.encode_descriptor("latency_seconds", help, None, Histogram)?;
        for (key, counts) in &self.counters {
            for (phase, buckets) in &counts.latency {
                let count = buckets.counts.into_iter().fold(0, u64::saturating_add);
                let by_edge = Vec::from_iter(BUCKET_EDGES.into_iter().zip(buckets.counts));
                family
                    .encode_family(&labels(key, Some(("phase", phase))))?
                    .encode_histogram::<NoLabelSet>(buckets.sum_sec, count, &by_edge, None)?;
            }
        }
        Ok(())
    }
}

impl Collector for Fleet {
    fn encode(&self, mut to: DescriptorEncoder) -> fmt::Result {
        self.encode_gauges(&mut to)?;
        self.encode_counters(&mut to)?;
        self.encode_latency(&mut to)
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str("Fleet")
    }
}

type Labels<'a> = Vec<(String, &'a str)>;

/// Prometheus takes an empty value as no label. The prefix keeps an operator's `job` or `le` from
/// meaning something else.
fn labels<'a>(key: &'a SeriesKey, more: Option<(&str, &'a str)>) -> Labels<'a> {
    let own = [
        ("product", key.product.as_str()),
        ("version", key.version.as_deref().unwrap_or_default()),
        ("source", key.source.as_deref().unwrap_or_default()),
    ];
    let owned = |(name, value): (&str, &'a str)| (name.to_owned(), value);
    let of_operator = key.labels.iter().map(|(name, value)| (format!("label_{name}"), &**value));
    own.map(owned).into_iter().chain(of_operator).chain(more.map(owned)).collect()
}

/// A sample for each label set.
fn plain<T>(
    rows: &[(SeriesKey, T)],
    figure: impl Fn(&T) -> Option<u64>,
) -> impl Iterator<Item = (Labels<'_>, u64)> {
    rows.iter().filter_map(move |(key, row)| Some((labels(key, None), figure(row)?)))
}

/// A sample for each label set and each of the `values` of one more label.
fn split<'a, T, const N: usize>(
    rows: &'a [(SeriesKey, T)],
    label: &'static str,
    values: [&'static str; N],
    figures: impl Fn(&T) -> Option<[u64; N]>,
) -> impl Iterator<Item = (Labels<'a>, u64)> {
    rows.iter().flat_map(move |(key, row)| {
        let samples = values.into_iter().zip(figures(row).into_iter().flatten());
        samples.map(move |(value, figure)| (labels(key, Some((label, value))), figure))
    })
}

fn family<'a>(
    to: &mut DescriptorEncoder,
    kind: MetricType,
    name: &str,
    help: &str,
    mut samples: impl Iterator<Item = (Labels<'a>, u64)>,
) -> fmt::Result {
    let mut family = to.encode_descriptor(name, help, None, kind)?;
    samples.try_for_each(|(labels, value)| {
        let mut series = family.encode_family(&labels)?;
        match kind {
            Counter => series.encode_counter::<NoLabelSet, _, u64>(&value, None),
            _ => series.encode_gauge(&value),
        }
    })
}
