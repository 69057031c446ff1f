//! How a session lies in the `sessions` and `days` tables.

use std::collections::HashMap;
use std::sync::LazyLock;

use hushbeat_schemas::{Scale, VisualGenScale, Vocabulary};

use super::StoreError;
use super::connection::Connection;
use super::sql::{Param, Row, Sql};
use crate::session::{
    Amounts, Day, Document, HOUR_MS, History, Runtime, Session, State, Usage, canonical_text,
};

/// The columns that `read_session` takes, of `sessions s`.
pub(super) const RECORD: &str = "s.id, s.state, s.usage";

/// The table and columns of `day_rows`.
pub(super) const DAYS: &str = "days (session, day, next_day, requests, errors, prompt_tokens, \
                               generated_tokens, reused_tokens, saturated, usage)";

/// The table and columns of `session_row`.
pub(super) static SESSIONS: LazyLock<String> = LazyLock::new(|| {
    let names: Vec<_> = updated_columns().collect();
    format!("sessions (id, {})", names.join(", "))
});

pub(super) static UPDATE_ALL: LazyLock<String> = LazyLock::new(|| update(updated_columns()));

/// SQLite rewrites an index whenever its column is set, even to the same value.
pub(super) static UPDATE_UNINDEXED: LazyLock<String> = LazyLock::new(|| {
    update(updated_columns().filter(|name| !["last_hour", "deployment"].contains(name)))
});

pub(super) fn indexed_values(session: &Session) -> (i64, Option<&str>) {
    let state = &session.state;
    (state.last_seen_ms / HOUR_MS, state.deployment.text())
}

/// What the derived columns are made from.
struct Source<'a> {
    state: &'a State,
    usage: &'a Usage,
    amounts: Amounts,
}

impl Source<'_> {
    fn part(&self, position: usize) -> Param {
        self.state.part_ids()[position].map(|id| id.0).into()
    }

    fn load_sec(&self) -> Option<&Document> {
        self.state.visual_gen_config.get()?.load_sec.as_ref()
    }

    fn warmup_sec(&self) -> Option<&Document> {
        self.state.visual_gen_config.get()?.warmup_sec.as_ref()
    }
}

type Column = (&'static str, fn(&Source) -> Param);

#[rustfmt::skip] // One line a column reads as the table that it is.
const DERIVED: &[Column] = &[
    ("first_seen_ms", |s| s.state.first_seen_ms.into()),
    ("last_seen_ms", |s| s.state.last_seen_ms.into()),
    ("last_hour", |s| (s.state.last_seen_ms / HOUR_MS).into()),
    ("last_day", |s| Day::of(s.state.last_seen_ms).0.into()),
    ("interval_ms", |s| s.state.interval_ms().into()),
    ("product", |s| s.state.product().into()),
    ("version", |s| s.state.version().into()),
    ("schema_version", |s| s.state.schema_version().into()),
    ("source", |s| s.state.source.text().into()),
    ("runtime_kind", |s| s.state.runtime_kind().label().into()),
    ("initial_report", |s| s.state.initial_report.label().into()),
    ("ingress_point", |s| s.state.ingress_point.text().into()),
    ("disagg_role", |s| s.state.disagg_role.text().into()),
    ("deployment", |s| s.state.deployment.text().into()),
    ("stage", |s| s.state.stage().map(|stage| stage.label()).into()),
    ("outcome", |s| s.state.outcome().into()),
    ("termination_kind", |s| s.state.exit.get().map(|exit| exit.kind.as_str()).into()),
    ("failed_component", |s| s.usage.failed_component().into()),
    ("failed_model_component", |s| s.state.failed_model_component.text().into()),
    ("system_part", |s| s.part(0)),
    ("llm_part", |s| s.part(1)),
    ("visual_gen_part", |s| s.part(2)),
    ("exit_part", |s| s.part(3)),
    ("load_sec", |s| dimension_value(s.load_sec())),
    ("load_bin", |s| bin(s.load_sec())),
    ("warmup_sec", |s| dimension_value(s.warmup_sec())),
    ("warmup_bin", |s| bin(s.warmup_sec())),
    ("duration_sec", |s| s.state.duration_sec.get().map(|&sec| i64::from(sec)).into()),
    ("peak_queued", |s| s.usage.peak_queued().into()),
    ("peak_active", |s| s.usage.peak_active().into()),
    ("has_llm_bins", |s| s.usage.bins(Runtime::Llm).is_some().into()),
    ("has_visual_gen_bins", |s| s.usage.bins(Runtime::VisualGen).is_some().into()),
    ("requests", |s| s.amounts.requests.into()),
    ("errors", |s| s.amounts.errors.into()),
    ("prompt_tokens", |s| s.amounts.prompt_tokens.into()),
    ("generated_tokens", |s| s.amounts.generated_tokens.into()),
    ("reused_tokens", |s| s.amounts.reused_tokens.into()),
    ("saturated", |s| s.usage.is_saturated().into()),
];

fn dimension_value(seconds: Option<&Document>) -> Param {
    Param::Text(seconds.map(|seconds| canonical_text(seconds.to_value())))
}

/// Zero is the wire's unknown, and has no bin.
fn bin(seconds: Option<&Document>) -> Param {
    let seconds = seconds.and_then(|seconds| seconds.to_value().as_f64());
    let index = seconds.and_then(VisualGenScale::index_of);
    index.map(i64::from).into()
}

fn updated_columns() -> impl Iterator<Item = &'static str> {
    let derived = DERIVED.iter().map(|(name, _)| *name);
    ["revision", "state", "usage"].into_iter().chain(derived)
}

/// Changes no row that another writer has created or changed since it was read.
fn update(columns: impl Iterator<Item = &'static str>) -> String {
    let sets: Vec<_> = columns.map(|c| format!("{c} = excluded.{c}")).collect();
    format!(
        "ON CONFLICT (id) DO UPDATE SET {} WHERE sessions.revision + 1 = excluded.revision",
        sets.join(", ")
    )
}

pub(super) fn session_row(session: &Session, revision: i64) -> Result<Vec<Param>, StoreError> {
    let (state, usage) = (&session.state, session.usage());
    let source = Source { state, usage, amounts: usage.amounts() };
    let record = [
        session.id.as_str().into(),
        revision.into(),
        serde_json::to_string(state)?.into(),
        serde_json::to_string(usage)?.into(),
    ];
    let derived = DERIVED.iter().map(|(_, value)| value(&source));
    Ok(record.into_iter().chain(derived).collect())
}

pub(super) fn day_rows(session: &Session) -> Result<Vec<Vec<Param>>, StoreError> {
    let row = |(day, next_day, usage): (Day, Day, &Usage)| {
        let amounts = usage.amounts();
        Ok(vec![
            session.id.as_str().into(),
            day.0.into(),
            next_day.0.into(),
            amounts.requests.into(),
            amounts.errors.into(),
            amounts.prompt_tokens.into(),
            amounts.generated_tokens.into(),
            amounts.reused_tokens.into(),
            usage.is_saturated().into(),
            serde_json::to_string(usage)?.into(),
        ])
    };
    session.history.closed_days().map(row).collect()
}

/// A session with its last day only, and without its parts.
pub(super) fn read_session(row: &mut Row) -> Result<Session, StoreError> {
    let id = row.take()?;
    let state: State = row.take_json()?;
    Ok(Session {
        id,
        history: History::starting(Day::of(state.last_seen_ms), row.take_json()?),
        state,
        parts: Default::default(),
    })
}

/// Gives each session its closed days.
pub(super) async fn load_days(
    connection: &mut Connection,
    sessions: Vec<&mut Session>,
) -> Result<(), StoreError> {
    if sessions.is_empty() {
        return Ok(());
    }
    let ids = sessions.iter().map(|s| s.id.as_str().into()).collect();
    let mut by_id: HashMap<_, _> = sessions.into_iter().map(|s| (s.id.clone(), s)).collect();
    let select = Sql::any_of("SELECT session, day, usage FROM days WHERE session", ids, "");
    for mut row in connection.fetch(select).await? {
        if let Some(session) = by_id.get_mut(&row.take::<String>()?) {
            session.history.restore(Day(row.take()?), row.take_json()?);
        }
    }
    Ok(())
}
