//! Counts and sums over the selected sessions: in all, by key, and by day.

use foldhash::HashSet;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::groups::Groups;
use super::scan::{Selection, Values, labels};
use super::{MAX_ROWS, at_most};
use crate::analytics::pack::{Column, Number, Span, Step, UNKNOWN, flags};
use crate::analytics::{Dimension, Filter};
use crate::session::{Amounts, Day, STATUSES};
use crate::store::error::retry_conflicts;
use crate::store::{Store, StoreError};

/// The fields of `Amounts`.
const AMOUNTS: usize = 5;

/// Keys that a breakdown may choose its rows from.
const MAX_BREAKDOWN_KEYS: usize = 100_000;

/// What every aggregate counts.
#[derive(Default, Serialize, ToSchema)]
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
#[derive(Default, Serialize, ToSchema)]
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

/// All that one key, or one key on one day, has gathered.
#[derive(Default)]
struct Tally {
    /// But for its amounts and its sessions with usage.
    totals: Totals,
    /// Each amount, and how many sessions reported it.
    sums: [i64; AMOUNTS],
    reporters: [i64; AMOUNTS],
    statuses: [i64; STATUSES.len()],
    /// Queued and active.
    peaks_above_unknown: [i64; 2],
    new_sessions: i64,
    gap_requests: i64,
}

impl Tally {
    /// Adds one session's step, of `Column::Amounts`. Returns its requests.
    ///
    /// Which sessions have which amounts is as good as random, so this does not branch on it.
    #[inline(always)]
    fn add_usage(&mut self, step: &Step) -> i64 {
        let mut increases = [0; AMOUNTS];
        for (position, increase) in increases.iter_mut().enumerate() {
            let end = step.end.value(position);
            // Nothing if it is unknown, or if a faulty sender's total fell.
            *increase = (end - step.base.map_or(0, |base| base.value(position).max(0))).max(0);
            self.sums[position] = self.sums[position].saturating_add(*increase);
            self.reporters[position] += i64::from(end != UNKNOWN);
        }
        let [requests, errors, ..] = increases;
        self.totals.sessions_with_errors += i64::from(errors > 0);
        self.totals.saturated_sessions += step.end.value(AMOUNTS);
        requests
    }

    fn into_summary(self) -> Summary {
        let [requests, errors, prompt_tokens, generated_tokens, reused_tokens] =
            std::array::from_fn(|at| (self.reporters[at] > 0).then_some(self.sums[at]));
        let [peak_queued_requests, peak_active_requests] =
            self.peaks_above_unknown.map(|peak| (peak > 0).then_some(peak + UNKNOWN));
        let [live, silent, exited] = self.statuses;
        let totals = Totals {
            sessions_with_usage: self.reporters[0],
            amounts: Amounts { requests, errors, prompt_tokens, generated_tokens, reused_tokens },
            ..self.totals
        };
        Summary { totals, live, silent, exited, peak_queued_requests, peak_active_requests }
    }
}

impl Store {
    pub(crate) async fn summary(&self, filter: &Filter) -> Result<Summary, StoreError> {
        Ok(self.breakdown(filter, &[]).await?.pop().unwrap_or_default().1)
    }

    /// In no order.
    pub(crate) async fn breakdown(
        &self,
        filter: &Filter,
        by: &[Dimension],
    ) -> Result<Vec<(Vec<Value>, Summary)>, StoreError> {
        let span = Span::whole(filter.days);
        let tallies = retry_conflicts(|| self.tally(filter, by, span, MAX_BREAKDOWN_KEYS)).await?;
        Ok(tallies.into_iter().map(|(_, key, tally)| (key, tally.into_summary())).collect())
    }

    pub(crate) async fn series(
        &self,
        filter: &Filter,
        by: &[Dimension],
    ) -> Result<Vec<DayTotals>, StoreError> {
        let span = Span::daily(filter.days);
        let tallies = retry_conflicts(|| self.tally(filter, by, span, MAX_ROWS)).await?;
        let row = |(day, key, tally): (_, _, Tally)| DayTotals {
            day,
            key,
            new_sessions: tally.new_sessions,
            gap_requests: tally.gap_requests,
            totals: tally.into_summary().totals,
        };
        Ok(tallies.into_iter().map(row).collect())
    }

    /// Each tally with its key, and its day or else the first of the span.
    async fn tally(
        &self,
        filter: &Filter,
        by: &[Dimension],
        span: Span,
        max_rows: usize,
    ) -> Result<Vec<(Day, Vec<Value>, Tally)>, StoreError> {
        let mut columns = vec![Column::Amounts];
        columns.extend(Column::behind(Dimension::deployment()));
        columns.extend([Number::FLAGS, Number::FIRST_DAY].map(Column::Number));
        if !span.is_daily {
            let now =
                [Number::LAST_SEEN, Number::INTERVAL, Number::PEAK_QUEUED, Number::PEAK_ACTIVE];
            columns.extend(now.map(Column::Number));
        }
        let mut scan = self.scan(filter, by, span, columns).await?;
        let mut tallies = Groups::<Tally>::new();
        let mut deployments = Values::default();
        // Each tally's position, with the number of a deployment that it has counted.
        let mut counted = HashSet::<(u32, u32)>::default();

        while let Some(Selection { pack, keys }) = scan.next().await? {
            let liveness = scan.liveness;
            let labels = labels(Dimension::deployment(), &pack, liveness)?;
            let mut deployment_of = deployments.numbering(&labels);
            let (all_flags, first_day) =
                (pack.numbers(Number::FLAGS)?, pack.numbers(Number::FIRST_DAY)?);
            let (last_seen, interval) =
                (pack.numbers(Number::LAST_SEEN)?, pack.numbers(Number::INTERVAL)?);
            let peaks = [pack.numbers(Number::PEAK_QUEUED)?, pack.numbers(Number::PEAK_ACTIVE)?];

            pack.series(&Column::Amounts)?.for_each_step(span, &keys, |key, step| {
                let (slot, day) = (step.slot, if span.is_daily { step.day } else { span.first });
                let (position, tally) = tallies.of(key, day);
                let (totals, bits) = (&mut tally.totals, all_flags.get(slot));
                let has = |flag| i64::from(bits & flag != 0);

                totals.sessions += 1;
                let deployment = deployment_of(slot);
                totals.deployments +=
                    i64::from(deployment == 0 || counted.insert((position as u32, deployment)));
                let is_new = i64::from(first_day.get(slot) >= day);
                tally.new_sessions += is_new;
                totals.starts += is_new * has(flags::IS_START);
                // In a series, an ending counts on the session's last day only.
                if step.is_last || !span.is_daily {
                    totals.startup_failures += has(flags::FAILED_TO_START);
                    totals.failed_exits += has(flags::EXITED_IN_FAILURE);
                }
                let requests = tally.add_usage(&step);

                if !span.is_daily {
                    let status = liveness.status(last_seen.get(slot), interval.known(slot));
                    tally.statuses[status] += 1;
                    for (highest, peak) in tally.peaks_above_unknown.iter_mut().zip(&peaks) {
                        *highest = (peak.get(slot) - UNKNOWN).max(*highest);
                    }
                } else if step.base.is_some_and(|base| Day(base.day()).leaves_gap_before(Day(day)))
                {
                    tally.gap_requests = tally.gap_requests.saturating_add(requests);
                }
            });
            at_most(max_rows, tallies.all.len())?;
        }
        let values = scan.finish().await?;
        Ok(tallies
            .all
            .into_iter()
            .map(|((key, day), tally)| (Day(day), values(key), tally))
            .collect())
    }

    /// The most sessions that ran at once on the filter's days, each from its first report to
    /// its last.
    pub(crate) async fn peak_sessions(&self, filter: &Filter) -> Result<i64, StoreError> {
        let (mut starts, mut ends) = retry_conflicts(|| self.lifetimes(filter)).await?;
        let sweeping = tokio::task::spawn_blocking(move || {
            starts.sort_unstable();
            ends.sort_unstable();
            // All had begun by the last day and none had ended before the first, so the peak is
            // on one of them.
            let running =
                |(begun, start): (usize, &i64)| begun - ends.partition_point(|end| end < start);
            (1..).zip(&starts).map(running).max().unwrap_or(0) as i64
        });
        sweeping.await.map_err(|_| StoreError::Busy)
    }

    /// When each selected session was first seen, and when last.
    async fn lifetimes(&self, filter: &Filter) -> Result<(Vec<i64>, Vec<i64>), StoreError> {
        let mut columns = Vec::from([Number::FIRST_SEEN, Number::LAST_SEEN].map(Column::Number));
        columns.extend(Selection::columns_for_reporting(filter));
        let mut scan = self.scan(filter, &[], Span::whole(filter.days), columns).await?;
        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        while let Some(selection) = scan.next().await? {
            let first_seen = selection.pack.numbers(Number::FIRST_SEEN)?;
            let last_seen = selection.pack.numbers(Number::LAST_SEEN)?;
            selection.for_each_reporting(filter, |slot| {
                starts.push(first_seen.get(slot));
                ends.push(last_seen.get(slot));
            })?;
        }
        scan.finish().await.map(|_| (starts, ends))
    }
}
