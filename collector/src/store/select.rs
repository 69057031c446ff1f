//! From a filter to SQL: which sessions, under which keys, and with which increase.
//!
//! Every query reads sessions through here. Usage is cumulative, so its increase over some days
//! is the last row up to their end, less the last row before their start: two rows a session at
//! most, however many days there are.

use serde_json::Value;

use super::dimension::{Dimension, Source};
use super::sql::{Param, Row, Sql};
use super::{Store, StoreError, parts};
use crate::session::{
    DAY_MS, Day, HOUR_MS, Liveness, MISSED_INTERVALS, PartKind, STATUSES, canonical_text,
};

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
}

#[derive(Clone, Default)]
pub(crate) struct Filter {
    pub(crate) days: Days,
    /// Each dimension, with the values of which it must have one. An empty value is unknown.
    pub(crate) terms: Vec<(Dimension, Vec<String>)>,
    /// Lower-case hexadecimal digits.
    pub(crate) id_prefix: Option<String>,
}

pub(super) struct Selection<'a> {
    filter: &'a Filter,
    liveness: Liveness,
    by: &'a [Dimension],
}

/// Rows of `sessions s`, each over a span of days.
pub(super) struct Span {
    tables: String,
    condition: String,
    end: End,
    /// Whether `base` is joined: the row of `days` before the span.
    pub(super) has_base: bool,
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

    /// In a series, a session's ending counts on its last day only.
    pub(super) fn has_ending(&self) -> bool {
        self.end != End::Day
    }

    /// Joins the last day before `first_day`. The null key spares most sessions the look-up.
    fn with_base(mut self, first_day: &str, next_day: &str) -> Self {
        self.has_base = true;
        self.tables += &format!(
            " LEFT JOIN days base ON base.session = \
             CASE WHEN s.first_seen_ms < s.last_day * {DAY_MS} THEN s.id END \
             AND base.next_day {next_day} {first_day} AND base.day < {first_day}"
        );
        self
    }
}

impl Store {
    pub(super) fn select<'a>(&self, filter: &'a Filter) -> Selection<'a> {
        Selection {
            filter,
            liveness: self.liveness(),
            by: &[],
        }
    }
}

impl<'a> Selection<'a> {
    pub(super) fn by(self, by: &'a [Dimension]) -> Self {
        Self { by, ..self }
    }

    /// `FROM … WHERE …`, with a row of `sessions s` for each selected session.
    pub(super) fn sessions(&self) -> Sql {
        let span = self.reporting();
        let mut sql = Sql::new(format!("FROM {} WHERE {}", span.tables, span.condition), []);
        sql.append(self.terms());
        sql
    }

    /// The sessions that reported on the filter's days.
    pub(super) fn reporting(&self) -> Span {
        let days = self.filter.days;
        let mut span = Span {
            tables: "sessions s".to_owned(),
            condition: self.reported_since(),
            end: End::Session,
            has_base: false,
            day: None,
        };
        if let Some(Day(to)) = days.to {
            span.end = End::Either;
            span.tables += &format!(
                " LEFT JOIN days closed ON closed.session = CASE WHEN s.last_day > {to} THEN s.id END \
                 AND closed.next_day > {to} AND closed.day <= {to}"
            );
            span.condition += &format!(" AND {}", days.contain("coalesce(closed.day, s.last_day)"));
        }
        span
    }

    /// One row a session, over all of the filter's days.
    pub(super) fn whole(&self) -> Vec<Span> {
        let (days, span) = (self.filter.days, self.reporting());
        match days == Days::default() {
            true => vec![span],
            false => vec![span.with_base(&days.first().to_string(), ">=")],
        }
    }

    /// One row for each day on which a session reported.
    pub(super) fn daily(&self) -> Vec<Span> {
        let closed = "days closed JOIN sessions s ON s.id = closed.session";
        let spans = [
            (
                "sessions s",
                End::Session,
                "s.last_day",
                self.reported_since(),
            ),
            (closed, End::Day, "closed.day", "TRUE".to_owned()),
        ];
        let spans = spans.map(|(tables, end, day, condition)| {
            let span = Span {
                tables: tables.to_owned(),
                condition: format!("{condition} AND {}", self.filter.days.contain(day)),
                end,
                has_base: false,
                day: Some(day),
            };
            span.with_base(day, "=")
        });
        spans.into()
    }

    fn reported_since(&self) -> String {
        let from = self.filter.days.from;
        let hour = from.map(|from| from.start_ms() / HOUR_MS);
        hour.map_or("TRUE".to_owned(), |hour| format!("s.last_hour >= {hour}"))
    }

    /// `SELECT keys, {columns} FROM span{beside} WHERE filter AND {condition}`. The keys are
    /// named as `key_names` says.
    pub(super) fn rows(&self, span: &Span, columns: &str, beside: &str, condition: &str) -> Sql {
        let mut joins = Sql::default();
        let day = span.day.map(str::to_owned);
        let values = self.by.iter().map(|by| self.value(&by.source, &mut joins));
        let values: Vec<_> = day.into_iter().chain(values).collect();
        let keys = values.iter().zip(self.key_names(span.day.is_some()));
        let keys: String = keys
            .map(|(value, name)| format!("{value} AS {name}, "))
            .collect();
        let mut sql = joins.between(
            &format!("SELECT {keys}{columns} FROM {}", span.tables),
            &format!("{beside} WHERE {} AND {condition}", span.condition),
        );
        sql.append(self.terms());
        sql
    }

    /// The day first, if the rows are daily.
    pub(super) fn key_names(&self, daily: bool) -> Vec<String> {
        let keys = (0..self.by.len()).map(|position| format!("key{position}"));
        daily
            .then(|| "on_day".to_owned())
            .into_iter()
            .chain(keys)
            .collect()
    }

    /// Reads the keys of `by`.
    pub(super) fn take_key(&self, row: &mut Row) -> Result<Vec<Value>, StoreError> {
        let value = |dimension: &Dimension| match (row.take::<Option<String>>()?, &dimension.source)
        {
            (None, _) => Ok(Value::Null),
            (Some(text), Source::Text(_) | Source::Status) => Ok(Value::String(text)),
            (Some(json), Source::Json(_) | Source::Facts(_)) => Ok(serde_json::from_str(&json)?),
        };
        self.by.iter().map(value).collect()
    }

    pub(super) fn status(&self) -> String {
        let [live, silent, exited] = STATUSES;
        let by_rule = format!("{MISSED_INTERVALS} * s.interval_ms");
        let patience = self
            .liveness
            .silent_after_ms
            .map_or(by_rule, |ms| ms.to_string());
        format!(
            "CASE WHEN s.outcome IS NOT NULL THEN '{exited}' \
             WHEN {} - s.last_seen_ms > {patience} THEN '{silent}' ELSE '{live}' END",
            self.liveness.now_ms
        )
    }

    /// An expression for a dimension's value, which may need more `joins`.
    fn value(&self, source: &Source, joins: &mut Sql) -> String {
        match source {
            Source::Text(expression) => expression.clone(),
            Source::Json(column) => (*column).to_owned(),
            Source::Status => self.status(),
            Source::Facts(facts) => {
                let values = facts.iter().map(|(kind, name)| {
                    let (fact, part) =
                        (format!("fact{}", joins.params.len()), parts::column(*kind));
                    let on = format!("{fact}.dimension = ? AND {fact}.part = s.{part}");
                    let join = format!("LEFT JOIN facts {fact} ON {on}");
                    joins.append(Sql::new(join, [name.as_str().into()]));
                    format!("{fact}.value, ")
                });
                format!("coalesce({}NULL)", values.collect::<String>())
            }
        }
    }

    /// `AND …` for each of the filter's terms.
    fn terms(&self) -> Sql {
        let mut terms = Sql::default();
        for (dimension, values) in &self.filter.terms {
            terms.append(self.term(&dimension.source, values).between("AND (", ")"));
        }
        if let Some(prefix) = &self.filter.id_prefix {
            let bounds = ["0", "f"].map(|digit| prefix.clone() + &digit.repeat(32 - prefix.len()));
            terms.append(Sql::new(
                "AND s.id BETWEEN ? AND ?",
                bounds.map(Param::from),
            ));
        }
        terms
    }

    fn term(&self, source: &Source, values: &[String]) -> Sql {
        let wants_unknown = values.iter().any(String::is_empty);
        let sought: Vec<Param> = match source {
            Source::Text(_) | Source::Status => values.iter().map(|v| Param::sought(v)).collect(),
            Source::Json(_) | Source::Facts(_) => values.iter().flat_map(|v| as_json(v)).collect(),
        };
        if let Source::Facts(facts) = source {
            return facts_term(facts, &sought, wants_unknown);
        }
        let value = self.value(source, &mut Sql::default());
        let or_unknown = if wants_unknown {
            format!("OR {value} IS NULL")
        } else {
            String::new()
        };
        Sql::any_of(&value, sought, &or_unknown)
    }
}

/// A query has no types, so `8` may be the number or the string.
fn as_json(text: &str) -> Vec<Param> {
    let parsed = serde_json::from_str(text).ok();
    let readings = parsed.into_iter().chain([Value::from(text)]);
    readings.map(|value| canonical_text(value).into()).collect()
}

/// The first of `facts` that is known has one of the `sought` values.
fn facts_term(facts: &[(PartKind, String)], sought: &[Param], wants_unknown: bool) -> Sql {
    let Some(((kind, name), later)) = facts.split_first() else {
        return Sql::new(wants_unknown.to_string(), []);
    };
    let part = format!("s.{}", parts::column(*kind));
    let knowing = Sql::new(
        "(SELECT part FROM facts WHERE dimension = ?",
        [name.as_str().into()],
    );
    let mut term = knowing.between(&format!("{part} IN"), "");
    term.append(Sql::any_of("AND value", sought.to_vec(), ")"));
    if wants_unknown || !later.is_empty() {
        term.append(knowing.between(&format!("OR ({part} IS NULL OR {part} NOT IN"), "))"));
        term.append(facts_term(later, sought, wants_unknown).between("AND (", ")"));
    }
    term
}
