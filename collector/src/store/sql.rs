//! Statements, written once for every store, and the rows that they return.

use std::fmt::Write;

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{Decode, Postgres, Row as _, Sqlite, Type};

use super::StoreError;

/// The few places where the stores' SQL differs. CockroachDB speaks PostgreSQL's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    pub(crate) fn begin_write(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN IMMEDIATE",
            Self::Postgres => "BEGIN",
        }
    }

    pub(crate) fn begin_snapshot(self) -> &'static str {
        match self {
            Self::Sqlite => "BEGIN",
            Self::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        }
    }

    /// Ends a `SELECT` whose rows the transaction will change. SQLite has one writer anyway.
    pub(crate) fn for_update(self) -> &'static str {
        match self {
            Self::Sqlite => "",
            Self::Postgres => "FOR UPDATE",
        }
    }
}

/// A bound value. Null keeps its type, which PostgreSQL needs.
#[derive(Clone)]
pub(crate) enum Param {
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

impl Param {
    pub(crate) fn all<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<Self> {
        texts.into_iter().map(|text| text.as_str().into()).collect()
    }

    pub(crate) fn integers(numbers: impl IntoIterator<Item = i64>) -> Vec<Self> {
        numbers.into_iter().map(Self::from).collect()
    }

    /// A caller's text to compare with. PostgreSQL refuses a NUL, which no stored value has.
    pub(crate) fn sought(text: &str) -> Self {
        text.replace('\0', "\u{fffd}").into()
    }
}

impl From<i64> for Param {
    fn from(value: i64) -> Self {
        Self::Integer(Some(value))
    }
}

impl From<Option<i64>> for Param {
    fn from(value: Option<i64>) -> Self {
        Self::Integer(value)
    }
}

impl From<bool> for Param {
    fn from(value: bool) -> Self {
        i64::from(value).into()
    }
}

impl From<String> for Param {
    fn from(value: String) -> Self {
        Self::Text(Some(value))
    }
}

impl From<Vec<u8>> for Param {
    fn from(value: Vec<u8>) -> Self {
        Self::Bytes(Some(value))
    }
}

impl From<&str> for Param {
    fn from(value: &str) -> Self {
        value.to_owned().into()
    }
}

impl From<Option<&str>> for Param {
    fn from(value: Option<&str>) -> Self {
        Self::Text(value.map(str::to_owned))
    }
}

/// SQL with a `?` for each value. Only constants and integers are ever written into its text.
#[derive(Clone, Default)]
pub(crate) struct Sql {
    pub(crate) text: String,
    pub(crate) params: Vec<Param>,
}

impl Sql {
    pub(crate) fn new(text: impl Into<String>, params: impl Into<Vec<Param>>) -> Self {
        Self { text: text.into(), params: params.into() }
    }

    /// `{before} IN (values) {after}`, for at least one value. The last is repeated up to a power
    /// of two, so that a few prepared statements serve lists of every length.
    pub(crate) fn any_of(before: &str, mut values: Vec<Param>, after: &str) -> Self {
        if let Some(last) = values.last().cloned() {
            values.resize(values.len().next_power_of_two(), last);
        }
        Self::new(format!("{before} IN {} {after}", tuple(values.len())), values)
    }

    pub(crate) fn append(&mut self, more: Self) {
        self.text.push(' ');
        self.text += &more.text;
        self.params.extend(more.params);
    }

    /// A copy with text on either side, which must have no `?` of its own.
    pub(crate) fn between(&self, before: &str, after: &str) -> Self {
        Self::new(format!("{before} {} {after}", self.text), self.params.clone())
    }
}

/// `(?,?,?)`
pub(crate) fn tuple(length: usize) -> String {
    format!("({})", vec!["?"; length].join(","))
}

/// The same SQL with `$1`, `$2` and so on. SQLite takes those too, but slowly.
pub(crate) fn number_placeholders(text: &str) -> String {
    let mut pieces = text.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (number, piece) in (1..).zip(pieces) {
        let _ = write!(numbered, "${number}{piece}");
    }
    numbered
}

/// A row, read column after column.
pub(crate) struct Row {
    columns: Columns,
    position: usize,
}

enum Columns {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    pub(crate) fn take<T>(&mut self) -> Result<T, StoreError>
    where
        T: for<'r> Decode<'r, Sqlite> + for<'r> Decode<'r, Postgres> + Type<Postgres>,
    {
        let index = self.position;
        self.position += 1;
        Ok(match &self.columns {
            Columns::Sqlite(row) => row.try_get_unchecked(index)?,
            Columns::Postgres(row) => row.try_get(index)?,
        })
    }
}

impl From<SqliteRow> for Row {
    fn from(row: SqliteRow) -> Self {
        Self { columns: Columns::Sqlite(row), position: 0 }
    }
}

impl From<PgRow> for Row {
    fn from(row: PgRow) -> Self {
        Self { columns: Columns::Postgres(row), position: 0 }
    }
}
