//! Which sessions reported on some days, and how much their usage grew on them.
//!
//! Usage is cumulative, so its increase is the last row up to the end of the days, less the last
//! row before their start: two rows a session at most, however many days there are.

use crate::session::{DAY_MS, Day, HOUR_MS};

/// UTC days, inclusive.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Days {
    pub(crate) from: Option<Day>,
    pub(crate) to: Option<Day>,
}

impl Days {
    /// Never the baseline, which is no day.
    fn first(self) -> i64 {
        self.from.map_or(Day::FIRST, |from| from.max(Day::FIRST)).0
    }

    pub(super) fn contain(self, day: &str) -> String {
        let last = self.to.map_or(i64::MAX, |to| to.0);
        format!("{day} >= {} AND {day} <= {last}", self.first())
    }

    /// Lets the index pass over the sessions that ended before these days.
    fn reported_since(self) -> String {
        let hour = self.from.map(|from| from.start_ms() / HOUR_MS);
        hour.map_or("TRUE".to_owned(), |hour| format!("s.last_hour >= {hour}"))
    }
}

/// Rows of `sessions s`, each over a span of days.
pub(super) struct Span {
    pub(super) tables: String,
    pub(super) condition: String,
    end: End,
    /// Whether `base` is joined: the row of `days` before the span.
    pub(super) has_base: bool,
    /// An expression for its first day.
    first_day: String,
    /// The day, if the span is one day of a series.
    pub(super) day: Option<&'static str>,
}

/// Where the totals at the end of a span are.
#[derive(PartialEq)]
enum End {
    Session,
    Day,
    /// In `closed` if the session reported after the span, and otherwise in the session.
    Either,
}

impl Span {
    /// The sessions that reported on `days`, for a query that needs no increase.
    pub(super) fn reporting(days: Days) -> Self {
        Self::new("sessions s", days.reported_since(), End::Session).within(days)
    }

    /// The same, for a walk in the order of ids, which another index would make sort each page.
    pub(super) fn reporting_by_id(days: Days) -> Self {
        Self::new("sessions s", format!("s.last_day >= {}", days.first()), End::Session)
            .within(days)
    }

    /// One row a session, over all of `days`.
    pub(super) fn whole(days: Days) -> Self {
        match days == Days::default() {
            true => Self::reporting(days),
            false => Self::reporting(days).with_base(&days.first().to_string(), ">="),
        }
    }

    /// One row for each of `days` on which a session reported: its last, and those before.
    pub(super) fn daily(days: Days) -> [Self; 2] {
        let on = |day, span: Self| Self {
            condition: format!("{} AND {}", span.condition, days.contain(day)),
            day: Some(day),
            ..span.with_base(day, "=")
        };
        let last = Self::new("sessions s", days.reported_since(), End::Session);
        let joined = "days closed JOIN sessions s ON s.id = closed.session";
        let closed = Self::new(joined, "TRUE".to_owned(), End::Day);
        [on("s.last_day", last), on("closed.day", closed)]
    }

    fn new(tables: &str, condition: String, end: End) -> Self {
        Self {
            tables: tables.to_owned(),
            condition,
            end,
            has_base: false,
            first_day: Day::FIRST.0.to_string(),
            day: None,
        }
    }

    /// Joins the last day up to the end of `days`, for sessions that went on after it.
    fn within(mut self, days: Days) -> Self {
        if let Some(Day(to)) = days.to {
            self.end = End::Either;
            self.tables += &format!(
                " LEFT JOIN days closed ON closed.session = \
                 CASE WHEN s.last_day > {to} THEN s.id END \
                 AND closed.next_day > {to} AND closed.day <= {to}"
            );
            self.condition += &format!(" AND {}", days.contain("coalesce(closed.day, s.last_day)"));
        }
        self
    }

    /// A column that both `sessions` and `days` have, at the end of the span.
    pub(super) fn at_end(&self, column: &str) -> String {
        match self.end {
            End::Session => format!("s.{column}"),
            End::Day => format!("closed.{column}"),
            End::Either => {
                format!("CASE WHEN closed.day IS NULL THEN s.{column} ELSE closed.{column} END")
            }
        }
    }

    /// Null if it was never reported, and 0 if a faulty sender's total fell.
    pub(super) fn increase(&self, column: &str) -> String {
        let end = self.at_end(column);
        match self.has_base {
            true => format!(
                "CASE WHEN {end} < base.{column} THEN 0 ELSE {end} - coalesce(base.{column}, 0) END"
            ),
            false => end,
        }
    }

    /// A condition: the session was first seen in the span.
    pub(super) fn has_beginning(&self) -> String {
        format!("s.first_seen_ms >= CAST({} AS BIGINT) * {DAY_MS}", self.first_day)
    }

    /// In a series, a session's ending counts on its last day only.
    pub(super) fn has_ending(&self) -> bool {
        self.end != End::Day
    }

    /// Joins the last day before `first_day`. The null key spares most sessions the look-up.
    fn with_base(mut self, first_day: &str, next_day: &str) -> Self {
        self.has_base = true;
        self.first_day = first_day.to_owned();
        self.tables += &format!(
            " LEFT JOIN days base ON base.session = \
             CASE WHEN s.first_seen_ms < s.last_day * {DAY_MS} THEN s.id END \
             AND base.next_day {next_day} {first_day} AND base.day < {first_day}"
        );
        self
    }
}
