//! What one engine says on one day, and the bound on the counts that it adds to.
//!
//! Only the dimensions that are named here are ever read, so no id, source or label can be shown.

use serde_json::Value;

use crate::analytics::Dimension;
use crate::session::{Day, METRIC_PREFIX, MODEL};
use crate::store::Subject;

/// The table that counts a product's engines.
pub(super) const ENGINES: &str = "engines";
pub(super) const FEATURE_PREFIX: &str = "feature.";
pub(super) const CHOICE_PREFIX: &str = "choice.";
pub(super) const UNKNOWN: &str = "unknown";
/// The values of a feature's table.
pub(super) const ON: &str = "on";
pub(super) const OFF: &str = "off";

/// A table in which every engine has a value, if only `UNKNOWN`.
pub(super) struct Fact {
    pub(super) table: &'static str,
    /// In the singular.
    pub(super) title: &'static str,
    /// The first of these that is known gives the value.
    dimensions: &'static [&'static str],
}

pub(super) const FACTS: [Fact; 4] = [
    Fact { table: "version", title: "Version", dimensions: &["version"] },
    Fact { table: "gpu", title: "GPU", dimensions: &["gpuName"] },
    Fact { table: "model", title: "Model", dimensions: &[MODEL] },
    Fact {
        table: "quantization",
        title: "Quantization",
        dimensions: &["llm.quantizationAlgo", "visualGen.quantizationAlgo"],
    },
];

/// Each feature's name, title and dimension: an LLM's, and then VisualGen's.
pub(super) const FEATURES: [(&str, &str, &str); 10] = [
    ("cuda_graphs", "CUDA graphs", "features.cuda_graphs"),
    ("prefix_caching", "Prefix caching", "features.prefix_caching"),
    ("chunked_context", "Chunked context", "features.chunked_context"),
    ("speculative_decoding", "Speculative decoding", "features.speculative_decoding"),
    ("lora", "LoRA", "features.lora"),
    ("torch_compile", "torch.compile", "torchCompileEnable"),
    ("pipeline_cuda_graphs", "Pipeline CUDA graphs", "cudaGraphEnable"),
    ("parallel_vae", "Parallel VAE", "features.parallelVae"),
    ("quantized_attention", "Quantized attention", "features.quantAttention"),
    ("sparse_attention", "Sparse attention", "features.sparseAttention"),
];

/// As many as one runtime has.
const FEATURES_A_DAY: usize = 5;

/// Each one more would add noise to every figure of every product.
const CHOICES_A_DAY: usize = 4;

/// The most counts that one engine adds 1 to on one day. The noise is sized for this. A feature or
/// a choice takes two, since its shares are out of the engines that report it.
pub(super) const COUNTS_A_DAY: usize = 1 + FACTS.len() + 2 * (FEATURES_A_DAY + CHOICES_A_DAY);

/// The dimensions that are read.
pub(super) struct Questions(Vec<Dimension>);

/// All that may be counted of one session.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Answers {
    pub(super) product: String,
    /// For each of `FACTS`.
    pub(super) facts: [Option<String>; FACTS.len()],
    /// The table of each feature that it reports, and whether that is on.
    pub(super) features: Vec<(String, bool)>,
    /// The table of each choice that it made, and its label.
    pub(super) choices: Vec<(String, String)>,
}

impl Questions {
    /// `metrics` are the dimensions of the declared peaks and choices.
    pub(super) fn new(metrics: impl IntoIterator<Item = String>) -> Self {
        let facts = FACTS.iter().flat_map(|fact| fact.dimensions).copied();
        let fixed = ["product"].into_iter().chain(facts).chain(FEATURES.map(|(.., name)| name));
        let fixed = fixed.map(|name| Dimension::built_in(name).clone());
        Self(fixed.chain(metrics.into_iter().map(|name| Dimension::stored_fact(&name))).collect())
    }

    pub(super) fn dimensions(&self) -> &[Dimension] {
        &self.0
    }

    /// `profile` has a session's value in each of the dimensions.
    pub(super) fn answers(&self, profile: &[Value]) -> Answers {
        let values = || self.0.iter().map(|dimension| dimension.name.as_str()).zip(profile);
        let value = |name: &str| values().find(|(known, _)| *known == name).map(|(_, value)| value);
        let word = |name: &str| {
            let word = value(name)?.as_str()?;
            (!word.is_empty() && word != UNKNOWN).then(|| word.to_owned())
        };
        let features = FEATURES.iter().filter_map(|(name, _, dimension)| {
            Some((format!("{FEATURE_PREFIX}{name}"), value(dimension)?.as_bool()?))
        });
        let choices = values().filter_map(|(dimension, value)| {
            let (name, label) = (dimension.strip_prefix(METRIC_PREFIX)?, value.as_str()?);
            (!is_bucket(label)).then(|| (format!("{CHOICE_PREFIX}{name}"), label.to_owned()))
        });
        Answers {
            product: word("product").unwrap_or_else(|| hushbeat_schemas::OTHER.to_owned()),
            facts: FACTS.map(|fact| fact.dimensions.iter().find_map(|name| word(name))),
            features: features.collect(),
            choices: choices.collect(),
        }
    }
}

/// Whether a declared metric's word is a peak's, which tells of usage and is not published.
fn is_bucket(word: &str) -> bool {
    let edge = word.strip_prefix("le_").or(word.strip_prefix("gt_"));
    edge.is_some_and(|edge| edge.parse::<f64>().is_ok())
}

impl Answers {
    pub(super) fn known_facts(&self) -> usize {
        self.facts.iter().flatten().count()
    }

    /// The table and the value of each count that it adds 1 to: `COUNTS_A_DAY` at most, no two alike.
    pub(super) fn counted_on(&self, day: Day) -> Vec<(&str, Option<&str>)> {
        let mut counted = vec![(ENGINES, None)];
        for (fact, value) in FACTS.iter().zip(&self.facts) {
            counted.push((fact.table, Some(value.as_deref().unwrap_or(UNKNOWN))));
        }
        for (table, is_on) in in_turn(&self.features, FEATURES_A_DAY, day) {
            let value = if *is_on { ON } else { OFF };
            counted.extend([(table.as_str(), None), (table, Some(value))]);
        }
        for (table, label) in in_turn(&self.choices, CHOICES_A_DAY, day) {
            counted.extend([(table.as_str(), None), (table, Some(label.as_str()))]);
        }
        counted
    }
}

/// All of `items` if they are at most `most`. Otherwise they take turns, `most` of them a day.
fn in_turn<T>(items: &[T], most: usize, day: Day) -> impl Iterator<Item = &T> {
    let first = (day.0 * most as i64).rem_euclid(items.len().max(1) as i64) as usize;
    items.iter().cycle().skip(first).take(most.min(items.len()))
}

impl Subject {
    pub(super) fn new(product: &str, table: &str, value: Option<&str>) -> Self {
        let (product, table) = (product.to_owned(), table.to_owned());
        Self { product, table, value: value.map(str::to_owned) }
    }
}
