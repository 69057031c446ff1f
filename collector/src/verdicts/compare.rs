//! Whether one release of a product is worse than another.

use serde::Serialize;
use utoipa::ToSchema;

use super::contrast::{Doubt, Verdict};
use super::coverage::{self, Coverage, Unjudged};
use super::judgement::{self, Level, Test};
use super::measures::{self, Family};
use super::releases::{Choice, Release, Releases};
use super::wording::{self, counted, percent};
use super::{levels, outage};
use crate::analytics::{Batch, Evidence, Filter, Measure, Scan};
use crate::store::{Store, StoreError};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Comparison {
    /// `worse` if anything is. Otherwise `unknown`, unless most of the traffic was judged.
    pub(super) verdict: Verdict,
    /// The verdict in words, with what it leaves out.
    summary: String,
    /// Each is null if it was not given and there is none to choose.
    #[schema(required)]
    product: Option<String>,
    #[schema(required)]
    baseline: Option<String>,
    #[schema(required)]
    candidate: Option<String>,
    /// What got worse and then what got better, each in the part of the fleet that shows it best.
    pub(super) changes: Vec<Row>,
    /// The most traffic first.
    unjudged: Vec<Unjudged>,
    coverage: Coverage,
    /// Every measure for every model and GPU.
    pairs: Vec<Row>,
    /// Sessions of either version that were left out, since their usage cannot be true.
    implausible_sessions: i64,
    /// The products that have two versions, the most deployed first.
    products: Vec<String>,
    /// This product's versions, newest first: at most the 100 with the most deployments.
    versions: Vec<Release>,
}

/// One measure in one part of the fleet.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ComparisonRow)]
pub(super) struct Row {
    measure: Family,
    /// Of a latency.
    #[schema(required)]
    phase: Option<&'static str>,
    /// Of a latency: 50 or 95.
    #[schema(required)]
    percentile: Option<u8>,
    scope: Level,
    /// Null is any, or in a pair unknown.
    #[schema(required)]
    model: Option<String>,
    #[schema(required)]
    gpu_name: Option<String>,
    pub(super) verdict: Verdict,
    /// Why the verdict is `unknown`.
    #[schema(required)]
    reason: Option<Doubt>,
    baseline: Side,
    candidate: Side,
    /// A change in words.
    #[schema(required)]
    pub(super) summary: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ComparisonSide)]
struct Side {
    deployments: u64,
    /// The deployments' mean share or, for latency, the geometric mean of their seconds.
    #[schema(required)]
    value: Option<f64>,
    /// The lower bound, if an engine's buckets make `value` an upper one.
    #[schema(required)]
    at_least: Option<f64>,
}

impl Row {
    fn new(test: &Test) -> Self {
        let (contrast, verdict) = (&test.contrast, test.verdict());
        let [baseline, candidate] = [0, 1].map(|side| {
            let (low, high) = (contrast.low[side], contrast.high[side]);
            Side {
                deployments: contrast.sides[side].deployments(),
                value: high.is_finite().then(|| rounded(high)),
                at_least: (low < high).then(|| rounded(low)),
            }
        });
        let latency = match test.measure {
            Measure::Latency(phase, percentile) => Some((phase.name, percentile)),
            _ => None,
        };
        let is_change = matches!(verdict, Ok(Verdict::Worse | Verdict::Better));
        Self {
            measure: test.family(),
            phase: latency.map(|(phase, _)| phase),
            percentile: latency.map(|(_, percentile)| percentile),
            scope: test.level,
            model: test.part.model.clone(),
            gpu_name: test.part.gpu.clone(),
            verdict: verdict.unwrap_or(Verdict::Unknown),
            reason: verdict.err(),
            baseline,
            candidate,
            summary: is_change.then(|| wording::change(test)),
        }
    }
}

/// The last digits of a sum depend on the order in which sessions were read.
fn rounded(value: f64) -> f64 {
    (value * 1e9).round() / 1e9
}

/// `scan` lists the releases. The two that are compared are then read from one snapshot.
pub(crate) async fn compare(
    store: &Store,
    scan: Scan,
    mut filter: Filter,
    choice: Choice,
) -> Result<Comparison, StoreError> {
    let filtered = filter.take("version");
    let releases = Releases::read(scan, &filter.clone().plausible()).await?;
    compare_releases(store, &filter, &releases, releases.complete(choice, &filtered)).await
}

pub(super) async fn compare_releases(
    store: &Store,
    filter: &Filter,
    releases: &Releases,
    Choice { product, baseline, candidate }: Choice,
) -> Result<Comparison, StoreError> {
    let mut comparison = Comparison {
        verdict: Verdict::Unknown,
        summary: "There is no older version to compare with.".to_owned(),
        product: product.clone(),
        baseline: baseline.clone(),
        candidate: candidate.clone(),
        changes: Vec::new(),
        unjudged: Vec::new(),
        coverage: Coverage::default(),
        pairs: Vec::new(),
        implausible_sessions: 0,
        products: releases.products(),
        versions: releases.of(product.as_deref()).to_vec(),
    };
    let (Some(product), Some(baseline), Some(candidate)) = (product, baseline, candidate) else {
        return Ok(comparison);
    };
    let filter = filter.clone().and("product", [&product]);
    let sides = [&baseline, &candidate].map(|one| filter.clone().and("version", [one]).plausible());
    let left_out = filter.and("version", [&baseline, &candidate]).implausible();
    let measures = measures::of_releases(outage::find(store, &sides[0]).await?);
    let batch = Batch::new(store);
    let (before, after, left_out) = (
        batch.scan().evidence(&sides[0], &measures, 0),
        batch.scan().evidence(&sides[1], &measures, 0),
        batch.scan().summary(&left_out),
    );
    let (before, after, left_out, ()) = tokio::join!(before, after, left_out, batch.run());
    comparison.implausible_sessions = left_out?.totals.sessions;
    let evidence = levels::even_out(store, &sides, &measures, [before?, after?]).await?;
    comparison.judge(&measures, &evidence, [&baseline, &candidate]);
    Ok(comparison)
}

impl Comparison {
    fn judge(&mut self, measures: &[Measure], sides: &[Evidence; 2], versions: [&str; 2]) {
        let tests = judgement::run_tests(measures, sides);
        (self.coverage, self.unjudged) = Coverage::of(&tests, &sides[1]);
        self.verdict = self.coverage.verdict(&tests);
        let changes = [Verdict::Worse, Verdict::Better].map(|way| judgement::changes(&tests, way));
        self.changes = changes.into_iter().flatten().map(Row::new).collect();
        self.pairs = tests.iter().filter(|test| test.level == Level::Pair).map(Row::new).collect();
        self.summary = self.sentences(&tests, versions).join(" ");
    }

    fn sentences(&self, tests: &[Test], [baseline, candidate]: [&str; 2]) -> Vec<String> {
        let Coverage { pairs, judged_pairs, judged_share, not_reported, held_back } =
            &self.coverage;
        let mut sentences = vec![match self.verdict {
            Verdict::Worse => format!("{candidate} is worse than {baseline}."),
            Verdict::Better => format!("{candidate} is better than {baseline}."),
            Verdict::Same => {
                format!("What was judged of {candidate} is not clearly worse than {baseline}.")
            }
            Verdict::Unknown => {
                format!("It is not known whether {candidate} is worse than {baseline}.")
            }
        }];
        if *pairs == 0 {
            sentences.push(format!("No session of {candidate} is selected."));
            return sentences;
        }
        if let Some(test) = coverage::suspicion(tests).filter(|_| self.verdict != Verdict::Worse) {
            sentences.push(format!("{} That may be chance.", wording::change(test)));
        }
        if let Some(largest) = self.unjudged.first() {
            sentences.push(format!(
                "{} of its {} of a model and a GPU could not be judged in full, with {} of its \
                 traffic. The largest is {} on {}.",
                pairs - judged_pairs,
                counted(*pairs, "pair"),
                percent(1.0 - judged_share),
                largest.model.as_deref().unwrap_or("an unknown model"),
                largest.gpu_name.as_deref().unwrap_or("no known GPU"),
            ));
        }
        if !not_reported.is_empty() {
            let nouns = Vec::from_iter(not_reported.iter().map(|family| family.noun()));
            sentences.push(format!("Neither version has data on {}.", nouns.join(" or ")));
        }
        if *held_back > 0 {
            let deployments = counted(*held_back, "deployment");
            sentences.push(format!(
                "A lower level holds back the errors and latency of {deployments} of {candidate}."
            ));
        }
        if self.implausible_sessions > 0 {
            let sessions = counted(self.implausible_sessions as u64, "session");
            sentences.push(format!("This leaves out {sessions} whose usage cannot be true."));
        }
        sentences
    }
}
