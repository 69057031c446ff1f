//! What a session may add to the built-in figures: labels, declared metrics and hardware details.

use hushbeat_schemas::{ComputeCapability, Hardware, Manifest, MetricValue, ModelSize, Usage};

use super::dice::Dice;
use super::plan::Session;

/// The operators' labels. A collector keeps only those that it is told of.
pub const LABELS: [&str; 3] = ["team=assistant", "team=search", "team=research"];

/// Drawn once for a session.
pub(super) struct Extras {
    hardware: Hardware,
    label: &'static str,
    /// The share of drafted tokens that the model accepts, if it decodes speculatively.
    draft_acceptance: Option<f64>,
    /// The bucket of the KV cache's peak usage.
    kv_cache_usage: &'static str,
}

impl Extras {
    pub(super) fn new(session: &Session, is_speculative: bool, dice: &mut Dice) -> Self {
        let [assistant, search, research] = LABELS;
        Self {
            hardware: hardware(session, dice),
            label: dice.pick(&[(assistant, 5.0), (search, 3.0), (research, 2.0)]),
            draft_acceptance: is_speculative.then(|| dice.between(0.55, 0.85)),
            kv_cache_usage: dice.pick(&[
                ("le_0.25", 18.0),
                ("le_0.5", 27.0),
                ("le_0.75", 25.0),
                ("le_0.9", 16.0),
                ("le_0.99", 10.0),
                ("gt_0.99", 4.0),
            ]),
        }
    }

    /// A metric that the product's manifest does not declare is left out.
    pub(super) fn add_to(&self, usage: &mut Usage, manifest: &Manifest) {
        usage.hardware = self.hardware.clone();
        usage.labels = self.label.parse().unwrap_or_default();
        let tokens = usage.llm.as_ref().map_or(0, |llm| llm.metrics.generated_tokens.get());
        if tokens == 0 {
            return;
        }
        let peak = MetricValue::Word(self.kv_cache_usage.to_owned());
        usage.metrics.insert(manifest, "kv_cache_usage", peak);
        if let Some(acceptance) = self.draft_acceptance {
            let share = |label: &str, share| (label.to_owned(), (tokens as f64 * share) as u64);
            let drafts = [share("accepted", acceptance), share("rejected", 1.0 - acceptance)];
            usage.metrics.insert(manifest, "draft_tokens", MetricValue::Counts(drafts.into()));
        }
    }
}

/// The collector tells the vendor and the runtime from the GPU's name and the CUDA version.
fn hardware(session: &Session, dice: &mut Dice) -> Hardware {
    let Some(gpu) = session.gpu.filter(|_| session.describes_itself()) else {
        return Hardware::default();
    };
    let older_drivers = if session.release.cuda.starts_with("12.") { 8.0 } else { 0.0 };
    let billions = f64::from(session.model.fewest_gpus).powi(2) * dice.scaled(3.0, 30.0);
    Hardware {
        driver_major: dice.pick(&[(570, older_drivers), (580, 7.0), (590, 3.0)]),
        compute_capability: ComputeCapability::new(gpu.capability),
        model_size: ModelSize::of((billions * 1e9) as u64),
        ..Hardware::default()
    }
}
