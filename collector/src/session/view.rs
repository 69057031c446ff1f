//! A session as the API shows it.

use hushbeat_schemas::Vocabulary;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::usage::RuntimeTotals;
use super::{Document, PartId, Pipeline, Session, format_moment};
use super::{details, plain};

/// Intervals without a report after which a session is silent.
const MISSED_INTERVALS: i64 = 3;

/// How late a report may be, beyond a fifth of its interval, before it is overdue. Senders vary
/// their intervals by a tenth, and take up to this long to send.
const SENDING_MS: i64 = 2_000;

pub(crate) const STATUSES: [&str; 3] = ["live", "silent", "exited"];

/// What tells a live session from a silent one.
#[derive(Clone, Copy)]
pub(crate) struct Liveness {
    pub(crate) now_ms: i64,
    /// Replaces the rule of `MISSED_INTERVALS`.
    pub(crate) silent_after_ms: Option<i64>,
}

impl Liveness {
    /// A position in `STATUSES`. Only a session that has exited has no interval.
    pub(crate) fn status(self, last_seen_ms: i64, interval_ms: Option<i64>) -> usize {
        let Some(interval_ms) = interval_ms else {
            return 2;
        };
        let patience_ms = self.silent_after_ms.unwrap_or(MISSED_INTERVALS * interval_ms);
        usize::from(self.now_ms - last_seen_ms > patience_ms)
    }

    /// Whether the session is live, and its next report is not overdue. One that ends without a
    /// word, as stock vLLM does, leaves this count long before it stops being live.
    pub(crate) fn is_reporting(self, last_seen_ms: i64, interval_ms: Option<i64>) -> bool {
        let is_on_time = |ms: i64| self.now_ms - last_seen_ms <= ms + ms / 5 + SENDING_MS;
        interval_ms.is_some_and(is_on_time) && self.status(last_seen_ms, interval_ms) == 0
    }
}

/// One engine process, by its latest cumulative snapshot. Null was never reported.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Session)]
pub(crate) struct SessionView {
    /// 32 hexadecimal digits.
    session_id: String,
    /// The name of the sender's manifest, or `other`.
    product: String,
    #[schema(required)]
    version: Option<String>,
    #[schema(required)]
    schema_version: Option<String>,
    /// `llm`, `visual_gen`, `mixed` or `unknown`.
    runtime_kind: &'static str,
    /// `full`, `coarse` or `inventory`. Below `full`, its usage is null or a lower bound.
    level: &'static str,
    /// `live`, `silent` or `exited`. Silent is not crashed.
    status: &'static str,
    #[schema(format = DateTime)]
    first_seen: String,
    #[schema(format = DateTime)]
    last_seen: String,
    /// `full`, `partial` or `none`.
    initial_report: &'static str,
    /// The highest heartbeat number.
    #[schema(required)]
    seq: Option<u32>,
    /// By the sender's steady clock. For vLLM's own reports, from the first to the newest.
    #[schema(required)]
    session_duration_sec: Option<u32>,
    /// The name of the ingest token.
    #[schema(required)]
    source: Option<String>,
    #[schema(required)]
    ingress_point: Option<String>,
    #[schema(required)]
    disagg_role: Option<String>,
    /// A UUID, or a keyed hash of any other id.
    #[schema(required)]
    deployment: Option<String>,
    /// The software and the machine.
    #[schema(required, value_type = Option<Object>)]
    system: Option<Value>,
    /// What the sender says of its accelerator's software and its model's size.
    #[schema(value_type = Object)]
    hardware: Value,
    /// Those of its operator's labels that this collector lists.
    #[schema(value_type = Object)]
    labels: Value,
    /// The metrics that its manifest declares. One that is absent was never recorded.
    #[schema(value_type = Object)]
    metrics: Value,
    #[schema(required)]
    llm: Option<RuntimeView>,
    #[schema(required)]
    visual_gen: Option<RuntimeView>,
    /// How the process ended.
    #[schema(required, value_type = Option<Object>)]
    exit: Option<Value>,
}

/// A runtime that the session used or tried. `/api/v1/fields` explains the inner keys.
#[derive(Serialize, ToSchema)]
#[schema(as = Runtime)]
struct RuntimeView {
    #[schema(required, value_type = Option<Object>)]
    config: Option<Value>,
    #[schema(required, value_type = Option<Object>)]
    counters: Option<Value>,
    #[schema(required, value_type = Option<Object>)]
    metrics: Option<Value>,
}

impl RuntimeView {
    fn new(
        config: Option<Value>,
        counters: Option<&impl Serialize>,
        totals: Option<&RuntimeTotals>,
    ) -> Self {
        Self {
            config,
            counters: counters.map(|counters| json!(counters)),
            metrics: totals.map(|totals| totals.metrics.to_value()),
        }
    }
}

impl Session {
    /// The value of one of its operator's labels. The session's parts must have been loaded.
    pub(crate) fn label(&self, key: &str) -> Option<String> {
        let [.., details] = self.state.part_ids();
        self.parts.get(&details?)?.operator_labels().remove(key)
    }

    /// The session's parts must have been loaded.
    pub(crate) fn view(&self, liveness: Liveness) -> SessionView {
        let (state, usage) = (&self.state, self.usage());
        let [system, llm, _, exit, details] = state.part_ids().map(|id| self.part(id?));
        let mut hardware = details.unwrap_or_else(|| json!({}));
        let mut object = |name| plain::take(&mut hardware, name).unwrap_or_else(|| json!({}));
        let (labels, mut metrics) = (object(details::LABELS), object(details::METRICS));
        plain::extend(&mut metrics, usage.declared.get().map(Document::to_value));
        let owned = |text: Option<&str>| text.map(str::to_owned);
        SessionView {
            session_id: self.id.clone(),
            product: state.product().to_owned(),
            version: owned(state.version()),
            schema_version: owned(state.schema_version()),
            runtime_kind: state.runtime_kind().label(),
            level: state.level().label(),
            status: STATUSES[liveness.status(state.last_seen_ms, state.awaited_interval_ms())],
            first_seen: format_moment(state.first_seen_ms),
            last_seen: format_moment(state.last_seen_ms),
            initial_report: state.initial_report.label(),
            seq: state.seq,
            session_duration_sec: state.duration_sec().and_then(|seconds| seconds.try_into().ok()),
            source: owned(state.source.text()),
            ingress_point: owned(state.ingress_point.text()),
            disagg_role: owned(state.disagg_role.text()),
            deployment: owned(state.deployment.text()),
            system,
            hardware,
            labels,
            metrics,
            llm: (state.used_llm)
                .then(|| RuntimeView::new(llm, state.llm_counters.get(), usage.llm.get())),
            visual_gen: state.used_visual_gen.then(|| {
                let (counters, totals) = (state.visual_gen_counters.get(), usage.visual_gen.get());
                let mut view = RuntimeView::new(self.pipeline(), counters, totals);
                // The peaks stand among the counters, but are held back with the rest of the usage.
                if let (Some(counters), None) = (&mut view.counters, totals) {
                    counters["peakNumQueuedRequests"] = Value::Null;
                    counters["peakNumActiveRequests"] = Value::Null;
                }
                view
            }),
            exit: exit.map(|mut exit| {
                if let Some(component) = state.failed_model_component.text() {
                    exit["failedModelComponent"] = component.into();
                }
                exit
            }),
        }
    }

    fn part(&self, id: PartId) -> Option<Value> {
        Some(self.parts.get(&id)?.to_value()).filter(Value::is_object)
    }

    fn pipeline(&self) -> Option<Value> {
        let pipeline = self.state.visual_gen_config.get()?;
        let mut config = self.part(pipeline.part)?;
        let seconds = |seconds: &Option<Document>| seconds.as_ref().map(Document::to_value).into();
        config[Pipeline::LOAD_FIELD] = seconds(&pipeline.load_sec);
        config[Pipeline::WARMUP_FIELD] = seconds(&pipeline.warmup_sec);
        Some(config)
    }
}
