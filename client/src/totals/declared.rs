//! The metrics that a manifest declares: their fixed cells, and the handles that write to them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use hushbeat_schemas::{Manifest, Metric, MetricKind, MetricValue, MetricValues, Version};

/// Alone on its cache line: a read of a neighbour would wait for every addition.
#[derive(Default)]
#[repr(align(64))]
struct Count(AtomicU64);

/// One metric's state.
pub(crate) struct Cells {
    kind: MetricKind,
    /// Its labels and `other`, or its buckets.
    words: Box<[String]>,
    edges: Box<[f64]>,
    /// A count for each word, or one for a counter without labels. A peak or a choice has one too:
    /// 0, or one more than the position of its word.
    counts: Box<[Arc<Count>]>,
    /// The host added zero, which says that it does count this.
    is_known_zero: AtomicBool,
}

impl Cells {
    fn new(metric: &Metric) -> Self {
        let words = metric.words();
        let cells = if metric.kind.is_additive() { words.len().max(1) } else { 1 };
        Self {
            kind: metric.kind,
            words: words.into(),
            edges: metric.edge_values().into(),
            counts: (0..cells).map(|_| Arc::default()).collect(),
            is_known_zero: AtomicBool::new(false),
        }
    }

    /// The last position is `other`'s, or the only one.
    fn position_of(&self, label: Option<&str>) -> usize {
        let listed = label.and_then(|label| self.words.iter().position(|word| word == label));
        listed.unwrap_or(self.words.len().saturating_sub(1))
    }

    /// `None` if nothing was recorded.
    fn value(&self) -> Option<MetricValue> {
        let counts: Vec<u64> = self.counts.iter().map(|count| count.0.load(Relaxed)).collect();
        if counts.iter().all(|count| *count == 0) && !self.is_known_zero.load(Relaxed) {
            return None;
        }
        Some(if !self.kind.is_additive() {
            MetricValue::Word(self.words.get(usize::try_from(counts[0] - 1).ok()?)?.clone())
        } else if self.words.is_empty() {
            MetricValue::Total(counts[0])
        } else {
            MetricValue::Counts(self.words.iter().cloned().zip(counts).collect())
        })
    }
}

/// Every metric of a session's manifest.
pub(crate) struct Declared {
    /// `None` for one that has expired.
    metrics: BTreeMap<String, Option<Arc<Cells>>>,
    unlisted: AtomicU32,
}

impl Declared {
    pub(crate) fn new(manifest: &Manifest, version: &Version) -> Self {
        let cells = |(name, metric): (&String, &Metric)| {
            (name.clone(), (!metric.has_expired_in(version)).then(|| Arc::new(Cells::new(metric))))
        };
        Self { metrics: manifest.metrics.iter().map(cells).collect(), unlisted: AtomicU32::new(0) }
    }

    /// A name that the manifest does not declare as this kind is counted.
    pub(crate) fn find(&self, name: &str, kind: MetricKind) -> Option<Arc<Cells>> {
        let is_right = |cells: &&Option<Arc<Cells>>| cells.as_ref().is_none_or(|c| c.kind == kind);
        let found = self.metrics.get(name).filter(is_right);
        if found.is_none() {
            let _ = self.unlisted.fetch_update(Relaxed, Relaxed, |count| count.checked_add(1));
        }
        found?.clone()
    }

    pub(crate) fn unlisted(&self) -> u32 {
        self.unlisted.load(Relaxed)
    }

    pub(crate) fn values(&self, manifest: &Manifest) -> MetricValues {
        let mut values = MetricValues::default();
        for (name, cells) in &self.metrics {
            if let Some(value) = cells.as_deref().and_then(Cells::value) {
                values.insert(manifest, name, value);
            }
        }
        values
    }
}

/// A counter that the manifest declares. See [`Recorder::counter`](crate::Recorder::counter).
#[derive(Clone, Default)]
pub struct Counter {
    cells: Option<Arc<Cells>>,
    /// The one of the cells' counts that it raises.
    count: Option<Arc<Count>>,
}

impl Counter {
    pub(crate) fn new(cells: Option<Arc<Cells>>) -> Self {
        Self::of_label(cells, None)
    }

    fn of_label(cells: Option<Arc<Cells>>, label: Option<&str>) -> Self {
        let count = cells.as_ref().map(|cells| Arc::clone(&cells.counts[cells.position_of(label)]));
        Self { cells, count }
    }

    /// Returns the counter of one of its labels. Any that is not listed, or none, is `other`.
    #[must_use]
    pub fn label(&self, label: &str) -> Self {
        Self::of_label(self.cells.clone(), Some(label))
    }

    /// Raises it. Until it is first raised, if only by zero, it is unknown.
    #[inline]
    pub fn add(&self, count: u32) {
        if count > 0
            && let Some(own) = &self.count
        {
            own.0.fetch_add(count.into(), Relaxed);
        } else if let Some(cells) = &self.cells {
            cells.is_known_zero.store(true, Relaxed);
        }
    }
}

/// A histogram that the manifest declares. See [`Recorder::histogram`](crate::Recorder::histogram).
#[derive(Clone, Default)]
pub struct Histogram(pub(crate) Option<Arc<Cells>>);

impl Histogram {
    /// Counts a sample in its bucket. What is not a number is ignored.
    #[inline]
    pub fn observe(&self, value: f64) {
        if let Some(cells) = &self.0
            && let Some(bucket) = Metric::bucket_of(&cells.edges, value)
        {
            cells.counts[bucket].0.fetch_add(1, Relaxed);
        }
    }
}

/// A peak that the manifest declares. See [`Recorder::peak`](crate::Recorder::peak).
#[derive(Clone, Default)]
pub struct Peak(pub(crate) Option<Arc<Cells>>);

impl Peak {
    /// Keeps the bucket of the highest sample. What is not a number is ignored.
    #[inline]
    pub fn observe(&self, value: f64) {
        if let Some(cells) = &self.0
            && let Some(bucket) = Metric::bucket_of(&cells.edges, value)
            // A new peak is rare, and a read leaves the cache line shared.
            && cells.counts[0].0.load(Relaxed) <= bucket as u64
        {
            cells.counts[0].0.fetch_max(bucket as u64 + 1, Relaxed);
        }
    }
}

/// A choice that the manifest declares. See [`Recorder::choice`](crate::Recorder::choice).
#[derive(Clone, Default)]
pub struct Choice(pub(crate) Option<Arc<Cells>>);

impl Choice {
    /// Replaces what was chosen before. A label that is not listed is `other`.
    pub fn choose(&self, label: &str) {
        if let Some(cells) = &self.0 {
            cells.counts[0].0.store(cells.position_of(Some(label)) as u64 + 1, Relaxed);
        }
    }
}

macro_rules! opaque_debug {
    ($($handle:ident),+) => {$(
        impl fmt::Debug for $handle {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($handle)).finish_non_exhaustive()
            }
        }
    )+};
}
opaque_debug!(Counter, Histogram, Peak, Choice);
