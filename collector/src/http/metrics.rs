//! The collector's own metrics. Every label is a `'static` name or a status, so none is a sender's.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::encoding::{EncodeLabelSet, prometheus_text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::analytics::CompactionLag;

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answer {
    route: &'static str,
    status: u16,
}

type Label = [(&'static str, &'static str); 1];

pub(crate) struct Metrics {
    registry: Registry,
    answers: Family<Answer, Counter>,
    durations: Family<Label, Histogram>,
    refusals: Family<Label, Counter>,
    notes: Family<Label, Counter>,
    queued: Gauge,
    pub(crate) connections: Gauge,
    pub(crate) refused_connections: Counter,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("hushbeat"),
            answers: Family::default(),
            durations: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.001, 4.0, 8))
            }),
            refusals: Family::default(),
            notes: Family::default(),
            queued: Gauge::default(),
            connections: Gauge::default(),
            refused_connections: Counter::default(),
        };
        let registry = &mut metrics.registry;
        registry.register(
            "http_requests",
            "Requests answered; a stored report has status 204",
            metrics.answers.clone(),
        );
        registry.register(
            "http_request_duration_seconds",
            "Time from a request's headers to its answer's",
            metrics.durations.clone(),
        );
        registry.register(
            "reports_refused",
            "Reports refused, for whatever reason",
            metrics.refusals.clone(),
        );
        registry.register(
            "report_notes",
            "Parts of accepted reports that were dropped or replaced",
            metrics.notes.clone(),
        );
        registry.register(
            "reports_queued",
            "Reports waiting to be committed",
            metrics.queued.clone(),
        );
        registry.register("connections", "Open connections", metrics.connections.clone());
        registry.register(
            "connections_refused",
            "Connections refused for being over a limit",
            metrics.refused_connections.clone(),
        );
        registry
            .sub_registry_with_label(("version".into(), env!("CARGO_PKG_VERSION").into()))
            .register("build_info", "The collector's version", ConstGauge::new(1_i64));
        metrics
    }

    pub(crate) fn answered(&self, route: &'static str, status: StatusCode, took: Duration) {
        let status = status.as_u16();
        self.answers.get_or_create(&Answer { route, status }).inc();
        self.durations.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }

    pub(crate) fn refused(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn noted(&self, reason: &'static str, times: u32) {
        self.notes.get_or_create(&[("reason", reason)]).inc_by(times.into());
    }

    /// A lag that the database did not give is left out, since zero would say that all is well.
    pub(crate) fn render(&self, queued: usize, lag: Option<CompactionLag>) -> String {
        self.queued.set(queued as i64);
        let mut of_database = Registry::with_prefix("hushbeat_compaction");
        if let Some(CompactionLag { pending, seconds }) = lag {
            let help = "Changes to sessions that are not yet in segments";
            of_database.register("pending_changes", help, ConstGauge::new(pending));
            let help = "Age of the oldest change that is not yet in segments";
            of_database.register("lag_seconds", help, ConstGauge::new(seconds));
        }
        let mut text = String::new();
        for registry in [&self.registry, &of_database] {
            prometheus_text::encode(&mut text, registry).expect("a String takes any write");
        }
        text
    }
}
