//! From a filter and keys to SQL. Every query reads sessions through here.

use serde_json::Value;

use super::dimension::{Dimension, Source};
use super::span::{Days, Span};
use super::sql::{Param, Row, Sql};
use super::{Store, StoreError, parts};
use crate::session::{Liveness, MISSED_INTERVALS, PartKind, STATUSES, canonical_text};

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

impl Store {
    pub(super) fn select<'a>(&self, filter: &'a Filter) -> Selection<'a> {
        Selection { filter, liveness: self.liveness(), by: &[] }
    }
}

impl<'a> Selection<'a> {
    pub(super) fn by(self, by: &'a [Dimension]) -> Self {
        Self { by, ..self }
    }

    /// `FROM … WHERE …`, with a row of `sessions s` for each selected session.
    pub(super) fn sessions(&self, span: &Span) -> Sql {
        let mut sql = Sql::new(format!("FROM {} WHERE {}", span.tables, span.condition), []);
        sql.append(self.terms());
        sql
    }

    /// `SELECT keys, {columns} FROM span{beside} WHERE filter AND {condition}`. The keys are
    /// named as `key_names` says.
    pub(super) fn rows(&self, span: &Span, columns: &str, beside: &str, condition: &str) -> Sql {
        let mut joins = Sql::default();
        let day = span.day.map(str::to_owned);
        let values = self.by.iter().map(|by| self.value(&by.source, &mut joins));
        let values: Vec<_> = day.into_iter().chain(values).collect();
        let keys = values.iter().zip(self.key_names(span.day.is_some()));
        let keys: String = keys.map(|(value, name)| format!("{value} AS {name}, ")).collect();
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
        daily.then(|| "on_day".to_owned()).into_iter().chain(keys).collect()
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
        let patience = self.liveness.silent_after_ms.map_or(by_rule, |ms| ms.to_string());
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
            terms.append(Sql::new("AND s.id BETWEEN ? AND ?", bounds.map(Param::from)));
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
        let or_unknown = if wants_unknown { format!("OR {value} IS NULL") } else { String::new() };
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
    let knowing = Sql::new("(SELECT part FROM facts WHERE dimension = ?", [name.as_str().into()]);
    let mut term = knowing.between(&format!("{part} IN"), "");
    term.append(Sql::any_of("AND value", sought.to_vec(), ")"));
    if wants_unknown || !later.is_empty() {
        term.append(knowing.between(&format!("OR ({part} IS NULL OR {part} NOT IN"), "))"));
        term.append(facts_term(later, sought, wants_unknown).between("AND (", ")"));
    }
    term
}
