//! What sessions can be filtered and grouped by, and where each value is stored.

use std::sync::LazyLock;

use hushbeat_schemas::{
    DisaggRole, FailedComponent, IngressPoint, LifecyclePhase, ModelComponent, RuntimeKind,
    SchemaVersion, Vocabulary,
};

use crate::session::{InitialReport, OUTCOMES, PartKind, Pipeline, SETTING_PREFIX, STATUSES};

#[derive(Clone)]
pub(crate) struct Dimension {
    pub(crate) name: String,
    /// `session`, `setting`, or a part's key.
    pub(crate) group: &'static str,
    pub(crate) description: String,
    /// Empty if they are not a closed set.
    pub(crate) values: Vec<String>,
    /// The collector itself gives the values, so a filter on any other is a mistake.
    pub(crate) is_strict: bool,
    pub(super) source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    /// An expression on `sessions s` that gives plain text.
    Text(String),
    /// One that gives canonical JSON.
    Json(&'static str),
    /// Depends on the time.
    Status,
    /// The first of these facts that the session's parts have.
    Facts(Vec<(PartKind, String)>),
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
    /// Every dimension but the settings, which manifests give.
    pub(crate) fn fixed() -> &'static [Self] {
        static FIXED: LazyLock<Vec<Dimension>> = LazyLock::new(|| {
            let mut dimensions = of_sessions();
            add_those_of_parts(&mut dimensions);
            dimensions
        });
        &FIXED
    }

    pub(crate) fn setting(path: &str) -> Self {
        let name = format!("{SETTING_PREFIX}{path}");
        let source = Source::Facts(vec![(PartKind::Llm, name.clone())]);
        let description = "An allowlisted setting. `unset` means that it was reported as null.";
        Self::new(&name, source, description).in_group("setting")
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

    fn column(name: &str, column: &str, description: &str) -> Self {
        Self::new(name, Source::Text(format!("s.{column}")), description)
    }

    fn buckets(name: &str, column: &str, edges: &[(&'static str, i64)], description: &str) -> Self {
        let case =
            |(label, edge): &(&str, i64)| format!("WHEN s.{column} <= {edge} THEN '{label}'");
        let cases: Vec<_> = edges.iter().map(case).collect();
        let source = Source::Text(format!("CASE {} END", cases.join(" ")));
        Self::new(name, source, description).only(edges.iter().map(|(label, _)| *label))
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
    let model = Source::Facts(vec![
        (PartKind::VisualGen, "modelId".to_owned()),
        (PartKind::Llm, "architectureClassName".to_owned()),
    ]);
    let (column, visual_gen) = (Dimension::column, PartKind::VisualGen.key());
    vec![
        column("product", "product", "The name of the sender's manifest, or `other`."),
        column("source", "source", "The name of the ingest token."),
        column("version", "version", "The engine's version."),
        column("schemaVersion", "schema_version", "The schema of its reports.")
            .of::<SchemaVersion>(),
        column("runtimeKind", "runtime_kind", "The runtimes that it used, or tried to.")
            .only(labels::<RuntimeKind>()),
        Dimension::new("status", Source::Status, "Whether it reports now. Silent is not crashed.")
            .only(STATUSES),
        column("initialReport", "initial_report", "How much of its first report came.")
            .only(InitialReport::LABELS),
        column("ingressPoint", "ingress_point", "How the engine was started.")
            .of::<IngressPoint>(),
        column("disaggRole", "disagg_role", "Its part in disaggregated serving.")
            .of::<DisaggRole>(),
        column("deployment", "deployment", "What joins the sessions of one deployment."),
        Dimension::new("model", model, "Its `modelId`, or else its `architectureClassName`."),
        column("stage", "stage", "The furthest stage that it is known to have reached.")
            .only(labels::<LifecyclePhase>().filter(|label| *label != "unknown")),
        column("outcome", "outcome", "How it ended. Unknown unless it has exited.")
            .only(OUTCOMES),
        column("failedModelComponent", "failed_model_component", "What failed to load, if anything.")
            .of::<ModelComponent>(),
        Dimension::buckets("sessionDuration", "duration_sec", &DURATIONS, "How long it has run."),
        Dimension::buckets("peakQueued", "peak_queued", &QUEUE_PEAKS, "Its longest queue."),
        column("failedComponent", "failed_component", "Whether building a pipeline has failed.")
            .of::<FailedComponent>().in_group(visual_gen),
        Dimension::new(Pipeline::LOAD_FIELD, Source::Json("s.load_sec"), "Seconds of loading.")
            .in_group(visual_gen),
        Dimension::new(Pipeline::WARMUP_FIELD, Source::Json("s.warmup_sec"), "Seconds of warm-up.")
            .in_group(visual_gen),
    ]
}

fn add_those_of_parts(dimensions: &mut Vec<Dimension>) {
    for kind in PartKind::ALL {
        for field in kind.fields() {
            let fact = (kind, field.dimension.clone());
            let known = dimensions.iter_mut().find(|known| known.name == field.dimension);
            // The start-up state comes with both the initial report and the exit.
            if let Some(Source::Facts(facts)) = known.map(|known| &mut known.source) {
                facts.push(fact);
                continue;
            }
            let source = Source::Facts(vec![fact]);
            dimensions.push(Dimension {
                values: field.values.clone(),
                ..Dimension::new(&field.dimension, source, &field.description).in_group(kind.key())
            });
        }
    }
}
