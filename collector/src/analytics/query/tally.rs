//! What each session adds to the totals, and the totals that it adds up to.

use std::rc::Rc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::analytics::scan::Frame;
use crate::analytics::segment::{AMOUNTS, Column, Flag, Number, PEAKS, SATURATED, UNKNOWN};
use crate::session::{Amounts, Day};
use crate::store::StoreError;

/// What every aggregate counts.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Totals {
    /// Engine processes that reported. They are not users.
    pub(crate) sessions: i64,
    /// Distinct deployment ids, plus the sessions that have none.
    pub(crate) deployments: i64,
    /// Sessions that report requests and errors at all.
    sessions_with_usage: i64,
    sessions_with_errors: i64,
    /// Sessions with a counter at its limit, which makes requests and errors lower bounds.
    saturated_sessions: i64,
    /// Sessions that began on these days, and are known to have tried to start.
    starts: i64,
    /// Exits before serving that are neither clean nor by a signal.
    startup_failures: i64,
    /// Exits by an exception, a worker's failure or a timeout, in any phase.
    failed_exits: i64,
    unobserved: Unobserved,
    held_back: HeldBack,
    #[serde(flatten)]
    pub(crate) amounts: Amounts,
}

/// Sessions that cannot see a measure of LLM usage, or not all of it. With any, its total is a
/// lower bound.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Unobserved {
    requests: i64,
    errors: i64,
    cancellations: i64,
    tokens: i64,
    reused_tokens: i64,
}

/// Sessions whose level holds usage back. With any, every total of usage is a lower bound.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct HeldBack {
    /// They send usage in batches of 50 requests or more, with tokens rounded down.
    coarse: i64,
    /// They send no usage.
    inventory: i64,
}

/// Totals, and how the sessions stand now.
#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    #[serde(flatten)]
    pub(crate) totals: Totals,
    pub(crate) live: i64,
    /// The live sessions whose next report is not overdue.
    reporting_now: i64,
    /// Sessions that stopped reporting without an exit. How they ended is unknown.
    pub(crate) silent: i64,
    pub(crate) exited: i64,
    /// Starts that a signal stopped, or that went silent while loading.
    unfinished_starts: i64,
    /// The highest of any one session. Peaks cannot be added.
    #[schema(required)]
    peak_queued_requests: Option<i64>,
    /// Likewise.
    #[schema(required)]
    peak_active_requests: Option<i64>,
}

/// One session, over a query's days or over one day of a series.
struct Observed {
    flags: i64,
    /// It was first seen on these days.
    is_new: bool,
    /// It has not reported since. An ending counts only then, so a closed period stays as it was.
    is_last: bool,
    /// A position in `STATUSES`.
    status: u8,
    is_reporting: bool,
    has_deployment: bool,
    is_saturated: bool,
    /// Each amount's increase, unless the session does not report it.
    increases: [Option<u64>; AMOUNTS.len()],
}

macro_rules! session_counts {
    (|$session:ident| $($name:ident: $is_counted:expr,)+) => {
        #[derive(Clone, Copy)]
        pub(super) enum Count { $($name),+ }

        const COUNTS: usize = [$(Count::$name),+].len();

        #[inline(always)]
        fn counts_of($session: &Observed) -> [u8; COUNTS] {
            [$(u8::from($is_counted)),+]
        }
    };
}

// `&` and not `&&`: which sessions count is as good as random, and a branch would be slow.
session_counts! { |s|
    Sessions: true,
    New: s.is_new,
    WithoutDeployment: !s.has_deployment,
    WithUsage: s.increases[0].is_some(),
    KnowErrors: s.increases[1].is_some(),
    KnowPromptTokens: s.increases[2].is_some(),
    KnowGeneratedTokens: s.increases[3].is_some(),
    KnowReusedTokens: s.increases[4].is_some(),
    WithErrors: s.increases[1] > Some(0),
    Saturated: s.is_saturated,
    Starts: s.is_new & Flag::IsStart.is_in(s.flags),
    StartupFailures: s.is_last & Flag::FailedToStart.is_in(s.flags),
    FailedExits: s.is_last & Flag::ExitedInFailure.is_in(s.flags),
    UnfinishedStarts: s.is_last
        & (Flag::WasStoppedStarting.is_in(s.flags) | Flag::IsLoading.is_in(s.flags) & (s.status == 1)),
    LackRequests: Flag::LacksRequests.is_in(s.flags),
    LackErrors: Flag::LacksErrors.is_in(s.flags),
    LackCancellations: Flag::LacksCancellations.is_in(s.flags),
    LackTokens: Flag::LacksTokens.is_in(s.flags),
    LackReusedTokens: Flag::LacksReusedTokens.is_in(s.flags),
    Coarse: Flag::IsCoarse.is_in(s.flags),
    Inventory: Flag::IsInventory.is_in(s.flags),
    Live: s.status == 0,
    ReportingNow: s.is_reporting,
    Silent: s.status == 1,
    Exited: s.status == 2,
}

/// The amounts, and then the requests that built up over a gap.
const SUMS: usize = AMOUNTS.len() + 1;

/// What one row of a frame adds to its group. Every query of the frame shares it.
pub(super) struct Contribution {
    sums: [u64; SUMS],
    peaks: [i64; PEAKS.len()],
    counts: [u8; COUNTS],
}

impl Contribution {
    pub(super) fn is(&self, count: Count) -> bool {
        self.counts[count as usize] == 1
    }

    pub(super) fn requests(&self) -> u64 {
        self.sums[0]
    }

    pub(super) fn errors(&self) -> u64 {
        self.sums[1]
    }

    pub(super) fn generated_tokens(&self) -> u64 {
        self.sums[3]
    }

    pub(super) fn of_rows(frame: &Frame) -> Result<Rc<Vec<Self>>, StoreError> {
        frame.shared("contributions".to_owned(), || {
            let loaded = [frame.ends.load(&Column::Amounts)?, frame.bases.load(&Column::Amounts)?];
            let (end_cells, base_cells) = (loaded[0].decode()?, loaded[1].decode()?);
            let (ends, bases) =
                (frame.ends.reader(&end_cells, AMOUNTS), frame.bases.reader(&base_cells, AMOUNTS));
            let (saturated, peaks) =
                (frame.ends.reader(&end_cells, [SATURATED]), frame.ends.reader(&end_cells, PEAKS));
            let (flags, first_days) =
                (frame.numbers(Number::FLAGS)?, frame.numbers(Number::FIRST_DAY)?);
            let deployments = frame.numbers(Number::DEPLOYMENT_HASH)?;
            // A series shows neither these nor the peaks.
            let (statuses, reporting) = match frame.span.is_daily {
                true => Default::default(),
                false => (frame.statuses()?, frame.reporting_now()?),
            };
            let contribution = |row: usize| {
                let (flags, days) = (flags[row], frame.days.get(row));
                let (ends, bases) = (ends(row), bases(row));
                let increases = std::array::from_fn(|amount| {
                    let (end, base) = (ends[amount], bases[amount]);
                    // What another session also reports is zero here, so that it counts once.
                    let counts =
                        if amount == 1 { Flag::CountsErrors } else { Flag::CountsRequests };
                    // Nothing if a faulty sender's total fell.
                    let increase = (end - base.max(0)).max(0) * i64::from(counts.is_in(flags));
                    (end != UNKNOWN).then_some(increase as u64)
                });
                let session = Observed {
                    flags,
                    is_new: first_days[row] >= days.map_or(frame.span.first, |days| days.0.into()),
                    is_last: frame.is_last(row),
                    status: statuses.get(row).copied().unwrap_or_default(),
                    is_reporting: reporting.get(row).copied().unwrap_or_default(),
                    has_deployment: deployments[row] != UNKNOWN,
                    is_saturated: saturated(row) != [UNKNOWN],
                    increases,
                };
                let follows_gap = days.is_some_and(|(day, base)| {
                    Day((*base).into()).leaves_gap_before(Day((*day).into()))
                });
                let gap_requests = increases[0].filter(|_| follows_gap);
                Self {
                    sums: std::array::from_fn(|at| {
                        increases.get(at).unwrap_or(&gap_requests).unwrap_or(0)
                    }),
                    peaks: if days.is_some() { [UNKNOWN; PEAKS.len()] } else { peaks(row) },
                    counts: counts_of(&session),
                }
            };
            Ok((0..frame.len()).map(contribution).collect())
        })
    }
}

/// All that one group has gathered.
#[derive(Clone)]
pub(super) struct Tally {
    sums: [u64; SUMS],
    peaks: [i64; PEAKS.len()],
    counts: [u32; COUNTS],
    pub(super) deployment_ids: i64,
}

impl Tally {
    pub(super) const EMPTY: Self = Self {
        sums: [0; SUMS],
        peaks: [UNKNOWN; PEAKS.len()],
        counts: [0; COUNTS],
        deployment_ids: 0,
    };

    #[inline(always)]
    pub(super) fn add(&mut self, row: &Contribution) {
        self.sums.iter_mut().zip(row.sums).for_each(|(sum, more)| *sum = sum.saturating_add(more));
        self.peaks.iter_mut().zip(row.peaks).for_each(|(peak, other)| *peak = other.max(*peak));
        self.counts.iter_mut().zip(row.counts).for_each(|(count, one)| *count += u32::from(one));
    }

    pub(super) fn count(&self, count: Count) -> i64 {
        self.counts[count as usize].into()
    }

    fn sum(&self, position: usize) -> i64 {
        self.sums[position].try_into().unwrap_or(i64::MAX)
    }

    pub(super) fn gap_requests(&self) -> i64 {
        self.sum(AMOUNTS.len())
    }

    pub(super) fn summary(&self) -> Summary {
        let amount = |position, reporters| (self.count(reporters) > 0).then(|| self.sum(position));
        let [peak_queued_requests, peak_active_requests] =
            self.peaks.map(|peak| (peak != UNKNOWN).then_some(peak));
        let totals = Totals {
            sessions: self.count(Count::Sessions),
            deployments: self.count(Count::WithoutDeployment) + self.deployment_ids,
            sessions_with_usage: self.count(Count::WithUsage),
            sessions_with_errors: self.count(Count::WithErrors),
            saturated_sessions: self.count(Count::Saturated),
            starts: self.count(Count::Starts),
            startup_failures: self.count(Count::StartupFailures),
            failed_exits: self.count(Count::FailedExits),
            unobserved: Unobserved {
                requests: self.count(Count::LackRequests),
                errors: self.count(Count::LackErrors),
                cancellations: self.count(Count::LackCancellations),
                tokens: self.count(Count::LackTokens),
                reused_tokens: self.count(Count::LackReusedTokens),
            },
            held_back: HeldBack {
                coarse: self.count(Count::Coarse),
                inventory: self.count(Count::Inventory),
            },
            amounts: Amounts {
                requests: amount(0, Count::WithUsage),
                errors: amount(1, Count::KnowErrors),
                prompt_tokens: amount(2, Count::KnowPromptTokens),
                generated_tokens: amount(3, Count::KnowGeneratedTokens),
                reused_tokens: amount(4, Count::KnowReusedTokens),
            },
        };
        let [live, silent, exited] =
            [Count::Live, Count::Silent, Count::Exited].map(|status| self.count(status));
        let unfinished_starts = self.count(Count::UnfinishedStarts);
        Summary {
            totals,
            live,
            reporting_now: self.count(Count::ReportingNow),
            silent,
            exited,
            unfinished_starts,
            peak_queued_requests,
            peak_active_requests,
        }
    }
}
