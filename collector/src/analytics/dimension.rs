//! What sessions can be filtered and grouped by, and where each value comes from.

use std::borrow::Cow;
use std::sync::LazyLock;

use hushbeat_schemas::{
    DisaggRole, FailedComponent, IngressPoint, Level, LifecyclePhase, Manifests, Metric,
    ModelComponent, OperatorLabel, RuntimeKind, SchemaVersion, Vocabulary,
};
use serde_json::Value;

use crate::session::{
    Document, InitialReport, LABEL_PREFIX, METRIC_PREFIX, MODEL, OUTCOMES, PartKind, Pipeline,
    SETTING_PREFIX, STATUSES, Session, canonical, canonical_text,
};

#[derive(Clone)]
pub(crate) struct Dimension {
    pub(crate) name: String,
    /// `session`, `setting`, `metric`, `label`, or a part's key.
    pub(crate) group: &'static str,
    pub(crate) description: String,
    /// Empty if they are not a closed set.
    pub(crate) values: Vec<String>,
    /// The collector itself gives the values, so a filter on any other is a mistake.
    pub(crate) is_strict: bool,
    pub(crate) source: Source,
}

/// A session's value in a dimension. Segments store it, so a change to an existing one must raise
/// `FORMAT` in `segment/columns.rs`.
pub(crate) type Label = fn(&Session) -> Option<Cow<'_, str>>;

#[derive(Clone)]
pub(crate) enum Source {
    Text(Label),
    /// The label is canonical JSON.
    Json(Label),
    /// Depends on the time.
    Status,
    /// The session's parts have it, as canonical JSON.
    Fact,
}

const DURATIONS: [(&str, i64); 6] = [
    ("le_1m", 60),
    ("le_10m", 600),
    ("le_1h", 3_600),
    ("le_1d", 86_400),
    ("le_7d", 604_800),
    ("gt_7d", i64::MAX),
];

const QUEUE_PEAKS: [(&str, i64); 6] =
    [("le_0", 0), ("le_1", 1), ("le_4", 4), ("le_16", 16), ("le_64", 64), ("gt_64", i64::MAX)];

impl Dimension {
    /// Every dimension but those that are `listed`.
    pub(crate) fn fixed() -> &'static [Self] {
        static FIXED: LazyLock<Vec<Dimension>> = LazyLock::new(|| {
            let mut dimensions = of_sessions();
            add_those_of_parts(&mut dimensions);
            dimensions
        });
        &FIXED
    }

    /// One of `fixed`, by a name that is written in the code.
    pub(crate) fn built_in(name: &str) -> &'static Self {
        Self::fixed().iter().find(|known| known.name == name).expect("no such dimension")
    }

    pub(crate) fn deployment() -> &'static Self {
        static DEPLOYMENT: LazyLock<Dimension> = LazyLock::new(|| {
            let description = "What joins the sessions of one deployment.";
            Dimension::text("deployment", |s| s.state.deployment.text().map(Cow::from), description)
        });
        &DEPLOYMENT
    }

    /// Those that this collector's manifests and `--label` give. A name may come more than once.
    pub(crate) fn listed(manifests: &Manifests) -> impl Iterator<Item = Self> {
        let products = || manifests.iter();
        let settings = products().flat_map(|m| m.settings.keys()).map(|path| Self::setting(path));
        let metrics = products().flat_map(|manifest| &manifest.metrics);
        let metrics = metrics.filter_map(|(name, metric)| Self::metric(name, metric));
        settings.chain(metrics).chain(manifests.labels().iter().map(Self::label))
    }

    /// The one of any kind that has this name.
    pub(crate) fn named(name: &str, manifests: &Manifests) -> Option<Self> {
        if let Some(path) = name.strip_prefix(SETTING_PREFIX) {
            return manifests
                .iter()
                .any(|m| m.settings.contains_key(path))
                .then(|| Self::setting(path));
        }
        let fixed = Self::fixed().iter().find(|known| known.name == name).cloned();
        fixed.or_else(|| Self::listed(manifests).find(|listed| listed.name == name))
    }

    pub(crate) fn setting(path: &str) -> Self {
        let name = format!("{SETTING_PREFIX}{path}");
        let description = "An allowlisted setting. `unset` means that it was reported as null.";
        Self::new(&name, Source::Fact, description).in_group("setting")
    }

    /// `None` for a counter or a histogram, which describes no session.
    pub(crate) fn metric(name: &str, metric: &Metric) -> Option<Self> {
        let dimension =
            Self::new(&format!("{METRIC_PREFIX}{name}"), Source::Fact, &metric.description);
        (!metric.kind.is_additive())
            .then(|| Self { values: metric.words(), ..dimension.in_group("metric") })
    }

    /// One that stored parts have, whether or not a manifest still lists it.
    pub(crate) fn stored_fact(name: &str) -> Self {
        Self::new(name, Source::Fact, "")
    }

    pub(crate) fn label(label: &OperatorLabel) -> Self {
        Self { values: vec![label.value().to_owned()], ..Self::label_key(label.key()) }
    }

    pub(crate) fn label_key(key: &str) -> Self {
        let name = format!("{LABEL_PREFIX}{key}");
        Self::new(&name, Source::Fact, "A label that the operator gave.").in_group("label")
    }

    /// The stored words that a filter's `value` may mean. A query has no types, so `8` may be the
    /// number or the string.
    pub(crate) fn spellings(&self, value: &str) -> Vec<Option<String>> {
        match self.source {
            _ if value.is_empty() => vec![None],
            Source::Text(_) | Source::Status => vec![Some(value.to_owned())],
            Source::Json(_) | Source::Fact => {
                let readings = serde_json::from_str(value).into_iter().chain([Value::from(value)]);
                readings.map(|value| Some(canonical_text(value))).collect()
            }
        }
    }

    /// The session's value, for a dimension that needs neither its parts nor the time.
    pub(crate) fn label_of(&self, session: &Session) -> Option<Value> {
        match self.source {
            Source::Text(label) | Source::Json(label) => Some(self.value(&label(session)?)),
            Source::Status | Source::Fact => None,
        }
    }

    /// A stored word as the API shows it.
    pub(crate) fn value(&self, word: &str) -> Value {
        match self.source {
            Source::Text(_) | Source::Status => word.into(),
            Source::Json(_) | Source::Fact => serde_json::from_str(word).unwrap_or_default(),
        }
    }

    fn new(name: &str, source: Source, description: &str) -> Self {
        Self {
            name: name.to_owned(),
            group: "session",
            description: description.to_owned(),
            values: Vec::new(),
            is_strict: false,
            source,
        }
    }

    fn text(name: &str, label: Label, description: &str) -> Self {
        Self::new(name, Source::Text(label), description)
    }

    fn in_group(self, group: &'static str) -> Self {
        Self { group, ..self }
    }

    fn of<V: Vocabulary>(self) -> Self {
        Self { is_strict: false, ..self.only(labels::<V>()) }
    }

    fn only(self, values: impl IntoIterator<Item = &'static str>) -> Self {
        Self { values: values.into_iter().map(str::to_owned).collect(), is_strict: true, ..self }
    }
}

fn labels<V: Vocabulary>() -> impl Iterator<Item = &'static str> {
    let labels = V::ALL.iter().map(|member| member.label());
    labels.filter(|label| !label.is_empty())
}

#[rustfmt::skip] // One entry a dimension reads as the table that it is.
fn of_sessions() -> Vec<Dimension> {
    let (text, visual_gen) = (Dimension::text, PartKind::VisualGen.key());
    let load: Label = |s| seconds(&s.state.visual_gen_config.get()?.load_sec);
    let warmup: Label = |s| seconds(&s.state.visual_gen_config.get()?.warmup_sec);
    let plausible: Label = |s| Some(if s.is_plausible() { "true" } else { "false" }.into());
    vec![
        text("product", |s| Some(s.state.product().into()),
            "The name of the sender's manifest, or `other`."),
        text("source", |s| Some(s.state.source.text()?.into()), "The name of the ingest token."),
        text("version", |s| Some(s.state.version()?.into()), "The engine's version."),
        text("schemaVersion", |s| Some(s.state.schema_version()?.into()),
            "The schema of its reports.").of::<SchemaVersion>(),
        text("runtimeKind", |s| Some(s.state.runtime_kind().label().into()),
            "The runtimes that it used, or tried to.").only(labels::<RuntimeKind>()),
        Dimension::new("status", Source::Status, "Whether it reports now. Silent is not crashed.")
            .only(STATUSES),
        text("initialReport", |s| Some(s.state.initial_report.label().into()),
            "How much of its first report came.").only(InitialReport::LABELS),
        text("ingressPoint", |s| Some(s.state.ingress_point.text()?.into()),
            "How the engine was started.").of::<IngressPoint>(),
        text("disaggRole", |s| Some(s.state.disagg_role.text()?.into()),
            "Its part in disaggregated serving.").of::<DisaggRole>(),
        Dimension::deployment().clone(),
        Dimension::new(MODEL, Source::Fact, "Its `modelId`, or else its `architectureClassName`."),
        text("stage", |s| Some(s.state.stage()?.label().into()),
            "The furthest stage that it is known to have reached.")
            .only(labels::<LifecyclePhase>().filter(|label| *label != "unknown")),
        text("outcome", |s| Some(s.state.outcome()?.into()),
            "How it ended. Unknown unless it has exited.").only(OUTCOMES),
        text("failedModelComponent", |s| Some(s.state.failed_model_component.text()?.into()),
            "What failed to load, if anything.").of::<ModelComponent>(),
        text("sessionDuration", |s| bucket(&DURATIONS, s.state.duration_sec()?),
            "How long it has run.").only(DURATIONS.map(|(label, _)| label)),
        text("peakQueued", |s| bucket(&QUEUE_PEAKS, s.usage().peak_queued()?),
            "Its longest queue.").only(QUEUE_PEAKS.map(|(label, _)| label)),
        Dimension::new("plausible", Source::Json(plausible),
            "Whether its usage can be true for its duration. Pages and verdicts leave out the rest.")
            .only(["true", "false"]),
        text("level", |s| Some(s.state.level().label().into()),
            "How much it shares. Below `full`, its usage is unknown or a lower bound.")
            .only(labels::<Level>()),
        text("failedComponent", |s| Some(s.state.failed_component()?.into()),
            "Whether building a pipeline has failed.").of::<FailedComponent>().in_group(visual_gen),
        Dimension::new(Pipeline::LOAD_FIELD, Source::Json(load), "Seconds of loading.")
            .in_group(visual_gen),
        Dimension::new(Pipeline::WARMUP_FIELD, Source::Json(warmup), "Seconds of warm-up.")
            .in_group(visual_gen),
    ]
}

fn bucket(edges: &[(&'static str, i64)], number: i64) -> Option<Cow<'static, str>> {
    edges.iter().find(|(_, edge)| number <= *edge).map(|(label, _)| Cow::from(*label))
}

fn seconds(seconds: &Option<Document>) -> Option<Cow<'_, str>> {
    Some(canonical(seconds.as_ref()?.text()))
}

fn add_those_of_parts(dimensions: &mut Vec<Dimension>) {
    for kind in PartKind::ALL {
        for field in kind.fields() {
            // The start-up state comes with both the initial report and the exit.
            if dimensions.iter().any(|known| known.name == field.dimension) {
                continue;
            }
            dimensions.push(Dimension {
                values: field.values.clone(),
                ..Dimension::new(&field.dimension, Source::Fact, &field.description)
                    .in_group(kind.key())
            });
        }
    }
}
