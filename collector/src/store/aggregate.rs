//! Counts and sums over the selected sessions: in all, by key, and by day.

use hushbeat_schemas::{DisaggRole, Vocabulary};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::select::Selection;
use super::span::{Days, Span};
use super::sql::{Row, Sql, labels};
use super::{Dimension, Filter, Store, StoreError};
use crate::session::{Amounts, Day, FAILURES, STATUSES};

/// Rows that a query may return, so that no answer outgrows memory. One more is fetched, to tell.
pub(crate) const MAX_ROWS: usize = 50_000;

/// What every aggregate counts.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Totals {
    /// Engine processes that reported. They are not users.
    pub(crate) sessions: i64,
    /// Distinct deployment ids, plus the sessions that have none.
    deployments: i64,
    /// Sessions that report requests and errors at all.
    sessions_with_usage: i64,
    sessions_with_errors: i64,
    /// Sessions with a counter at its limit, which makes requests and errors lower bounds.
    saturated_sessions: i64,
    /// Sessions that began on these days, and reached serving or failed before it.
    starts: i64,
    /// Exits that are not clean, in a phase before serving.
    startup_failures: i64,
    /// Exits by an exception, a worker's failure or a timeout, in any phase.
    failed_exits: i64,
    #[serde(flatten)]
    pub(crate) amounts: Amounts,
}

/// Totals, and how the sessions stand now.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    #[serde(flatten)]
    pub(crate) totals: Totals,
    live: i64,
    /// Sessions that stopped reporting without an exit. How they ended is unknown.
    silent: i64,
    exited: i64,
    /// The highest of any one session. Peaks cannot be added.
    #[schema(required)]
    peak_queued_requests: Option<i64>,
    /// Likewise.
    #[schema(required)]
    peak_active_requests: Option<i64>,
}

pub(crate) struct DayTotals {
    pub(crate) day: Day,
    pub(crate) key: Vec<Value>,
    pub(crate) totals: Totals,
    pub(crate) new_sessions: i64,
    pub(crate) gap_requests: i64,
}

/// A condition on `sessions s`: its requests are not also those of a generation server.
pub(super) fn counts_requests() -> String {
    use DisaggRole::{Context, Coordinator, ServerCoordinator};
    role_is_not(&[Context, Coordinator, ServerCoordinator])
}

/// Likewise for errors. A coordinator reports those that no generation server saw.
pub(super) fn counts_errors() -> String {
    role_is_not(&[DisaggRole::Context])
}

fn role_is_not(roles: &[DisaggRole]) -> String {
    let roles = labels(roles.iter().map(|role| role.label()));
    format!("(s.disagg_role IS NULL OR s.disagg_role NOT IN {roles})")
}

/// As a float, which is exact up to 2^53 and, unlike an integer, cannot fail by overflowing.
pub(super) fn sum(of: &str) -> String {
    format!("sum(CAST({of} AS DOUBLE PRECISION))")
}

pub(super) fn take_sum(row: &mut Row) -> Result<Option<i64>, StoreError> {
    Ok(row.take::<Option<f64>>()?.map(|sum| sum as i64))
}

pub(super) fn count_where(condition: &str) -> String {
    format!("count(CASE WHEN {condition} THEN 1 END)")
}

/// One session's share of the totals over a span.
fn session_columns(span: &Span) -> String {
    let amount = |column: &str, counts: String| {
        let increase = span.increase(column);
        format!("({increase}) * CASE WHEN {counts} THEN 1 ELSE 0 END AS {column}")
    };
    let ending = |column| match span.has_ending() {
        true => format!("s.{column}"),
        false => format!("CAST(NULL AS TEXT) AS {column}"),
    };
    let columns = [
        "s.deployment".to_owned(),
        format!("{} AS saturated", span.at_end("saturated")),
        format!("{} AS is_new", span.has_beginning()),
        "(s.stage = 'serving' OR s.outcome = 'startup_failure') AS is_start".to_owned(),
        ending("outcome"),
        ending("termination_kind"),
        amount("requests", counts_requests()),
        amount("errors", counts_errors()),
        amount("prompt_tokens", counts_requests()),
        amount("generated_tokens", counts_requests()),
        amount("reused_tokens", counts_requests()),
    ];
    columns.join(", ")
}

impl Totals {
    /// Of `session_columns`, in the order that `take` reads.
    fn columns() -> String {
        let failures = labels(FAILURES.map(Vocabulary::label));
        let columns = [
            "count(*)".to_owned(),
            "count(DISTINCT deployment) + count(*) - count(deployment)".to_owned(),
            "count(requests)".to_owned(),
            count_where("errors > 0"),
            count_where("saturated = 1"),
            count_where("is_new AND is_start"),
            count_where("outcome = 'startup_failure'"),
            count_where(&format!("termination_kind IN {failures}")),
            sum("requests"),
            sum("errors"),
            sum("prompt_tokens"),
            sum("generated_tokens"),
            sum("reused_tokens"),
        ];
        columns.join(", ")
    }

    fn take(row: &mut Row) -> Result<Self, StoreError> {
        Ok(Self {
            sessions: row.take()?,
            deployments: row.take()?,
            sessions_with_usage: row.take()?,
            sessions_with_errors: row.take()?,
            saturated_sessions: row.take()?,
            starts: row.take()?,
            startup_failures: row.take()?,
            failed_exits: row.take()?,
            amounts: Amounts {
                requests: take_sum(row)?,
                errors: take_sum(row)?,
                prompt_tokens: take_sum(row)?,
                generated_tokens: take_sum(row)?,
                reused_tokens: take_sum(row)?,
            },
        })
    }
}

/// `SELECT keys, {aggregates} FROM ({rows}) GROUP BY keys`
pub(super) fn grouped(keys: &[String], aggregates: &str, rows: Vec<Sql>) -> Sql {
    let (select, grouping) = match keys.join(", ") {
        none if none.is_empty() => (none, String::new()),
        keys => (format!("{keys},"), format!("GROUP BY {keys}")),
    };
    Sql::join(rows, "UNION ALL")
        .between(&format!("SELECT {select} {aggregates} FROM ("), &format!(") selected {grouping}"))
}

fn summaries(selection: &Selection, days: Days) -> Sql {
    let span = Span::whole(days);
    let (shared, status) = (session_columns(&span), selection.status());
    let columns = format!("{shared}, {status} AS status, s.peak_queued, s.peak_active");
    let rows = selection.rows(&span, &columns, "", "TRUE");
    let statuses = STATUSES.map(|status| count_where(&format!("status = '{status}'")));
    let (totals, statuses) = (Totals::columns(), statuses.join(", "));
    let aggregates = format!("{totals}, {statuses}, max(peak_queued), max(peak_active)");
    grouped(&selection.key_names(false), &aggregates, vec![rows])
}

fn take_summary(row: &mut Row) -> Result<Summary, StoreError> {
    Ok(Summary {
        totals: Totals::take(row)?,
        live: row.take()?,
        silent: row.take()?,
        exited: row.take()?,
        peak_queued_requests: row.take()?,
        peak_active_requests: row.take()?,
    })
}

impl Store {
    pub(crate) async fn summary(&self, filter: &Filter) -> Result<Summary, StoreError> {
        let select = summaries(&self.select(filter), filter.days);
        let summary = self.database.query(select, take_summary).await?.pop();
        Ok(summary.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The `limit` keys with the most sessions.
    pub(crate) async fn breakdown(
        &self,
        filter: &Filter,
        by: &[Dimension],
        limit: usize,
    ) -> Result<Vec<(Vec<Value>, Summary)>, StoreError> {
        let selection = self.select(filter).by(by);
        let keys = selection.key_names(false).join(", ");
        let order = format!("ORDER BY count(*) DESC, {keys} LIMIT {limit}");
        let read = |row: &mut Row| Ok((selection.take_key(row)?, take_summary(row)?));
        self.database.query(summaries(&selection, filter.days).between("", &order), read).await
    }

    pub(crate) async fn series(
        &self,
        filter: &Filter,
        by: &[Dimension],
    ) -> Result<Vec<DayTotals>, StoreError> {
        let selection = self.select(filter).by(by);
        let rows = Span::daily(filter.days).map(|span| {
            let after_gap = "(base.day >= 0 AND base.day + 1 < base.next_day) AS after_gap";
            let columns = format!("{}, {after_gap}", session_columns(&span));
            selection.rows(&span, &columns, "", "TRUE")
        });
        let gap_requests = sum("CASE WHEN after_gap THEN requests END");
        let aggregates =
            format!("{}, {}, {gap_requests}", Totals::columns(), count_where("is_new"));
        let select = grouped(&selection.key_names(true), &aggregates, rows.into());
        let read = |row: &mut Row| {
            Ok(DayTotals {
                day: Day(row.take()?),
                key: selection.take_key(row)?,
                totals: Totals::take(row)?,
                new_sessions: row.take()?,
                gap_requests: take_sum(row)?.unwrap_or(0),
            })
        };
        self.database.query(limited(&select), read).await
    }

    /// The most sessions that ran at once on the filter's days, each from its first report to
    /// its last.
    pub(crate) async fn peak_sessions(&self, filter: &Filter) -> Result<i64, StoreError> {
        let sessions = self.select(filter).sessions(&Span::reporting(filter.days));
        // All had begun by the last day and none had ended before the first, so the peak is on one.
        let starts = sessions.between("SELECT s.first_seen_ms AS moment, 1 AS step", "");
        let ends = sessions.between("SELECT s.last_seen_ms + 1, -1", "");
        let select = Sql::join([starts, ends], "UNION ALL").between(
            "SELECT CAST(coalesce(max(running), 0) AS BIGINT) FROM (\
             SELECT sum(step) OVER (ORDER BY moment) AS running FROM (",
            ") steps) moments",
        );
        Ok(self.database.query(select, Row::take).await?.pop().unwrap_or(0))
    }
}

pub(super) fn limited(select: &Sql) -> Sql {
    select.between("", &format!("LIMIT {}", MAX_ROWS + 1))
}
