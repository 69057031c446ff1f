//! Latency from merged bins, and requests by bucket.

use axum::Json;
use hushbeat_schemas::{Bins, LlmScale, Scale, VisualGenScale};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::parameters::{By, Filters, OfGroup, OfPhase};
use super::query_string::Query;
use super::{BadQuery, key_order, names};
use crate::analytics::{Phase, Scan};
use crate::http::error::ApiError;
use crate::session::{Edge, Runtime};

#[derive(Serialize, ToSchema)]
pub(super) struct Bin {
    /// The upper edge in seconds. Null beyond the last edge.
    #[schema(required)]
    le: Option<f64>,
    /// Samples in this bin alone.
    count: u64,
}

/// Percentiles are by nearest rank, as the upper edge of their bin in seconds.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Histogram {
    /// Samples.
    count: u64,
    #[schema(required)]
    p50: Option<f64>,
    #[schema(required)]
    p95: Option<f64>,
    #[schema(required)]
    p99: Option<f64>,
    /// Some samples came from an engine's coarser buckets, and count at their buckets' upper
    /// edges. So each percentile is an upper bound.
    upper_bound: bool,
    /// The lower bounds, if `upperBound`.
    #[schema(required)]
    at_least: Option<Floors>,
    /// Samples beyond the last edge. A percentile among them gives that edge.
    overflow: u64,
    /// Those that are not empty, shortest first.
    pub(super) bins: Vec<Bin>,
}

/// The percentiles with each sample at its bucket's lower edge, in seconds.
#[derive(Serialize, ToSchema)]
struct Floors {
    p50: f64,
    p95: f64,
    p99: f64,
}

impl Histogram {
    /// From each bin's index and count, as `tagged_bins` gives them.
    pub(super) fn new(runtime: Runtime, counts: &[(u16, u64)]) -> Self {
        match runtime {
            Runtime::Llm => Self::on::<LlmScale>(counts),
            Runtime::VisualGen => Self::on::<VisualGenScale>(counts),
        }
    }

    fn on<S: Scale>(counts: &[(u16, u64)]) -> Self {
        let tagged = counts.iter().filter_map(|&(tagged, count)| Some((Edge::of(tagged)?, count)));
        let without = |left_out: Edge| -> Bins<S> {
            let kept = tagged.clone().filter(|((edge, _), _)| *edge != left_out);
            kept.map(|((_, index), count)| (index, count)).collect()
        };
        let (merged, floors) = (without(Edge::Lower), without(Edge::Upper));
        let upper_bound = tagged.clone().any(|((edge, _), count)| edge == Edge::Upper && count > 0);
        let floor = |percent| floors.percentile(percent).map_or(0.0, |found| found.seconds);
        let percentile = |percent| merged.percentile(percent).map(|found| found.seconds);
        let bin = |(index, count)| Bin {
            le: (index < S::OVERFLOW).then(|| S::upper_edge_sec(index)),
            count,
        };
        let bins: Vec<_> = merged.iter().map(bin).collect();
        Self {
            count: merged.count(),
            p50: percentile(50),
            p95: percentile(95),
            p99: percentile(99),
            upper_bound,
            at_least: upper_bound.then(|| Floors {
                p50: floor(50),
                p95: floor(95),
                p99: floor(99),
            }),
            overflow: bins.iter().filter(|bin| bin.le.is_none()).map(|bin| bin.count).sum(),
            bins,
        }
    }
}

/// Of the sessions that use the phase's runtime.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Coverage {
    /// Those that added at least one sample.
    sessions_with_bins: i64,
    /// Their own percentiles cannot be merged, so they add nothing.
    sessions_without_bins: i64,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Latency {
    phase: &'static str,
    by: Vec<String>,
    #[serde(flatten)]
    coverage: Coverage,
    /// The keys that have samples.
    rows: Vec<LatencyRow>,
}

#[derive(Serialize, ToSchema)]
struct LatencyRow {
    /// A value for each of `by`. Null is unknown.
    key: Vec<Value>,
    #[serde(flatten)]
    coverage: Coverage,
    #[serde(flatten)]
    histogram: Histogram,
}

/// Get percentiles from the merged bins of a phase
#[utoipa::path(
    get, path = "/api/v1/latency", tag = "aggregates", params(OfPhase, By, Filters),
    responses((status = OK, body = Latency, description = "A row for each key"), BadQuery),
)]
pub(super) async fn latency(scan: Scan, mut query: Query) -> Result<Json<Latency>, ApiError> {
    let phases = Phase::all().into_iter().map(|phase| (phase.name, phase));
    let (phase, by) = (query.choice("phase", phases, None)?, query.by()?);
    let filter = query.filter()?;

    let (mut rows, mut coverage) = (Vec::new(), Coverage::default());
    for samples in scan.samples(&filter, &by, phase).await? {
        coverage.sessions_with_bins += samples.with_bins;
        coverage.sessions_without_bins += samples.without_bins;
        if !samples.bins.is_empty() {
            rows.push(LatencyRow {
                key: samples.key,
                coverage: Coverage {
                    sessions_with_bins: samples.with_bins,
                    sessions_without_bins: samples.without_bins,
                },
                histogram: Histogram::new(phase.runtime, &samples.bins),
            });
        }
    }
    rows.sort_by_cached_key(|row| key_order(&row.key));
    Ok(Json(Latency { phase: phase.name, by: names(&by), coverage, rows }))
}

#[derive(Serialize, ToSchema)]
pub(super) struct UsageCounts {
    of: String,
    by: Vec<String>,
    /// Labels in their natural order. Zeros are left out.
    rows: Vec<UsageRow>,
}

#[derive(Serialize, ToSchema)]
struct UsageRow {
    /// Only if `daily`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(format = Date, nullable = false)]
    day: Option<String>,
    /// A value for each of `by`. Null is unknown.
    key: Vec<Value>,
    label: String,
    count: i64,
    /// The sessions whose count rose. The filter `counted=OF:LABEL` selects them.
    sessions: i64,
}

/// Add up one group of the sessions' counts
#[utoipa::path(
    get, path = "/api/v1/usage", tag = "aggregates",
    params(OfGroup, By, ("daily" = Option<bool>, Query, description = "Keep UTC days apart."), Filters),
    responses((status = OK, body = UsageCounts, description = "A row for each key and label"), BadQuery),
)]
pub(super) async fn usage(scan: Scan, mut query: Query) -> Result<Json<UsageCounts>, ApiError> {
    let (group, by) = (query.group_of_counts()?, query.by()?);
    let daily = query.choice("daily", [("true", true), ("false", false)], Some(false))?;
    let mut counts = scan.usage(&query.filter()?, &by, group.clone(), daily).await?;
    let labels = group.labels();
    counts.sort_by_cached_key(|row| {
        let place = labels.iter().take_while(|label| **label != row.label).count();
        (row.day, key_order(&row.key), place, row.label.clone())
    });
    let rows = counts.into_iter().map(|row| UsageRow {
        day: row.day.map(|day| day.to_string()),
        key: row.key,
        label: row.label,
        count: row.count,
        sessions: row.sessions,
    });
    Ok(Json(UsageCounts { of: group.name(), by: names(&by), rows: rows.collect() }))
}
