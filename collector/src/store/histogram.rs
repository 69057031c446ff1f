//! Bucketed counts and latency bins, added up across sessions.

use hushbeat_schemas::{
    AudioLength, BatchSize, ErrorKind, FinishReason, FrameCount, LlmEndpoint, LlmPhase, Modality,
    ReferenceKind, Resolution, StandardExtraKey, StepCount, TokenLength, VisualEndpoint,
    VisualPhase, Vocabulary,
};
use serde_json::Value;

use super::aggregate::{
    count_where, counts_errors, counts_requests, grouped, limited, sum, take_sum,
};
use super::select::Selection;
use super::span::Span;
use super::sql::{Row, Sql};
use super::{Dimension, Filter, Store, StoreError};
use crate::session::{Day, Runtime};

/// A group of counts in a runtime's metrics.
pub(crate) struct Group {
    runtime: Runtime,
    key: &'static str,
    /// In their natural order. Manifests add to the extra keys.
    pub(crate) labels: Vec<&'static str>,
}

impl Group {
    pub(crate) fn all() -> Vec<Self> {
        use Runtime::{Llm, VisualGen};
        vec![
            Self::of::<LlmEndpoint>(Llm, "endpointRequests"),
            Self::of::<ErrorKind>(Llm, "errors"),
            Self::of::<FinishReason>(Llm, "finishReason"),
            Self::of::<TokenLength>(Llm, "promptLength"),
            Self::of::<TokenLength>(Llm, "outputLength"),
            Self::of::<AudioLength>(Llm, "audioSeconds"),
            Self::of::<VisualEndpoint>(VisualGen, "endpointRequests"),
            Self::of::<Modality>(VisualGen, "requestsByModality"),
            Self::of::<Resolution>(VisualGen, "resolution"),
            Self::of::<FrameCount>(VisualGen, "numFrames"),
            Self::of::<StepCount>(VisualGen, "numInferenceSteps"),
            Self::of::<BatchSize>(VisualGen, "batchSize"),
            Self::of::<ReferenceKind>(VisualGen, "inputReferenceKind"),
            Self::of::<StandardExtraKey>(VisualGen, "extraParamsKeysUsed"),
            Self::of::<ErrorKind>(VisualGen, "errors"),
        ]
    }

    fn of<V: Vocabulary>(runtime: Runtime, key: &'static str) -> Self {
        let labels = V::ALL.iter().map(|member| member.label()).collect();
        Self { runtime, key, labels }
    }

    pub(crate) fn name(&self) -> String {
        format!("{}.{}", self.runtime.key(), self.key)
    }
}

/// Something that takes time.
#[derive(Clone, Copy)]
pub(crate) struct Phase {
    pub(crate) name: &'static str,
    /// Its bins are on this runtime's scale.
    pub(crate) runtime: Runtime,
    /// Has the bin of a phase that happens once in a session.
    column: Option<&'static str>,
}

impl Phase {
    pub(crate) fn all() -> Vec<Self> {
        let phase = |name, runtime, column| Self { name, runtime, column };
        let llm = LlmPhase::ALL.iter().map(|p| phase(p.label(), Runtime::Llm, None));
        let visual_gen =
            VisualPhase::ALL.iter().map(|p| phase(p.label(), Runtime::VisualGen, None));
        let once = [("pipelineLoad", "s.load_bin"), ("warmup", "s.warmup_bin")];
        let once = once.map(|(name, column)| phase(name, Runtime::VisualGen, Some(column)));
        llm.chain(visual_gen).chain(once).collect()
    }

    fn has_bins(self) -> String {
        match (self.column, self.runtime) {
            (Some(column), _) => format!("{column} IS NOT NULL"),
            (None, Runtime::Llm) => "s.has_llm_bins = 1".to_owned(),
            (None, Runtime::VisualGen) => "s.has_visual_gen_bins = 1".to_owned(),
        }
    }
}

/// The increase in one bucket or bin.
pub(crate) struct Count {
    pub(crate) day: Option<Day>,
    pub(crate) key: Vec<Value>,
    /// A bucket's label, or a bin's index.
    pub(crate) label: String,
    pub(crate) count: i64,
}

/// How many of the sessions under a key added samples to a phase, and how many keep no bins.
pub(crate) struct Coverage {
    pub(crate) key: Vec<Value>,
    pub(crate) with_bins: i64,
    pub(crate) without_bins: i64,
}

fn uses(runtime: Runtime) -> &'static str {
    match runtime {
        Runtime::Llm => "s.runtime_kind IN ('llm', 'mixed')",
        Runtime::VisualGen => "s.runtime_kind IN ('visual_gen', 'mixed')",
    }
}

impl Store {
    pub(crate) async fn usage(
        &self,
        filter: &Filter,
        by: &[Dimension],
        group: &Group,
        daily: bool,
    ) -> Result<Vec<Count>, StoreError> {
        let selection = self.select(filter).by(by);
        let spans =
            if daily { Span::daily(filter.days).into() } else { vec![Span::whole(filter.days)] };
        let counts = if group.key == "errors" { counts_errors() } else { counts_requests() };
        let condition = format!("s.requests IS NOT NULL AND {} AND {counts}", uses(group.runtime));
        let path = group.runtime.path_of_counts(group.key);
        let rows = self.members(&selection, &spans, &path, &condition);
        self.counts(&selection, rows, daily).await
    }

    pub(crate) async fn bins(
        &self,
        filter: &Filter,
        by: &[Dimension],
        phase: Phase,
    ) -> Result<Vec<Count>, StoreError> {
        let selection = self.select(filter).by(by);
        let condition = format!("{} AND {}", phase.has_bins(), counts_requests());
        let rows = match phase.column {
            Some(column) => {
                let columns = format!("CAST({column} AS TEXT) AS label, 1 AS amount");
                vec![selection.rows(&Span::reporting(filter.days), &columns, "", &condition)]
            }
            None => {
                let path = phase.runtime.path_of_bins(phase.name);
                self.members(&selection, &[Span::whole(filter.days)], &path, &condition)
            }
        };
        self.counts(&selection, rows, false).await
    }

    /// Among the sessions that use the phase's runtime.
    pub(crate) async fn coverage(
        &self,
        filter: &Filter,
        by: &[Dimension],
        phase: Phase,
    ) -> Result<Vec<Coverage>, StoreError> {
        let selection = self.select(filter).by(by);
        let condition = format!("{} AND {}", uses(phase.runtime), counts_requests());
        let (span, has_bins) = (Span::whole(filter.days), phase.has_bins());
        let dialect = self.database.pools.readers.dialect();
        let path = phase.runtime.path_of_bins(phase.name);
        let bins = |usage: &str| dialect.object_text(usage, &path);
        let has_samples = match (phase.column, span.has_base) {
            (Some(_), _) => "TRUE".to_owned(),
            (None, true) => format!("{} <> {}", bins(&span.at_end("usage")), bins("base.usage")),
            (None, false) => format!("{} <> '{{}}'", bins(&span.at_end("usage"))),
        };
        // Null for a session without bins, whose usage then need not be parsed.
        let columns =
            format!("{has_bins} AS has_bins, CASE WHEN {has_bins} THEN {has_samples} END AS adds");
        let rows = selection.rows(&span, &columns, "", &condition);
        let aggregates = ["adds", "NOT has_bins"].map(count_where).join(", ");
        let select = grouped(&selection.key_names(false), &aggregates, vec![rows]);
        let read = |row: &mut Row| {
            Ok(Coverage {
                key: selection.take_key(row)?,
                with_bins: row.take()?,
                without_bins: row.take()?,
            })
        };
        self.database.query(limited(&select), read).await
    }

    /// A row for each member of the object at `path` at the end of each span, and a negative one
    /// for each before it.
    fn members(
        &self,
        selection: &Selection,
        spans: &[Span],
        path: &[&'static str],
        condition: &str,
    ) -> Vec<Sql> {
        let dialect = self.database.pools.readers.dialect();
        let mut rows = Vec::new();
        for span in spans {
            let before = span.has_base.then(|| ("base.usage".to_owned(), "-"));
            for (usage, sign) in [(span.at_end("usage"), "")].into_iter().chain(before) {
                let columns = format!("m.key AS label, {sign}CAST(m.value AS BIGINT) AS amount");
                let members = format!(", {} m", dialect.members(&usage, path));
                rows.push(selection.rows(span, &columns, &members, condition));
            }
        }
        rows
    }

    async fn counts(
        &self,
        selection: &Selection<'_>,
        rows: Vec<Sql>,
        daily: bool,
    ) -> Result<Vec<Count>, StoreError> {
        let mut keys = selection.key_names(daily);
        keys.push("label".to_owned());
        let total = sum("amount");
        let select = grouped(&keys, &total, rows).between("", &format!("HAVING {total} > 0"));
        let read = |row: &mut Row| {
            Ok(Count {
                day: daily.then(|| row.take().map(Day)).transpose()?,
                key: selection.take_key(row)?,
                label: row.take()?,
                count: take_sum(row)?.unwrap_or(0),
            })
        };
        self.database.query(limited(&select), read).await
    }
}
