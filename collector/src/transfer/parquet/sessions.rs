//! The table `sessions`: a row for each session, with a column for each dimension.

use std::collections::BTreeMap;

use hushbeat_schemas::LlmMeasure;
use indexmap::IndexMap;
use serde_json::Value;

use super::days::counted;
use super::table::{Cell, Kind};
use crate::analytics::Dimension;
use crate::session::{Liveness, PartKind, Pipeline, STATUSES, Session};

/// The first columns, in the order of `own_cells`. The totals are named apart from those of `days`,
/// so that a join of the two cannot add up the wrong ones.
const OWN_COLUMNS: [(&str, Kind); 9] = [
    ("sessionId", Kind::Text),
    ("firstSeen", Kind::Moment),
    ("lastSeen", Kind::Moment),
    ("sessionDurationSec", Kind::Integer),
    ("lifetimeRequests", Kind::Integer),
    ("lifetimeErrors", Kind::Integer),
    ("lifetimePromptTokens", Kind::Integer),
    ("lifetimeGeneratedTokens", Kind::Integer),
    ("lifetimeReusedTokens", Kind::Integer),
];

/// The columns that follow them, named as in the summary.
const UNOBSERVED: [(&str, LlmMeasure); 5] = [
    ("unobserved.requests", LlmMeasure::Requests),
    ("unobserved.errors", LlmMeasure::Errors),
    ("unobserved.cancellations", LlmMeasure::Cancellations),
    ("unobserved.tokens", LlmMeasure::Tokens),
    ("unobserved.reusedTokens", LlmMeasure::ReusedTokens),
];

/// Cells by the number of their column.
pub(super) type Row = BTreeMap<usize, Cell>;

/// The columns, numbered in the order in which they were met.
///
/// A setting, label or declared metric gets one when a session has it, so no manifest is needed.
/// Those are text, since a setting may be `unset`, or differ in type between two products.
pub(super) struct SessionColumns {
    kinds: IndexMap<String, Kind, foldhash::fast::RandomState>,
    /// How many of them every export has.
    fixed: usize,
}

impl SessionColumns {
    pub(super) fn new() -> Self {
        let own = OWN_COLUMNS.into_iter().chain(UNOBSERVED.map(|(name, _)| (name, Kind::Boolean)));
        let dimensions =
            Dimension::fixed().iter().map(|known| (&*known.name, kind_of(&known.name)));
        let kinds = own.chain(dimensions).map(|(name, kind)| (name.to_owned(), kind));
        let kinds = IndexMap::from_iter(kinds);
        Self { fixed: kinds.len(), kinds }
    }

    pub(super) fn row(&mut self, session: &Session, liveness: Liveness) -> Row {
        let own = own_cells(session).enumerate();
        let mut row = Row::from_iter(own.filter_map(|(number, cell)| Some((number, cell?))));
        let mut set = |name: &str, value: Value| {
            let known = self.kinds.get_index_of(name);
            let number = known.unwrap_or_else(|| self.kinds.insert_full(name.into(), Kind::Text).0);
            row.extend(cell(self.kinds[number], value).map(|cell| (number, cell)));
        };
        session
            .for_each_fact(|name, json| set(name, serde_json::from_str(json).unwrap_or_default()));
        for dimension in Dimension::fixed() {
            if let Some(value) = dimension.label_of(session) {
                set(&dimension.name, value);
            }
        }
        let state = &session.state;
        let status = liveness.status(state.last_seen_ms, state.awaited_interval_ms());
        set("status", STATUSES[status].into());
        row
    }

    /// The table's columns, with those that were met in order of name, and each number's position.
    pub(super) fn finish(self) -> (Vec<(String, Kind)>, Vec<usize>) {
        let mut sorted = Vec::from_iter(self.kinds.into_iter().enumerate());
        sorted[self.fixed..].sort_by(|(_, (one, _)), (_, (other, _))| one.cmp(other));
        let mut positions = vec![0; sorted.len()];
        for (position, (number, _)) in sorted.iter().enumerate() {
            positions[*number] = position;
        }
        (sorted.into_iter().map(|(_, column)| column).collect(), positions)
    }
}

fn own_cells(session: &Session) -> impl Iterator<Item = Option<Cell>> {
    let (state, usage) = (&session.state, session.usage());
    let times = [Some(state.first_seen_ms), Some(state.last_seen_ms), state.duration_sec()];
    let integers = times.into_iter().chain(counted(usage.amounts(), state));
    let unobserved = UNOBSERVED.map(|(_, measure)| Some(Cell::Boolean(usage.lacks(measure))));
    let id = Some(Cell::Text(session.id.clone()));
    [id].into_iter().chain(integers.map(|integer| integer.map(Cell::Integer))).chain(unobserved)
}

fn kind_of(dimension: &str) -> Kind {
    let mut fields = PartKind::ALL.into_iter().flat_map(PartKind::fields);
    let field = fields.find(|field| field.dimension == dimension);
    match (dimension, field.map(|field| field.json_type.as_str())) {
        ("plausible", _) | (_, Some("boolean")) => Kind::Boolean,
        (_, Some("integer")) => Kind::Integer,
        (Pipeline::LOAD_FIELD | Pipeline::WARMUP_FIELD, _) | (_, Some("number")) => Kind::Number,
        _ => Kind::Text,
    }
}

/// In a column of text, a value is spelled as in a filter of the API.
fn cell(kind: Kind, value: Value) -> Option<Cell> {
    match (kind, value) {
        (_, Value::Null) => None,
        (Kind::Boolean, value) => value.as_bool().map(Cell::Boolean),
        (Kind::Integer | Kind::Moment, value) => value.as_i64().map(Cell::Integer),
        (Kind::Number, value) => value.as_f64().map(Cell::Number),
        (Kind::Text, Value::String(text)) => Some(Cell::Text(text)),
        (Kind::Text, value) => Some(Cell::Text(value.to_string())),
    }
}
