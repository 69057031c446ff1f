//! One scrape: the samples that an engine's table names, with their labels reduced to a hash.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use hushbeat_schemas::{LlmEndpoint, Vocabulary};

use crate::engines::{Cases, Count, Distribution, Engine, Kind, STATUSES};
use crate::exposition::{self, Line, Sample};
use crate::options::Options;
use crate::target::{Failure, Target};

/// Of those that the table names. vLLM has about 150 for each of its data-parallel engines.
pub(crate) const MOST_SAMPLES: usize = 50_000;
/// A float holds every whole number up to this, and no real count comes near it.
const LARGEST_COUNT: f64 = (1_u64 << 53) as f64;
/// The Prometheus client libraries give the process's start, and llama.cpp gives it in a header.
const START_METRIC: &str = "process_start_time_seconds";
const START_HEADER: &str = "process-start-time-unix";
/// vLLM has 43 labels in its one sample of options, and repeats them for each of its engines.
const MOST_OPTIONS: usize = 256;

/// Tells one series from another, and holds nothing of its labels.
pub(crate) type SeriesId = u64;

#[derive(Default)]
pub(crate) struct Reading {
    /// Grows with each start of the engine. Its unit and origin differ between engines.
    pub(crate) started: Option<f64>,
    pub(crate) counters: HashMap<SeriesId, Counter>,
    pub(crate) histograms: HashMap<SeriesId, Histogram>,
    pub(crate) queued: Option<f64>,
    pub(crate) active: Option<f64>,
    /// By their names in the manifest.
    pub(crate) peaks: BTreeMap<&'static str, f64>,
    /// The names of the table's metrics that were there.
    pub(crate) present: BTreeSet<&'static str>,
    /// Whether any sample had the engine's prefix.
    pub(crate) has_prefix: bool,
    samples: usize,
    options: usize,
    /// Samples of one name come together, so most are passed over with one comparison.
    last_unused_name: String,
}

pub(crate) struct Counter {
    pub(crate) counts: &'static [Count],
    pub(crate) endpoint: Option<LlmEndpoint>,
    pub(crate) value: u64,
}

pub(crate) struct Histogram {
    pub(crate) of: Distribution,
    /// Each upper edge, rising to infinity, with the samples between it and the edge before.
    pub(crate) buckets: Vec<(f64, u64)>,
    pub(crate) sum: Option<f64>,
}

impl Reading {
    /// Scrapes the engine. The labels of its config metrics go to `options`, if that is given.
    pub(crate) async fn take(
        engine: &Engine,
        target: &Target,
        mut options: Option<&mut Options>,
    ) -> Result<Self, Failure> {
        let reply = target.get(engine.metrics_route).await?;
        let header = reply.headers().get(START_HEADER).and_then(|value| value.to_str().ok());
        let started = header.and_then(|text| text.parse().ok());
        let mut reading = Self { started, ..Self::default() };
        exposition::read(reply, |line| reading.add(engine, &line, options.as_deref_mut())).await?;
        reading.finish()
    }

    /// After the last line.
    pub(crate) fn finish(mut self) -> Result<Self, Failure> {
        self.histograms.values_mut().try_for_each(Histogram::separate_buckets)?;
        self.started = self.started.filter(|started| started.is_finite());
        Ok(self)
    }

    pub(crate) fn add(
        &mut self,
        engine: &Engine,
        line: &Line<'_>,
        mut options: Option<&mut Options>,
    ) -> Result<(), Failure> {
        if line.name == self.last_unused_name {
            return Ok(());
        }
        let mut is_used = false;
        self.has_prefix |= line.name.starts_with(engine.prefix);
        if line.name == START_METRIC {
            self.started = Some(line.parse()?.value);
        }
        for metric in engine.metrics {
            let suffix = match (line.name.strip_prefix(metric.name), metric.kind) {
                (Some(suffix @ ("_bucket" | "_sum")), Kind::Histogram(_)) => suffix,
                (_, Kind::Histogram(_)) => continue,
                (Some(""), Kind::Options) if options.is_none() => continue,
                (Some(""), _) => "",
                _ => continue,
            };
            // vLLM keeps a series for each set of adapters that it has ever run, and none is kept here.
            self.samples += usize::from(!matches!(metric.kind, Kind::PeakOfList { .. }));
            if self.samples > MOST_SAMPLES {
                return Err(Failure::Huge);
            }
            is_used = true;
            self.present.insert(metric.name);
            let sample = line.parse()?;
            let id = series_id(metric.name, &sample);
            match &metric.kind {
                Kind::Counter(count) => {
                    self.add_counter(id, std::slice::from_ref(count), None, &sample)?;
                }
                Kind::CounterBy(label, cases) => {
                    self.add_counter(id, choose(cases, sample.label(label)), None, &sample)?;
                }
                Kind::Replies { route, status } => {
                    // Other series count for nothing, but still show a restart by falling.
                    let endpoint = LlmEndpoint::from_spelling(sample.label(route))
                        .filter(|_| matches!(sample.label("method"), "POST" | ""));
                    let counts = endpoint.map(|_| choose(STATUSES, sample.label(status)));
                    self.add_counter(id, counts.unwrap_or_default(), endpoint, &sample)?;
                }
                Kind::Queued => add_gauge(&mut self.queued, &sample),
                Kind::Active => add_gauge(&mut self.active, &sample),
                Kind::Peak(peak) => self.add_peak(peak, sample.value),
                Kind::PeakOfList { peak, label } => {
                    let names = sample.label(label).split(',').filter(|name| !name.is_empty());
                    self.add_peak(peak, names.count() as f64);
                }
                Kind::Histogram(of) => {
                    let empty = Histogram { of: *of, buckets: Vec::new(), sum: None };
                    self.histograms.entry(id).or_insert(empty).add(suffix, &sample)?;
                }
                Kind::Options => {
                    for label in sample.labels.iter().take(MOST_OPTIONS - self.options) {
                        self.options += 1;
                        if let Some(options) = &mut options {
                            options.add_text(&label.name, &label.value);
                        }
                    }
                }
            }
        }
        if !is_used {
            line.name.clone_into(&mut self.last_unused_name);
        }
        Ok(())
    }

    fn add_peak(&mut self, name: &'static str, value: f64) {
        if value.is_finite() {
            self.peaks.entry(name).and_modify(|peak| *peak = peak.max(value)).or_insert(value);
        }
    }

    fn add_counter(
        &mut self,
        id: SeriesId,
        counts: &'static [Count],
        endpoint: Option<LlmEndpoint>,
        sample: &Sample<'_>,
    ) -> Result<(), Failure> {
        self.counters.insert(id, Counter { counts, endpoint, value: count(sample)? });
        Ok(())
    }
}

impl Histogram {
    fn add(&mut self, suffix: &str, sample: &Sample<'_>) -> Result<(), Failure> {
        if suffix == "_sum" {
            self.sum = Some(sample.value).filter(|sum| sum.is_finite());
            return Ok(());
        }
        let edge = sample.label("le").parse::<f64>().ok().filter(|edge| *edge >= 0.0);
        self.buckets.push((edge.ok_or(Failure::Garbled)?, count(sample)?));
        Ok(())
    }

    /// In the text, each bucket includes those below it.
    fn separate_buckets(&mut self) -> Result<(), Failure> {
        self.buckets.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut below = 0;
        for (_, count) in &mut self.buckets {
            *count = count.checked_sub(below).ok_or(Failure::Garbled)?;
            below += *count;
        }
        Ok(())
    }
}

fn count(sample: &Sample<'_>) -> Result<u64, Failure> {
    let is_count = (0.0..=LARGEST_COUNT).contains(&sample.value);
    is_count.then_some(sample.value as u64).ok_or(Failure::Garbled)
}

fn add_gauge(total: &mut Option<f64>, sample: &Sample<'_>) {
    // SGLang gives the whole with an empty `priority`, and then each priority's part again.
    if count(sample).is_ok() && sample.label("priority").is_empty() {
        *total.get_or_insert(0.0) += sample.value;
    }
}

fn choose(cases: Cases, value: &str) -> &'static [Count] {
    let fits = |pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => value.starts_with(prefix),
        None => value == pattern,
    };
    cases.iter().find(|(pattern, _)| fits(pattern)).map_or(&[], |(_, counts)| counts)
}

/// The same whatever the order of the labels, and for all the buckets of a histogram.
fn series_id(name: &str, sample: &Sample<'_>) -> SeriesId {
    let labels = sample.labels.iter().filter(|label| label.name != "le");
    labels.fold(hash(name), |id, label| id.wrapping_add(hash((&label.name, &label.value))))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
