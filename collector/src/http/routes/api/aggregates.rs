//! Totals over the selected sessions: in all, by key, and by day.

use std::cmp::Reverse;

use axum::Json;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::parameters::{By, Filters, RequiredBy};
use super::query_string::{Query, bad};
use super::{BadQuery, key_order, names};
use crate::analytics::{Scan, Summary, Totals};
use crate::http::error::ApiError;
use crate::session::{DAY_MS, Day, Days, format_moment};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Headline {
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    period: Period,
}

/// How much of the days asked for has passed.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Period {
    /// The collector's clock.
    #[schema(format = DateTime)]
    now: String,
    /// The days include today, which is not over.
    partial: bool,
    /// Null without `from`.
    #[schema(required)]
    elapsed_days: Option<f64>,
    /// What to compare with another period, since today is partial. Null without `from`.
    #[schema(required)]
    requests_per_day: Option<f64>,
}

impl Period {
    fn new(Days { from, to }: Days, now_ms: i64, requests: Option<i64>) -> Self {
        let today = Day::of(now_ms);
        let end_ms = to.map_or(now_ms, |to| now_ms.min(to.start_ms() + DAY_MS));
        let elapsed_days = from.map(|from| in_days((end_ms - from.start_ms()).max(0)));
        let rate = requests.zip(elapsed_days.filter(|days| *days > 0.0));
        Self {
            now: format_moment(now_ms),
            partial: from.is_none_or(|from| from <= today) && to.is_none_or(|to| to >= today),
            elapsed_days,
            requests_per_day: rate.map(|(requests, days)| requests as f64 / days),
        }
    }
}

/// Count sessions and their usage
#[utoipa::path(
    get, path = "/api/v1/summary", tag = "aggregates", params(Filters),
    responses((status = OK, body = Headline, description = "The totals"), BadQuery),
)]
pub(super) async fn summary(scan: Scan, query: Query) -> Result<Json<Headline>, ApiError> {
    let filter = query.filter()?;
    let summary = scan.summary(&filter).await?;
    let requests = summary.totals.amounts.requests;
    let period = Period::new(filter.days, Timestamp::now().as_millisecond(), requests);
    Ok(Json(Headline { summary, period }))
}

fn in_days(span_ms: i64) -> f64 {
    span_ms as f64 / DAY_MS as f64
}

#[derive(Serialize, ToSchema)]
pub(super) struct Breakdown {
    by: Vec<String>,
    /// Most sessions first.
    rows: Vec<BreakdownRow>,
    /// There are more rows than `limit`.
    truncated: bool,
}

#[derive(Serialize, ToSchema)]
struct BreakdownRow {
    /// A value for each of `by`. Null is unknown.
    key: Vec<Value>,
    #[serde(flatten)]
    summary: Summary,
}

/// Count sessions and their usage, by one or two dimensions
#[utoipa::path(
    get, path = "/api/v1/breakdown", tag = "aggregates",
    params(
        RequiredBy,
        ("limit" = Option<u32>, Query, minimum = 1, maximum = 10000, description = "10000 if absent."),
        Filters,
    ),
    responses((status = OK, body = Breakdown, description = "A row for each key"), BadQuery),
)]
pub(super) async fn breakdown(scan: Scan, mut query: Query) -> Result<Json<Breakdown>, ApiError> {
    let (by, limit) = (query.by()?, query.limit(1..=10_000, 10_000)?);
    let filter = query.filter()?;
    if by.is_empty() {
        return Err(bad("by", "`by` is required: one dimension, or two with a comma between"));
    }
    let mut rows = scan.breakdown(&filter, &by).await?;
    rows.sort_by_cached_key(|(key, row)| (Reverse(row.totals.sessions), key_order(key)));
    let truncated = rows.len() > limit;
    let rows = rows.into_iter().take(limit);
    Ok(Json(Breakdown {
        by: names(&by),
        rows: rows.map(|(key, row)| BreakdownRow { key, summary: row }).collect(),
        truncated,
    }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Series {
    by: Vec<String>,
    #[schema(format = Date)]
    today: String,
    /// How much of today has passed, from 0 to 1.
    today_elapsed: f64,
    /// Oldest first. A day on which no session reported has no row.
    rows: Vec<SeriesRow>,
}

/// A start counts on its session's first day, and an exit on its last.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct SeriesRow {
    #[schema(format = Date)]
    day: String,
    /// A value for each of `by`. Null is unknown.
    key: Vec<Value>,
    #[serde(flatten)]
    totals: Totals,
    /// Sessions that were first seen on this day.
    new_sessions: i64,
    /// The part of `requests` that built up over days without a report.
    gap_requests: i64,
    /// The day is not over.
    partial: bool,
}

/// Count sessions and the increase in their usage, by UTC day
#[utoipa::path(
    get, path = "/api/v1/series", tag = "aggregates", params(By, Filters),
    responses((status = OK, body = Series, description = "A row for each day and key"), BadQuery),
)]
pub(super) async fn series(scan: Scan, mut query: Query) -> Result<Json<Series>, ApiError> {
    let by = query.by()?;
    let mut rows = scan.series(&query.filter()?, &by).await?;
    rows.sort_by_cached_key(|row| (row.day, key_order(&row.key)));
    let now_ms = Timestamp::now().as_millisecond();
    let today = Day::of(now_ms);
    let rows = rows.into_iter().map(|row| SeriesRow {
        day: row.day.to_string(),
        key: row.key,
        totals: row.totals,
        new_sessions: row.new_sessions,
        gap_requests: row.gap_requests,
        partial: row.day >= today,
    });
    Ok(Json(Series {
        by: names(&by),
        today: today.to_string(),
        today_elapsed: in_days(now_ms - today.start_ms()),
        rows: rows.collect(),
    }))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Concurrency {
    /// A session runs from its first report to its last.
    peak_sessions: i64,
}

/// Count the most sessions that ran at once
#[utoipa::path(
    get, path = "/api/v1/concurrency", tag = "aggregates", params(Filters),
    responses((status = OK, body = Concurrency, description = "The peak"), BadQuery),
)]
pub(super) async fn concurrency(scan: Scan, query: Query) -> Result<Json<Concurrency>, ApiError> {
    let peak_sessions = scan.peak_sessions(&query.filter()?).await?;
    Ok(Json(Concurrency { peak_sessions }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quarter_of_yesterdays_requests_by_six_is_no_fall() {
        let (yesterday, today) = (Day(20_000), Day(20_001));
        let at_six = |day, requests| {
            let (from, to) = (Some(day), Some(day));
            let period =
                Period::new(Days { from, to }, today.start_ms() + DAY_MS / 4, Some(requests));
            (period.requests_per_day, period.partial)
        };
        assert_eq!(at_six(yesterday, 240), (Some(240.0), false));
        assert_eq!(at_six(today, 60), (Some(240.0), true));
    }
}
